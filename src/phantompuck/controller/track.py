"""A stretch of observations, as arrays."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from phantompuck.core.geometry import Vec
from phantompuck.core.observation import Observation

_UNSEEN = (math.nan, math.nan)


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    """Observations as arrays, one row each. A row of NaN is something not seen."""

    times: NDArray[np.float64]
    puck: NDArray[np.float64]
    paddle_seen: NDArray[np.float64]
    paddle_stepped: NDArray[np.float64]
    landmarks: NDArray[np.float64]
    """Only the frames that measured them: frames by corners by x and y."""

    @classmethod
    def of(cls, observations: Iterable[Observation]) -> "Track":
        rows = list(observations)

        def points(column: Iterable[Vec | None]) -> NDArray[np.float64]:
            flat = chain.from_iterable([point or _UNSEEN for point in column])
            return np.fromiter(flat, float, 2 * len(rows)).reshape(-1, 2)

        return cls(
            np.array([row.time for row in rows]),
            points([row.puck for row in rows]),
            points([row.paddle_seen for row in rows]),
            points([row.paddle_stepped for row in rows]),
            np.array([row.landmarks for row in rows if row.landmarks]).reshape(-1, 4, 2),
        )

    def pack(self) -> tuple[bytes, bytes]:
        """The frames and the landmarks, as rows of little-endian doubles."""
        frames = np.column_stack([self.times, self.puck, self.paddle_seen, self.paddle_stepped])
        return frames.astype("<f8").tobytes(), self.landmarks.astype("<f8").tobytes()
