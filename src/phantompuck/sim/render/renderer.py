"""Draws a scene. Only the patches under moving things are worked out for each frame."""

import cmath
import math
from collections.abc import Sequence

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.core.geometry import Vec
from phantompuck.core.spec import RigSpec
from phantompuck.core.spec.rig import Table
from phantompuck.sim.render import backdrop
from phantompuck.sim.render.gantry import BLACK, Colour, Part, strip
from phantompuck.sim.render.optics import Array, Optics
from phantompuck.sim.render.people import Arm
from phantompuck.sim.render.style import Style
from phantompuck.sim.scene import Scene

MARKER_RADIUS_M = 0.016
EDGE_PX = 1.5
"""How soft the lens makes an edge."""
GLARE_ON_THINGS = 0.4
FLICKER_HZ = 100
HAND_RADIUS_M = 0.04
FOREARM_RADIUS_M = 0.032
_ARM_LENGTH_M = 0.9
_MAX_EXPOSURES = 16
_SUBPIXEL_BITS = 4


def shoulder(table: Table) -> complex:
    """Where the opponent's arm comes from."""
    return complex(table.length_m + 0.35, 0.7 * table.width_m)


class Renderer:
    """Draws what a camera with these `optics` sees of a simulated table. `seed` picks its noise."""

    def __init__(self, spec: RigSpec, optics: Optics, style: Style, seed: int = 0) -> None:
        self.optics = optics
        self._spec, self._style = spec, style
        self._rng = np.random.default_rng(seed)
        self._points = points = optics.surface_points()
        rows, columns = np.gradient(points)
        self._edge = EDGE_PX * (np.abs(rows) + np.abs(columns)) / 2
        self._light, glare = backdrop.lighting(points, spec.table, style)
        lit = self._light * backdrop.paint(
            points, self._edge, spec.table, spec.puck.radius_m, style
        )
        self._empty = np.rint(lit + glare * (255 - lit)).astype(np.uint8)
        self._mean_light = float(self._light.mean())
        self._glare = GLARE_ON_THINGS * glare

        # Each frame takes a different slice of these, which costs less than making them anew.
        width, height = optics.size
        self._band_rows = height // 2
        wave = np.sin(np.arange(height + self._band_rows) * math.tau / self._band_rows)
        bands = np.rint(128 * (1 + style.flicker * wave)).astype(np.uint8)
        self._bands = np.tile(bands[:, None, None], (1, width, 3))
        noise = self._rng.standard_normal(2 * self._empty.size, np.float32) * style.noise_levels
        self._noise = np.rint(noise).clip(-127, 127).astype(np.int8)

    def draw(
        self, scene: Scene, time: float, *, arm: Arm | None = None, spares: Sequence[Vec] = ()
    ) -> Image:
        """The frame whose exposure is centred on `time`.

        `arm` is how the scene's intruder looks, in place of the style's. `spares` are more pucks.
        """
        image = self._empty.copy()
        style, spec = self._style, self._spec
        for spare in spares:
            self._puck(image, complex(*spare), 0j)
        if scene.puck:
            self._puck(image, complex(*scene.puck), complex(*scene.puck_velocity))
        paddle, height = complex(*scene.paddle), spec.camera.marker_height_m
        smear = complex(*scene.paddle_velocity) * style.exposure_s
        gantry = style.gantry.parts(paddle, height, spec.table)
        arm = arm or style.intruder
        limb = self._limb(complex(*scene.intruder), arm) if scene.intruder else []
        self._cast_shadows(image, gantry + limb)
        if scene.opponent:
            self._mallet(image, complex(*scene.opponent))
        self._disc(image, paddle, 0.01, spec.need_paddle().radius_m, style.mallet, smear)
        self._fill(image, limb if arm.height_m < height else [])
        self._fill(image, gantry, smear)
        if knob := style.gantry.knob_m:
            self._disc(image, paddle + knob, height, 0.85 * spec.puck.radius_m, style.puck, smear)
        self._disc(image, paddle, height, 1.8 * MARKER_RADIUS_M, BLACK, smear)
        self._disc(image, paddle, height, MARKER_RADIUS_M, style.marker, smear)
        self._fill(image, limb if arm.height_m >= height else [])
        if shadow := style.passing_shadow:
            middle = complex(spec.table.length_m / 4, spec.table.width_m / 2)
            _dim(image, shadow.light(self._points, middle, time))
        return self._expose(image, time)

    def _puck(self, image: Image, centre: complex, velocity: complex) -> None:
        style, smear = self._style, velocity * self._style.exposure_s
        radius, height = self._spec.puck.radius_m, self._spec.camera.puck_height_m
        self._disc(image, centre, height, radius, style.puck, smear)
        if style.label:
            self._disc(image, centre, height, radius / 2, style.label, smear)

    def _mallet(self, image: Image, mallet: complex) -> None:
        radius, (blue, green, red) = self._spec.need_paddle().radius_m, self._style.mallet
        self._disc(image, mallet, 0.012, radius, self._style.mallet)
        self._disc(image, mallet, 0.012, 0.7 * radius, (0.8 * blue, 0.8 * green, 0.8 * red))
        self._disc(image, mallet, 0.05, 0.45 * radius, self._style.mallet)
        if skin := self._style.skin:
            heading = cmath.phase(shoulder(self._spec.table) - mallet)
            hand = mallet + cmath.rect(0.6 * radius, heading)
            self._fill(image, self._limb(hand, Arm(skin, heading_rad=heading)))

    def _limb(self, hand: complex, arm: Arm) -> list[Part]:
        """A hand and a forearm, which is darker towards its edges as a cylinder is."""
        heading = arm.heading_rad
        if heading is None:
            width = self._spec.table.width_m
            heading = cmath.phase(0.2 + (-1j if hand.imag < width / 2 else 1j) * width)
        path = hand + np.linspace(0, _ARM_LENGTH_M, 10) * cmath.rect(1, heading)
        blue, green, red = cloth = arm.sleeve or arm.hand
        width = 2 * FOREARM_RADIUS_M * arm.scale
        palm = hand + HAND_RADIUS_M * arm.scale * np.exp(1j * np.linspace(0, math.tau, 20))
        return [
            Part(strip(path, width), arm.height_m, (0.9 * blue, 0.9 * green, 0.9 * red)),
            Part(strip(path, 0.6 * width), arm.height_m, cloth),
            Part(palm, arm.height_m, arm.hand),
        ]

    def _cast_shadows(self, image: Image, parts: list[Part]) -> None:
        gantry = self._style.gantry
        if gantry.shadow < 1:
            cover = np.zeros(image.shape[:2], np.uint8)
            for outline, height, _ in parts:
                _polygon(cover, self.optics.pixels(outline + gantry.shadow_offset * height), 255)
            pixel_m = float(self._edge.mean()) / EDGE_PX
            side = 2 * round(gantry.penumbra_m / pixel_m / 2) + 1
            _dim(image, 1 - cv2.blur(cover, (side, side)) * np.float32((1 - gantry.shadow) / 255))

    def _fill(self, image: Image, parts: list[Part], smear: complex = 0j) -> None:
        """Draw parts in order, as the mean of several exposures along `smear`."""
        count = min(1 + int(abs(smear) / self._edge[0, 0] * EDGE_PX), 3)
        exposures = [image, *(image.copy() for _ in range(count - 1))]
        for number, exposure in enumerate(exposures):
            shift = smear * ((number + 0.5) / count - 0.5)
            for outline, height, colour in parts:
                pixels = self.optics.pixels(outline + shift, height)
                _polygon(exposure, pixels, tuple(self._mean_light * each for each in colour))
            if number:
                cv2.addWeighted(image, number / (number + 1), exposure, 1 / (number + 1), 0, image)

    def _disc(
        self,
        image: Image,
        centre: complex,
        height: float,
        radius: float,
        colour: Colour,
        smear: complex = 0j,
    ) -> None:
        centre, scale = self.optics.behind(centre, height)
        if patch := self._patch([centre - smear / 2, centre + smear / 2], radius * scale):
            count = min(1 + int(8 * abs(smear) / radius), _MAX_EXPOSURES)
            moments = (np.arange(count, dtype=np.float32)[:, None, None] + 0.5) / count - 0.5
            distance = np.abs(self._points[patch] - (centre + smear * scale * moments))
            cover = (0.5 + (radius * scale - distance) / self._edge[patch]).clip(0, 1)
            self._blend(image, patch, cover.sum(axis=0) / count, colour)

    def _patch(self, points: list[complex], radius: float) -> tuple[slice, slice] | None:
        """The part of the picture that holds everything within `radius` of `points`."""
        *pixels, rim = self.optics.pixels(np.array([*points, points[0] + radius])).tolist()
        pad = 1.5 * abs(rim - pixels[0]) + 2 * EDGE_PX
        columns, rows = [pixel.real for pixel in pixels], [pixel.imag for pixel in pixels]
        width, height = self.optics.size
        left, right = max(int(min(columns) - pad), 0), min(int(max(columns) + pad) + 1, width)
        top, bottom = max(int(min(rows) - pad), 0), min(int(max(rows) + pad) + 1, height)
        return (slice(top, bottom), slice(left, right)) if left < right and top < bottom else None

    def _blend(
        self, image: Image, patch: tuple[slice, slice], cover: Array, colour: Colour
    ) -> None:
        lit = self._light[patch] * np.array(colour, np.float32)
        lit += self._glare[patch] * (255 - lit)
        under = image[patch]
        image[patch] = under + cover[..., None] * (lit - under) + 0.5

    def _expose(self, image: Image, time: float) -> Image:
        first = int(time * FLICKER_HZ % 1 * self._band_rows) % self._band_rows
        cv2.multiply(image, self._bands[first : first + len(image)], image, 1 / 128)
        start = int(self._rng.integers(image.size))
        noise = self._noise[start : start + image.size].reshape(image.shape)
        cv2.add(image, noise, image, dtype=cv2.CV_8U)
        return image


def _polygon(image: Array, pixels: Array, colour: float | tuple[float, ...]) -> None:
    corners = np.rint(pixels.view(float).reshape(-1, 2) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(image, [corners], colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _dim(image: Image, light: Array) -> None:
    """Multiply each pixel by the share of the light that reaches it."""
    levels = cv2.cvtColor(cv2.convertScaleAbs(light, alpha=255), cv2.COLOR_GRAY2BGR)
    cv2.multiply(image, levels, image, 1 / 255)
