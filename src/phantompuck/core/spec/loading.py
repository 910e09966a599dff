"""Reads a rig file, and puts what is wrong with it in plain words."""

import difflib
import re
import tomllib
import typing
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from phantompuck.core.errors import BadInput
from phantompuck.core.files import read_text
from phantompuck.core.spec.decimals import with_decimal_points
from phantompuck.core.spec.presets import PRESETS
from phantompuck.core.spec.rig import RigSpec
from phantompuck.core.spec.section import Section

MAX_BYTES = 64_000


def load_spec(rig: str | Path, *, emulate: bool = False) -> RigSpec:
    """Load a preset by name, or a rig file. Raises `BadInput` if it cannot be used.

    `emulate` has the effect of `--emulate`.
    """
    rehearsal = {"emulate": True} if emulate else {}
    if isinstance(rig, str) and rig in PRESETS:
        return RigSpec.model_validate({"name": rig, **PRESETS[rig], **rehearsal})
    path = Path(rig)
    if not path.exists():
        raise BadInput(f"There is no rig '{rig}'. Give a rig file, or one of {', '.join(PRESETS)}.")
    name = re.sub(r"^\W+|[^\w .-]+", "", path.stem)[:64] or "rig"
    try:
        return RigSpec.model_validate({"name": name, **_parse(path), **rehearsal}, context=path)
    except ValidationError as error:
        raise BadInput("\n".join(f"{path}: {_explain(e)}" for e in error.errors())) from None


def _parse(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_BYTES)
    # Text that was copied from a web page has no-break spaces, which TOML allows only in strings.
    text = re.sub(r"""(?m)^[^"'\n]*""", lambda part: part[0].replace("\xa0", " "), text)
    try:
        return _lower_keys(tomllib.loads(with_decimal_points(text)))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f"{path} is not valid TOML: {error}. Write each line as key = value, with text in "
            "straight quotes and # before a comment."
        ) from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply. A rig file has one level.") from None


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise BadInput(f"The rig file gives {key.lower()} twice. Remove one.")
        # The keys under backend.options are the owner's own.
        is_ours = isinstance(value, dict) and key.lower() != "options"
        lowered[key.lower()] = _lower_keys(value) if is_ours else value
    return lowered


def _explain(error: ErrorDetails) -> str:
    place = [part for part in error["loc"] if isinstance(part, str)]
    key = ".".join(place)
    match error["type"]:
        case "extra_forbidden":
            return f"{key} is not a key. {_suggest(place)}"
        case "missing" if len(place) == len(error["loc"]):
            return f"{key} is missing. Add it."
        case "missing" | "tuple_type" | "too_long":
            return f"{key} needs two numbers. Write it as [first, second]."
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type":
            return f"{key} is a section. Write [{key}] on a line of its own, above its keys."
        case "string_pattern_mismatch" if key == "name":
            return "name may have up to 64 letters, digits, spaces, dots and dashes. Change it."
        case _:
            rule = error["msg"].replace("Input should", "It should")
            return f"{key} cannot be {error['input']!r}. {rule}; check the value and its unit."


def _suggest(place: list[str]) -> str:
    *sections, typed = place
    everywhere = dict(keys_by_section(RigSpec))
    here = everywhere[".".join(sections)]
    if close := difflib.get_close_matches(typed, here, n=1):
        return f"Did you mean {close[0]}?"
    if homes := [section for section, keys in everywhere.items() if typed in keys]:
        return f"Move it under [{homes[0]}]." if homes[0] else "Move it above the first section."
    return f"Remove it, or use one of {', '.join(here)}."


def keys_by_section(
    model: type[Section], section: str = ""
) -> typing.Iterator[tuple[str, list[str]]]:
    """Each section's dotted name, with its keys."""
    yield section, list(model.model_fields)
    for key, field in model.model_fields.items():
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from keys_by_section(kind, f"{section}.{key}".lstrip("."))
