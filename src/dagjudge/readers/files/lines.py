"""The lines of a text file or of standard input, in bounded memory."""

from collections.abc import Iterator
from itertools import chain
from select import select
from typing import TextIO

from dagjudge.readers.files.records import FileProblem
from dagjudge.readers.limits import MAX_CASE_SIZE, MAX_UNPACKED_SIZE


class Lines:
    """The lines of a text, of which the first can be looked at before a reader is chosen."""

    def __init__(self, stream: TextIO, is_packed: bool = False) -> None:
        self._stream = stream
        self._room = MAX_UNPACKED_SIZE if is_packed else None
        self._seen: list[str] = []
        self.newlines = 0
        """How many have been decoded, to place a decoding error."""

    def peek(self) -> Iterator[str]:
        """The lines from the start, without using them up."""
        index = 0
        while index < len(self._seen) or self._look_further():
            yield self._seen[index]
            index += 1

    def _look_further(self) -> bool:
        line = self._read_line()
        if line:
            self._seen.append(line if self._seen else line.removeprefix("\ufeff"))
        return bool(line)

    def _read_line(self) -> str:
        line = self._stream.readline(MAX_CASE_SIZE + 2)
        if self._room is not None:
            self._room -= len(line)
            if self._room < 0:
                raise FileProblem(f"it unpacks to more than {MAX_UNPACKED_SIZE:,} characters")
        self.newlines += line.endswith("\n")
        return line

    def whole(self) -> str:
        rest = [self._stream.read()] if self._room is None else iter(self._read_line, "")
        return "".join(chain(self._seen, rest))

    def has_more(self, seconds: float) -> bool:
        """Whether a stream gets more input within this time. No, where that cannot be asked."""
        try:
            return bool(select([self._stream], [], [], seconds)[0])
        except (OSError, TypeError, ValueError):
            return False

    def __iter__(self) -> Iterator[str]:
        """Each line once. One over the size limit is cut just above it, to bound memory."""
        parts = chain(self._seen, iter(self._read_line, ""))
        for line in parts:
            yield line
            while len(line) > MAX_CASE_SIZE and not line.endswith("\n"):
                line = next(parts, "")
