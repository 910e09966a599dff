"""A pinhole camera with barrel distortion, over a table. Points on a plane are complex numbers."""

import cmath
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phantompuck.core.spec.rig import Table

Array = NDArray[Any]

_LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True, slots=True, eq=False)
class Optics:
    """A simulated camera: its lens, and its place over the table."""

    size: tuple[int, int]
    """Width and height."""
    focal_px: float
    distortion: float
    """OpenCV's k1. Below zero is barrel distortion."""
    position: Array
    rotation: Array
    """Takes directions on the table to the camera's own axes."""

    @classmethod
    def over(
        cls, table: Table, size: tuple[int, int], tilt_rad: float = 0.08, distortion: float = -0.15
    ) -> Self:
        """A camera that takes in the whole table, from one side by `tilt_rad`, a little askew."""
        focal = 0.85 * size[0]
        distance = 1.1 * focal * max(table.length_m / size[0], table.width_m / size[1])
        rotation = cv2.Rodrigues(np.array([tilt_rad, 0.03, 0.015]))[0] @ _LOOKING_DOWN
        centre = np.array([*table.surface.centre, 0.0])
        position = centre - (distance + abs(tilt_rad) * table.width_m / 2) * rotation[2]
        return cls(size, focal, distortion, position, rotation)

    @property
    def centre_px(self) -> complex:
        return complex(self.size[0] - 1, self.size[1] - 1) / 2

    def bumped(self, turn_rad: float, shift: complex) -> Self:
        """This camera, moved so that the table seems turned about its origin and then shifted."""
        foot = (complex(*self.position[:2]) - shift) * cmath.rect(1, -turn_rad)
        return replace(
            self,
            position=np.array([foot.real, foot.imag, self.position[2]]),
            rotation=self.rotation @ cv2.Rodrigues(np.array([0.0, 0.0, turn_rad]))[0],
        )

    def pixel(self, point: complex, height: float = 0.0) -> complex:
        """Where a point at `height` above the table appears."""
        return complex(self.pixels(np.array([point]), height)[0])

    def pixels(self, points: Array, height: float = 0.0) -> Array:
        """`pixel`, for an array of points."""
        foot, above = complex(*self.position[:2]), self.position[2]
        seen = self.rotation[:, :2].dot((1, -1j)) * (points - foot)[:, None]
        x, y, z = (seen.real + self.rotation[:, 2] * (height - above)).T
        rays = (x + 1j * y) / z
        # Far off the axis the polynomial would fold back into the picture.
        bends = np.maximum(1 + self.distortion * np.abs(rays) ** 2, 2 / 3)
        pixels: Array = self.centre_px + self.focal_px * rays * bends
        return pixels

    def behind(self, point: complex, height: float) -> tuple[complex, float]:
        """The point of the surface that a raised point hides, and how much larger it looks."""
        x, y, z = self.position.tolist()
        scale = z / (z - height)
        return complex(x, y) + (point - complex(x, y)) * scale, scale

    def surface_points(self) -> Array:
        """The point of the surface that each pixel sees."""
        columns, rows = np.meshgrid(np.arange(self.size[0]), np.arange(self.size[1]))
        bent = (columns + 1j * rows - self.centre_px) / self.focal_px
        radii = np.linspace(1e-6, 1 / np.sqrt(max(-3 * self.distortion, 0.25)), 2000)
        bends = 1 + self.distortion * radii**2
        ray = bent / np.interp(np.abs(bent), radii * bends, bends)
        x, y, z = np.moveaxis(
            np.dstack([ray.real, ray.imag, np.ones(ray.shape)]) @ self.rotation, 2, 0
        )
        points = complex(*self.position[:2]) - (x + 1j * y) * self.position[2] / np.minimum(
            z, -0.01
        )
        return np.asarray(points, np.complex64)
