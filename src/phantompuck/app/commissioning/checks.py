"""The checks of `doctor`, in order. A moving check that has passed is not run again."""

import enum
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from phantompuck.app.commissioning import static_checks
from phantompuck.app.commissioning.passes import Passes
from phantompuck.app.commissioning.speed import tour, tour_speeds
from phantompuck.app.commissioning.wiring import wiring
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.hal.parts import Parts
from phantompuck.vision import load_calibration
from phantompuck.vision.calibration import NO_TOUR


class Motion(enum.Enum):
    NONE = enum.auto()
    SLOW = enum.auto()
    FAST = enum.auto()


class Verdict(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NEXT = "next"
    """Nothing is wrong, but the owner has something to do."""


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    run: Callable[[Parts], str]
    applies: Callable[[Parts], object]
    motion: Motion = Motion.NONE
    warning: str = ""
    speed_m_s: float | None = None
    """Of a tour. A person's consent must name it."""

    @property
    def key(self) -> str:
        """The name under which its pass is remembered."""
        return f"{self.name} {self.speed_m_s:.2f}" if self.speed_m_s else self.name


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    verdict: Verdict
    text: str


class _Undone(Exception):
    """A step that is the owner's to take."""


def _calibration(parts: Parts) -> str:
    if (step := load_calibration(parts.folder).next_step) not in (None, "motion"):
        raise _Undone(f"Run phantompuck calibrate, to show the camera the {step}.")
    assert parts.open_sensor
    parts.open_sensor().close()
    return "The camera sees the table as it was calibrated."


def _homing(parts: Parts) -> str:
    with parts.open_rig(parts.spec) as rig:
        rig.home()
    if parts.motors == "firmware":
        return "The firmware obeys, with the origin, directions and scale of the rig file."
    return "The paddle homes."


def _no_motors(parts: Parts) -> str:
    raise _Undone("This rig has no motors. Add [board], or have a back end give them.")


def _alignment(parts: Parts) -> str:
    if (calibration := load_calibration(parts.folder)).next_step:
        raise _Undone("Run phantompuck calibrate --move, to align the camera with the motors.")
    if Passes(parts.spec, parts.folder).drive_changed_since_alignment:
        raise _Undone("[drive] has changed. Run phantompuck calibrate --move again.")
    return "The camera is aligned with the motors." + ("" if calibration.robot else f" {NO_TOUR}")


def _watched_board(parts: Parts) -> object:
    return parts.open_link and parts.open_sensor


CHECKS = (
    Check("host", static_checks.host, lambda _: True),
    Check("link", static_checks.link, lambda parts: parts.open_link),
    Check("switches", static_checks.switches, lambda parts: parts.open_link),
    Check("port", static_checks.port, lambda parts: parts.motors == "firmware"),
    Check(
        "sensor", static_checks.sensor, lambda parts: parts.open_sensor and not parts.open_camera
    ),
    Check("camera", static_checks.camera, lambda parts: parts.open_camera),
    Check("calibration", _calibration, lambda parts: parts.open_camera),
    Check(
        "wiring",
        wiring,
        _watched_board,
        Motion.SLOW,
        "Each motor will move the paddle a few cm, slowly.",
    ),
    Check(
        "homing", _homing, lambda parts: parts.motors, Motion.SLOW, "The paddle will home, slowly."
    ),
    Check("motors", _no_motors, lambda parts: parts.open_sensor and not parts.motors),
    Check("alignment", _alignment, lambda parts: parts.open_camera and parts.motors),
)


def _tours(parts: Parts, top_m_s: float | None) -> Iterator[Check]:
    for proven, speed in pairwise([0.0, *tour_speeds(parts.spec, top_m_s)]):
        warning = f"The paddle will cross its half at {speed:.2f} m/s."
        run = partial(tour, speed=speed, proven=proven)
        yield Check("speed", run, _watched_board, Motion.FAST, warning, speed)


def examine(
    parts: Parts,
    may_move: Callable[[Check], bool],
    *,
    again: bool | Container[str] = False,
    top_m_s: float | None = None,
) -> Iterator[Finding]:
    """Go through the checks that this rig has, as far as the first that does not pass.

    The last are tours, ever faster, up to `top_m_s` or else the speed that play is allowed.
    A check that moves is skipped if it has passed before, unless `again` is true or names it.
    """
    passes = Passes(parts.spec, parts.folder)
    for check in (check for check in (*CHECKS, *_tours(parts, top_m_s)) if check.applies(parts)):
        repeat = again if isinstance(again, bool) else check.name in again
        if not repeat and (found := passes.get(check.key)):
            yield Finding(check.name, Verdict.PASSED, f"(earlier) {found}")
            continue
        finding = _run(check, parts, may_move)
        if check.motion is not Motion.NONE and finding.verdict is not Verdict.NEXT:
            passes.record(check.key, finding.text if finding.verdict is Verdict.PASSED else None)
        yield finding
        if finding.verdict is not Verdict.PASSED:
            return


def _run(check: Check, parts: Parts, may_move: Callable[[Check], bool]) -> Finding:
    if check.motion is not Motion.NONE and not may_move(check):
        option = f"--speed {check.speed_m_s:g}" if check.speed_m_s else "--yes"
        text = f"{check.warning} Clear the table, and run phantompuck doctor {option}."
        return Finding(check.name, Verdict.NEXT, text)
    try:
        return Finding(check.name, Verdict.PASSED, check.run(parts))
    except _Undone as undone:
        return Finding(check.name, Verdict.NEXT, str(undone))
    except (RigFault, BadInput) as error:
        return Finding(check.name, Verdict.FAILED, str(error))
