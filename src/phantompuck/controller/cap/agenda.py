"""Keeps several tasks going, so that one that is blocked does not stop the learning."""

import random
from collections.abc import Mapping, Sequence
from typing import Final, Literal, TypeVar

Act = TypeVar("Act")
Name = TypeVar("Name")

TANTRUM: Final = "tantrum"
"""The task of an action that was chosen at random. The word is from Sammut's paper."""


def attend(
    tasks: Mapping[Name, Sequence[Act]], current: Name, anything: Sequence[Act], rng: random.Random
) -> tuple[Name | Literal["tantrum"], Act] | None:
    """Choose the next task and its action, or return `None` if there is no action at all.

    `tasks` gives the actions that each task can take now, best first. The `current` task is kept
    while it has an action; then the first task that has one is chosen. If none has, a random action
    from `anything` may unblock them. It is returned with the task `"tantrum"`.
    """
    for name in (current, *tasks):
        if acts := tasks.get(name):
            return name, acts[0]
    return (TANTRUM, rng.choice(anything)) if anything else None
