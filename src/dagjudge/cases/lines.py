"""The lines of a text file or of standard input, in bounded memory."""

from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from dagjudge.cases.limits import MAX_CASE_SIZE


class Lines:
    """The lines of a text, of which the first can be looked at before a reader is chosen."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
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
        self.newlines += line.endswith("\n")
        return line

    def whole(self) -> str:
        return "".join(self._seen) + self._stream.read()

    def __iter__(self) -> Iterator[str]:
        """Each line once. One over the size limit is cut just above it, to bound memory."""
        parts = chain(self._seen, iter(self._read_line, ""))
        for line in parts:
            yield line
            while len(line) > MAX_CASE_SIZE and not line.endswith("\n"):
                line = next(parts, "")
