import argparse
import math
import random
import statistics
import sys
from collections import Counter, defaultdict
from typing import NamedTuple

from joblib import Parallel, delayed

from benchmarks.faults import knockouts, peers, trials
from benchmarks.markdown import table
from phantompuck.controller.learner import Learner
from phantompuck.core.spec import load_spec
from tests.controller.diagnosis.drilling import WARM_UP, Drilling, resumer

PRESETS = ("sim", "sim-small", "sim", "sim-large")
POLICIES = {
    "ours": "phantompuck",
    "detector": "change detector",
    "never": "never revise",
    "always": "revise at every surprise",
}
PARTS = ("noise", "naming", "speed", "three", "patch", "knockouts", "mujoco", "excess")


class Plan(NamedTuple):
    """How many tables each part takes. The parts of the drill share them, and their warm-up."""

    noise: int = 40
    naming: int = 16
    faint: int = 3
    speed: int = 40
    three: int = 40
    patch: int = 16
    knockouts: int = 6
    games: int = 8
    mujoco: int = 4
    mujoco_flaws: int = 1
    excess: int = 6
    far_peers: int = 2
    """For the peers that are far behind, or far outside the false-alarm limit."""
    drill_shots: int = 215
    game_shots: int = 100
    mujoco_shots: int = 160


QUICK = Plan(*[1] * 10, excess=2, far_peers=0, drill_shots=100, game_shots=10, mujoco_shots=10)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fault diagnosis, beside three peers.")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all, if none is given")
    parser.add_argument("--quick", action="store_true", help="one table, to see that it runs")
    parser.add_argument("--tables", type=int, help="for every part, in place of its own number")
    parser.add_argument("--endurance", type=int, metavar="SHOTS", help="one long run instead")
    parser.add_argument("--first-seed", type=int, default=13000)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    if unknown := set(args.parts).difference(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    if args.endurance:
        show_endurance(trials.endurance(args.first_seed, args.endurance))
        return
    parts, plan = args.parts or PARTS, QUICK if args.quick else Plan()
    if args.tables:
        plan = plan._replace(**dict.fromkeys(PARTS, args.tables))
    # The change detector is tuned on the runs with noise alone.
    wanted = {*parts, *["noise"] * ("excess" in parts)}
    plan = plan._replace(**dict.fromkeys(set(PARTS) - wanted, 0))

    def run(job, tables: int, *arguments) -> list:
        seeds = range(args.first_seed, args.first_seed + tables)
        return Parallel(args.jobs)(delayed(job)(seed, *arguments) for seed in seeds)

    tables = max(plan.noise, plan.naming, plan.speed, plan.three, plan.patch, plan.knockouts)
    found = defaultdict(list)
    for each in run(drill_table, tables, args.first_seed, plan):
        for part, result in each.items():
            found[part].append(result)
    if "noise" in parts:
        healthy = {"the drill": found["noise"], "games": run(game, plan.games, plan.game_shots)}
        show_noise(healthy | {"MuJoCo": run(mujoco, plan.mujoco, "none", plan.mujoco_shots)})
    if "naming" in parts:
        show_naming(found["naming"])
    show_harder(found)
    if "knockouts" in parts:
        show_knockouts(found["knockouts"])
    if "mujoco" in parts:
        from benchmarks.faults.second_opinion import FLAWS

        show_mujoco({flaw: run(mujoco, plan.mujoco_flaws, flaw) for flaw in FLAWS})
    if "excess" in parts:
        tuning = tuned_detector(found["noise"])
        counts = dict.fromkeys(POLICIES, plan.far_peers) | {
            "ours": plan.excess,
            "detector": plan.excess,
        }
        show_excess({p: run(trials.excess, n, p, tuning) for p, n in counts.items() if n})


def drill_table(seed: int, first_seed: int, plan: Plan) -> dict:
    """One table's results for each part that takes it."""
    preset, index = PRESETS[seed % len(PRESETS)], seed - first_seed
    spec = load_spec(preset)
    drilling = Drilling(spec, seed, Learner(spec, {}), ["noise"], run=0)
    drilling.play(WARM_UP)
    resume = resumer(spec, seed, drilling.learner)
    three = sorted(random.Random(seed).sample(trials.ALL_CAUSES, 3))
    jobs = {
        "noise": lambda: trials.noise(drilling, plan.drill_shots) | {"preset": preset},
        "naming": lambda: trials.naming(resume, spec, seed, index < plan.faint),
        "speed": lambda: trials.local(resume, spec, "fast-rail"),
        "three": lambda: trials.all_named(resume, three),
        "patch": lambda: trials.local(resume, spec, "sticky-patch"),
        "knockouts": lambda: knockouts.knocked_out(resume, spec),
    }
    return {part: job() for part, job in jobs.items() if index < getattr(plan, part)}


def tuned_detector(runs: list[dict]) -> dict:
    """The detector plays on `sim`, so it is tuned on the healthy runs there."""
    streams = defaultdict(list)
    for run in (each for each in runs if each["preset"] == "sim"):
        for concept, stream in run["streams"].items():
            streams[concept] += stream
    return peers.tuned(peers.highest_sums(streams), len(streams["corners_in_place"]))


def game(seed: int, shots: int) -> dict:
    return trials.game(PRESETS[seed % len(PRESETS)], seed, shots)


def mujoco(seed: int, flaw: str, *shots: int) -> dict:
    from benchmarks.faults.second_opinion import flawed

    return flawed(flaw, seed, *shots)


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"


def show_naming(runs: list[dict]) -> None:
    def row(name: str, causes: tuple[str, ...]) -> list:
        cells, wrong = [name], Counter()
        for stage in ("first", "faint", "mend", "return"):
            found = [(c, *run[stage][c]) for run in runs for c in causes if c in run[stage]]
            right = [named == ("mended" if stage == "mend" else c) for c, named, _ in found]
            shots = [each[2] for each, is_right in zip(found, right, strict=True) if is_right]
            cells.append(share(right) + (f" ({statistics.median(shots):g})" if shots else ""))
            wrong.update(n for c, n, _ in found if n not in (c, "mended", "nothing"))
        return [*cells, ", ".join(f"{named} {count}" for named, count in wrong.items())]

    rows = [row(cause, (cause,)) for cause in trials.ALL_CAUSES]
    header = ["named first (median shots)", "3 to 6 sd", "2 sd", "its mend", "its return"]
    table([*header, "named wrongly as"], [*rows, row("**all**", trials.ALL_CAUSES)])
    if pairs := [pair for run in runs for pair in run["sooner"] if pair[1] < math.inf]:
        first, again = (statistics.fmean(each) for each in zip(*pairs, strict=True))
        print(
            f"The {len(pairs)} faults that drew a revision on their return did so after a mean "
            f"of **{again:.1f}** shots, against {first:.1f} the first time.\n"
        )


def show_harder(found: dict[str, list]) -> None:
    names = {
        "three": "three faults at once: all named",
        "speed": "a rail that fails above some speed: described rightly at the first revision",
        "patch": "a sticky patch: described rightly at the first revision",
    }
    rows = [[names[p], share([right for right, _ in found[p]])] for p in names if found[p]]
    if rows:
        table(["harder case", "tables"], rows)
    for part in names:
        for n, (is_right, text) in enumerate(found[part]):
            if not is_right:
                print(f"missed on table {n}: {text}", file=sys.stderr)


def show_noise(results: dict[str, list[dict]]) -> None:
    def row(name: str, runs: list[dict]) -> list:
        shots, held = (sum(run[key] for run in runs) for key in ("shots", "held"))
        revisions = sum(len(run["revisions"]) for run in runs)
        return [name, len(runs), f"{shots:,}", revisions, f"{held / shots:.1%}"]

    everything = [run for runs in results.values() for run in runs]
    print(*(text for run in everything for text in run["revisions"]), sep="\n", file=sys.stderr)
    rows = [row(*each) for each in {**results, "**all**": everything}.items()]
    table(["healthy rig", "tables", "shots", "false revisions", "shots held back"], rows)


def show_mujoco(results: dict[str, list[dict]]) -> None:
    rows = [
        [
            flaw,
            "; ".join(run["named"] for run in runs),
            f"{statistics.fmean(run['miss'] for run in runs) * 1e3:.0f}",
        ]
        for flaw, runs in results.items()
    ]
    table(["flaw on MuJoCo", "revisions (shots after it), by table", "miss, mm"], rows)


def show_endurance(long_run: dict) -> None:
    print(*long_run["revisions"], sep="\n", file=sys.stderr)
    tenths = [long_run["tenths"][n] for n in (0, 4, 9)]
    rows = [[name, *(f"{tenth[name]:.1f}" for tenth in tenths)] for name in tenths[0]]
    table([f"one run of {long_run['shots']:,} shots", "first tenth", "fifth", "last"], rows)
    print(
        f"Revisions: {len(long_run['revisions'])}. Time per shot after that run, over that of a "
        f"robot {trials.YOUNG_SHOTS} shots old, playing in turns: **{long_run['ageing']:.2f}**."
    )


def show_knockouts(runs: list[dict]) -> None:
    def summary(outcomes: list) -> str:
        if isinstance(outcomes[0], bool):
            return share(outcomes)
        error = statistics.stdev(outcomes) / math.sqrt(len(outcomes))
        return f"{statistics.fmean(outcomes):.1f} ± {error:.1f}"

    rows = [
        [*key, *(summary([each for run in runs for each in run[key][side]]) for side in (0, 1))]
        for key in runs[0]
    ]
    table(["knocked out", "measure", "whole robot", "without it"], rows)


def show_excess(results: dict[str, list[dict]]) -> None:
    pooled = {
        name: [statistics.fmean(run["excess"].values()) for run in runs]
        for name, runs in results.items()
    }
    rows = []
    for name, runs in results.items():
        by_cause = [statistics.fmean(run["excess"][c] for run in runs) for c in trials.ALL_CAUSES]
        clean_shots = trials.AFTER * trials.CLEAN_RUNS * len(runs)
        error = statistics.stdev(pooled[name]) / len(runs) ** 0.5
        rows.append(
            [
                POLICIES[name],
                len(runs),
                f"{sum(run['alarms'] for run in runs)} in {clean_shots:,}",
                f"{statistics.fmean(run['clean'] for run in runs) * 1e3:.0f}",
                *(f"{value * 1e3:.0f}" for value in by_cause),
                f"**{statistics.fmean(pooled[name]) * 1e3:.0f}** ± {error * 1e3:.0f}",
            ]
        )
    header = ["summed miss, mm", "tables", "false alarms", "no fault"]
    table([*header, *(f"+{cause}" for cause in trials.ALL_CAUSES), "pooled excess"], rows)

    pairs, rng = list(zip(pooled["ours"], pooled["detector"], strict=True)), random.Random(0)

    def ratio(pairs: list[tuple[float, float]]) -> float:
        return sum(ours for ours, _ in pairs) / sum(theirs for _, theirs in pairs)

    drawn = [ratio(rng.choices(pairs, k=len(pairs))) for _ in range(2000)]
    low, *_, high = statistics.quantiles(drawn, n=40)
    print(
        f"Pooled excess over that of the change detector: "
        f"**{ratio(pairs):.2f}** (95% interval {low:.2f} to {high:.2f})."
    )


if __name__ == "__main__":
    main()
