"""Prints the learning benchmark: `python -m benchmarks.learning [PART ...] [--quick]`."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from joblib import Parallel, delayed

from benchmarks.learning import alone, cost, flaws, problems, rig, tuned
from benchmarks.learning.counting import CAP, geometric_mean, with_interval
from benchmarks.learning.held_out import held_out
from benchmarks.learning.workshop import workshop
from benchmarks.markdown import table
from tests.controller.aiming.table import TheoryAlone

FIRST_SEED = 2000
"""Lower seeds were used for development and for tuning the peers."""
OURS, OURS_FITTING = "phantompuck", "phantompuck, `parameters`"

Counts = dict[str, np.ndarray]
"""For each learner, the shots that it needed on each trial."""


def count(trials: list, learners: dict[str, Callable], options: argparse.Namespace) -> Counts:
    caps = {name: CAP if name.startswith(OURS) else options.patience for name in learners}
    found = Parallel(options.jobs)(
        delayed(learners[name])(trial, cap=caps[name]) for name in learners for trial in trials
    )
    return dict(zip(learners, np.reshape(found, (len(learners), -1)), strict=True))


def over_best(counts: Counts, name: str, peers: Collection[str], some=slice(None)) -> np.ndarray:
    """Paired ratios to the peer that is best on those trials."""
    best = min((counts[peer][some] for peer in peers if peer in counts), key=geometric_mean)
    return counts[name][some] / best


def compare(title: str, columns: dict[str, Counts], ratios: dict, patience: int) -> None:
    """One row a learner, then one for each entry of `ratios`: a learner and its peers."""

    def cell(name: str, counts: Counts) -> str:
        if name in ratios:
            return with_interval(over_best(counts, *ratios[name]), 2)
        cap = CAP if name.startswith(OURS) else patience
        stopped = int((counts[name] >= cap).sum())
        return with_interval(counts[name], 1) + f", {stopped} at {cap}" * (stopped > 0)

    needs = {name: name for counts in columns.values() for name in counts}
    needs |= {name: learner for name, (learner, _) in ratios.items()}
    rows = (
        [name, *(cell(name, counts) if learner in counts else "" for counts in columns.values())]
        for name, learner in needs.items()
    )
    table([title, *columns], rows)


def learner_alone(family: Callable[[int], problems.Problem], options: argparse.Namespace) -> None:
    def learners(theory: bool, wild: bool) -> dict[str, Callable]:
        fits = theory and bool(family(0).parameters)
        peers = tuned.ALONE | (tuned.FITTING if fits else {})
        ours = {OURS: alone.ours} | ({OURS_FITTING: partial(alone.ours, fits=True)} if fits else {})
        return ours | {
            name: partial(alone.theirs, make=make)
            for name, make in peers.items()
            if not (wild and name in tuned.NOT_ROBUST)
        }

    columns = {
        f"{'rough' if theory else 'no'} theory, {'wild' if wild else 'clean'}": count(
            [alone.Trial(family(seed), seed, theory, wild) for seed in _seeds(options)],
            learners(theory, wild),
            options,
        )
        for theory in ((True,) if family is problems.deflection else (True, False))
        for wild in (False, True)
    }
    ratios = {
        "**ours / best peer with no fit**": (OURS, tuned.ALONE),
        "**`parameters` / best peer with no fit**": (OURS_FITTING, tuned.ALONE),
        "**`parameters` / best peer that fits**": (OURS_FITTING, tuned.FITTING),
    }
    title = f"{family.__name__.replace('_', ' ')}, {options.seeds} seeds"
    compare(title, columns, ratios, options.patience)

    def on_problem(name: str, learner: str, peers: Collection[str]) -> str:
        each = [
            over_best(c, learner, peers, names == name) for c in columns.values() if learner in c
        ]
        return with_interval(np.concatenate(each), 2) if each else ""

    names = np.array([family(seed).name for seed in _seeds(options)])
    rivals = (OURS, tuned.ALONE), (OURS_FITTING, tuned.ALONE | tuned.FITTING)
    if len(set(names)) > 1:
        rows = (
            [name, *(on_problem(name, *pair) for pair in rivals)] for name in sorted(set(names))
        )
        table(["over the best peer, all columns", OURS, OURS_FITTING], rows)


def on_the_rig(options: argparse.Namespace) -> None:
    def drill(title: str, makers: dict[str, rig.Maker], peers: Collection[str], **change) -> None:
        learners = {name: partial(rig.Trial.count, make=make) for name, make in makers.items()}
        columns = {
            name: count([replace(trial, **change) for trial in each], learners, options)
            for name, each in tables.items()
        }
        ratios = {"**ours / best peer**": (OURS, peers)} if peers else {}
        compare(f"{title}, {options.seeds} tables", columns, ratios, options.patience)

    tables = {preset: _tables(preset, options) for preset in options.rigs}
    drawn = tables.values()
    table(
        ["RMS miss", *tables],
        [
            ["true physics", *(f"{1e3 * each[0].standard.floor:.1f} mm" for each in drawn)],
            ["nominal, over that", *(with_interval([t.start for t in each], 1) for each in drawn)],
            ["tables drawn", *(each[-1].seed + 1 - options.first_seed for each in drawn)],
        ],
    )
    parts = {"theory fit alone": lambda trial: TheoryAlone(trial.spec)}
    everyone = {OURS: rig.ours} | parts | tuned.RIG
    drill("clean", everyone, tuned.RIG)
    drill("wild readings", everyone, tuned.RIG, wild=True)
    drill("badly wrong theory", {OURS: rig.ours}, (), badly_wrong=True)


def _seeds(options: argparse.Namespace) -> range:
    return range(options.first_seed, options.first_seed + options.seeds)


def _tables(preset: str, options: argparse.Namespace) -> list[rig.Trial]:
    seeds = _seeds(options)
    games = Parallel(options.jobs)(delayed(rig.oracle_shots)(preset, seed) for seed in seeds)
    return list(islice(rig.hard_trials(preset, rig.standard(games), seeds[0]), len(seeds)))


def flawed(play: Callable[[int], flaws.Misses], options: argparse.Namespace) -> None:
    """Median true misses, each over that of the first row. Intervals resample the seeds."""
    runs = Parallel(options.jobs)(delayed(play)(seed) for seed in _seeds(options))
    misses = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    first = next(iter(misses.values()))
    draws = np.random.default_rng(0).integers(len(runs), size=(2000, len(runs)))
    rows = []
    for name, each in misses.items():
        ratios = np.median(each[draws], axis=(1, 2)) / np.median(first[draws], axis=(1, 2))
        low, high = np.quantile(ratios, (0.025, 0.975))
        ratio = f"{np.median(each) / np.median(first):.2f} ({low:.2f}-{high:.2f})"
        rows.append([name, f"{1e3 * np.median(each):.1f}", "" if each is first else ratio])
    title = f"{play.__name__}, {len(runs)} seeds, {first.size} shots a row"
    table([title, "median miss (mm)", "ratio"], rows)


def update_cost(options: argparse.Namespace) -> None:
    late = cost.EARLY + 100 if options.quick else 100_000
    measures = {"PhantomLearner": cost.alone, "the robot": cost.robot}
    found = Parallel(options.jobs)(delayed(measure)(late) for measure in measures.values())
    rows = [
        [name, f"{1e3 * young:.2f} ms", f"{1e3 * old:.2f} ms", f"{old / young:.2f}"]
        for name, (young, old) in zip(measures, found, strict=True)
    ]
    table(["an update", f"after {cost.EARLY:,} shots", f"after {late:,}", "ratio"], rows)


PARTS = {
    "held-out": partial(learner_alone, held_out),
    "physical": partial(learner_alone, problems.physical),
    "synthetic": partial(learner_alone, problems.synthetic),
    "workshop": partial(learner_alone, workshop),
    "deflection": partial(learner_alone, problems.deflection),
    "rig": on_the_rig,
    "worn": partial(flawed, flaws.worn),
    "flaws": partial(flawed, flaws.simulated),
    "mujoco": partial(flawed, flaws.mujoco),
    "cost": update_cost,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument(
        "--patience",
        type=int,
        default=150,
        help="stop each peer at this count, which can only flatter it",
    )
    parser.add_argument("--rigs", nargs="+", default=rig.PRESETS)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--quick", action="store_true", help="2 seeds, and little patience")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(unknown)}")
    if options.quick:
        options.seeds, options.patience = 2, 20
    for part in options.parts or PARTS:
        PARTS[part](options)


if __name__ == "__main__":
    main()
