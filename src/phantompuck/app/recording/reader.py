"""Reads a recording, finished or cut short, in memory that does not grow with its length."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

from mcap.exceptions import EndOfFile, InvalidMagic, McapError
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk
from pydantic import TypeAdapter, ValidationError

from phantompuck.app.recording.format import METADATA, TOPICS, VERSION
from phantompuck.app.telemetry.messages import Recorded, RunInfo
from phantompuck.core.errors import BadInput

MAX_RECORD_BYTES = 64 * 2**20

Kind = TypeVar("Kind", bound=Recorded)


class Recording:
    """Reads a file that `--record` wrote, even if it was cut short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_cut_short = False
        """Whether the file ends before its run did. It is known once the file has been read."""
        first = next((r for r in self._records() if isinstance(r, Metadata | Message)), None)
        if not (isinstance(first, Metadata) and first.name == METADATA):
            raise self._foreign()
        version = first.metadata.get("version", "")
        if version not in map(str, range(1, VERSION + 1)):
            raise BadInput(f"{path} is from a newer phantompuck. Upgrade to read it.")
        try:
            self.run = RunInfo.model_validate_json(first.metadata.get("run", ""))
        except ValidationError:
            raise self._damaged() from None

    def read(self, *kinds: type[Kind]) -> Iterator[Kind]:
        """The messages of these kinds, in the order in which they were written."""
        adapters = {TOPICS[kind]: TypeAdapter(kind) for kind in kinds}
        wanted: dict[int, TypeAdapter[Kind]] = {}
        for record in self._records():
            if isinstance(record, Channel) and record.topic in adapters:
                wanted[record.id] = adapters[record.topic]
            elif isinstance(record, Message) and record.channel_id in wanted:
                try:
                    yield wanted[record.channel_id].validate_json(record.data)
                except ValidationError:
                    raise self._damaged() from None

    def _records(self) -> Iterator[McapRecord]:
        with _opened(self.path) as file:
            reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
            try:
                for record in reader.records:
                    if not isinstance(record, Chunk):
                        yield record
                    elif record.uncompressed_size > MAX_RECORD_BYTES:
                        raise self._damaged()
                    else:
                        yield from breakup_chunk(record, validate_crc=True)
            except InvalidMagic:
                raise self._foreign() from None
            except (EndOfFile, struct.error):
                self.is_cut_short = True  # Its run was killed, and all that came before is whole.
            except Exception as error:  # each decompressor has errors of its own
                if isinstance(error, McapError) or file.read(1):
                    raise self._damaged() from None
                self.is_cut_short = True

    def _foreign(self) -> BadInput:
        return BadInput(f"{self.path} is not a recording by phantompuck. Make one with --record.")

    def _damaged(self) -> BadInput:
        return BadInput(f"{self.path} is damaged. Use another copy of it.")


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
