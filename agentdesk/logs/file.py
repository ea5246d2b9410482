"""A log file, addressed by byte offset. There is no index, so its size costs neither time nor memory."""

import enum
import os
import re
import stat
from pathlib import Path

import msgspec

from agentdesk.logs.terminal import RETURNS

PIECE_BYTES = 4096
_BUFFER_BYTES = 64 * 1024
_SEAM_BYTES = 1024
_WITNESS_BYTES = 256
_RETURNS = tuple(sequence.encode() for sequence in RETURNS)
_UNSPLITTABLE = re.compile(rb"(?:\x1b[\[0-9;]*|[\xc0-\xff][\x80-\xbf]{0,3})\Z")


class LogChange(enum.Enum):
    OPENED = "opened"
    GREW = "grew"
    TRUNCATED = "truncated"
    ROTATED = "rotated"
    DELETED = "deleted"


class Piece(msgspec.Struct, frozen=True):
    """A line, or a few kilobytes of a line that is too long to read whole."""

    start: int
    end: int
    continues: bool = False  # The line began in an earlier piece.
    unfinished: bool = False  # The line goes on in the next.
    overdrawn: bool = False  # The next piece starts by going back over this one.


class LogFile:
    """Reads whichever file is at a path. A deleted one stays readable until another takes its place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self.deleted = False
        self._descriptor: int | None = None
        self._witness = b""
        self._buffer = b""
        self._buffer_start = 0

    def refresh(self) -> LogChange | None:
        """Catch up with the disk, and say what happened. Raises OSError for what cannot be read."""
        try:
            named = self.path.stat()
            if not stat.S_ISREG(named.st_mode):
                raise OSError(0, "not a regular file")
            if self._descriptor is not None and os.path.samestat(named, os.fstat(self._descriptor)):
                change = self._compare(self._descriptor, named.st_size)
            else:
                change = LogChange.OPENED if self._descriptor is None else LogChange.ROTATED
                self.close()
                # Without O_NONBLOCK, a FIFO put there since the stat would wait for a writer.
                self._descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            if self._descriptor is None or self.deleted:
                return None
            change = LogChange.DELETED
        if change:
            self.deleted = change is LogChange.DELETED
            self.size = os.fstat(self._descriptor).st_size
            self._witness = self._read_witness(self._descriptor)
            self._buffer = b""
        return change

    def _compare(self, descriptor: int, size: int) -> LogChange | None:
        # The size alone misses a log that was emptied and has already grown past its old length.
        if size < self.size or self._read_witness(descriptor) != self._witness:
            return LogChange.TRUNCATED
        return LogChange.GREW if size > self.size or self.deleted else None

    def _read_witness(self, descriptor: int) -> bytes:
        length = min(self.size, _WITNESS_BYTES)
        return os.pread(descriptor, length, 0) + os.pread(descriptor, length, self.size - length)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self.size, self.deleted = None, 0, False

    def read(self, start: int, end: int) -> bytes:
        start, end = max(start, 0), min(end, self.size)
        if self._descriptor is None or start >= end:
            return b""
        # Each system call gives up the GIL, and a busy interface is slow to hand it back.
        if not self._buffer_start <= start < end <= self._buffer_start + len(self._buffer):
            self._buffer_start = max(start - _BUFFER_BYTES, 0)
            length = min(end + _BUFFER_BYTES, self.size) - self._buffer_start
            self._buffer = os.pread(self._descriptor, length, self._buffer_start)
        return self._buffer[start - self._buffer_start : end - self._buffer_start]

    def text(self, start: int, end: int) -> str:
        return self.read(start, end).decode(errors="replace")

    def piece_at(self, offset: int) -> Piece:
        """The piece that holds this byte. Its bounds are the same from whichever side it is reached."""
        low, high = max(offset - 3 * PIECE_BYTES, 0), min(offset + 3 * PIECE_BYTES, self.size)
        near = self.read(low, high)
        start = low + near.rfind(b"\n", 0, offset - low) + 1
        end = low + near.find(b"\n", offset - low) + 1
        if end == low:
            end = high
        if end - start <= PIECE_BYTES:
            return Piece(start, end)

        seams = [seam for block in range(low // PIECE_BYTES, high // PIECE_BYTES + 1) if (seam := self._seam(block))]
        start = max([start, *(seam for seam in seams if seam <= offset)])
        end = min([end, *(seam for seam in seams if seam > offset)])
        overdrawn = end in seams and self.read(end, end + 4).startswith(_RETURNS)
        return Piece(start, end, continues=start in seams, unfinished=end in seams, overdrawn=overdrawn)

    def _seam(self, block: int) -> int | None:
        """Where a line is cut for running through the whole of this block of the file, if one does."""
        start, end = block * PIECE_BYTES, (block + 1) * PIECE_BYTES
        if end >= self.size or b"\n" in self.read(start, end + len(b"\r\n")):
            return None
        before = self.read(end - _SEAM_BYTES, end)
        # Cut between two states of a progress bar, and never inside a character or a colour.
        cut = max(before.rfind(sequence) for sequence in _RETURNS)
        if cut < 0:
            unsplittable = _UNSPLITTABLE.search(before, _SEAM_BYTES - 64)
            cut = unsplittable.start() if unsplittable else _SEAM_BYTES
        return end - _SEAM_BYTES + cut
