"""The whole rig file, and the checks that span its sections."""

from typing import Self

from pydantic import Field, model_validator

from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.spec.backend import BackendSpec
from phantompuck.core.spec.board import BoardSpec, DriveSpec
from phantompuck.core.spec.camera import CameraSpec
from phantompuck.core.spec.physics import Physics
from phantompuck.core.spec.section import Section


class Table(Section):
    """The playing surface, measured between the rails."""

    length_m: float = Field(ge=0.3, le=5)
    width_m: float = Field(ge=0.2, le=3)
    goal_width_m: float = Field(default=0.0, ge=0)
    """The mouth of each goal. Zero means that the end rails are unbroken."""
    corner_radius_m: float = Field(default=0.0, ge=0)

    @property
    def surface(self) -> Box:
        return Box((0.0, 0.0), (self.length_m, self.width_m))

    @property
    def corners(self) -> tuple[Vec, Vec, Vec, Vec]:
        """Anticlockwise seen from above, starting at the origin."""
        return (0.0, 0.0), (self.length_m, 0.0), (self.length_m, self.width_m), (0.0, self.width_m)


class Disc(Section):
    radius_m: float = Field(ge=0.005, le=0.15)


class Safety(Section):
    speed_limit_m_s: float | None = Field(default=None, gt=0)
    """Caps the paddle below what the drive can do. Left out, a real rig starts gently."""
    stop_for_intrusion: bool = True
    unprompted_moves: bool | None = None
    """Whether it may home again or nudge a stuck puck. Left out, a real rig may not."""


class RigSpec(Section):
    """The checked values of a rig file. Each key is an attribute: `spec.table.length_m`."""

    name: str = Field(default="rig", pattern=r"^\w[\w .-]{0,63}$")
    emulate: bool = False
    """Rehearse this rig with the emulated board and a rendered camera. `--emulate` sets it."""
    worn: bool = False
    """Simulate this rig with a worn mechanism and worn surfaces. A real rig ignores it."""
    table: Table
    puck: Disc
    paddle: Disc | None = None
    drive: DriveSpec | None = None
    board: BoardSpec | None = None
    backend: BackendSpec | None = None
    camera: CameraSpec = CameraSpec()
    physics: Physics = Physics()
    safety: Safety = Safety()

    def need_paddle(self) -> Disc:
        if self.paddle is None:
            raise BadInput("paddle.radius_m is missing. Add it to the rig file, under [paddle].")
        return self.paddle

    def need_drive(self) -> DriveSpec:
        if self.drive is None:
            keys = [key for key, field in DriveSpec.model_fields.items() if field.is_required()]
            raise BadInput(f"[drive] is missing. Add it to the rig file, with {', '.join(keys)}.")
        return self.drive

    def need_goals(self, purpose: str = "A game") -> None:
        if not self.table.goal_width_m:
            raise BadInput(f"{purpose} needs goals. Add table.goal_width_m to the rig file.")

    def need_board(self) -> BoardSpec:
        if self.board is None:
            raise BadInput("[board] is missing. Add it to the rig file, with port.")
        return self.board

    @model_validator(mode="after")
    def _board_can_run_the_drive(self) -> Self:
        if self.board and self.drive:
            self.board.check_drive(self.drive)
        return self

    @model_validator(mode="after")
    def _puck_fits(self) -> Self:
        table, across = self.table, 2 * self.puck.radius_m
        if table.width_m > table.length_m:
            raise ValueError(
                "table.width_m is more than table.length_m. Swap them: length is goal to goal."
            )
        if 2 * across > table.width_m:
            raise ValueError(
                f"puck.radius_m is too large for the table. Use at most {table.width_m / 4:g}."
            )
        if table.goal_width_m and not across < table.goal_width_m < table.width_m:
            raise ValueError(
                "table.goal_width_m must be more than the puck's diameter and less than the "
                f"table's width. Use a value between {across:g} and {table.width_m:g}."
            )
        if table.corner_radius_m > (room := (table.width_m - table.goal_width_m) / 2):
            raise ValueError(
                f"table.corner_radius_m leaves no room for the goal. Use at most {room:g}."
            )
        return self

    @model_validator(mode="after")
    def _paddle_stays_on_the_table(self) -> Self:
        if self.drive is None:
            return self
        room = self.table.surface.inset(self.need_paddle().radius_m - 1e-9)
        for axis, (key, (low, high)) in enumerate(
            [("travel_x_m", self.drive.travel_x_m), ("travel_y_m", self.drive.travel_y_m)]
        ):
            if not room.low[axis] <= low < high <= room.high[axis]:
                raise ValueError(
                    f"drive.{key} must keep the paddle off the rails. Give [least, greatest] "
                    f"within [{room.low[axis]:.4g}, {room.high[axis]:.4g}]."
                )
        return self
