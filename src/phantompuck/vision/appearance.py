"""Learns a disc's colour, size and shape from one hint, and keeps up with the light."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from phantompuck.core.errors import BadInput
from phantompuck.core.frame import Image
from phantompuck.vision.arrays import Array, Pixel, pick, ramp, sample
from phantompuck.vision.colour_model import ColourModel
from phantompuck.vision.detector import Candidate, DiscDetector
from phantompuck.vision.light import LightMeter
from phantompuck.vision.outline import AROUND, GRID, RIM
from phantompuck.vision.search_grid import RADIUS, Projection, SearchGrid, whole_picture

MIN_RADIUS_PX = 1.5
MIN_CONTRAST = 12.0
"""Between the disc and the table, in pixel levels: a few times a webcam's noise."""
PUCK_THICKNESS = 0.12
"""A puck's height over its diameter. Pucks of 50 to 80 mm are 5 to 9 mm high."""
_LEARNING_RATE = 0.1
# The guesses at the disc's true size and stretch, and the scores at which one is believed.
_SCALES = 1.0, 0.75, 1.3, 0.5
_STRETCHES = 1.0, 1.3, 1 / 1.3
_MIN_SCORE, _MEASURABLE, _CONCLUSIVE = 0.2, 0.5, 0.85
_TABLE_ASPECT = 1.9
"""Tables are 1.7 to 2.1 times as long as they are wide."""
_SLANTED = 0.7
"""A disc whose top is foreshortened to less than this shows enough of its side to matter."""
_SURELY_TABLE = 8 * RADIUS
_BLURRED_PX = 6.5
_TRIAL_RADIUS = 0.05
_MAX_RADIUS = 0.25
"""These two are shares of a side of the table."""
_MAX_CELLS = 1_500_000


@dataclass(frozen=True, slots=True, eq=False)
class Hint:
    """A picture, and roughly where a disc is in it.

    Args:
        image: Rows of blue, green and red bytes, as OpenCV gives them.
        centre: The disc's column and row, in pixels.
        radius: Its radius, in pixels.
    """

    image: Image
    centre: Pixel
    radius: float

    def __post_init__(self) -> None:
        height, width = self.image.shape[:2]
        if not (0 <= self.centre[0] < width and 0 <= self.centre[1] < height):
            raise BadInput(
                f"{self.centre[0]:g},{self.centre[1]:g} is outside the {width}x{height} picture. "
                "Count pixels from its top left corner."
            )
        if not MIN_RADIUS_PX <= self.radius <= min(width, height) / 4:
            raise BadInput(
                f"A radius of {self.radius:g} cannot be right. Give it in pixels, from "
                f"{MIN_RADIUS_PX} to {min(width, height) / 4:g}."
            )


class _Shape(NamedTuple):
    radii: Array
    """As shares of the table's two sides."""
    centre: Pixel


class Appearance:
    """A `DiscDetector` for the hinted disc, and the colours behind it."""

    detector: DiscDetector
    colour: Array
    """The disc's, in the light of the hint."""
    _ground: Array
    _table_covariance: Array
    _gain: Array

    def __init__(self, hint: Hint, project: Projection | None, *, mounted: bool) -> None:
        """With no `project`, the table may be anywhere in the picture."""
        self._hint, self._mounted, self._bounded = hint, mounted, project is not None
        self._project = project or whole_picture(hint.image)
        self._thickness = PUCK_THICKNESS if project and not mounted else 0.0
        self._light = LightMeter(hint.image, self._project)
        found = self._try(self._measure())
        if (
            not found
            or found.score < _MIN_SCORE
            or math.dist(found.pixel, hint.centre) > hint.radius
        ):
            raise BadInput(
                f"No disc of radius {hint.radius:g} stands out at "
                f"{hint.centre[0]:g},{hint.centre[1]:g}. Give its centre and its radius (not its "
                "diameter) in pixels, in a frame where it is sharp and in full view."
            )
        self.shown = found
        """The hinted disc, as measured."""

    def relight(self, image: Image) -> None:
        """Take the light's level and colour from the table."""
        gain = self._light.gain(image)
        if np.abs(gain / self._gain - 1).max() > 0.04:
            self._gain = gain
            self.detector.colours = self._colour_model()

    def absorb(self, rim: Array) -> None:
        """Move a little towards the rim colours of a sure sighting, in case the hint was odd."""
        change = rim.mean(axis=0) / self._gain - self.colour
        if np.abs(change).max() > 0.08 * self.detector.colours.contrast:
            self.colour = self.colour + _LEARNING_RATE * change
            self.detector.colours = self._colour_model()

    def _measure(self) -> _Shape:
        """The disc's radii and centre. The picture knows them better than the hint does, as long
        as most of the outline is in view."""
        hint, guesses = self._hint, list(self._guesses())
        best, best_quality = _Shape(guesses[0], hint.centre), _MEASURABLE
        for scale, stretch, hinted in itertools.product(_SCALES, _STRETCHES, guesses):
            shape = _Shape(hinted * scale * (stretch, 1 / stretch), hint.centre)
            for _ in range(3):
                if (found := self._try(shape)) is None:
                    break
                shape = _Shape(shape.radii * np.linalg.norm(found.shape, axis=1), found.pixel)
            if found is None or math.dist(shape.centre, hint.centre) > hint.radius:
                continue
            # A disc far from the hinted size may be only the label on the real one.
            misjudged = abs(math.log((shape.radii / hinted).prod()) / 2)
            quality = found.outline * found.score * (1 - 0.4 * ramp(misjudged, 0.25, 0.45))
            if quality > best_quality:
                best, best_quality = shape, quality
            if best_quality > _CONCLUSIVE:
                break
        return best

    def _guesses(self) -> Iterator[Array]:
        """Radii to start from: of a disc that is round in the picture, and, if the view may be
        slanted, of one that is round on a table of the usual shape."""
        hint, trial = self._hint, SearchGrid(self._project, (_TRIAL_RADIUS, _TRIAL_RADIUS))
        place = trial.place(hint.centre)
        if trial.beyond(*place) > 1:
            raise BadInput(
                f"{hint.centre[0]:g},{hint.centre[1]:g} is not on the table. Check that point and "
                "the table's corners."
            )
        sides_px = trial.silhouette(*place).to_pixels[:, :2] / _TRIAL_RADIUS
        round_in_picture = hint.radius / np.linalg.norm(sides_px, axis=0)
        if not _fits_a_grid(round_in_picture):
            raise BadInput(
                f"A radius of {hint.radius:g} pixels is out of proportion to the table. Check the "
                "radius, and give the table's corners."
            )
        yield round_in_picture
        for aspect in ((1, _TABLE_ASPECT), (_TABLE_ASPECT, 1)) if self._bounded else ():
            long, short = np.linalg.svd(sides_px * aspect, compute_uv=False).tolist()
            if short < _SLANTED * long:
                yield np.array(aspect) * hint.radius / long

    def _try(self, shape: _Shape) -> Candidate | None:
        """Learn the appearance supposing that the disc has this shape, and examine it by that."""
        if not _fits_a_grid(shape.radii):
            return None
        grid = SearchGrid(self._project, tuple(shape.radii.tolist()), self._thickness)
        image, place = self._hint.image, grid.place(shape.centre)
        colours = sample(image, cv2.transform(GRID, grid.silhouette(*place).to_pixels))
        table = grid.surface if self._bounded else grid.around(place, _SURELY_TABLE)
        surface = pick(image, grid.cells[table]).reshape(-1, 3)
        ground = colours[AROUND] if self._mounted else surface
        # The rim is clear of any label, but on a disc of a few pixels it is blurred with the table.
        ring = RIM if self._hint.radius > _BLURRED_PX else RIM - 2
        self.colour = np.median(colours[ring], axis=0).astype(float)
        self._ground, self._table_covariance = np.median(ground, axis=0), np.cov(surface.T)
        self._gain = np.ones(3)
        model = self._colour_model()
        self.detector = DiscDetector(grid, model, image, place, mounted=self._mounted)
        return self.detector.examine(image, place) if model.contrast >= MIN_CONTRAST else None

    def _colour_model(self) -> ColourModel:
        gain = self._gain
        covariance = self._table_covariance * np.outer(gain, gain)
        return ColourModel(self.colour * gain, self._ground * gain, covariance)


def _fits_a_grid(radii: Array) -> bool:
    return bool(radii.max() < _MAX_RADIUS and _MAX_CELLS * radii.prod() > RADIUS**2)
