"""JSON Lines and JSON. Tools give either of them either suffix, so the text decides."""

import json
import re
from bisect import bisect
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
    is_whole_file,
)
from dagjudge.readers.limits import MAX_CASE_SIZE, TOO_DEEP, TOO_LARGE, parse_json, repeated_key
from dagjudge.readers.peers import layouts
from dagjudge.readers.traces.assembly import is_traces, live_traces
from dagjudge.readers.traces.exports import is_export, is_otlp

_FILLED = re.compile(r"\S")
_MEMBER = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder(strict=False)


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
        whole = is_whole_file(value) or (around_rows and next(filled, None) is None)
    return contents_of(list(_documents(lines.whole()))) if whole else Contents(_rows(lines))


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


def _documents(text: str) -> Iterator[Document]:
    """Each JSON value of the text. A row is parsed again, so that a fault spoils only that row."""
    breaks = [found.start() for found in re.finditer("\n", text)]

    def rows(start: int) -> Rows:
        return Rows([(bisect(breaks, at) + 1, _row(row)) for at, row in _members(text, start)])

    end = 0
    while filled := _FILLED.search(text, end):
        start, line = filled.start(), bisect(breaks, filled.start()) + 1
        try:
            value, end = _DECODER.raw_decode(text, start)
            if isinstance(value, list):
                value = rows(start)
            elif is_dataset(value):
                shape, value, members = value, {}, _members(text, start)
                for (_, name), (at, member) in zip(members, members, strict=True):
                    if (key := parse_json(name)) in value:
                        raise ValueError(repeated_key(key))
                    is_rows = member.startswith("[") and holds_rows(key, shape[key])
                    value[key] = rows(at) if is_rows else parse_json(member)
            else:
                may_be_large = is_export(value) or layouts.is_document(value)
                value = (_value if may_be_large else _row)(text[start:end])
        except json.JSONDecodeError as error:
            raise FileProblem(_syntax(error, error.colno), error.lineno) from None
        except (RecursionError, ValueError) as error:
            cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
            raise FileProblem(cause, line) from None
        yield Document(line, value)


def _members(text: str, start: int) -> Iterator[tuple[int, str]]:
    """The place and the text of each item, key and value of the valid list or map at `start`."""
    end = start + 1
    while (found := _MEMBER.search(text, end)) and found[0] not in "]}":
        end = _DECODER.raw_decode(text, found.start())[1]
        yield found.start(), text[found.start() : end]
