"""Decides which parts of a rig are real. All other code asks here, not the rig file."""

import enum

from phantompuck.core.spec import RigSpec


class RigKind(enum.Enum):
    """Which parts of a rig are real."""

    SIMULATED = enum.auto()
    """A preset, or a rig file that names no hardware."""
    REHEARSAL = enum.auto()
    """A rig file under `--emulate`. It has a real rig's limits, but nothing real moves."""
    BENCH = enum.auto()
    """A real board, whose reported steps move the paddle on a simulated table."""
    PHYSICAL = enum.auto()
    """A camera and a board, or the owner's back end."""

    @property
    def real_motors(self) -> bool:
        """Whether a person must consent before anything moves."""
        return self in (RigKind.BENCH, RigKind.PHYSICAL)

    @property
    def real_table(self) -> bool:
        """Whether a person feeds the puck. If so there is no seed, truth or injected fault."""
        return self is RigKind.PHYSICAL

    @property
    def safe_defaults(self) -> bool:
        """Whether speed is capped and unprompted moves are off, unless `[safety]` says not."""
        return self is not RigKind.SIMULATED


def rig_kind(spec: RigSpec) -> RigKind:
    if spec.emulate:
        return RigKind.REHEARSAL
    if spec.backend or spec.camera.device:
        return RigKind.PHYSICAL
    return RigKind.BENCH if spec.board else RigKind.SIMULATED
