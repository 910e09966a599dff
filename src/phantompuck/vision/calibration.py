"""What is known about a rig's camera, and the steps by which it comes to be known.

Each step is a pure method that gives a new `Calibration`, or raises `BadInput` and changes
nothing. It keeps the user's clicks and the pictures that they were made in, not what was derived
from them, so a better detector can use an old calibration.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from phantompuck.core.errors import BadInput
from phantompuck.core.frame import Image
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec
from phantompuck.vision.alignment import Alignment, fit_similarity
from phantompuck.vision.appearance import Hint
from phantompuck.vision.arrays import Array, Pixel
from phantompuck.vision.drift import WITH_RAILS, DriftWatch
from phantompuck.vision.features import Exposure
from phantompuck.vision.lens import Lens
from phantompuck.vision.light import LightMeter
from phantompuck.vision.robot_views import REACH_M, RobotViews
from phantompuck.vision.search_grid import RAILS
from phantompuck.vision.tracker import Tracker
from phantompuck.vision.view import TableView, from_robots_end

Step = Literal["table", "puck", "marker", "motion"]

MOST_MISSHAPE = 0.025
MOST_CHECK_ERROR = 0.015
BUMPED = 0.015
"""These three are shares of the table's width."""
MOST_RADIUS_ERROR = 0.25
NO_TOUR = (
    "The calibration does not hold what the robot looks like. The hand check works, but it may "
    "miss a white or grey glove and sleeve close to the gantry, and it may pause for the "
    "robot's own cables. Run phantompuck calibrate --move, which learns the robot and its shadow."
)


@dataclass(frozen=True, eq=False)
class TableFit:
    image: Image
    """The table with nobody near it. Intrusion and a bumped camera are judged against this."""
    corners: tuple[Pixel, ...]
    """In the order of `Table.corners`."""
    table_m: Vec
    checks: tuple[Pixel, ...] = ()
    """Points at the foot of a rail, which the fit does not use."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """What is known about a rig's camera. It starts empty, and each `with_` method adds a step.

    Those methods return a new calibration, or raise `BadInput` if the step's check fails.
    """

    lens: Lens | None = None
    table: TableFit | None = None
    puck: Hint | None = None
    marker: Hint | None = None
    alignment: Alignment | None = None
    robot: RobotViews | None = None
    """How the robot looks all over its workspace, from the tour."""

    @property
    def next_step(self) -> Step | None:
        """The first step that is not done, or `None`. The last one, "motion", is optional."""
        done: dict[Step, object] = {
            "table": self.table,
            "puck": self.puck,
            "marker": self.marker,
            "motion": self.alignment,
        }
        return next((step for step, result in done.items() if result is None), None)

    @cached_property
    def view(self) -> TableView:
        """Converts between pixels and metres. It needs the table step."""
        table = self.need_table()
        return TableView(table.corners, table.table_m, size_of(table.image), self.lens)

    @cached_property
    def parked(self) -> tuple[Image, Vec]:
        """The table's picture, or else the marker's, and the point that the marker hides in it."""
        assert self.marker
        image = self.need_table().image
        found = Tracker(self.marker, self.view.projection(0.0), mounted=True).find(image, 0.0)
        image, pixel = (image, found.pixel) if found else (self.marker.image, self.marker.centre)
        x, y = self.view.to_table(np.array(pixel))[0].tolist()
        return image, (x, y)

    @property
    def check_error_m(self) -> float | None:
        """How far the check points are from the rails, in RMS, if there are any."""
        if not (self.table and self.table.checks):
            return None
        points = self.view.to_table(np.array(self.table.checks))
        off_rail = np.maximum(-points, points - self.table.table_m).max(axis=1)
        return math.sqrt(np.square(off_rail).mean())

    def need_table(self) -> TableFit:
        if self.table is None:
            raise BadInput("The table is not calibrated. Run phantompuck calibrate.")
        return self.table

    def alignment_for(self, spec: RigSpec) -> Alignment:
        """As measured, or else as the rig file has it."""
        return self.alignment or Alignment(spec.camera.marker_height_m, spec.camera.delay_s)

    def with_lens(self, lens: Lens) -> Self:
        """Add the lens. This clears the motion step."""
        if self.table:
            self.check_size(lens.size, "The lens was calibrated at")
        changed = replace(self, lens=lens, alignment=None, robot=None)
        return changed._checked() if self.table else changed

    def with_table(
        self, spec: RigSpec, image: Image, corners: Sequence[Pixel], checks: Sequence[Pixel] = ()
    ) -> Self:
        """Add the table's `corners`, as pixels of `image`, a picture of the clear table.

        The first corner is either one at the robot's end, and the others come in any order.
        `checks` are pixels at the foot of a rail, which measure the fit's error.
        """
        size, table_m = size_of(image), (spec.table.length_m, spec.table.width_m)
        if self.lens and self.lens.size != size:
            raise BadInput(
                f"The lens was calibrated at {_text(self.lens.size)} but the picture is "
                f"{_text(size)}. Calibrate the lens at this size, or set the camera to that one."
            )
        ordered = from_robots_end(corners, table_m, size, self.lens)
        table = TableFit(image, ordered, table_m, tuple(checks))
        changed = replace(self, table=table, alignment=None, robot=None)
        if not (self.table and _alike(self.table, table)):
            changed = replace(changed, puck=None, marker=None)
        return changed._checked()

    def with_puck(self, spec: RigSpec, hint: Hint) -> Self:
        """Add the puck's look. Its size in the picture must agree with `spec`."""
        self._check_picture(hint.image)
        changed = replace(self, puck=hint)
        measured = changed.puck_radius_m(spec)
        if abs(math.log(measured / spec.puck.radius_m)) > MOST_RADIUS_ERROR:
            raise BadInput(
                f"That disc's radius measures {measured * 1e3:.0f} mm, but puck.radius_m is "
                f"{spec.puck.radius_m * 1e3:.0f} mm. Check that it is the puck, and check the "
                "table's corners and size."
            )
        return changed

    def with_marker(self, spec: RigSpec, hint: Hint) -> Self:
        """Add the look of the marker on the paddle."""
        self._check_picture(hint.image)
        if self.view.to_table(np.array(hint.centre))[0, 0] > 0.55 * spec.table.length_m:
            raise BadInput(
                "That marker is in the far half of the table. Check the point, or give the "
                "corners again, starting with one at the robot's end."
            )
        changed = replace(self, marker=hint)
        changed.marker_tracker(spec)
        return changed

    def with_alignment(self, alignment: Alignment) -> Self:
        """Add the result of `measure_alignment`."""
        return replace(self, alignment=alignment)

    def with_robot(self, views: RobotViews) -> Self:
        """Add the result of `sweep_workspace`, for the hand check."""
        return replace(self, robot=views)

    def refreshed(self, image: Image) -> Self:
        """Take a new picture of the clear table, after a bump or a change of light."""
        table = self.need_table()
        self.check_size(size_of(image))
        watch = self.drift_watch()
        if not watch.register(image):
            raise BadInput("The table is not recognised in this picture. Give its corners again.")
        corners = self.view.to_pixels(self.apparent_corners(watch)).tolist()
        moved = TableFit(image, tuple((x, y) for x, y in corners), table.table_m)
        if not _alike(table, moved):
            raise BadInput("The camera has moved too far to follow. Give the corners again.")
        robot = self.robot
        if robot:
            gain = LightMeter(table.image, self.view.projection(0.0)).gain(image)
            robot = replace(robot, colours=Exposure(1 / gain).colours(robot.colours))
        return replace(self, table=moved, robot=robot)._checked()

    def puck_tracker(self, spec: RigSpec) -> Tracker:
        if self.puck is None:
            raise BadInput("The puck has not been shown yet. Run phantompuck calibrate.")
        return Tracker(self.puck, self.view.projection(spec.camera.puck_height_m))

    def marker_tracker(self, spec: RigSpec) -> Tracker:
        if self.marker is None:
            raise BadInput("The paddle's marker has not been shown yet. Run phantompuck calibrate.")
        height = self.alignment_for(spec).marker_height_m
        return Tracker(self.marker, self.view.projection(height), mounted=True)

    def puck_radius_m(self, spec: RigSpec) -> float:
        """As the camera measures it, which checks the table's scale."""
        along, across = self.puck_tracker(spec).appearance.detector.grid.radii
        return math.sqrt(along * across * math.prod(self.view.table_m))

    def drift_watch(self) -> DriftWatch:
        """It leaves out the parked robot, which may have more corners than the table has."""
        image, project, robot = self.need_table().image, self.view.projection(0.0), None
        if self.marker:
            strip = (self.parked[1][0] + (2 * RAILS[:, 0] - 1) * REACH_M) / self.view.table_m[0]
            robot = project(np.column_stack([strip, 1.5 * (RAILS[:, 1] - 0.5) + 0.5]))
        return DriftWatch(image, project(WITH_RAILS), robot)

    def apparent_corners(self, watch: DriftWatch) -> Array:
        """Where the corners seem to be, in metres, by the last registration."""
        before, after = self.view.to_table(np.vstack(watch.matches)).dot((1, 1j)).reshape(2, -1)
        factor, shift = fit_similarity(before, after)
        moved = factor * self.view.corners_m.dot((1, 1j)) + shift
        return np.column_stack([moved.real, moved.imag])

    def bump_m(self, image: Image) -> float | None:
        """How far a corner seems to have moved in `image`; `None` if there is no telling."""
        self.check_size(size_of(image))
        watch = self.drift_watch()
        if not watch.register(image):
            return None
        moves = self.apparent_corners(watch) - self.view.corners_m
        return float(np.linalg.norm(moves, axis=1).max())

    def check_size(self, size: tuple[int, int], what: str = "The picture is") -> None:
        if size != (mine := size_of(self.need_table().image)):
            raise BadInput(
                f"{what} {_text(size)}, but the table was calibrated at {_text(mine)}. Use that "
                "size, or start again with phantompuck calibrate --restart."
            )

    def check_spec(self, spec: RigSpec) -> None:
        if self.need_table().table_m != (spec.table.length_m, spec.table.width_m):
            raise BadInput(
                "The table's size in the rig file has changed since it was calibrated. Give its "
                "corners again, with phantompuck calibrate --corners."
            )

    def _check_picture(self, image: Image) -> None:
        if (bump := self.bump_m(image)) and bump > BUMPED * self.view.table_m[1]:
            raise BadInput(bump_message(bump))

    def _checked(self) -> Self:
        width = self.view.table_m[1]
        if self.view.misshape_m > MOST_MISSHAPE * width or self.view.camera[2] < width / 4:
            raise BadInput(
                f"Those corners are {self.view.misshape_m * 1e3:.0f} mm from any view of this "
                "table. Check them, the table's length and width, and the lens."
            )
        if (error := self.check_error_m) and error > MOST_CHECK_ERROR * width:
            raise BadInput(
                f"The check points are {error * 1e3:.0f} mm from the rails; the limit is "
                f"{MOST_CHECK_ERROR * width * 1e3:.0f}. If the rails look bent, calibrate the "
                "lens first. If not, check the corners, and that any lens file is this camera's."
            )
        return self


def bump_message(bump_m: float) -> str:
    return (
        f"The camera has moved: the table is {bump_m * 1e3:.0f} mm from where it was calibrated. "
        "Clear the table and run phantompuck calibrate --refresh."
    )


def size_of(image: Image) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}x{size[1]}"


def _alike(one: TableFit, other: TableFit) -> bool:
    """Whether looks that were learned in one view still hold in the other."""
    reach = 0.1 * math.dist(one.corners[0], one.corners[3])
    return one.image.shape == other.image.shape and all(
        math.dist(a, b) < reach for a, b in zip(one.corners, other.corners, strict=True)
    )
