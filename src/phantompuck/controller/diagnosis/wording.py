"""What the owner is told."""

import statistics
from collections.abc import Iterable, Sequence

from phantompuck.controller.cap.clauses import Atom, Clause, split
from phantompuck.controller.cap.duce import covers
from phantompuck.controller.cap.history import Trial
from phantompuck.controller.diagnosis.cases import Case
from phantompuck.controller.diagnosis.circumstances import in_words, is_cell
from phantompuck.controller.diagnosis.fault_log import FaultLog
from phantompuck.controller.diagnosis.patch import locate
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.estimation import Rail, TableModel

_FIT_NAMES = {
    "offset": "the paddle's place",
    "lag": "the camera's delay",
    "scale": "the drive's scale",
    "skew": "the axes' angle",
    "play": "the belts' play",
    "rattle": "the paddle's scatter",
    "scatter": "the scatter of its touches",
    "drag": "the surface's friction",
    "tilt": "the table's slope",
    "puck": "every rail's bounce",
    "contact": "the paddle's push",
}
_PULLED = "the puck is pulled towards the {way} at {size:.2f} m/s2"
_SYMPTOMS = {
    "bounce": ("{} rail", "bounces come off {size:.0%} {way}", "slow", "fast"),
    "pace": ("surface", "the puck slows by {size:.2f} m/s2 {way} than it did", "more", "less"),
    "level(across)": ("table", _PULLED, "right rail", "left rail"),
    "level(along)": ("table", _PULLED, "robot", "far end"),
    "paddle_in_place": ("paddle", "it is seen {milli:.0f} mm from where its steps put it"),
    "paddle_on_time": ("camera", "frames come {milli:.1f} ms {way}", "earlier", "later"),
    "motors_in_step": ("motors", "the lag between them has changed by {milli:.0f} ms"),
    "belts_tight": ("belts", "they have about {milli:.0f} mm {way} play", "less", "more"),
    "paddle_to_scale": ("paddle", "it goes {size:.1%} too {way} for its steps", "short", "far"),
    "cross_axis_square": ("gantry", "its cross axis is {size:.1%} out of square"),
    "long_axis_square": ("gantry", "its long axis is {size:.1%} out of square"),
    "paddle_firm": ("paddle", "it shifts {way} on its carriage", "less", "at random"),
    "paddle_stays": ("paddle", "it drifts from its steps by {milli:.1f} mm a shot"),
    "corners_in_place": ("camera", "the table's corners seem to have moved by {milli:.0f} mm"),
    "contact": ("paddle", "the puck comes off it {way} than it did", "slower", "faster"),
    "contact_steady": ("paddle", "its touches scatter {way} than they did", "less", "more"),
    "aim": ("aim", "shots need turning further to the {way}", "right", "left"),
    "tracking": ("camera", "the puck is hidden for long, or misread"),
}
"""The part, the symptom, and any words for a negative and a positive error."""


def finding(
    log: FaultLog,
    table: TableModel,
    concept: Atom,
    trials: Sequence[Trial],
    shift: float,
    clauses: Sequence[Clause] = (),
) -> str:
    """Such as "Left rail, far third: bounces come off 22% slow, in 11 of 12 since shot 212." """
    covered = [trial for trial in trials if not clauses or covers(clauses, trial.circumstances)]
    off = [trial.error for trial in covered if trial.weight(shift) > 0]
    part, symptom = _symptom(concept, statistics.median(off or [shift]))
    name, *terms = split(concept)
    where = [part, in_words(clauses, table, end_rail=name == "bounce" and Rail(terms[0]).is_end)]
    is_patch = any(is_cell(fact) for clause in clauses for fact in clause.body)
    if is_patch and (middle := locate(trials, shift, table)):
        x, y = middle
        where.insert(1, f"around {x:.2f} m from the robot's end and {y:.2f} m from the right rail")
    return (
        f"{', '.join(filter(None, where))}: {symptom}, "
        f"in {len(off)} of {len(covered)} trials since shot {log.shot_at(trials[0].time)}."
    )


def action(theory: RigTheory, remedy: str, concept: Atom, assumption: Atom) -> str:
    """What the robot does about a fault, and then the advice to its owner."""
    fits = (_FIT_NAMES.get(fit, f"the {fit} rail") for fit in theory.falling("fit", assumption))
    done = {
        "rehome": "Allowing for that until the paddle can be homed again.",
        "register": "Registered the camera to the table's corners again.",
        "except": "Not banking there." if concept.startswith("bounce") else "Shooting round it.",
        "refit": f"Learning {_listed(fits) or 'the aim'} again.",
        "none": "Play and learning go on regardless.",
    }
    return f"{done[remedy]} {theory.advice(assumption or concept)}".strip()


def mended(case: Case) -> str:
    return f"{case.finding.partition(':')[0]}: sound again, so revision {case.id} is lifted."


def scatter(concept: Atom, spread: float) -> str:
    subject, _ = _symptom(concept, 0.0)
    return f"{subject}: {concept} scatters {spread:.1f} times as much as the model expects."


def undone(cases: Sequence[Case], since_shot: int | None) -> str:
    """The first case is the one asked for. `since_shot` is where learning goes back to."""
    also = [f"revision {case.id} ({case.cause})" for case in cases[1:]]
    also += [f"what was learned from shot {since_shot} on"] if since_shot else []
    text = f"Undid revision {cases[0].id}, as the owner asked."
    return f"{text} That also takes back {' and '.join(also)}." if also else text


def subject(concept: Atom) -> str:
    """The part of the rig that a concept is about, such as "Left rail"."""
    is_known = concept in _SYMPTOMS or split(concept)[0] in _SYMPTOMS
    return _symptom(concept, 0.0)[0] if is_known else concept


def _listed(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(", ".join(names).rsplit(", ", 1))


def _symptom(concept: Atom, error: float) -> tuple[str, str]:
    """The part of the rig, and what is wrong with it."""
    (name, *terms), size = split(concept), abs(error)
    part, text, *ways = _SYMPTOMS.get(concept) or _SYMPTOMS[name]
    way = ways[error > 0] if ways else ""
    return part.format(*terms).capitalize(), text.format(size=size, milli=size * 1e3, way=way)
