"""The messages of docs/protocol.md: commands to bytes, and bytes to events. No I/O.

Everything here is in the board's units. Time is in ticks of 1 ms, each of 64 slots. Lengths are in
1/256 step along the table's axes, and speeds in 1/256 step a tick.
"""

import enum
import struct
from dataclasses import dataclass

from phantompuck.firmware_bridge.framing import Deframer, frame

VERSION = 1
BAUD = 250_000
BYTE_S = 10 / BAUD
USB_BOARDS = ("evo", "pihockey")
"""These have USB on the chip itself, so their bytes take no time to speak of."""
SLOTS_PER_TICK = 64
PER_STEP = 256
MAX_CREEP_SPEED = 8 * PER_STEP
TARGET_INSET = 2 * PER_STEP
"""The board keeps a target this far short of the end of a creep's reach."""

Point = tuple[int, int]


class Kind(enum.IntEnum):
    HELLO = 1
    PING = 2
    CONFIGURE = 3
    PLACE = 4
    ARM = 5
    HALT = 6
    RELEASE = 7
    GO_TO = 8
    STROKE = 9
    IDENTITY = 0x81
    REPORT = 0x82


class Mode(enum.IntEnum):
    DISARMED = 0
    PLAY = 1
    CREEP = 2


class Cause(enum.IntEnum):
    """Why the board last disarmed."""

    NONE = 0
    HALT = 1
    SILENCE = 2
    STOP = 3
    LIMIT_X = 4
    LIMIT_Y = 5
    OVERRUN = 6


class Wiring(enum.IntFlag):
    COUPLED = 1
    SWAP_MOTORS = 2
    INVERT_A = 4
    INVERT_B = 8
    TWIN_A = 16
    TWIN_B = 32
    INVERT_TWIN = 64
    LIMITS_OPEN_WHEN_PRESSED = 128
    LIMITS_CLOSE_WHEN_PRESSED = 256


SWITCHES = ("limit-x", "limit-y", "stop")
"""In the order of their bits."""


@dataclass(frozen=True, slots=True)
class Command:
    """A message from the host to the board."""

    kind: Kind
    body: bytes = b""

    @property
    def is_plan(self) -> bool:
        return self.kind in (Kind.GO_TO, Kind.STROKE)

    def encode(self, sequence: int) -> bytes:
        """The bytes to send: the message with its sequence number, CRC and framing."""
        return frame(_HEADER.pack(self.kind, sequence & 0xFFFF) + self.body)


HELLO = Command(Kind.HELLO)
"""The command that halts the board and asks for its identity."""
PING = Command(Kind.PING)
HALT = Command(Kind.HALT)
RELEASE = Command(Kind.RELEASE)


def configure(
    low: Point,
    high: Point,
    kick: int,
    speed: int,
    creep_speed: int,
    creep_reach: int,
    wiring: Wiring,
) -> Command:
    """`kick` is the acceleration limit, in 1/65536 step a tick in each tick."""
    body = struct.pack("<5i2HiH", *low, *high, kick, speed, creep_speed, creep_reach, wiring)
    return Command(Kind.CONFIGURE, body)


def place(whole_steps: Point) -> Command:
    return Command(Kind.PLACE, struct.pack("<2i", *whole_steps))


def arm(mode: Mode, stops: int) -> Command:
    """`stops` is the count in the newest report: the board refuses if it has stopped since."""
    return Command(Kind.ARM, bytes([mode, stops]))


def go_to(point: Point, speed: int) -> Command:
    return Command(Kind.GO_TO, struct.pack("<2iH", *point, speed))


def stroke(
    wait: Point,
    speed: int,
    finish: Point,
    velocity: Point,
    go_tick: int,
    finish_tick: int,
    share: float = 1.0,
) -> Command:
    tail = go_tick & 0xFFFF, finish_tick & 0xFFFF, round(share * 0x8000)
    return Command(Kind.STROKE, struct.pack("<2iH2i2h3H", *wait, speed, *finish, *velocity, *tail))


BRAKE = go_to((0, 0), speed=0)


@dataclass(frozen=True, slots=True)
class Identity:
    """The answer to HELLO. With sequence 0, the board has just started."""

    sequence: int
    version: int
    board: str

    @property
    def byte_s(self) -> float:
        """The least time that a byte takes to reach this board."""
        return 0.0 if self.board in USB_BOARDS else BYTE_S


@dataclass(frozen=True, slots=True)
class Report:
    sequence: int
    """Of the last command that the board took in."""
    heard_tick: float
    """When that command's last byte arrived."""
    tick: int
    steps: Point
    """The net pulses to motors A and B at the start of `tick`, counted from the last PLACE."""
    rates: Point
    mode: Mode
    cause: Cause
    stops: int
    configured: bool
    placed: bool
    powered: bool
    moving: bool
    refused: bool
    pressed: frozenset[str]
    damaged: int
    """Frames that the board has dropped, modulo 256."""


Event = Identity | Report

_HEADER = struct.Struct("<BH")
_IDENTITY = struct.Struct("<BHB8s")
_REPORT = struct.Struct("<BHHI2i2h6B")
_MODES, _CAUSES = tuple(Mode), tuple(Cause)
_FLAGS = [tuple(bool(bits >> i & 1) for i in range(5)) for bits in range(32)]
_PRESSED = [frozenset(s for i, s in enumerate(SWITCHES) if bits >> i & 1) for bits in range(8)]


def wrapped(difference: int) -> int:
    """The difference between two 16-bit counts, taken the short way round."""
    return (difference + 0x8000 & 0xFFFF) - 0x8000


class Decoder:
    """Turns the board's bytes into events."""

    def __init__(self) -> None:
        self._deframer = Deframer()

    @property
    def damaged(self) -> int:
        return self._deframer.damaged

    def feed(self, data: bytes) -> list[Event]:
        return [event for message in self._deframer.feed(data) if (event := _event(message))]


def _event(message: bytes) -> Event | None:
    # Every version starts its identity alike, so that a mismatch can be named.
    if message[0] == Kind.IDENTITY and len(message) >= _IDENTITY.size:
        _, sequence, version, name = _IDENTITY.unpack_from(message)
        return Identity(sequence, version, name.rstrip(b"\0").decode("ascii", "replace"))
    if message[0] != Kind.REPORT or len(message) != _REPORT.size:
        return None
    _, sequence, heard, tick, a, b, rate_a, rate_b, *state = _REPORT.unpack(message)
    mode, cause, stops, flags, pressed, damaged = state
    if mode >= len(_MODES) or cause >= len(_CAUSES):
        return None
    configured, placed, powered, moving, refused = _FLAGS[flags % len(_FLAGS)]
    return Report(
        sequence,
        tick + wrapped(heard - tick * SLOTS_PER_TICK) / SLOTS_PER_TICK,
        tick,
        (a, b),
        (rate_a, rate_b),
        _MODES[mode],
        _CAUSES[cause],
        stops,
        configured,
        placed,
        powered,
        moving,
        refused,
        _PRESSED[pressed % len(_PRESSED)],
        damaged,
    )
