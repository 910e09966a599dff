"""Does each step of the set-up, by the code that `doctor` and `calibrate` run."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from phantompuck.app.commissioning import history, static_checks
from phantompuck.app.commissioning.calibrating import SNAPSHOT, Calibrator, board_size
from phantompuck.app.commissioning.checks import Verdict, examine
from phantompuck.app.commissioning.passes import Passes
from phantompuck.app.setup.interlock import CAUSE, Interlock
from phantompuck.app.setup.results import (
    CHECK_OF,
    StepResult,
    failed,
    saved_points,
    stored_results,
)
from phantompuck.app.setup.tasks import Corners, Disc, Jog, LensSource, Move, Snapshot, Task
from phantompuck.core.errors import BadInput, RigFault
from phantompuck.core.frame import Image
from phantompuck.core.spec import load_spec
from phantompuck.firmware_bridge.jog import jog
from phantompuck.hal.connect import parts_of
from phantompuck.hal.jogging import Jogger
from phantompuck.hal.parts import Parts
from phantompuck.vision import Calibration, load_calibration
from phantompuck.vision.calibration_file import NAME
from phantompuck.vision.footage import read_still
from phantompuck.vision.lens_fit import Chessboard

JOG_STEPS = 50
"""Even with no microstepping, this is about a centimetre."""
STEP_OF = {check: step for step, check in CHECK_OF.items()}


class Guide:
    """It follows changes to the rig file, since the advice is often to make one."""

    def __init__(
        self, rig: str, folder: Path, progress: Callable[[str], None], *, emulate: bool = False
    ) -> None:
        self.rig, self.folder, self._progress, self._emulate = rig, folder, progress, emulate
        self.spec = load_spec(rig, emulate=emulate)
        self.snapshot: Image | None = None
        self.panel: dict[str, object] = {}
        """What the page shows of the steps. It is replaced whole, so any thread may read it."""
        self._attempts: dict[str, StepResult] = {}
        """For each step, what its last try found that is not stored, such as a failure."""
        self._inspect_rig()

    def parts(self) -> AbstractContextManager[Parts]:
        return parts_of(self.rig, self.spec, self.folder)

    def has_changed(self) -> bool:
        """Whether the rig file now says something else. One that is half edited does not count."""
        with suppress(BadInput):
            return load_spec(self.rig, emulate=self._emulate) != self.spec
        return False

    def reload(self) -> None:
        """Take up the rig file as it is now. Raises `BadInput` if it cannot be used."""
        if (spec := load_spec(self.rig, emulate=self._emulate)) != self.spec:
            self.spec, self._attempts = spec, {}
            self._inspect_rig()

    def do(self, task: Task, interlock: Interlock) -> None:
        try:
            self.reload()
            self._attempts.pop(task.command, None)
            with self.parts() as parts:
                self._do(task, interlock.guarding(parts))
        except (BadInput, RigFault) as error:
            self._attempts[task.command] = failed(CAUSE if interlock.tripped else str(error))
        self._update_panel()

    def _inspect_rig(self) -> None:
        with self.parts() as parts:
            # An emulated rig's parts have a board that its file may lack.
            self.steps, self._built = _steps(parts), parts.spec
        self._update_panel()

    def _do(self, task: Task, parts: Parts) -> None:
        if task.command not in self.steps:
            raise BadInput(f"This rig has no step '{task.command}'. Check its rig file.")
        match task:
            case Snapshot():
                self._take_picture(task, parts)
            case LensSource(file=str(file)):
                Calibrator(parts).lens_from_files([Path(file.strip(' "')).expanduser()])
            case LensSource():
                board = Chessboard(*board_size(task.chessboard))
                self._progress("Move and tilt the chessboard slowly, all over the picture.")
                Calibrator(parts).lens_from_board(board, None)
            case Corners():
                Calibrator(parts).table_from_corners(task.points[:4], task.points[4:])
            case Disc():
                Calibrator(parts).show(task.command, *task.points[0], math.dist(*task.points))
            case Jog():
                passes = Passes(parts.spec, parts.folder)
                passes.record(CHECK_OF["jog"], _jog(parts, task))
            case Move(command="align"):
                self._examine(parts, "home", may_move=False)
                Calibrator(parts).move(lambda step: self._progress(step.capitalize()))
            case Move():
                self._examine(parts, task.command, may_move=True)

    def _take_picture(self, task: Snapshot, parts: Parts) -> None:
        if task.how == "restart":
            history.restart(parts.folder)
        calibrator = Calibrator(parts)
        if task.how == "refresh":
            calibrator.refresh()
        else:
            calibrator.take_snapshot()
        self._attempts = {"camera": StepResult("passed", static_checks.camera(parts))}

    def _examine(self, parts: Parts, step: str, *, may_move: bool) -> None:
        """Run `doctor` as far as this step. With `may_move`, the step itself is measured anew."""
        last = CHECK_OF[step]
        moving = {last} if may_move else set()
        for finding in examine(parts, lambda check: check.name in moving, again=moving):
            self._progress(finding.text)
            if finding.verdict is Verdict.NEXT:
                raise BadInput(f"Do the {STEP_OF.get(finding.check, 'camera')} step first.")
            if finding.verdict is Verdict.FAILED:
                raise RigFault(finding.text)
            if finding.check == last:
                return
        raise BadInput(f"This rig has no {last} to check.")

    def _update_panel(self) -> None:
        try:
            self.snapshot = read_still(self.folder / SNAPSHOT)
        except BadInput:
            self.snapshot = None  # The page then asks for a new picture.
        passes = Passes(self._built, self.folder)
        try:
            calibration = load_calibration(self.folder)
            stored = stored_results(self.spec, calibration, self.snapshot, passes)
        except BadInput as error:
            calibration, stored = Calibration(), {"camera": failed(str(error))}
        results = stored | self._attempts
        if (camera := stored.get("camera")) and camera.verdict == "failed":
            results["camera"] = camera  # A picture was taken, but the calibration does not fit it.
        self.panel = saved_points(calibration) | {
            "name": self.spec.name,
            "steps": self.steps,
            "results": results,
            "has_snapshot": self.snapshot is not None,
            "has_calibration": (self.folder / NAME).exists(),
        }


def _steps(parts: Parts) -> list[str]:
    """The steps that this rig has."""
    has = dict.fromkeys(("camera", "lens", "corners", "puck", "marker"), parts.open_camera) | {
        "jog": parts.open_link,
        "scale": parts.open_link and parts.open_sensor,
        "home": parts.motors,
        "align": parts.motors and parts.open_camera,
    }
    return [step for step, applies in has.items() if applies]


def _jog(parts: Parts, task: Jog) -> str:
    asked, name = JOG_STEPS if task.forward else -JOG_STEPS, task.motor.upper()
    if parts.open_sensor is None:  # a bench
        with static_checks.connected(parts) as link:
            made = jog(link, parts.spec.need_board(), task.motor, asked)
        cut_short = " A limit switch closed." if made != asked else ""
        return f"Motor {name} was sent {made:+} steps.{cut_short}"
    with closing(parts.open_sensor()) as sensor, static_checks.connected(parts) as link:
        x, y = Jogger(parts.spec, link, sensor).nudge(task.motor, asked)
    return (
        f"Motor {name} was sent {asked:+} steps. The paddle moved {x * 1e3:+.0f} mm along the "
        f"table and {y * 1e3:+.0f} mm across it."
    )
