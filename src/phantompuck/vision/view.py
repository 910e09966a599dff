"""Where the camera is over the table: pixels to metres and back, each point at its own height."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from phantompuck.core.geometry import Vec
from phantompuck.vision.arrays import Array, Pixel
from phantompuck.vision.lens import Lens
from phantompuck.vision.search_grid import Projection, in_order

USUAL_FOCAL = 0.85
"""A webcam's focal length, in picture widths."""


class TableView:
    """Converts between pixels and points on or above the table, in metres."""

    def __init__(
        self, corners: Sequence[Pixel], table_m: Vec, size: tuple[int, int], lens: Lens | None
    ) -> None:
        """`corners` are in the order of `Table.corners`. Without a lens, a plain one is fitted."""
        self.table_m = table_m
        length, width = table_m
        self.corners_m: Array = np.array([(0, 0), (length, 0), (length, width), (0, width)], float)
        pixels, flat = np.array(corners, float), np.column_stack([self.corners_m, np.zeros(4)])
        self.lens = lens or plain_lens(flat, pixels, size)
        rays = self.lens.rays(pixels)
        self._to_rays = cv2.findHomography(self.corners_m, rays)[0]
        self.camera, misfit = locate(flat, rays)
        """The camera's x, y and height."""
        self.misshape_m = misfit * float(np.linalg.norm(self.camera - flat.mean(axis=0)))
        """How far the corners are, in RMS, from any view of a rectangle of the table's size."""

    def to_pixels(self, points: Array, height: float = 0.0) -> Array:
        """Where rows of x and y, at `height` above the surface, appear."""
        foot, above = self.camera[:2], self.camera[2]
        hidden = foot + (np.asarray(points, float) - foot) * above / (above - height)
        return self.lens.pixels(cv2.perspectiveTransform(hidden[None], self._to_rays)[0])

    def to_table(self, pixels: Array, height: float = 0.0) -> Array:
        """The x and y of rows of pixels that show something at `height`."""
        hidden = cv2.perspectiveTransform(
            self.lens.rays(pixels)[None], np.linalg.inv(self._to_rays)
        )[0]
        foot, above = self.camera[:2], self.camera[2]
        points: Array = foot + (hidden - foot) * (above - height) / above
        return points

    def projection(self, height: float) -> Projection:
        return lambda shares: self.to_pixels(shares * self.table_m, height)


def from_robots_end(
    clicks: Sequence[Pixel], table_m: Vec, size: tuple[int, int], lens: Lens | None
) -> tuple[Pixel, ...]:
    """Corners in the order of `Table.corners`, from clicks whose first is at the robot's end.

    That first corner is on the robot's right or on its left, and only one of the two makes the
    picture a view of a table of this shape.
    """
    ring = [(x, y) for x, y in in_order(clicks).tolist()]
    orders = tuple(ring), (*ring[1:], ring[0])
    usual = lens or Lens.plain(size, USUAL_FOCAL * size[0])
    return min(orders, key=lambda order: TableView(order, table_m, size, usual).misshape_m)


def locate(points: Array, rays: Array) -> tuple[Array, float]:
    """The place of the camera that sees `points` along `rays`, and the RMS misfit of the rays."""
    eye, no_lens = np.eye(3), np.zeros(4)
    _, turn, shift = cv2.solvePnP(points, rays, eye, no_lens, flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(points, rays, eye, no_lens, turn, shift)
    misfit = cv2.projectPoints(points, turn, shift, eye, no_lens)[0].reshape(-1, 2) - rays
    place = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
    return place, math.sqrt(np.square(misfit).sum(axis=1).mean())


def plain_lens(points: Array, pixels: Array, size: tuple[int, int]) -> Lens:
    """The lens without distortion that fits best. A view from straight above fits any, and then
    the usual one is taken."""

    def cost(zoom: float) -> float:
        lens = Lens.plain(size, USUAL_FOCAL * size[0] * zoom)
        misfit_px = locate(points, lens.rays(pixels))[1] * lens.focal_px[0]
        return (misfit_px / (0.004 * size[0])) ** 2 + (math.log(zoom) / 0.4) ** 2

    zoom = min(np.geomspace(1 / 3, 3, 23).tolist(), key=cost)
    return Lens.plain(size, USUAL_FOCAL * size[0] * zoom)
