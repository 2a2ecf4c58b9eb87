"""JSON Lines and JSON. Tools give either of them either suffix, so the text decides."""

import json
import re
from collections.abc import Iterator
from typing import Any

from dagjudge.readers.files.records import (
    Contents,
    Document,
    FileProblem,
    Lines,
    Record,
    Rows,
    contents_of,
    holds_rows,
    is_dataset,
)
from dagjudge.readers.limits import MAX_CASE_SIZE, TOO_DEEP, TOO_LARGE, parse_json, repeated_key
from dagjudge.readers.peers import layouts
from dagjudge.readers.traces.assembly import is_traces, live_traces
from dagjudge.readers.traces.exports import is_otlp

_SPACE = re.compile(r"[ \t\n\r]*")
_SCANNER = json.JSONDecoder(strict=False)


def read_json(lines: Lines, *, expect_lines: bool, is_stream: bool) -> Contents:
    filled = (line.strip() for line in lines.peek() if line.strip())
    first = next(filled, "")
    value = _row(first)
    if is_stream and is_traces(value) and is_otlp(value):
        batches = ((n, line, _row(line)) for n, line in enumerate(lines, 1) if not line.isspace())
        return Contents(live_traces(batches, lines.has_more), is_live=True)
    if isinstance(value, ValueError):
        whole = not expect_lines or first == "{" or first.startswith("[")
    else:
        around_rows = not expect_lines or isinstance(value, list) or is_dataset(value)
        around_rows = around_rows or layouts.is_document(value)
        whole = is_traces(value) or (around_rows and next(filled, None) is None)
    return contents_of(_Reader(lines.whole()).documents()) if whole else Contents(_rows(lines))


def count_lines(lines: Lines) -> int:
    return sum(not line.isspace() for line in lines)


def _rows(lines: Lines) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            yield number, _row(line)


def _row(text: str) -> Any:
    if len(text) > MAX_CASE_SIZE:
        return ValueError(TOO_LARGE)
    return _value(text)


def _value(text: str) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        return ValueError(_syntax(error, min(error.pos + 1, len(text.rstrip()))))
    except ValueError as error:
        return error


def _syntax(error: json.JSONDecodeError, column: int) -> str:
    cause = error.msg.removesuffix(" at")
    return f"not valid JSON: {cause[0].lower()}{cause[1:]} at column {column}"


class _Reader:
    """Walks the outer levels of a JSON text itself, so that each row has its line and its fate."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._counted = (0, 1)

    def documents(self) -> list[Document]:
        found = []
        try:
            while self._next():
                found.append(Document(self._line(), self._document()))
        except json.JSONDecodeError as error:
            raise FileProblem(_syntax(error, error.colno), error.lineno) from None
        except RecursionError:
            raise FileProblem(TOO_DEEP, self._line()) from None
        except ValueError as error:
            raise FileProblem(str(error), self._line()) from None
        return found

    def _document(self) -> Any:
        if self._next() == "[":
            return self._rows()
        start = self._at
        shape, end = _SCANNER.raw_decode(self._text, start)
        if is_dataset(shape):
            return self._dataset(shape)
        self._at = end
        return (_value if is_traces(shape) or layouts.is_document(shape) else _row)(
            self._text[start:end]
        )

    def _rows(self) -> Rows:
        return Rows([(self._line(), _row(self._take())) for _ in self._items("]")])

    def _dataset(self, shape: dict[str, Any]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for _ in self._items("}"):
            key = parse_json(self._take())
            if key in members:
                raise ValueError(repeated_key(key))
            self._expect(":")
            rows = self._next() == "[" and holds_rows(key, shape[key])
            members[key] = self._rows() if rows else parse_json(self._take())
        return members

    def _items(self, closer: str) -> Iterator[None]:
        """Stops at the start of each item of the list or map that opens here."""
        self._at += 1
        while self._next() != closer:
            yield
            if self._next() != closer:
                self._expect(",")
        self._at += 1

    def _take(self) -> str:
        start = self._at
        _, self._at = _SCANNER.raw_decode(self._text, start)
        return self._text[start : self._at]

    def _expect(self, mark: str) -> None:
        if self._next() != mark:
            raise json.JSONDecodeError(f"Expecting '{mark}' delimiter", self._text, self._at)
        self._at += 1

    def _next(self) -> str:
        """The next character that is not white space; empty at the end."""
        if space := _SPACE.match(self._text, self._at):
            self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _line(self) -> int:
        at, line = self._counted
        self._counted = (self._at, line + self._text.count("\n", at, self._at))
        return self._counted[1]
