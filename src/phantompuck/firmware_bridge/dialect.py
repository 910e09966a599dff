"""Turns targets into the messages of other firmware, and its replies into events. No I/O."""

import enum
import itertools
import struct
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from phantompuck.core.errors import BadInput
from phantompuck.core.geometry import Box, Vec
from phantompuck.core.spec import template
from phantompuck.core.spec.board import DriveSpec
from phantompuck.core.spec.line import LineKeys

LONGEST_REPLY = 200
"""A longer line is noise, and only its end is kept."""
NUDGES = 8
SPEED_NUDGE = 0.005
RANGE_SLACK_M = 0.005
"""A measured origin may put the travel this far outside the firmware's range. Targets stay in."""
CAMERA_ZERO_M = 0.006
"""Firmware that takes its zero from the camera counts the paddle's position, not the carriage's.
A paddle's mount can hold it several millimetres off, so targets keep this far inside the travel."""


@dataclass(frozen=True, slots=True)
class Axes:
    """The firmware's coordinates, in metres, against the table's."""

    origin: Vec
    factors: Vec
    """Table metres along x, and along y, for each of the firmware's. Negative if reversed."""
    swapped: bool

    @classmethod
    def of(cls, keys: LineKeys) -> Self:
        pairs = zip(keys.line_scale, keys.line_reversed, strict=True)
        x, y = (-scale if against else scale for scale, against in pairs)
        return cls(keys.line_origin_m or (0.0, 0.0), (x, y), keys.line_swapped)

    def to_firmware(self, point: Vec) -> Vec:
        x, y = ((point[axis] - self.origin[axis]) / self.factors[axis] for axis in (0, 1))
        return (y, x) if self.swapped else (x, y)

    def to_table(self, point: Vec) -> Vec:
        x, y = point[::-1] if self.swapped else point
        return self.origin[0] + x * self.factors[0], self.origin[1] + y * self.factors[1]


class Meaning(enum.Enum):
    """Each value is the rig file's key for that reply."""

    STARTED = "start_reply"
    HOMED = "home_reply"
    RETURNED = "return_reply"
    POSITION = "position_reply"
    GOAL_FOR = "goal_for_reply"
    GOAL_AGAINST = "goal_against_reply"
    FAULT = "fault_replies"
    RESTART = "restart_replies"


@dataclass(frozen=True, slots=True)
class Reply:
    meaning: Meaning
    text: str
    position: Vec | None = None
    """On the table, if the reply gives one."""


class Dialect:
    def __init__(self, keys: LineKeys, drive: DriveSpec) -> None:
        """Raises `BadInput` if a target in the travel would not suit the firmware."""
        assert keys.line
        self.axes = Axes.of(keys)
        self.takes_speed = any(name.startswith("speed") for name in template.fields_of(keys.line))
        self._keys, self._drive, self._line = keys, drive, keys.line
        self._per_metre = template.PER_METRE | {"steps": drive.steps_per_m}
        self._resolution = template.resolution_m(keys.line, drive.steps_per_m)
        self._unread = b""
        self._patterns = [
            (meaning, template.reply_pattern(meaning.value, text))
            for meaning in Meaning
            if (given := getattr(keys, meaning.value))
            for text in ([given] if isinstance(given, str) else given)
        ]
        if keys.line_origin_m:
            self._check_travel()

    @property
    def resolution_m(self) -> float:
        """The least change of a target that a message can express, on the table."""
        return self._resolution * max(map(abs, self.axes.factors))

    @property
    def box(self) -> Box:
        """The targets that are in the travel and in the firmware's range, even once rounded."""
        box = self._drive.limits.workspace
        if any(name.startswith("seen_") for name in template.fields_of(self._line)):
            box = box.inset(CAMERA_ZERO_M)
        if accepted := self._keys.line_range_m:
            corners = (self.axes.to_table(corner) for corner in zip(*accepted, strict=True))
            xs, ys = zip(*map(box.clip, corners), strict=True)
            box = Box((min(xs), min(ys)), (max(xs), max(ys)))
        return box.inset(self.resolution_m / 2)

    def rounded(self, targets: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Targets on the table, as x + iy, at the nearest places that a message can express."""
        if not self._resolution:
            return targets
        origin, (x, y) = (
            complex(*self.axes.origin),
            np.multiply(self.axes.factors, self._resolution),
        )
        offsets = targets - origin
        return np.asarray(
            origin + np.rint(offsets.real / x) * x + 1j * np.rint(offsets.imag / y) * y
        )

    def target(self, point: Vec, speed: float, seen: Vec | None = None) -> bytes:
        """The message for a target on the table. `seen` is the paddle by camera, or unknown.

        If `line_avoid` would appear in it, the speed and `seen` are nudged, and then the target.
        """
        avoid, header = (
            (self._keys.line_avoid or "").encode("latin-1"),
            template.header_of(self._line),
        )
        middle = self._drive.limits.workspace.centre
        for shift, nudge in itertools.product(range(NUDGES), repeat=2):
            near = _towards(point, middle, shift * self.resolution_m)
            shown = seen and _towards(seen, middle, nudge * self.resolution_m)
            slower = max(speed * (1 - nudge * SPEED_NUDGE), self._keys.line_min_speed_m_s)
            message = template.fill(self._line, self._values(near, slower, shown))
            # The next message's first bytes follow these.
            if not avoid or avoid not in message[len(header) :] + header[: len(avoid) - 1]:
                break
        return self._ended(message)

    def plain(self, text: str) -> bytes:
        """A message with no fields, such as `home_line`."""
        return self._ended(text.encode("latin-1"))

    def feed(self, data: bytes) -> list[Reply]:
        """The replies that these bytes complete. Other lines are dropped."""
        *lines, rest = (self._unread + data).replace(b"\r", b"\n").split(b"\n")
        self._unread, replies = rest[-LONGEST_REPLY:], []
        for line in filter(None, lines):
            text = line[-LONGEST_REPLY:].decode("latin-1").strip()
            for meaning, pattern in self._patterns:
                if match := pattern.fullmatch(text):
                    position = (
                        self._position(match.groupdict()) if meaning is Meaning.POSITION else None
                    )
                    replies.append(Reply(meaning, text, position))
        return replies

    def _ended(self, message: bytes) -> bytes:
        if (end := self._keys.line_end) is None:
            is_ended = template.is_binary(self._line) or message.endswith((b"\r", b"\n"))
            end = "" if is_ended else "\n"
        return message + end.encode("latin-1")

    def _values(self, point: Vec, speed: float, seen: Vec | None) -> dict[str, float]:
        drive, (x, y) = self._drive, self.axes.to_firmware(point)
        seen_x, seen_y = self.axes.to_firmware(seen) if seen else (0.0, 0.0)
        a, b = (x + y, x - y) if drive.coupled else (x, y)
        values = {"a_steps": a * drive.steps_per_m, "b_steps": b * drive.steps_per_m}
        metres = {"x_{}": x, "y_{}": y, "seen_x_{}": seen_x, "seen_y_{}": seen_y}
        metres |= {"speed_{}_s": speed, "accel_{}_s2": drive.max_accel_m_s2}
        for unit, per_metre in self._per_metre.items():
            values |= {name.format(unit): value * per_metre for name, value in metres.items()}
        values["speed_mm_min"] = 60 * values["speed_mm_s"]
        values["accel_ksteps_s2"] = values["accel_steps_s2"] / 1000
        return values

    def _position(self, numbers: dict[str, str]) -> Vec:
        metres = {}
        for name, text in numbers.items():
            axis, unit = name.split("_")
            metres[axis] = float(text) / self._per_metre[unit]
        if "x" in metres and "y" in metres:
            return self.axes.to_table((metres["x"], metres["y"]))
        a, b = metres["a"], metres["b"]
        return self.axes.to_table(((a + b) / 2, (a - b) / 2) if self._drive.coupled else (a, b))

    def _check_travel(self) -> None:
        keys, drive = self._keys, self._drive
        messages = [text.encode("latin-1") for text in (*keys.start_lines, *keys.end_lines)]
        for corner in itertools.product(drive.travel_x_m, drive.travel_y_m):
            where = f"({corner[0]:g}, {corner[1]:g}) m, a corner of the drive's travel"
            places = zip(self.axes.to_firmware(corner), keys.line_range_m or (), strict=False)
            if not all(
                low - RANGE_SLACK_M <= place <= high + RANGE_SLACK_M
                for place, (low, high) in places
            ):
                raise BadInput(
                    f"The firmware does not accept {where}. Shorten the travel, or check "
                    "board.line_origin_m and board.line_range_m."
                )
            try:
                messages.append(
                    template.fill(self._line, self._values(corner, drive.max_speed_m_s, corner))
                )
            except struct.error:
                raise BadInput(
                    f"A number in board.line does not fit its field at {where}, at full speed. "
                    "Use a wider or a signed type, or check [drive] and board.line_origin_m."
                ) from None
        longest = max(messages, key=len)
        if keys.line_max_bytes and len(longest) > keys.line_max_bytes:
            raise BadInput(
                f"{longest!r} is longer than board.line_max_bytes, so the firmware would cut it. "
                "Shorten the message."
            )


def _towards(point: Vec, middle: Vec, distance: float) -> Vec:
    """`point`, moved by `distance` along each axis towards `middle`."""
    x, y = (p + (distance if p < m else -distance) for p, m in zip(point, middle, strict=True))
    return x, y
