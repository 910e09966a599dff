"""Finds discs of one appearance in a single picture, and scores each against the hinted one.

Colour only proposes places. A place scores well if most of an outline is there, round and of the
right size, with the right face and hue inside it and the table around it. A mallet is too large, a
dot too small, a line has no outline, and a hand breaks the outline of whatever it holds.

A score is a product of ramps, one for each of those tests. Each ramp is 1 over the range that true
discs span on real and rendered tables, and falls to 0 well outside it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.core.geometry import Vec
from phantompuck.vision import chords, outline
from phantompuck.vision.arrays import Array, Pixel, pick, ramp, sample
from phantompuck.vision.clutter import ClutterMap
from phantompuck.vision.colour_model import ColourModel
from phantompuck.vision.outline import AROUND, FACE, GRID, RAYS, RIM, Outline
from phantompuck.vision.search_grid import RADIUS, SearchGrid, Silhouette

MIN_COVER = 0.1
"""The least cover at which anything is looked at."""
MIN_SCORE = 0.1
"""Below this score, a candidate is not worth any further test."""
CENTRED = 0.13
"""An outline whose centre is further than this from the rays' origin is measured again.

A complete outline may be further off, since its errors cancel. So may one that will not settle.
"""

_SIZE_RATE = 0.04
_SAME_SIZE = 0.1
_MAX_STREAK_SCORE = 0.8
"""A streak is never as sure as a sharp disc."""
# Shares of an outline.
_MIN_OUTLINE = 0.25
_TOO_COMPLETE_TO_BE_HELD = 0.82
_COMPLETE = 0.85

_UNLIKE_TABLE = 0.23
"""The cover plus stray above which a sample is not bare table."""
_BESIDE = slice(AROUND - 1, AROUND + 3)
_WHOLE_GRID = slice(None), slice(None)
_PREVIOUS, _NEXT = np.roll(np.arange(RAYS), 1), np.roll(np.arange(RAYS), -1)
_INNER_SIDE = 2 * round(RADIUS) - 1
_OUTER_SIDE = 2 * round(1.8 * RADIUS) + 1
_NEIGHBOURS = np.ones((_INNER_SIDE + 2, _INNER_SIDE + 2), np.uint8)


class Candidate(NamedTuple):
    place: Vec
    """On the search grid."""
    pixel: Pixel
    score: float
    """From 0 to 1: how much it looks like the disc."""
    outline: float
    """The share of its outline that was found."""
    held: float = 0.0
    """From 0 to 1: how surely something as wide as a hand reaches in to it."""
    is_clutter: bool = False
    hidden: float = 0.0
    """The share of its outline that something covers."""
    size: float = 1.0
    """In expected radii."""
    squash: Vec = (0.0, 0.0)
    colour: Array | None = None
    """The colours round the rim, if the disc was seen whole and sharp."""

    @property
    def shape(self) -> Array:
        """The matrix that takes the unit circle to the outline."""
        a, b = self.squash
        return np.array([[self.size + a, b], [b, self.size - a]])


class Probe(NamedTuple):
    """The part of `DiscDetector.confirm` that can be done before there is a picture."""

    silhouette: Silhouette
    spokes: Array


class _Rays(NamedTuple):
    colours: Array
    likeness: Array
    cover: Array
    """Scaled so that what surrounds the disc is 0 and its rim is 1."""
    stray: Array
    light: Array
    strength: float
    """The rim's likeness above its surroundings, allowing for shade. A smear lowers it."""
    lengths: Array


class DiscDetector:
    def __init__(
        self, grid: SearchGrid, colours: ColourModel, image: Image, place: Vec, *, mounted: bool
    ) -> None:
        """Learns the table, and the face of the disc at `place`, from `image`.

        A `mounted` disc, such as the paddle's marker, need not have the table around it.
        """
        self.grid = grid
        self.colours = colours
        # The log of the size that sure sightings have had, and how far they were from it.
        self._usual_size, self._size_error = 0.0, 0.05
        self._mounted = mounted
        likeness, _, light = colours.read(sample(image, grid.pixels))
        # Only the rails can be trusted to stay: on the surface, a hand may have been in view.
        self._rails = np.dstack([likeness, light])
        self._rails[grid.surface] = -1
        self.clutter = ClutterMap(self.likeness(image), place)
        # The cover to expect at each step from the centre. A label lowers it.
        rays = self._cast(image, grid.silhouette(*place))
        self._face = np.median(rays.cover[FACE], axis=1, keepdims=True) if rays else 1.0

    def likeness(self, image: Image, window: tuple[slice, slice] = _WHOLE_GRID) -> Array:
        """How like the disc's colour each cell of the search grid is."""
        likeness = self.colours.read(pick(image, self.grid.cells[window]).astype(np.float32))[0]
        return np.minimum(np.maximum(likeness, 0, out=likeness), 1.2, out=likeness)

    def propose(self, image: Image, around: Vec, reach: float) -> Vec | None:
        """The place within `reach` cells that stands out most in the disc's colour, if any."""
        window = self.grid.around(around, reach + _OUTER_SIDE / 2)
        if not self.grid.cells[window].size:
            return None
        _, most, _, (x, y) = cv2.minMaxLoc(_blob_response(self.likeness(image, window)))
        return (window[1].start + x, window[0].start + y) if most > MIN_COVER else None

    def probe(self, place: Vec) -> Probe:
        silhouette = self.grid.silhouette(*place)
        return Probe(silhouette, chords.spokes(silhouette.to_pixels))

    def confirm(self, image: Image, probe: Probe, known: Candidate) -> Candidate | None:
        """`known` again, if it is in plain view under the probe. Far quicker than `examine`."""
        disc = chords.centre(image, probe.spokes, self.colours.to_mask)
        if disc is None or abs(disc.radius - known.size) > _SAME_SIZE:
            return None
        at = probe.silhouette
        place, pixel = at.place(disc.dx, disc.dy), at.pixel(disc.dx, disc.dy)
        return Candidate(place, pixel, known.score, known.outline, size=known.size)

    def examine(self, image: Image, place: Vec, size: float | None = None) -> Candidate | None:
        """The disc that covers `place`, if any. `size` is how large it was a moment ago."""
        slack = CENTRED
        while True:
            at = self.grid.silhouette(*place)
            if (rays := self._cast(image, at)) is None:
                return None
            (ux, uy, _), (vx, vy, _) = at.to_pixels.tolist()
            radius_px = math.sqrt(abs(ux * vy - uy * vx)) + 1e-6
            # A smeared edge is found less surely, and so is the edge of a disc a few pixels wide.
            tolerance = max(0.09 + 0.1 * ramp(rays.strength, 0.9, 0.5), 0.5 / radius_px)
            found = outline.fit(rays.lengths, tolerance)
            moved = math.hypot(found.dx, found.dy)
            if moved > 1.2 or not 0.6 < found.radius < 1.55 or found.share < _MIN_OUTLINE:
                return None
            if moved < slack + CENTRED * (found.share > _COMPLETE):
                return self._judge(image, rays, found, at, size)
            place, slack = at.place(found.dx, found.dy), 2 * slack

    def examine_streak(self, image: Image, place: Vec) -> Candidate | None:
        """The disc at `place`, if it moved so fast that it left a streak.

        A streak is as wide as the disc and as much fainter as it is longer. An arm can be that
        too, so ask only about places that have just changed.
        """
        shape: Array = np.eye(2)
        for _ in range(3):
            at = self.grid.silhouette(*place).stretched(shape)
            cast = self._cast(image, at)
            if cast is None or cast.strength > 1.05:
                return None
            rays = cast
            offset, stretch = outline.spread(rays.lengths)
            place, shape = at.place(*offset.tolist()), shape.dot(stretch)
            length, width = np.linalg.svd(shape, compute_uv=False).tolist()
            if not 0.55 < width < 1.5:
                return None
        found = outline.fit(rays.lengths, 0.2)
        # How much a camera bends its levels is not known, so either end of the range will do.
        faintest, boldest = sorted((rays.strength, rays.strength**self.colours.gamma))
        score = (
            _MAX_STREAK_SCORE
            * ramp(faintest, 0.9, 0.7)
            * ramp(length / width, 1.1, 1.4)
            * ramp(abs(math.log(width / 0.92)), 0.45, 0.2)
            * ramp(faintest * length * width, 2.3, 1.6)
            * ramp(boldest * length * width, 0.35, 0.6)
            * ramp(found.share, 0.5, _COMPLETE)
            * self._hue_score(rays, found)
            * self._ground_score(rays, place)
        )
        at = self.grid.silhouette(*place).stretched(shape)
        held = self._attached(rays, at) if found.share < _COMPLETE else 0.0
        return Candidate(place, at.pixel(0, 0), score, found.share, held)

    def note_size(self, size: float) -> None:
        """Learn from a sure sighting how large discs are, and how strict to be about that."""
        excess = math.log(size) - self._usual_size
        self._usual_size += _SIZE_RATE * excess
        self._size_error += _SIZE_RATE * (min(abs(excess), 0.07) - self._size_error)

    def _cast(self, image: Image, at: Silhouette) -> _Rays | None:
        colours = sample(image, cv2.transform(GRID, at.to_pixels))
        likeness, stray, light = self.colours.read(colours)
        rim = sorted(likeness[RIM].tolist())[RAYS * 3 // 4]
        if rim < MIN_COVER:
            return None
        ground = max(sorted(likeness[AROUND::4].ravel().tolist())[RAYS - 4], -0.1)
        if rim - ground < MIN_COVER:
            return None
        cover = (likeness - ground) * (1 / (rim - ground))
        shade = min(max(sorted(light[AROUND].tolist())[RAYS * 3 // 4], 0.5), 1.0)
        return _Rays(
            colours, likeness, cover, stray, light, (rim - ground) / shade, outline.edges(cover)
        )

    def _judge(
        self, image: Image, rays: _Rays, found: Outline, at: Silhouette, size: float | None
    ) -> Candidate:
        place, pixel = at.place(found.dx, found.dy), at.pixel(found.dx, found.dy)
        share, squash = found.share, math.hypot(*found.squash) / found.radius
        blemish = np.abs(rays.cover[FACE] - self._face)
        in_view = float(blemish.dot(found.agree).sum()) / (share * blemish.size)
        score = (
            ramp(share, _MIN_OUTLINE, _COMPLETE)
            * self._size_score(found.radius, size)
            * ramp(squash, 0.45, 0.15)
            * ramp(rays.strength, MIN_COVER, 0.65)
            * ramp(in_view, 0.8, 0.2)
            * self._hue_score(rays, found)
            * self._ground_score(rays, place)
        )
        held, hidden, is_clutter = 0.0, 0.0, False
        if score > MIN_SCORE and share < _TOO_COMPLETE_TO_BE_HELD:
            # A hand may touch a puck, but its fingers lie over a mallet. If they lie over a puck,
            # the rest of it is plain, having no knob, and it is no larger than usual.
            fingers = ramp(float(blemish.sum()) / blemish.size, 0.07, 0.19)
            excess = math.log(found.radius) - self._usual_size
            mallet = max(ramp(in_view, 0.1, 0.14), ramp(excess, 0.0, 0.05))
            held = (0.3 + 0.7 * min(fingers, mallet)) * self._attached(
                rays, self.grid.silhouette(*place)
            )
            hidden = np.count_nonzero(~found.agree & (rays.lengths < found.radius)) / RAYS
        if score > MIN_SCORE and (window := self.clutter.window(place)):
            likeness = self.likeness(image, window)
            is_clutter = self.clutter.explains(
                window, likeness, in_clear=share >= _TOO_COMPLETE_TO_BE_HELD
            )
        sharp = share > _COMPLETE and rays.strength > 0.6 and squash < 0.08
        colour = rays.colours[RIM] if sharp else None
        return Candidate(
            place, pixel, score, share, held, is_clutter, hidden, found.radius, found.squash, colour
        )

    def _size_score(self, radius: float, lately: float | None) -> float:
        """Many things make a disc look small. Only a poor grid makes it look like a mallet."""
        excess = math.log(radius) - self._usual_size
        if lately:
            excess = min(excess, math.log(radius / lately), key=abs)
        if excess < 0:
            return ramp(excess, -0.42, -0.14)
        return ramp(excess, 0.18 + 4 * self._size_error, 0.05 + 1.5 * self._size_error)

    def _hue_score(self, rays: _Rays, found: Outline) -> float:
        """Likeness forgives any colour that the table has too, so the hue is checked apart."""
        rim = found.agree.dot(rays.colours[RIM]) / max(RAYS * found.share, 1)
        return ramp(self.colours.hue_error(rim.tolist()), 0.42, 0.22)

    def _attached(self, rays: _Rays, at: Silhouette) -> float:
        """How surely something wide reaches in to the outline: no rail, and no rod."""
        if self._mounted:
            return 0.0
        cover, light = rays.cover[_BESIDE], rays.light[_BESIDE]
        usual = max(sorted(light[0].tolist())[RAYS // 2], 1.0)
        unlike = np.abs(cover) + rays.stray[_BESIDE] + np.abs(light / usual - 1) / 2
        was = sample(self._rails, cv2.transform(GRID[_BESIDE], np.reshape(at.to_grid, (2, 3))))
        changed = np.abs(rays.likeness[_BESIDE] - was[..., 0]) + np.abs(light - was[..., 1])
        foreign = (unlike.min(axis=0) > _UNLIKE_TABLE) & (changed.max(axis=0) > _UNLIKE_TABLE)
        wide = foreign & foreign[_PREVIOUS] & foreign[_NEXT]
        return ramp(np.count_nonzero(wide) / RAYS, 0.03, 0.17)

    def _ground_score(self, rays: _Rays, place: Vec) -> float:
        if self._mounted:
            return 1.0
        unlike = np.abs(rays.cover[AROUND]) + rays.stray[AROUND]
        clear = np.count_nonzero(unlike < _UNLIKE_TABLE) / RAYS
        # Past the rails there is table only if the lens has bulged it or the camera has drifted.
        least = 0.6 * ramp(self.grid.beyond(*place), 0.3, -0.5)
        return least + (1 - least) * ramp(clear, 0.3, 0.75)


def peaks(likeness: Array, count: int, min_cover: float) -> list[Vec]:
    """Up to `count` places on the search grid where `likeness` stands out as a disc would."""
    response = _blob_response(likeness)
    found = np.flatnonzero(response >= np.maximum(cv2.dilate(response, _NEIGHBOURS), min_cover / 2))
    best = found[np.argsort(-response.ravel()[found])[:count]].tolist()
    return [(peak % response.shape[1], peak // response.shape[1]) for peak in best]


def _blob_response(likeness: Array) -> Array:
    """A difference of box filters, which is highest on a blob of the disc's size."""
    return cv2.subtract(
        cv2.blur(likeness, (_INNER_SIDE, _INNER_SIDE)),
        cv2.blur(likeness, (_OUTER_SIDE, _OUTER_SIDE)),
    )
