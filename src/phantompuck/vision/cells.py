"""Samples a part of the table on a grid of cells, whatever the camera's resolution and lens."""

import cv2
import numpy as np

from phantompuck.core.frame import Image
from phantompuck.core.geometry import Box, Vec
from phantompuck.vision.arrays import Array, pick, whole_pixels
from phantompuck.vision.cell_tests import read_features
from phantompuck.vision.features import Exposure
from phantompuck.vision.view import TableView


class CellGrid:
    """Rows run along the table and columns across it."""

    def __init__(self, view: TableView, area: Box, cell_m: float, size: tuple[int, int]) -> None:
        """`size` is the picture's. The cells lie on the plane of the playing surface."""
        self.cell_m, self._size = cell_m, size
        self.x, self.y = (
            np.arange(low + cell_m / 2, high, cell_m)
            for low, high in zip(area.low, area.high, strict=True)
        )
        self._first = float(self.x[0]), float(self.y[0])
        points = np.stack(np.meshgrid(self.x, self.y, indexing="ij"), axis=-1)
        self._unmoved = view.to_pixels(points.reshape(-1, 2)).reshape(points.shape)
        self.follow(np.eye(2, 3))
        self.in_picture: Array = np.all((self.pixels >= 0) & (self.pixels < size), axis=2)
        length, width = view.table_m
        x, y = points[..., 0], points[..., 1]
        self.outside_m: Array = np.maximum.reduce([-x, x - length, -y, y - width])
        """How far each cell lies outside the playing surface; negative on it."""

    def follow(self, motion: Array) -> None:
        """Allow for a camera whose picture has moved, by a 2x3 matrix, since the calibration."""
        centres = cv2.transform(self._unmoved, motion)
        self.pixels = whole_pixels(centres)
        columns, rows = np.moveaxis(self.pixels.clip(0, np.subtract(self._size, 1)), 2, 0)
        self._numbers = (rows * self._size[0] + columns).astype(np.uint32)
        self.frames = np.stack([*np.gradient(centres, axis=(0, 1)), centres], axis=2).astype("f4")
        """For each cell, in pixels: the steps to the next row and column, and its centre."""

    def colours(self, image: Image) -> Array:
        """The blue, green and red of each cell."""
        return pick(image, self.pixels)

    def features(self, image: Image, exposure: Exposure) -> Array:
        """The features of each cell, in the light of the calibration."""
        if image.shape != (*self._size[::-1], 3):  # compiled code does not check its indices
            raise ValueError("the picture is not of the size that the grid was made for")
        return read_features(image, self._numbers, exposure)

    def erase(self, mask: Array, start: Vec, end: Vec, radius_m: float) -> None:
        """Clear the cells of `mask` that are within `radius_m` of a line."""
        width = max(round(2 * radius_m / self.cell_m), 1)
        cv2.line(mask, self.column_and_row(start), self.column_and_row(end), (0,), width)

    def column_and_row(self, point: Vec) -> tuple[int, int]:
        """Of the cell that holds a point."""
        (x, y), (x0, y0) = point, self._first
        return round((y - y0) / self.cell_m), round((x - x0) / self.cell_m)
