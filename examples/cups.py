"""The world of Sammut's paper, on the engine that diagnoses the rig: `python examples/cups.py`.

A child sees its parent pour from one cup to another, and fill a cup at the tap. It copies both
acts on whatever looks similar, and learns where they work.
"""

import random
from dataclasses import dataclass, field
from itertools import permutations

from phantompuck.controller.cap.agenda import attend
from phantompuck.controller.cap.clauses import Atom, Facts, atom, elaborate, parse, split
from phantompuck.controller.cap.imitation import Match, Skill

KNOWLEDGE = parse("""
    circular(X) :- cup(X).
    circular(X) :- cylinder(X).
    circular(X) :- bowl(X).
""")


@dataclass
class Kitchen:
    """The truth, which the child can only look at and act on. The cylinder is solid."""

    kinds: dict[str, str]
    full: set[str] = field(default_factory=set)

    def look(self) -> Facts:
        facts = [atom(kind, thing) for thing, kind in self.kinds.items()]
        facts += [atom("full" if thing in self.full else "empty", thing) for thing in self.things()]
        return elaborate(KNOWLEDGE, facts)

    def things(self) -> list[str]:
        return [thing for thing, kind in self.kinds.items() if kind != "tap"]

    def do(self, action: Atom) -> None:
        verb, source, target = split(action)
        flows = self.kinds[source] == "tap" if verb == "fill" else source in self.full
        self.full.discard(source)
        if flows and self.kinds[target] in ("cup", "bowl"):
            self.full.add(target)


def watch(kitchen: Kitchen, action: Atom) -> Skill:
    before = kitchen.look()
    kitchen.do(action)
    return Skill.seen(before, action, kitchen.look())


def experiments(skill: Skill, state: Facts) -> list[Match]:
    """The matches that have something to teach. Until it has worked once, any has."""
    return [match for match in skill.matches(state) if match.missing or not skill.successes]


def explore(
    kitchen: Kitchen, skills: dict[str, Skill], steps: int, rng: random.Random
) -> list[tuple[str, Atom, bool]]:
    """Improve `skills` in place. Gives each step's task, its act, and whether that worked."""
    diary, task = [], ""
    for _ in range(steps):
        state = kitchen.look()
        anything = [
            Match(atom("pour", *pair), frozenset(), frozenset(), frozenset())
            for pair in permutations(kitchen.things(), 2)
        ]
        tasks = {name: experiments(skill, state) for name, skill in skills.items()}
        if (chosen := attend(tasks, task, anything, rng)) is None:
            break
        task, match = chosen
        kitchen.do(match.action)
        worked = match.prediction <= kitchen.look()
        if task in skills:
            skills[task] = skills[task].tried(match, worked)
        diary.append((task, match.action, worked))
    return diary


def childhood(
    steps: int = 8, seed: int = 0
) -> tuple[dict[str, Skill], list[tuple[str, Atom, bool]]]:
    kitchen = Kitchen({"a": "cup", "b": "cup", "c": "cylinder", "d": "bowl", "t": "tap"})
    filling = watch(kitchen, "fill(t, a)")
    skills = {"pouring": watch(kitchen, "pour(a, b)"), "filling": filling}
    return skills, explore(kitchen, skills, steps, random.Random(seed))


if __name__ == "__main__":
    learned, diary = childhood()
    for task, action, worked in diary:
        print(f"{task:8} {action}{'' if worked else ': the water is spilt'}")
    for skill in learned.values():
        unless = " or ".join(", ".join(sorted(exception)) for exception in skill.exceptions)
        print(f"{skill.action} needs {', '.join(sorted(skill.precondition))}, unless {unless}")
