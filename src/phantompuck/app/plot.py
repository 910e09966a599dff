"""The picture of a rig's learning: the miss shot by shot, and where the shots went."""

from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phantompuck.app.store.archive import StoredShot
from phantompuck.core.spec.rig import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SHOTS = 2000
MAPPED_SHOTS = 60
SMOOTHING = 7
COLOURS = {"direct": "#1f77b4", "left": "#e6851f", "right": "#2a9d63"}


def plot_learning(shots: Iterable[StoredShot], table: Table, path: Path) -> None:
    """Draw the newest of `shots` to the image file `path`."""
    from matplotlib.figure import Figure

    seen = deque(filter(is_measured, shots), MAX_SHOTS)
    figure = Figure(figsize=(11, 4), dpi=100)
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.13, top=0.91, wspace=0.16)
    draw_curve(figure.add_subplot(1, 2, 1), list(seen))
    draw_map(figure.add_subplot(1, 2, 2), list(seen), table)
    figure.savefig(path)


def is_measured(shot: StoredShot) -> bool:
    return shot.lane is not None and shot.miss_m is not None


def draw_curve(axes: "Axes", shots: Sequence[StoredShot]) -> None:
    """The size of each measured shot's miss, against its number."""
    numbers = np.array([shot.id for shot in shots])
    misses = np.array([abs(shot.miss_m or 0.0) * 1e3 for shot in shots])
    lanes = np.array([shot.lane for shot in shots], dtype=str)
    for lane, colour in COLOURS.items():
        axes.scatter(numbers[lanes == lane], misses[lanes == lane], 16, colour, label=lane)
    others = ~np.isin(lanes, list(COLOURS))
    if others.any():
        axes.scatter(numbers[others], misses[others], 16, "#8c5bd6", label="copied")
    running = [np.median(misses[max(0, n + 1 - SMOOTHING) : n + 1]) for n in range(len(shots))]
    axes.plot(numbers, running, color="#222", label=f"median of {SMOOTHING}")
    axes.set(title="Learning curve", xlabel="shot", ylabel="miss as seen (mm)", ylim=(0, None))
    axes.legend(loc="upper right", frameon=False)


def draw_map(axes: "Axes", shots: Sequence[StoredShot], table: Table) -> None:
    """The paths of the last measured shots."""
    shots = shots[-MAPPED_SHOTS:]
    length, width = table.length_m, table.width_m
    axes.fill([0, length, length, 0], [0, 0, width, width], facecolor="#f4f7fa", edgecolor="#555")
    mouth = (width - table.goal_width_m) / 2, (width + table.goal_width_m) / 2
    axes.vlines([0, length], *mouth, color="#c22", linewidth=4)
    for age, shot in enumerate(reversed(shots)):
        x, y, target, miss = shot.puck_x_m, shot.puck_y_m, shot.target_y_m, shot.miss_m
        if x is None or y is None or target is None or miss is None or shot.lane not in COLOURS:
            continue
        xs, ys = [x, length], [y, target + miss]
        if shot.lane != "direct":
            rail = width if shot.lane == "left" else 0.0
            before, after = abs(rail - ys[0]), abs(rail - ys[1])
            xs.insert(1, xs[0] + (length - xs[0]) * before / (before + after))
            ys.insert(1, rail)
        fade = 0.7 - 0.5 * age / len(shots)
        axes.plot(xs, ys, color=COLOURS[shot.lane], alpha=fade, linewidth=0.8)
    axes.set(title=f"Last {len(shots)} shots, contact to goal line", xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal")
