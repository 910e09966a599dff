"""A second renderer, which shares no code or constant with the simulator's.

It checks that the hand check rests on physics and not on one way of drawing. The camera is a plain
projection that shakes, and its pictures are compressed. Tables are white, blue or black. Some
are blank, and some have filled creases, logos or a printed pattern. Shadows come from one lamp, are
tinted, may be hard, and do not deepen where they overlap. The gantry's parts are at different
heights, and its cable sways.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from phantompuck.core.spec import RigSpec
from phantompuck.sim import Scene
from phantompuck.sim.render import Arm

SIZE = 400, 300
MARKER_RADIUS_M = 0.018
_TABLES = (
    # surface, lines, puck
    ((228, 230, 230), (60, 50, 200), (30, 30, 210)),
    ((235, 235, 232), (160, 80, 30), (30, 30, 30)),
    ((215, 220, 222), (40, 40, 40), (30, 30, 210)),
    ((150, 85, 30), (225, 225, 225), (50, 220, 220)),
    ((38, 40, 42), (120, 170, 200), (210, 210, 70)),
)
_RAILS = (45, 45, 45), (70, 110, 160), (195, 195, 198), (235, 235, 235), (140, 60, 20)
_FINISHES = "printed", "marked", "blank", "marked"
_METALS = (28, 28, 30), (172, 170, 168), (110, 110, 112)


class Sketch:
    def __init__(self, spec: RigSpec, seed: int) -> None:
        self._spec, self._rng = spec, np.random.default_rng(seed)
        rng, length, width = self._rng, spec.table.length_m, spec.table.width_m
        self._eye = np.array([length * rng.uniform(0.4, 0.6), width * rng.uniform(0.3, 0.7), 1.3])
        self._lamp = np.array([rng.uniform(-0.8, 1.8), rng.uniform(-0.8, 1.4), 2.2])
        corners = np.float32(rng.normal([(45, 245), (355, 245), (355, 55), (45, 55)], 2))
        self._to_pixels = cv2.getPerspectiveTransform(np.float32(spec.table.corners), corners)
        surface, lines, self._puck = _TABLES[seed % len(_TABLES)]
        self._beam, self._plate = (_METALS[rng.integers(3)] for _ in range(2))
        self._offsets = rng.choice((-1, 1)) * np.array([rng.uniform(0.02, 0.05), -0.04, 0.085])
        # Each colour's share of the light in the robot's shadow, and in a bystander's.
        tint = np.array([1 + (bluer := rng.uniform(-0.03, 0.08)), 1, 1 - bluer])
        self._shades = rng.uniform(0.5, 0.8) * tint, rng.uniform(0.4, 0.7) * tint
        self._penumbra = 2 * int(rng.integers(1, 8)) - 1
        self._shake_px = rng.uniform(0, 0.6)

        floor = rng.uniform(40, 170) * rng.uniform(0.9, 1.1, 3)
        mottle = cv2.resize(rng.normal(1, 0.06, (30, 40)), SIZE)[..., None]
        self._empty = image = (floor * mottle).astype(np.uint8)
        rail = rng.uniform(0.025, 0.07)
        middle = complex(length, width) / 2
        self._box(image, middle, length + 2 * rail, width + 2 * rail, 0, _RAILS[rng.integers(5)])
        self._box(image, middle, length, width, 0, surface)
        finish = _FINISHES[seed % len(_FINISHES)]
        if finish == "printed":
            self._print_on(image, np.random.default_rng(seed))
        for x in () if finish == "blank" else (length / 3, length / 2, 2 * length / 3):
            self._box(image, complex(x, width / 2), 0.007, width, 0, lines)
        if rng.random() < 0.5 and finish != "blank":
            half = np.exp(1j * np.linspace(-math.pi / 2, math.pi / 2, 20))
            self._fill(image, 0.5j * width + 0.12 * half, 0, (215, 175, 120))
        if rng.random() < 0.5 and finish != "blank":
            self._box(image, complex(0.24 * length, width / 2), 0.05, 0.2, 0, lines)
        rows, columns = np.indices(image.shape[:2])
        falloff = 1 - 0.2 * ((columns / SIZE[0] - 0.5) ** 2 + (rows / SIZE[1] - 0.5) ** 2) * 2
        self._falloff = np.dstack([np.rint(255 * falloff).astype(np.uint8)] * 3)
        self._noise = rng.normal(0, 3, (2 * SIZE[1], SIZE[0], 3)).astype(np.int8)

    def pixel(self, point: complex, height: float = 0.0) -> complex:
        return complex(*self._pixels(np.array([point]), height)[0])

    def draw(
        self,
        scene: Scene,
        time: float,
        *,
        arm: Arm | None = None,
        spares: Sequence[tuple[float, float]] = (),
        bystander: bool = True,
    ) -> np.ndarray:
        image, spec = self._empty.copy(), self._spec
        for puck in (*spares, *([scene.puck] if scene.puck else [])):
            self._fill(image, _circle(complex(*puck), spec.puck.radius_m), 0.005, self._puck)
        parts = self._robot(complex(*scene.paddle), time)
        if scene.opponent:
            mallet = complex(*scene.opponent)
            parts += [(_circle(mallet, spec.paddle.radius_m), 0.02, (150, 60, 30))]
            parts += _arm(mallet + 0.03, Arm(heading_rad=0.2))
        if scene.intruder and arm:
            parts += _arm(complex(*scene.intruder), arm)
        shadows = [np.zeros(image.shape[:2], np.uint8) for _ in self._shades]
        for outline, height, _ in parts:
            self._fill(shadows[0], _cast(outline, height, self._lamp), 0, 255)
        if bystander:
            head = complex(0.25 + 0.5 * math.sin(0.9 * time), 0.1 + 0.3 * math.sin(0.4 * time))
            self._fill(shadows[1], _circle(head, 0.12), 0, 255)
            self._box(shadows[1], head - 0.5j, 0.45, 0.8, 0, 255)
        own, other = (self._light(*each) for each in zip(shadows, self._shades, strict=True))
        cv2.multiply(image, cv2.min(own, other), image, 1 / 255)
        for outline, height, colour in sorted(parts, key=lambda part: part[1]):
            column, row = self._pixels(outline[:1], height)[0].astype(int).clip(0, (399, 299))
            # Only small parts are shaded: a bystander's shadow is ambiguous on the long ones.
            small = np.ptp(outline.real) + np.ptp(outline.imag) < 0.3
            light = other[row, column] / 255 if small else 1.0
            self._fill(image, outline, height, (np.array(colour) * light).tolist())
        return self._film(image)

    def _print_on(self, image: np.ndarray, rng: np.random.Generator) -> None:
        """Cover the surface with a cloudy, coloured pattern that has no symmetry."""
        clouds = cv2.resize(rng.normal(1, 0.08, (12, 16, 3)), SIZE, interpolation=cv2.INTER_CUBIC)
        grain = cv2.resize(rng.normal(0.92, 0.06, (75, 100)), SIZE)[..., None]
        surface = np.zeros(image.shape[:2], np.uint8)
        self._fill(surface, np.array(self._spec.table.corners).dot((1, 1j)), 0, 255)
        cv2.copyTo((image * clouds * grain).clip(0, 255).astype(np.uint8), surface, image)

    def _robot(self, paddle: complex, time: float) -> list:
        width, height = self._spec.table.width_m, self._spec.camera.marker_height_m
        beam, rod, chain = paddle.real + self._offsets
        sway = 0.006 * math.sin(7 * time)
        slack = np.linspace(paddle.real + 0.5j * width - 0.05 + 0.3j, paddle - 0.06, 8)
        cable = slack - (0.04 + sway) * np.sin(np.linspace(0, math.pi, 8))
        folded = paddle.imag / 2 + 0.2
        return [
            (_circle(paddle, self._spec.paddle.radius_m), 0.015, (40, 40, 190)),
            (_rectangle(complex(rod, width / 2), 0.01, width + 0.1), height - 0.02, _METALS[1]),
            (_rectangle(complex(beam, width / 2), 0.03, width + 0.1), height - 0.01, self._beam),
            (_rectangle(complex(chain, folded / 2), 0.022, folded), height + 0.03, _METALS[0]),
            (np.r_[cable + 0.003, cable[::-1] - 0.003], height + 0.05, _METALS[0]),
            (_rectangle(paddle, 0.1, 0.09), height - 0.001, self._plate),
            (_circle(paddle, MARKER_RADIUS_M), height, (200, 60, 220)),
        ]

    def _light(self, shadow: np.ndarray, shade: np.ndarray) -> np.ndarray:
        levels = np.rint(255 - np.arange(256)[:, None] * (1 - shade)).astype(np.uint8)[None]
        soft = cv2.blur(shadow, (self._penumbra,) * 2)
        return cv2.LUT(cv2.cvtColor(soft, cv2.COLOR_GRAY2BGR), levels)

    def _film(self, image: np.ndarray) -> np.ndarray:
        shake = np.column_stack([np.eye(2), self._rng.normal(0, self._shake_px, 2)])
        image = cv2.warpAffine(image, shake, SIZE, borderMode=cv2.BORDER_REPLICATE)
        cv2.multiply(image, self._falloff, image, 1 / 255)
        first = int(self._rng.integers(SIZE[1]))
        cv2.add(image, self._noise[first : first + SIZE[1]], image, dtype=cv2.CV_8U)
        return cv2.imdecode(cv2.imencode(".jpg", image, [1, 80])[1], cv2.IMREAD_COLOR)

    def _box(self, image, centre, length, width, height, colour) -> None:
        self._fill(image, _rectangle(centre, length, width), height, colour)

    def _fill(self, image, outline, height, colour) -> None:
        corners = np.rint(16 * self._pixels(outline, height)).astype(np.int32)
        cv2.fillPoly(image, [corners], colour, cv2.LINE_AA, 4)

    def _pixels(self, outline: np.ndarray, height: float) -> np.ndarray:
        flat = _cast(outline, height, self._eye).view(float).reshape(1, -1, 2)
        return cv2.perspectiveTransform(flat, self._to_pixels)[0]


def _cast(outline: np.ndarray, height: float, source: np.ndarray) -> np.ndarray:
    """Where rays from `source` through a raised outline meet the table."""
    foot = complex(*source[:2])
    return foot + (outline - foot) * source[2] / (source[2] - height)


def _circle(centre: complex, radius: float) -> np.ndarray:
    return centre + radius * np.exp(1j * np.linspace(0, math.tau, 24, endpoint=False))


def _rectangle(centre: complex, length: float, width: float) -> np.ndarray:
    return centre + (np.array([1, -1, -1, 1]) * length + np.array([1j, 1j, -1j, -1j]) * width) / 2


def _arm(hand: complex, arm: Arm) -> list:
    """A flat sleeve that widens towards the elbow, a palm, and four fingers."""
    axis = arm.scale * np.exp(1j * arm.heading_rad)
    sleeve = np.array([0.03 + 0.028j, 0.9 + 0.055j, 0.9 - 0.055j, 0.03 - 0.028j])
    fingers = [_rectangle(-0.05 + 0.02j * (finger - 1.5), 0.06, 0.012) for finger in range(4)]
    shapes = [(shape, arm.hand) for shape in (_rectangle(0, 0.08, 0.075), *fingers)]
    shapes.insert(0, (sleeve, arm.sleeve or arm.hand))
    return [(hand + axis * shape, arm.height_m + 0.02, colour) for shape, colour in shapes]
