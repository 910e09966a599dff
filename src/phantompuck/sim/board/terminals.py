"""Puts an emulated board on a pseudo-terminal, where pyserial finds it as it would a real one."""

import contextlib
import os
import select
import threading
import tty
from typing import Any, Protocol

import serial

from phantompuck.core.closeable import Closeable
from phantompuck.core.errors import RigFault

CHUNK_BYTES = 1024
"""Well inside a terminal's buffer, so that no write of it waits."""
SERVE_EVERY_S = 0.001


class Device(Protocol):
    """The far end of a serial cable."""

    def write(self, data: bytes) -> object: ...

    def read(self) -> bytes: ...


class LockStepPort(serial.Serial):
    """A real port, whose device acts only inside `read` and `write`.

    The kernel passes bytes on in its own time. Waiting here for each of them makes a run on a
    stepped clock repeat exactly.
    """

    def __init__(self, device: Device) -> None:
        self._device, self._unread = device, b""
        self._far_end, near_end = os.openpty()
        super().__init__(os.ttyname(near_end), timeout=0)
        os.close(near_end)

    def write(self, data: Any) -> int:
        for start in range(0, len(data), CHUNK_BYTES):
            chunk, passed = data[start : start + CHUNK_BYTES], b""
            super().write(chunk)
            while len(passed) < len(chunk):
                passed += os.read(self._far_end, len(chunk) - len(passed))
            self._device.write(passed)
        return len(data)

    def read(self, size: int = 1) -> bytes:
        self._unread += self._device.read()
        data = b""
        while chunk := self._unread[: min(size - len(data), CHUNK_BYTES)]:
            self._unread = self._unread[len(chunk) :]
            expected = len(data) + os.write(self._far_end, chunk)
            while len(data) < expected:
                select.select([self.fileno()], [], [])
                data += super().read(expected - len(data))
        return data

    def close(self) -> None:
        if self.is_open:
            super().close()
            os.close(self._far_end)


class ServedPort(Closeable):
    """Offers an emulated board as a serial port, for any program to open at `path`.

    The board must be on a `WallClock`. A thread serves it.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        # The near end is held open as well, or the far end would fail between users.
        self._far_end, self._near_end = os.openpty()
        tty.setraw(self._near_end)
        os.set_blocking(self._far_end, False)
        self.path = os.ttyname(self._near_end)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulated board", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Close the port, as if the board were unplugged. The board itself is not changed."""
        self._unplugged.set()
        self._thread.join()

    def _serve(self) -> None:
        # To the host, an emulator that has crashed is a board that was unplugged.
        with contextlib.suppress(RigFault):
            while not self._unplugged.is_set():
                if select.select([self._far_end], [], [], SERVE_EVERY_S)[0]:
                    self._device.write(os.read(self._far_end, CHUNK_BYTES))
                # What nobody reads is lost, as on a real port.
                with contextlib.suppress(BlockingIOError):
                    os.write(self._far_end, self._device.read())
        os.close(self._far_end)
        os.close(self._near_end)
