"""Dataclasses for the values that are made anew in every frame."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass that the type checker keeps frozen.

    One that is frozen at run time takes four times as long to make. A value that the safety gate
    checks, such as a `Plan`, must be truly frozen, and does not use this.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)
