"""Takes a rig through its calibration, one saved step at a time, with no terminal I/O."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from phantompuck.app.commissioning.history import keep_copy
from phantompuck.app.commissioning.inspection import (
    check_marker_is_not_the_puck,
    inspect_table,
    view_problem,
)
from phantompuck.app.commissioning.passes import Passes
from phantompuck.core.errors import BadInput
from phantompuck.core.frame import Camera, Frame, Image
from phantompuck.hal.aligning import measure_alignment
from phantompuck.hal.camera import complaints_of
from phantompuck.hal.parts import Parts
from phantompuck.hal.response.exercise import exercise
from phantompuck.hal.sweeping import sweep_workspace
from phantompuck.vision import Calibration, Hint, load_calibration, save_calibration
from phantompuck.vision.annotate import ruled
from phantompuck.vision.arrays import Pixel
from phantompuck.vision.aruco import corners_from_markers
from phantompuck.vision.calibration import NO_TOUR, size_of
from phantompuck.vision.calibration_file import NAME
from phantompuck.vision.footage import read_frames, read_still, write_still
from phantompuck.vision.lens_file import read_lens
from phantompuck.vision.lens_fit import Board, fit_lens
from phantompuck.vision.rails import snap_corners
from phantompuck.vision.view import TableView, from_robots_end

SNAPSHOT = "snapshot.png"
RULED = "snapshot-ruled.png"
FILMING_S = 40.0
VIEW_EVERY_S = 0.5

ADVICE = {
    "table": "give the corners of the playing surface, starting with one at the robot's end: "
    "--corners X1,Y1,X2,Y2,X3,Y3,X4,Y4. If the rails look bent, first give --lens or --chessboard.",
    "puck": "give the puck, which must be in full view: --puck X,Y,RADIUS.",
    "marker": "give the round marker on top of the paddle: --marker X,Y,RADIUS.",
    "motion": "run {doctor} to try the motors. Then add --move here, which measures "
    "the camera's delay, aligns it with the motors, and learns what the robot looks like.",
    None: "the calibration is complete. Run {doctor} for the last checks.",
}


class Calibrator:
    """Clicks are about the saved snapshot, so the table may change while a person reads it."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self.spec, self.folder = parts, parts.spec, parts.folder
        self.calibration = load_calibration(parts.folder)
        self.warnings: list[str] = []
        self.kept_as: int | None = None
        """The number under which the calibration that these steps replaced is kept."""
        self._drive: dict[str, Any] | None = None
        self._marker_error_m: float | None = None

    @cached_property
    def snapshot(self) -> Image:
        path = self.folder / SNAPSHOT
        if not path.exists():
            return self.take_snapshot()
        try:
            return read_still(path)
        except BadInput:
            raise BadInput(
                f"{path} is damaged. Run phantompuck calibrate to take another."
            ) from None

    def take_snapshot(self) -> Image:
        with closing(self._open_camera()) as camera:
            self.snapshot = camera.read().image
            self.warnings += complaints_of(camera)
        write_still(self.folder / SNAPSHOT, self.snapshot)
        return self.snapshot

    def check_camera(self) -> None:
        """Take a snapshot, and add a warning if the calibration no longer fits it."""
        if problem := view_problem(self.calibration, self.spec, self.take_snapshot()):
            self.warnings.append(problem)

    def lens_from_files(self, paths: Sequence[Path]) -> None:
        self._keep(self.calibration.with_lens(read_lens(paths, size_of(self.snapshot))))

    def lens_from_board(self, board: Board, views: Path | None) -> None:
        """From footage, or else from the camera while a person moves the board about."""
        if views is None:
            images = _now_and_then(self._film())
        elif views.is_dir():
            images = (frame.image for frame in read_frames(views))
        else:
            images = _now_and_then(read_frames(views))
        self._keep(self.calibration.with_lens(fit_lens(images, board)))

    def table_from_corners(self, corners: Sequence[Pixel], checks: Sequence[Pixel]) -> None:
        """The corners are moved onto the rails in the snapshot, or refused if far from them."""
        image, lens = self.snapshot, self.calibration.lens
        table_m, size = (self.spec.table.length_m, self.spec.table.width_m), size_of(image)
        clicked = TableView(from_robots_end(corners, table_m, size, lens), table_m, size, lens)
        self._keep(
            self.calibration.with_table(self.spec, image, snap_corners(clicked, image), checks)
        )

    def table_from_markers(
        self, places: Mapping[int, tuple[float, float, float]], checks: Sequence[Pixel]
    ) -> None:
        corners, self._marker_error_m = corners_from_markers(
            self.snapshot, places, self.spec.table, self.calibration.lens
        )
        self._keep(self.calibration.with_table(self.spec, self.snapshot, corners, checks))

    def show(self, disc: Literal["puck", "marker"], x: float, y: float, radius: float) -> None:
        learn = self.calibration.with_puck if disc == "puck" else self.calibration.with_marker
        shown = learn(self.spec, Hint(self.snapshot, (x, y), radius))
        check_marker_is_not_the_puck(shown, self.spec)
        self._keep(shown)

    def refresh(self) -> None:
        self._keep(self.calibration.refreshed(self.take_snapshot()))

    def move(self, progress: Callable[[str], None]) -> None:
        """Align the camera with the motors, then learn the robot's looks. This moves the paddle."""
        connection = self._parts.connect(self.spec)
        with connection.rig as rig:
            assert connection.camera
            rig.listen(progress)
            connection.camera.forget_robot()
            model = connection.drive_model
            alignment = measure_alignment(
                rig, self.calibration, lambda stop, of: progress(f"stop {stop} of {of}"), model
            )
        self._drive = model.summary() if model else None
        self._keep(self.calibration.with_alignment(alignment))
        Passes(self.spec, self.folder).record_alignment()
        # The sweep goes right up to the rails, so the rig is opened again with that alignment.
        connection = self._parts.connect(self.spec)
        with connection.rig as rig:
            assert connection.camera
            rig.listen(progress)
            views = sweep_workspace(
                rig, connection.camera, lambda row, of: progress(f"row {row} of {of}")
            )
        self.calibration = self.calibration.with_robot(views)
        save_calibration(self.calibration, self.folder)

    def report(self) -> dict[str, Any]:
        """What is known so far. Each error is of points that its fit did not use."""
        done, spec = self.calibration, self.spec
        motion, table = done.alignment, done.table and inspect_table(done)
        return {
            "next_step": done.next_step,
            "file": str(self.folder / NAME),
            "snapshot": str(self.folder / SNAPSHOT),
            "ruled_snapshot": str(write_still(self.folder / RULED, ruled(self.snapshot, done))),
            "lens": done.lens is not None,
            "lens_error_px": done.lens and done.lens.error_px,
            "camera_height_m": done.table and float(done.view.camera[2]),
            "table_error_m": done.check_error_m
            or self._marker_error_m
            or (table and table.error_m),
            "robots_end": table and table.robots_end,
            "puck_radius_m": done.puck and done.puck_radius_m(spec),
            "marker": done.marker is not None,
            "motion_error_m": motion and motion.error_m,
            "marker_height_m": motion and motion.marker_height_m,
            "delay_s": motion and motion.delay_s,
            "robot_views": len(done.robot.positions) if done.robot else 0,
            "drive": self._drive,
            "kept_as": self.kept_as,
            "warnings": [
                *self.warnings,
                *(table.cautions if table else ()),
                *[NO_TOUR] * bool(motion and not done.robot),
            ],
        }

    def _open_camera(self) -> Camera:
        assert self._parts.open_camera
        return self._parts.open_camera()

    def _film(self) -> Iterator[Frame]:
        clock = self._parts.clock
        with closing(self._open_camera()) as camera:
            end = clock.now() + FILMING_S
            while clock.now() < end:
                yield camera.read()

    def _keep(self, calibration: Calibration) -> None:
        # What the robot has learned may depend on any calibration that it could play with.
        if self.calibration.next_step in (None, "motion"):
            number = keep_copy(self.folder)
            self.kept_as = self.kept_as or number
        save_calibration(calibration, self.folder)
        self.calibration = calibration


def board_size(text: str) -> tuple[int, int]:
    """The two counts in a size such as 9x6."""
    counts = re.fullmatch(r"([3-9]|[123]\d)\s*[xX,]\s*([3-9]|[123]\d)", text.strip())
    if not counts:
        raise BadInput(f"A board cannot be '{text}'. Write two counts from 3 to 39, as 9x6.")
    return int(counts[1]), int(counts[2])


def describe(report: dict[str, Any], doctor: str) -> str:
    """A report, in words. `doctor` is the command line that checks this rig."""

    def mm(key: str) -> str:
        return f"{report[key] * 1e3:.1f} mm"

    lines = dict.fromkeys(("lens", "table", "puck", "marker", "motion", "robot"), "not done")
    if report["lens"]:
        error = report["lens_error_px"]
        lines["lens"] = f"{error:.2f} px on views left out of the fit" if error else "from a file"
    if height := report["camera_height_m"]:
        checked = report["table_error_m"] is not None
        lines["table"] = (
            f"seen from {height:.2f} m, with the robot at the {report['robots_end']}; "
            + (f"{mm('table_error_m')} from the rails" if checked else "unchecked")
        )
    if report["puck_radius_m"]:
        lines["puck"] = f"its radius measures {mm('puck_radius_m')}"
    if report["marker"]:
        lines["marker"] = "found"
    if report["motion_error_m"]:
        lines["motion"] = (
            f"{mm('motion_error_m')} at stops left out of the fit; the marker is "
            f"{mm('marker_height_m')} up; the delay is {report['delay_s'] * 1e3:.1f} ms"
        )
    if report["robot_views"]:
        lines["robot"] = f"its body and shadow are known at {report['robot_views']} positions"
    if report["drive"]:
        lines["drive"] = describe_drive(report["drive"])
    kept = f"The calibration as it was is kept: --restore {report['kept_as']} brings it back."
    return "\n".join(
        [
            *(f"{step:8}{state}" for step, state in lines.items()),
            f"\nRead pixels from {report['ruled_snapshot']}",
            *([kept] if report["kept_as"] else []),
            *report["warnings"],
            f"Next: {ADVICE[report['next_step']].format(doctor=doctor)}",
        ]
    )


def identify_drive(parts: Parts) -> dict[str, Any] | None:
    """`calibrate --move` for a rig whose sensor needs no calibration. This moves the paddle."""
    parts.folder.mkdir(parents=True, exist_ok=True)
    connection = parts.connect(parts.spec)
    with connection.rig as rig:
        if (model := connection.drive_model) is None:
            return None
        rig.arm()
        exercise(rig, model)
        return model.summary()


def describe_drive(drive: dict[str, Any] | None) -> str:
    if drive is None:
        return "the motors follow plans by themselves, and need no model"
    law = f"a P regulator of {gain:.0f} per second" if (gain := drive["gain_per_s"]) else "a ramp"
    return (
        f"{law} ({drive['structure']}), {drive['acceleration_m_s2']:.1f} m/s2, "
        f"{drive['delay_s'] * 1e3:.0f} ms late; predicted to {drive['error_m'] * 1e3:.1f} mm"
    )


def _now_and_then(frames: Iterator[Frame]) -> Iterator[Image]:
    due = -math.inf
    for frame in frames:
        if frame.time >= due:
            due = frame.time + VIEW_EVERY_S
            yield frame.image
