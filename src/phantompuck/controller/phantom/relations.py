"""Qualitative knowledge: which way one quantity moves when another does (the paper's 2.1)."""

from collections.abc import Iterable
from dataclasses import dataclass

from phantompuck.core.errors import BadInput


@dataclass(frozen=True, slots=True)
class Relation:
    """As `cause` rises, `effect` rises (`sign` is 1) or falls (`sign` is -1)."""

    cause: str
    effect: str
    sign: int


def rises(effect: str, *, with_: str) -> Relation:
    """The relation in which `effect` rises when the quantity `with_` does."""
    return Relation(with_, effect, 1)


def falls(effect: str, *, with_: str) -> Relation:
    """The relation in which `effect` falls when the quantity `with_` rises."""
    return Relation(with_, effect, -1)


def direction(relations: Iterable[Relation], of: str, *, with_: str) -> int:
    """1 if the quantity `of` rises with the other, and -1 if it falls.

    A monotonic relation holds in both directions, and signs multiply along a chain of them.
    """
    links = [
        (start, end, relation.sign)
        for relation in relations
        for start, end in ((relation.cause, relation.effect), (relation.effect, relation.cause))
    ]
    signs, frontier = {with_: 1}, [with_]
    while frontier:
        known = frontier.pop()
        for end, sign in ((end, sign) for start, end, sign in links if start == known):
            if end not in signs:
                signs[end] = signs[known] * sign
                frontier.append(end)
            elif signs[end] != signs[known] * sign:
                raise BadInput(
                    f"The relations say that {end!r} both rises and falls with {with_!r}. "
                    "Remove one of them."
                )
    if of not in signs:
        raise BadInput(f"No chain of relations links {of!r} to {with_!r}. Declare one.")
    return signs[of]
