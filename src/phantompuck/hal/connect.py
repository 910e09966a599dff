"""Builds the rig that a name or a rig file describes, whole or part by part."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

from phantompuck.core.clock import SteppedClock, WallClock
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import RigSpec, load_spec
from phantompuck.hal.frame_rate import check_rate
from phantompuck.hal.kind import rig_kind
from phantompuck.hal.parts import Connection, Parts
from phantompuck.hal.simulated import simulated
from phantompuck.sim.opponent import home_position

__all__ = ["Connection", "bench_warning", "check_runnable", "connect", "parts_of"]

NO_STATE = Path("(no state folder was given)")
"""Holds no calibration, which matters only to a rig with a camera."""


def connect(
    rig: str,
    spec: RigSpec | None = None,
    *,
    seed: int = 0,
    run: int = 0,
    realtime: bool = False,
    state: Path | None = None,
) -> Connection:
    """Open a rig, and return it connected but not armed.

    `rig` is a preset's name or a rig file. `spec`, if given, is used in place of loading it. `seed`
    picks a simulated table, and `run` picks its noise. `state` is the folder that holds a real
    camera's calibration. `realtime` runs a simulated rig in real time. Real hardware always runs in
    real time, and a back end runs on its own clock.

    This does not ask a person before a real rig moves. Your script must do that.
    """
    spec = spec or load_spec(rig)
    check_runnable(spec)
    with ExitStack() as stack:
        opening = parts_of(rig, spec, state or NO_STATE, seed=seed, run=run, realtime=realtime)
        connection = stack.enter_context(opening).connect(spec)
        connection.rig.resources.enter_context(stack.pop_all())
    return connection


def parts_of(
    rig: str,
    spec: RigSpec,
    folder: Path,
    *,
    seed: int = 0,
    run: int = 0,
    realtime: bool = False,
) -> AbstractContextManager[Parts]:
    """The parts of `rig`, for use in a `with` block. Entering it imports and opens a back end."""
    clock = WallClock() if realtime else SteppedClock()
    # These import OpenCV, which is slow, and a simulated rig has no use for it.
    if spec.emulate or rig == "emulated":
        from phantompuck.hal.emulated import emulated_parts

        return emulated_parts(spec, spec, folder, clock, seed, run)
    if rig_kind(spec).real_motors:
        from phantompuck.hal.physical import real_parts

        return real_parts(spec, folder, seed, run)
    return nullcontext(
        Parts(spec, folder, clock, lambda spec: Connection(*simulated(spec, clock, seed, run)))
    )


def check_runnable(spec: RigSpec) -> None:
    """Raise `BadInput` if the rig file alone shows that the rig cannot play. Opens nothing."""
    spec.need_drive()
    check_rate(spec.camera.fps, f"camera.fps is {spec.camera.fps:g}")
    if (
        rig_kind(spec).real_motors
        and spec.board
        and spec.board.line
        and not spec.board.line_origin_m
    ):
        raise BadInput(
            "board.line_origin_m is missing. Give the [x, y] on the table of the paddle's centre "
            "when your firmware has it at 0, 0, or run phantompuck doctor, which finds it."
        )
    if rig_kind(spec).real_motors and not spec.backend:
        from phantompuck.hal.physical import check_not_blind

        if not spec.board:
            raise BadInput(
                "The rig file has a camera but no [board]. Add [board] with its port, or remove "
                "camera.device to simulate the whole rig."
            )
        check_not_blind(spec)


def bench_warning(spec: RigSpec) -> str | None:
    """What a person must know before a bench moves."""
    if not (rig_kind(spec).real_motors and spec.board and spec.board.bench):
        return None
    warning = "This rig is a bench: no camera watches its real motors, and they see no hand."
    if spec.board.switches != "none" or spec.drive is None:
        return warning
    x, y = home_position(spec.drive)
    return f"{warning} Unplug them, or put the paddle at ({x:.3f}, {y:.3f}) m first."
