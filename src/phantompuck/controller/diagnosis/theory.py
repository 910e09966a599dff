"""The rig's theory: the clauses of `rig.theory`, and any that the owner adds."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from phantompuck.controller.cap.atms import Atms
from phantompuck.controller.cap.clauses import Atom, Clause, Facts, parse, split, unify
from phantompuck.controller.cap.isolation import FaultModel
from phantompuck.controller.diagnosis.circumstances import VOCABULARY
from phantompuck.controller.estimation import Rail
from phantompuck.core.errors import BadInput
from phantompuck.core.files import read_text

EXTRA_FILE = "extra.theory"
MAX_BYTES = 20_000
_NEEDED = (
    "corners_in_place",
    "paddle_in_place",
    "paddle_on_time",
    "motors_in_step",
    "belts_tight",
    "paddle_to_scale",
    "cross_axis_square",
    "long_axis_square",
    "paddle_firm",
    "paddle_stays",
    "tracking",
    "level(along)",
    "level(across)",
    "pace",
    *(f"bounce({rail})" for rail in Rail),
    "contact",
    "contact_steady",
    "aim",
    "goal",
)
_NUMBERS = {"noise_rate": 0.5, "fault_rate": 0.99, "tolerance": 1.0, "leak": 5.0, "shows": 0.99}
"""The settings that give a number, each with its largest."""
_SETTINGS = dict.fromkeys(("cause", "advice", "remedy", "probe", "separated_from", *_NUMBERS), 2)
_SETTINGS |= dict.fromkeys(
    ("may_be_local", "only_rises", "mostly_falls", "shifts_alike", "has_direction"), 1
)
"""How many terms each setting has."""
_REMEDIES = ("register", "rehome", "refit", "none")
_CHOICES = {
    "remedy": (2, _REMEDIES),
    "probe": (1, ("look", "glide", "bank")),
}


def read_extra(folder: Path) -> str:
    """The owner's clauses for the rig whose state is in `folder`, checked; or no text."""
    path = folder / EXTRA_FILE
    text = read_text(path, MAX_BYTES) if path.exists() else ""
    if text:
        RigTheory(text, str(path))
    return text


class RigTheory:
    def __init__(self, extra: str = "", source: str = EXTRA_FILE) -> None:
        shipped = (files(__package__) / "rig.theory").read_text(encoding="utf-8")
        clauses = _joined(parse(shipped), parse(extra, source))
        self._settings = [split(c.head) for c in clauses if split(c.head)[0] in _SETTINGS]
        rails = [split(c.head)[1:] for c in clauses if split(c.head)[0] == "rail"]
        premises = {premise for clause in clauses for premise in clause.body}
        assumptions = {
            ground
            for premise in premises
            if self._find("cause", premise)
            for ground in _for_each_rail(premise, rails)
        }
        self.atms = Atms(clauses, assumptions)
        held = {split(concept)[0] for concept in self.atms.labels}
        self.conditions = tuple(c for c in clauses if split(c.head)[0] not in held)
        """The clauses that name circumstances: they hold of some trials, not of the rig."""
        named = Atms(self.conditions, VOCABULARY).labels
        self._meanings = [(n, facts) for n in named if n not in VOCABULARY for facts in named[n]]
        self._check(clauses, source)
        self._numbers = {
            (name, concept): float(number)
            for name in _NUMBERS
            for concept in self.atms.labels
            if (number := self._find(name, concept))
        }
        self.fault_model = FaultModel(
            self.atms,
            leaks={c: share for (name, c), share in self._numbers.items() if name == "leak"},
            shows={c: share for (name, c), share in self._numbers.items() if name == "shows"},
            local={a for a in assumptions if self._is_marked("may_be_local", a)},
            falling={a for a in assumptions if self._is_marked("mostly_falls", a)},
            directional={a for a in assumptions if self._is_marked("has_direction", a)},
            alike={setting[1] for setting in self._settings if setting[0] == "shifts_alike"},
            conditions=self.conditions,
        )
        self._separated: dict[Atom, list[Atom]] = {}
        for _, concept, other in (s for s in self._settings if s[0] == "separated_from"):
            self._separated.setdefault(concept, []).append(other)
        self._beneath = {c: frozenset(self.atms.beneath(c)) for c in self.atms.labels}
        roots = reversed(_NEEDED)
        shown = [c for root in roots for c in (root, *self.atms.beneath(root))]
        shown = [concept for concept in shown if split(concept)[0] != "rail"]
        self.network = {c: tuple(p for p in self.atms.premises(c) if p in shown) for c in shown}
        """Each concept that a goal rests on or a track measures, with its premises."""

    def cause(self, assumption: Atom) -> str:
        return self._find("cause", assumption) or "unexplained"

    def advice(self, assumption: Atom) -> str:
        return (self._find("advice", assumption) or "").strip('"')

    def remedy(self, assumption: Atom) -> str:
        return self._find("remedy", assumption) or "refit"

    def in_order_of_repair(self, assumptions: Iterable[Atom]) -> list[Atom]:
        """The camera first, which measures a slip; and refits last, which would take in both."""
        return sorted(assumptions, key=lambda a: _REMEDIES.index(self.remedy(a)))

    def only_rises(self, concept: Atom) -> bool:
        return self._is_marked("only_rises", concept)

    def number(self, setting: str, concept: Atom) -> float | None:
        """The number that a setting such as `noise_rate` gives for a concept, if there is one."""
        return self._numbers.get((setting, concept))

    def probe(self, concept: Atom) -> str | None:
        name = split(concept)[0]
        return next((s[1] for s in reversed(self._settings) if s[::2] == ("probe", name)), None)

    def separated_from(self, concept: Atom) -> list[Atom]:
        """The concepts that a track must try too, to keep their faults out of this one's trial."""
        return self._separated.get(concept, [])

    def rests_on(self, concept: Atom, others: Iterable[Atom]) -> bool:
        return not self._beneath.get(concept, frozenset()).isdisjoint(others)

    def falling(self, kind: str, assumption: Atom) -> list[str]:
        """Each X for which `kind(X)` does not hold without `assumption`."""
        of_kind = (concept for concept in self.atms.labels if split(concept)[0] == kind)
        return sorted(split(c)[-1] for c in of_kind if not self.atms.holds_without(c, [assumption]))

    def elaborated(self, circumstances: Facts) -> Facts:
        """With every named condition that they meet."""
        if not circumstances:
            return circumstances
        return circumstances | {name for name, facts in self._meanings if facts <= circumstances}

    def spelled_out(self, clauses: Sequence[Clause]) -> tuple[Facts, ...]:
        """Each set of plain circumstances that meets a description."""
        labels = Atms([*self.conditions, *clauses], VOCABULARY).labels
        return tuple(labels.get(clauses[0].head, ()))

    def _is_marked(self, setting: str, about: Atom) -> bool:
        return (setting, split(about)[0]) in self._settings

    def _find(self, setting: str, about: Atom) -> str | None:
        """The last word on the matter, so that the owner's clauses prevail."""
        key = setting, *split(about)[:1]
        return next((each[-1] for each in reversed(self._settings) if each[:2] == key), None)

    def _check(self, clauses: tuple[Clause, ...], source: str) -> None:
        known = {split(c.head)[0] for c in clauses} | {split(a)[0] for a in self.atms.assumptions}
        for clause in clauses:
            for premise in clause.body:
                name = split(premise)[0]
                if name not in known and all(unify(premise, f, {}) is None for f in VOCABULARY):
                    raise BadInput(
                        f"{source}: nothing says what {premise} is, in `{clause}` Check its "
                        f"spelling, or make it an assumption with `cause({name}, its-fault).`"
                    )
        for setting in self._settings:
            if problem := _problem(setting, known):
                written = f"{setting[0]}({', '.join(setting[1:])})"
                raise BadInput(f"{source}: `{written}` {problem}.")
        if lost := [concept for concept in _NEEDED if concept not in self.atms.labels]:
            raise BadInput(
                f"{source} leaves no way for {lost[0]} to hold. Look for a concept that rests on "
                "itself, or on a circumstance."
            )


def _problem(setting: tuple[str, ...], known: set[str]) -> str | None:
    name = setting[0]
    if len(setting) - 1 != _SETTINGS[name]:
        return f"must have {_SETTINGS[name]} terms. Copy the form of one in the shipped theory"
    if (about := setting[2 if name == "probe" else 1]) not in known:
        return f"is about {about}, which no clause rests on. Check its spelling"
    if name in _CHOICES and setting[_CHOICES[name][0]] not in _CHOICES[name][1]:
        return f"is not possible. Use one of {', '.join(_CHOICES[name][1])}"
    number = float(setting[-1]) if re.fullmatch(r"\d+(\.\d+)?", setting[-1]) else 0.0
    if name in _NUMBERS and not 0 < number <= _NUMBERS[name]:
        return f"is not possible. Give a number above 0 and up to {_NUMBERS[name]:g}"
    return None


def _joined(shipped: tuple[Clause, ...], extra: tuple[Clause, ...]) -> tuple[Clause, ...]:
    """The owner's rules for a head take the place of the shipped ones for that head."""
    rewritten = {clause.head for clause in extra if clause.body}
    return (*(clause for clause in shipped if clause.head not in rewritten), *extra)


def _for_each_rail(premise: Atom, rails: list[tuple[str, ...]]) -> list[Atom]:
    """Rails are the only things that an assumption's variable can stand for."""
    name, *terms = split(premise)
    if any(term[0].isupper() for term in terms):
        return [f"{name}({rail[-1]})" for rail in rails]
    return [premise]
