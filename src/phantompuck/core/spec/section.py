"""What all sections of a rig file have in common."""

from typing import Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator
from pydantic_core import PydanticKnownError


class Section(BaseModel):
    """An immutable group of keys. An unknown key is an error, since it is most likely a typo.

    A validator that raises `ValueError` names the key and the fix in its message.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """A choice may be in any letter case, but `true` is never the number 1."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and kind in (int, float, float | None):
            raise PydanticKnownError("float_type")
        return value.lower() if isinstance(value, str) and get_origin(kind) is Literal else value
