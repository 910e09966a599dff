"""The hand check's tests of single cells, compiled with numba.

A cell is compared with the background, then with each part of the robot that could have moved on to
it. Every comparison allows for a shadow. A grey sleeve can pass for a shadow by its colour, but a
shadow leaves the table's lines and edges in view and a sleeve hides them, so those are tested too.
"""

import math

import numpy as np
from numba import types

from phantompuck.vision.arrays import Array
from phantompuck.vision.compiling import (
    BOOL,
    CELLS,
    COLOURS,
    FRAMES,
    IMAGE,
    INT,
    LIST,
    MASK,
    NOTHING,
    REAL,
    TABLE,
    TRIPLE,
    VIEWS,
    compiled,
)
from phantompuck.vision.features import (
    BRIGHTNESS,
    GREENNESS,
    NEUTRAL,
    NOISE,
    PER_LOG,
    TO_LOG,
    WARMTH,
    Exposure,
)
from phantompuck.vision.gantry_moves import (
    ANYTHING,
    BEAM,
    BOTTOM,
    BRIGHT_EDGE,
    CARRIAGE,
    CARRIAGE_CELLS,
    DARK_EDGE,
    FLAGS,
    KIND,
    LEFT,
    RIGHT,
    SHADOW,
    SHARP,
    SIDE_CHAIN,
    SOLID,
    TOP,
    VIEW,
)

Features = tuple[int, int, int]

UNWATCHED, UNCHANGED, SHADED, ROBOT, BRIGHTER, FOREIGN = range(6)
"""A cell's label. A brighter cell has the background's hue, and far more than its light."""
EDGE_SEEN, EDGE_COVERED, EDGE_HIDDEN = range(1, 4)
"""What has become of an edge, where the cells beside it have changed. A covered one may be under
the robot, and a hidden one cannot be."""
USUAL, PLAIN, MIRRORED, SMOOTH, UNSEEN = 0, 3, 6, 9, 12
"""The first channel of each layer of the background. `Background` describes them."""
DEEPEST_SHADOW = round(-PER_LOG * math.log(0.35))
"""In feature levels. A shadow leaves at least 35% of the light."""
_SHEEN = round(PER_LOG * math.log(1.45))
"""How much brighter a surface may get by reflections and by the flicker of mains lighting."""
# Flicker, white balance and compression move the features of even a bright cell by a few percent.
_ALIKE = np.rint(NOISE + PER_LOG * np.array([0.15, 0.06, 0.04])).astype(np.int32)
_SLACK = np.rint(NOISE + PER_LOG * np.array([0, 0.05, 0.03])).astype(np.int32)
# The light in a shadow comes from elsewhere. So the deeper a shadow is, the more it may be tinted:
# most towards blue, by daylight, and little towards green or magenta.
_BLUER, _WARMER, _GREENER = 0.28, 0.08, 0.04
_EXCESS = ((np.arange(256) - 0.3 * PER_LOG).clip(0) / 3).astype(np.int32)
"""For each distance in hue, the slack that it earns. Cameras do not keep the ratios of a vivid
colour, and compression spreads it over its edges. Skin is not so vivid."""
_KEPT_SHARE = 0.4
"""An edge is hidden if less than this share of its contrast is left."""
_MIN_CONTRAST = np.rint(PER_LOG * np.array([0.1, 0, 0]) + NOISE * (4, 1.2, 1.2)).astype(np.int32)
"""For each brightness and each feature, the least step that noise and compression cannot remove."""
_EDGE_CELLS, _EDGE_SEARCH_CELLS = 0.75, 1.5
"""How far from a cell's centre its edge is measured, and looked for when the picture may shake."""
_FOLDS = 0.2 * PER_LOG
"""Folds and noise make less contrast than this in a sleeve."""
_CLIPPED = 245
"""Where the picture is brighter than this, the light may have washed an edge out."""
_AS_LIT = Exposure(np.ones(3))
_THIRDS = np.rint(np.arange(3 * 256) / 3).astype(np.uint8)
_HUES = (NEUTRAL + np.arange(-510, 511) // 2).clip(0, 255).astype(np.uint8)
"""For twice the difference of two logarithms, from -510, the feature."""
_LOGS = TO_LOG.astype(np.int32)
_PARTS = BEAM | CARRIAGE | SIDE_CHAIN
_ARM_CELLS, _CABLE_CELLS = 8, 3
_BESIDE = 5
"""No part of a robot hides a cell that is more cells than this from its edge."""


@compiled(NOTHING(MASK, COLOURS, types.uint32[::1], MASK))
def _read_features(features: Array, colours: Array, pixels: Array, logs: Array) -> None:
    # A new picture is not in the processor's cache. So short a loop fetches many pixels at once.
    for cell in range(len(pixels)):
        features[cell, 1] = colours[pixels[cell], 1]
    for cell in range(len(pixels)):
        pixel = pixels[cell]
        blue, green = logs[0, colours[pixel, 0]], logs[1, features[cell, 1]]
        red = logs[2, colours[pixel, 2]]
        features[cell, BRIGHTNESS] = _THIRDS[blue + green + red]
        features[cell, WARMTH] = _HUES[2 * red + (510 - 2 * blue)]
        features[cell, GREENNESS] = _HUES[2 * green + (510 - red - blue)]


def read_features(image: Array, pixels: Array, exposure: Exposure) -> Array:
    """The features of a grid of `pixels`, which are numbered row by row through the `image`."""
    features, colours = np.empty((pixels.size, 3), np.uint8), np.ascontiguousarray(image)
    _read_features(features, colours.reshape(-1, 3), pixels.ravel(), exposure.logs)
    return features.reshape(*pixels.shape, 3)


def features_of(colours: Array) -> Array:
    """The features of an array of colours."""
    pixels = np.arange(colours.size // 3, dtype=np.uint32).reshape(colours.shape[:-1])
    return read_features(colours.clip(0, 255).astype(np.uint8), pixels, _AS_LIT)


@compiled(TRIPLE(CELLS, INT, INT, INT))
def _at(cells: Array, row: int, column: int, first: int) -> Features:
    return cells[row, column, first], cells[row, column, first + 1], cells[row, column, first + 2]


@compiled(BOOL(TRIPLE, TRIPLE))
def _is_alike(seen: Features, known: Features) -> bool:
    level = min(seen[BRIGHTNESS], known[BRIGHTNESS])
    return bool(
        abs(seen[BRIGHTNESS] - known[BRIGHTNESS]) <= _ALIKE[level, BRIGHTNESS]
        and abs(seen[WARMTH] - known[WARMTH]) <= _ALIKE[level, WARMTH]
        and abs(seen[GREENNESS] - known[GREENNESS]) <= _ALIKE[level, GREENNESS]
    )


@compiled(BOOL(TRIPLE, INT, TRIPLE, INT, INT))
def _could_be(seen: Features, bleed: int, known: Features, darker: int, brighter: int) -> bool:
    """Whether `seen` could be the surface `known`, with its brightness changed by up to so much."""
    level, depth = seen[BRIGHTNESS], known[BRIGHTNESS] - seen[BRIGHTNESS]
    if not -brighter - _SLACK[level, BRIGHTNESS] <= depth <= darker + _SLACK[level, BRIGHTNESS]:
        return False
    warm_slack = _SLACK[level, WARMTH] + _EXCESS[abs(seen[WARMTH] - NEUTRAL)]
    green_slack = _SLACK[level, GREENNESS] + _EXCESS[abs(seen[GREENNESS] - NEUTRAL)]
    warmer, greener = seen[WARMTH] - known[WARMTH], seen[GREENNESS] - known[GREENNESS]
    tint = _BLUER if warmer < 0 < depth else _WARMER
    return bool(
        abs(warmer) <= warm_slack + bleed + tint * abs(depth)
        and abs(greener) <= green_slack + bleed + _GREENER * abs(depth)
    )


@compiled(INT(CELLS, INT, INT))
def _bleed(features: Array, row: int, column: int) -> int:
    """How far a vivid neighbour may have changed a cell's hue."""
    here, step = _at(features, row, column, 0), 0
    for r in range(max(row - 1, 0), min(row + 2, features.shape[0])):
        for c in range(max(column - 1, 0), min(column + 2, features.shape[1])):
            there = _at(features, r, c, 0)
            step = max(step, abs(here[WARMTH] - there[WARMTH]))
            step = max(step, abs(here[GREENNESS] - there[GREENNESS]))
    return int(_EXCESS[step])


@compiled(NOTHING(MASK, CELLS, CELLS))
def _compare(labels: Array, features: Array, known: Array) -> None:
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            seen, surface = _at(features, row, column, 0), _at(known, row, column, 0)
            if _is_alike(seen, surface):
                labels[row, column] = UNCHANGED
            elif _could_be(seen, _bleed(features, row, column), surface, DEEPEST_SHADOW, _SHEEN):
                labels[row, column] = SHADED


def compare(features: Array, known: Array) -> Array:
    """Label each cell `UNCHANGED`, `SHADED` or `FOREIGN`, against the surfaces in `known`."""
    labels = np.full(features.shape[:2], FOREIGN, np.uint8)
    _compare(labels, np.ascontiguousarray(features), np.ascontiguousarray(known))
    return labels


@compiled(REAL(IMAGE, FRAMES, INT, INT, INT, REAL, REAL))
def _contrast(
    image: Array, frames: Array, row: int, column: int, axis: int, reach: float, enough: float
) -> float:
    """The range of brightness along one axis of the grid, within `reach` cells of a cell.

    It looks no further once it has found `enough`.
    """
    x, y = frames[row, column, 2, 0] + 0.5, frames[row, column, 2, 1] + 0.5
    dx, dy = frames[row, column, axis, 0], frames[row, column, axis, 1]
    side_x, side_y = frames[row, column, 1 - axis, 0] / 4, frames[row, column, 1 - axis, 1] / 4
    # Every pixel is read, or a fine line could slip between the samples. Three abreast lower noise.
    count, low, high = int(reach * max(abs(dx), abs(dy))) + 1, 255, 0
    for step in range(2 * count + 1):
        along, total = reach / count * ((step + 1) // 2 if step % 2 else -(step // 2)), 0
        for side in range(-1, 2):
            u = min(max(int(x + along * dx + side * side_x), 0), image.shape[1] - 1)
            v = min(max(int(y + along * dy + side * side_y), 0), image.shape[0] - 1)
            for channel in range(3):
                total += image[v, u, channel]
        low, high = min(low, total // 9), max(high, total // 9)
        if _LOGS[high] - _LOGS[low] >= enough:
            break
    return enough if low > _CLIPPED else float(_LOGS[high] - _LOGS[low])


@compiled(NOTHING(CELLS, IMAGE, FRAMES))
def measure_edges(contrasts: Array, image: Array, frames: Array) -> None:
    """Fill in each cell's contrast along the table and across it. `frames` is the grid's."""
    for row in range(contrasts.shape[0]):
        for column in range(contrasts.shape[1]):
            for axis in range(2):
                contrast = _contrast(image, frames, row, column, axis, _EDGE_CELLS, 255.0)
                contrasts[row, column, axis] = contrast if contrast < 255 else 0


@compiled(BOOL(TRIPLE, INT, INT, INT, VIEWS, TABLE, INT, INT))
def _could_be_robot(
    seen: Features,
    bleed: int,
    row: int,
    column: int,
    views: Array,
    moves: Array,
    kinds: int,
    any_of: int,
) -> bool:
    """Whether a move of one of the `kinds` brings a cell here that could look like `seen`, or that
    has a flag in `any_of`."""
    for move in range(len(moves)):
        view, kind = moves[move, VIEW], moves[move, KIND] & kinds
        bottom = min(row + moves[move, BOTTOM] + 1, views.shape[1]) if kind else 0
        right = min(column + moves[move, RIGHT] + 1, views.shape[2])
        for r in range(max(row + moves[move, TOP], 0), bottom):
            for c in range(max(column + moves[move, LEFT], 0), right):
                flags = views[view, r, c, FLAGS]
                if flags & any_of and kind == BEAM and view == moves[-1, VIEW]:
                    return True
                # Metal glints, and a bystander may have shaded the robot when the view was taken.
                brighter = DEEPEST_SHADOW if flags & (SHADOW | SOLID) else _SHEEN
                if flags & kind:
                    known = views[view, r, c, 0], views[view, r, c, 1], views[view, r, c, 2]
                    if _could_be(seen, bleed, known, DEEPEST_SHADOW, brighter):
                        return True
    return False


@compiled(BOOL(TRIPLE, INT, INT, INT, CELLS, INT, INT))
def _is_nearby(
    seen: Features, bleed: int, row: int, column: int, background: Array, layer: int, reach: int
) -> bool:
    """Whether a cell within `reach`, in one layer of the background, could look like `seen`."""
    for r in range(max(row - reach, 0), min(row + reach + 1, background.shape[0])):
        for c in range(max(column - reach, 0), min(column + reach + 1, background.shape[1])):
            if _could_be(seen, bleed, _at(background, r, c, layer), DEEPEST_SHADOW, _SHEEN):
                return True
    return False


@compiled(INT(MASK, CELLS, CELLS, VIEWS, TABLE, INT))
def label_cells(
    labels: Array, features: Array, background: Array, views: Array, moves: Array, variety: int
) -> int:
    """Label each cell that is not `UNWATCHED`. Returns how many blocks of four are unexplained.

    `variety` is how far the hue of an unseen cell may be from that of its surroundings. It is -1
    if a close view has shown all that is in sight.
    """
    blocks, likeliest = 0, moves[:1]
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            seen, usual = _at(features, row, column, 0), _at(background, row, column, USUAL)
            if labels[row, column] == UNWATCHED or _is_alike(seen, usual):
                continue
            labels[row, column] = SHADED
            if _could_be(seen, 0, usual, DEEPEST_SHADOW, _SHEEN):
                continue
            plain = _at(background, row, column, PLAIN)
            if _could_be(seen, 0, plain, DEEPEST_SHADOW, _SHEEN):
                continue
            labels[row, column] = ROBOT
            if _could_be_robot(seen, 0, row, column, views, likeliest, ANYTHING, 0):
                continue
            bleed = _bleed(features, row, column)
            # A bystander's shadow may fall on the robot's own.
            any_of = SHADOW if _could_be(seen, bleed, usual, 2 * DEEPEST_SHADOW, 0) else 0
            if _could_be(seen, bleed, usual, DEEPEST_SHADOW, _SHEEN):
                labels[row, column] = SHADED
            elif _could_be_robot(seen, bleed, row, column, views, moves, 255, any_of):
                continue
            elif _is_nearby(seen, bleed, row, column, background, USUAL, 1):
                labels[row, column] = SHADED  # the picture has shaken
            elif not (
                variety >= 0
                and background[row, column, UNSEEN]
                # What the parked robot hid is like the far half, or like something beside it.
                and (
                    _is_nearby(seen, bleed + variety, row, column, background, MIRRORED, 1)
                    or _is_nearby(seen, bleed + variety, row, column, background, SMOOTH, _BESIDE)
                )
            ):
                is_brighter = _could_be(seen, bleed, usual, 0, DEEPEST_SHADOW)
                labels[row, column] = BRIGHTER if is_brighter else FOREIGN
                if row and column:
                    above = min(labels[row - 1, column], labels[row - 1, column - 1])
                    blocks += min(above, labels[row, column - 1]) >= BRIGHTER
    return blocks


@compiled(INT(CELLS, INT, INT, INT, INT))
def _cell_contrast(cells: Array, channel: int, row: int, column: int, axis: int) -> int:
    """The range of a channel over a cell and its two neighbours along an axis."""
    before, here = cells[row - 1 + axis, column - axis, channel], cells[row, column, channel]
    after = cells[min(row + 1 - axis, len(cells) - 1), column + axis, channel]
    return int(max(before, here, after) - min(before, here, after))


@compiled(BOOL(VIEWS, LIST, INT, INT, INT, REAL, INT))
def _is_exposed(
    views: Array, around: Array, row: int, column: int, axis: int, least: float, clear_of: int
) -> bool:
    """Whether the views `around` the paddle's position all show an edge, with no flag of `clear_of`
    beside it. Then no part of the robot hides it now."""
    count = 0
    for index in around:
        view, ahead = views[index], min(row + 1 - axis, views.shape[1] - 1)
        flags = view[row - 1 + axis, column - axis, FLAGS] | view[ahead, column + axis, FLAGS]
        count += _cell_contrast(view, SHARP, row, column, axis) >= least and not flags & clear_of
    return count == len(around) > 0


@compiled(BOOL(TRIPLE, VIEWS, TABLE, INT, INT, INT, REAL))
def _was_covered(
    seen: Features, views: Array, moves: Array, row: int, column: int, axis: int, least: float
) -> bool:
    """Whether a near view has less than `least` of an edge too, under a thing like `seen`."""
    for move in range(len(moves)):
        view = views[moves[move, VIEW]]
        if moves[move, KIND] == ANYTHING and _cell_contrast(view, SHARP, row, column, axis) < least:
            known = view[row, column, SHARP], view[row, column, 1], view[row, column, 2]
            if _could_be(seen, 0, known, DEEPEST_SHADOW, _SHEEN):
                return True
    return False


@compiled(BOOL(CELLS, INT, INT))
def _is_in_a_dark_strip(features: Array, row: int, column: int) -> bool:
    """Whether a cell is in a dark strip that is narrower than a wrist, in any direction."""
    (rows, columns, _), lit = features.shape, features[row, column, BRIGHTNESS] + _SHEEN
    for dr, dc in (0, 1), (1, 0), (1, 1), (1, -1):
        width = 1
        for way in -1, 1:
            r, c = row + way * dr, column + way * dc
            while width <= _CABLE_CELLS:
                if 0 <= r < rows and 0 <= c < columns and features[r, c, BRIGHTNESS] > lit:
                    break
                r, c, width = r + way * dr, c + way * dc, width + 1
        if width * math.hypot(dr, dc) <= _CABLE_CELLS:
            return True
    return False


@compiled(BOOL(CELLS, INT, INT, INT, BOOL))
def _is_under_a_cable(features: Array, row: int, column: int, axis: int, is_exact: bool) -> bool:
    """Whether a loose cable, which may hang anywhere, could be what hides an edge.

    On a dark rail a cable has no outline, so it is looked for on either side. One that runs along
    the rail only moves the edge a little, as does the side of an arm. So that counts only if the
    robot's look is not known exactly.
    """
    rows, columns, _ = features.shape
    lit = features[row, column, BRIGHTNESS] + DEEPEST_SHADOW // 2
    for way in -1, 1:
        for step in range(0, way * (_CABLE_CELLS + 1), way):
            r, c = row + step * (1 - axis), column + step * axis
            if not (0 <= r < rows and 0 <= c < columns):
                break
            if features[r, c, BRIGHTNESS] > lit:
                if is_exact:
                    break
                return True
            if _is_in_a_dark_strip(features, r, c):
                return True
    return False


@compiled(BOOL(MASK, INT, INT, INT))
def _is_long_shadow(labels: Array, row: int, column: int, axis: int) -> bool:
    """Whether the shade on one side of an edge goes on along it for further than an arm is wide.

    A hard shadow that ends at an edge may make its bright side match its dark side.
    """
    dr, dc, (rows, columns) = 1 - axis, axis, labels.shape
    side = -1 if labels[row - dr, column - dc] == SHADED else 1
    for way in -1, 1:
        length = 0
        for step in range(way, way * (_ARM_CELLS + 1), way):
            r, c = row + side * dr + step * dc, column + side * dc + step * dr
            length += 0 <= r < rows and 0 <= c < columns and labels[r, c] >= SHADED
        if length == _ARM_CELLS:
            return True
    return False


@compiled(REAL(CELLS, INT, INT, INT, INT))
def _step(cells: Array, channel: int, row: int, column: int, axis: int) -> float:
    """How much a channel differs between the two cells on each side of a cell, along an axis."""
    total = 0.0
    for step in -2, -1, 1, 2:
        r = min(max(row + step * (1 - axis), 0), len(cells) - 1)
        c = min(max(column + step * axis, 0), cells.shape[1] - 1)
        total += math.copysign(cells[r, c, channel] / 2, step)
    return abs(total)


@compiled(BOOL(CELLS, VIEWS, LIST, INT, INT, INT, INT, REAL))
def _is_hue_hidden(
    features: Array,
    views: Array,
    around: Array,
    row: int,
    column: int,
    axis: int,
    hue: int,
    least: float,
) -> bool:
    """Whether less than `least` is left of a step in `hue` that all the views `around` show."""
    count = 0
    for index in around:
        count += _step(views[index], hue, row, column, axis) >= 1.5 * least
    return (
        count == len(around) > 0
        and _step(features, hue, row, column, axis) < least
        # The tint of a shadow that ends here may cancel the step.
        and _step(features, BRIGHTNESS, row, column, axis) < _FOLDS
    )


@compiled(INT(MASK, TABLE, IMAGE, FRAMES, MASK, CELLS, VIEWS, TABLE, LIST))
def label_table_edges(
    states: Array,
    edges: Array,
    image: Array,
    frames: Array,
    labels: Array,
    features: Array,
    views: Array,
    moves: Array,
    around: Array,
) -> int:
    """Set the state of each of the table's edges whose cells have changed, and count the hidden.

    `edges` has rows of row, column, axis, feature and contrast. `around` lists views that
    surround the paddle's position closely, if there are such.
    """
    hidden, last = 0, len(labels) - 1  # the centre line is in the last row
    for index in range(len(edges)):
        row, column, axis = edges[index, 0], edges[index, 1], edges[index, 2]
        dr, dc, feature, contrast = 1 - axis, axis, edges[index, 3], edges[index, 4]
        before, after = labels[row - dr, column - dc], labels[min(row + dr, last), column + dc]
        lower, higher, here = min(before, after), max(before, after), labels[row, column]
        if min(lower, here) == UNWATCHED or max(higher, here) == UNCHANGED:
            continue
        level = features[row, column, BRIGHTNESS]
        if contrast < _MIN_CONTRAST[level, feature]:
            continue
        least = _KEPT_SHARE * contrast
        if feature != BRIGHTNESS:
            if _is_hue_hidden(features, views, around, row, column, axis, feature, least):
                states[row, column] = EDGE_HIDDEN
                hidden += 1
            continue
        if (
            _cell_contrast(features, BRIGHTNESS, row, column, axis) >= least + _SLACK[level, 0]
            or _cell_contrast(features, WARMTH, row, column, axis) > 3 * _ALIKE[level, WARMTH]
            or (
                lower == UNCHANGED
                and higher == SHADED
                and _is_long_shadow(labels, row, column, axis)
            )
        ):
            states[row, column] = max(states[row, column], EDGE_SEEN)
            continue
        is_exposed = _is_exposed(views, around, row, column, axis, 1.5 * least, SOLID)
        is_covered = lower == here == ROBOT and not is_exposed
        if not is_covered and (
            _contrast(image, frames, row, column, axis, _EDGE_SEARCH_CELLS, least) >= least
        ):
            states[row, column] = max(states[row, column], EDGE_SEEN)
            continue
        for step in 0, -1, 1:  # the edge's own cell may be a blend with the part's colour
            if not (is_exposed or is_covered):
                r, c = min(row + step * dr, last), column + step * dc
                seen, bleed = _at(features, r, c, 0), _bleed(features, r, c)
                is_covered = _could_be_robot(seen, bleed, row, column, views, moves, _PARTS, 0)
        if (
            is_covered
            or _was_covered(_at(features, row, column, 0), views, moves, row, column, axis, least)
            or _is_under_a_cable(features, row, column, axis, len(around) > 0)
        ):
            states[row, column] = max(states[row, column], EDGE_COVERED)
        else:
            states[row, column] = EDGE_HIDDEN
            hidden += 1
    return hidden


@compiled(BOOL(MASK, INT, INT))
def _is_beside_a_thing(labels: Array, row: int, column: int) -> bool:
    """A puck that is as bright as a beam takes the beam's edge away as it passes under it."""
    count = 0
    for r in range(max(row - 3, 0), min(row + 4, len(labels))):
        count += labels[r, column] == UNWATCHED or labels[r, column] == FOREIGN
    return count > 0


@compiled(INT(MASK, CELLS, IMAGE, FRAMES, MASK, CELLS, VIEWS, LIST, REAL))
def label_robot_edges(
    states: Array,
    view: Array,
    image: Array,
    frames: Array,
    labels: Array,
    features: Array,
    views: Array,
    around: Array,
    marker_column: float,
) -> int:
    """Mark the robot's edges in `view` that are hidden now, but not by the carriage. Count them."""
    hidden = 0
    for row in range(1, len(view) - 1):
        for column in range(view.shape[1]):
            flags = view[row, column, FLAGS]
            if flags < DARK_EDGE or abs(column - marker_column) < CARRIAGE_CELLS + 1:
                continue
            # A deep shadow beside a dark part removes its edge too, but leaves it dark.
            is_lighter = features[row, column, BRIGHTNESS] > view[row, column, SHARP] + _SHEEN
            if (
                (is_lighter or flags & BRIGHT_EDGE)
                and _cell_contrast(features, BRIGHTNESS, row, column, 0) < 2 * _FOLDS
                and not _is_beside_a_thing(labels, row, column)
                and _is_exposed(views, around, row, column, 0, 1.5 * _FOLDS, 0)
                and _contrast(image, frames, row, column, 0, _EDGE_SEARCH_CELLS + 0.5, _FOLDS)
                < _FOLDS
            ):
                states[row, column] = EDGE_HIDDEN
                hidden += 1
    return hidden
