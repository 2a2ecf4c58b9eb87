"""The lines of a text, and the rows that every reader of a format hands on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from select import select
from typing import Any, TextIO

from dagjudge.model.case import CaseError
from dagjudge.model.values import describe
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.limits import MAX_CASE_SIZE, MAX_UNPACKED_SIZE, TOO_LARGE
from dagjudge.readers.names import fold
from dagjudge.readers.peers import layouts
from dagjudge.readers.peers.transcripts import is_event, transcript_rows
from dagjudge.readers.traces.assembly import is_traces, whole_traces
from dagjudge.readers.traces.exports import NOT_TRACES, is_export

Record = tuple[int, Any]
"""Where a row starts, and the row or the ValueError that says why it cannot be read."""


class FileProblem(CaseError):
    """A problem of a whole file, raised where the file's name is not known."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class CaseSource:
    """The rows of a source, what it says about all of them, and how a message points at one."""

    records: Iterable[Record]
    """An Iterator if the rows can be read only once."""
    unit: str = "line"
    """What a record's number counts: lines, rows, cases or items."""
    total: int | None = None
    settings: Mapping[str, Any] | None = None
    """The keys beside `cases`, in a file laid out as a Pydantic Evals dataset."""
    is_live: bool = False
    """The next record may not exist yet, so nothing may look ahead."""
    label: str = "the cases"
    name: str = "cases"
    folder: Path | None = None

    def place(self, number: int | None) -> str:
        return f"{self.label}, {self.unit} {number}" if number else self.label


class Rows(list[Record]):
    """A list of rows inside a document, which is a whole JSON or YAML value."""


def holds_rows(key: Any, value: Any) -> bool:
    """Whether this member of a document is its list of cases."""
    if type(value) is not list:
        return isinstance(value, Rows)
    usual = key in ("test_cases", "goldens", "examples", "data", "rows")
    return key == "cases" or (usual and any(isinstance(item, Mapping) for item in value))


def is_dataset(value: Any) -> bool:
    """Whether the value is a map around a list of cases, and not itself a case."""
    return (
        isinstance(value, Mapping)
        and not is_export(value)
        and sum(holds_rows(key, item) for key, item in value.items()) == 1
        and all(FIELDS.get(fold(str(key))) in (None, "id", "metadata", "metrics") for key in value)
    )


def is_whole_file(first: Any) -> bool:
    """Whether a file that starts with this value has spans or events, and not a case, in a row."""
    return is_traces(first) or is_event(first)


def contents_of(documents: list[Record]) -> CaseSource:
    """The rows of documents, each a list of cases, a dataset, traces or one case."""
    match documents:
        case [(_, Rows([(_, first), *_]) as listed)] if is_whole_file(first):
            documents = listed
    try:
        if documents and is_event(documents[0][1]):
            return CaseSource(transcript_rows(_readable(documents)))
        if any(is_traces(value) for _, value in documents):
            return CaseSource([(0, row) for row in whole_traces(_exports(documents))])
        if len(documents) == 1:
            return _contents_of_one(*documents[0])
    except ValueError as error:
        raise FileProblem(str(error)) from None
    records: list[Record] = []
    for line, value in documents:
        if is_dataset(value):
            raise FileProblem("a dataset must be alone in its file", line)
        records += value if isinstance(value, Rows) else [(line, value)]
    return CaseSource(records)


def _contents_of_one(line: int, value: Any) -> CaseSource:
    if isinstance(value, Rows):
        return CaseSource(value)
    if (rows := layouts.rows_in(value)) is not None:
        sized = (ValueError(TOO_LARGE) if len(str(row)) > MAX_CASE_SIZE else row for row in rows)
        return CaseSource(list(enumerate(sized, 1)), "case")
    if is_dataset(value):
        settings = {key: item for key, item in value.items() if not isinstance(item, Rows)}
        return CaseSource(next(v for v in value.values() if isinstance(v, Rows)), settings=settings)
    if isinstance(value, ValueError):
        raise FileProblem(str(value), line)
    if not isinstance(value, Mapping):
        raise FileProblem(f"expected a list of cases, but found {describe(value)}", line)
    if _is_by_column(value):
        raise FileProblem(
            "it seems to hold a list for each column. Write a list with a map for each case "
            '(in pandas, `orient="records"`); if it is one case, put it in a list'
        )
    return CaseSource([(line, value)])


def _is_by_column(value: Mapping[Any, Any]) -> bool:
    cells = list(value.values())
    if {"columns", "data"} <= value.keys():
        return True
    if len(cells) < 2:
        return False
    if all(isinstance(cell, dict) and "0" in cell for cell in cells):
        return True
    texts = any(FIELDS.get(fold(str(key))) in ("input", "output") for key in value)
    return texts and all(isinstance(c, list) and len(c) == len(cells[0]) for c in cells)


def _readable(documents: list[Record]) -> Iterator[Record]:
    """A lost line could belong to any trace or conversation, so none of them can be trusted."""
    for line, value in documents:
        if isinstance(value, ValueError):
            raise FileProblem(str(value), line)
        yield line, value


def _exports(documents: list[Record]) -> Iterator[Any]:
    for line, value in _readable(documents):
        if is_export(value):
            yield value
        elif not (isinstance(value, Mapping) and value.get("data") == []):  # An empty page.
            raise FileProblem(NOT_TRACES, line)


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
        yield from self._seen
        while line := self._read_line():
            self._seen.append(line if self._seen else line.removeprefix("\ufeff"))
            yield self._seen[-1]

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
