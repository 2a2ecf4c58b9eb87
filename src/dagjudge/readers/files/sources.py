"""Where cases come from: a file, standard input, a DataFrame or any iterable."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from dagjudge.errors import listed, nearest, sentence
from dagjudge.model.case import CaseError
from dagjudge.model.values import describe
from dagjudge.readers.case import Case
from dagjudge.readers.files.records import (
    CaseSource,
    FileProblem,
    Lines,
    Record,
    Rows,
    contents_of,
    holds_rows,
    is_dataset,
    is_whole_file,
)
from dagjudge.readers.files.tables import TableReader, column_names, count_rows, read_parquet
from dagjudge.readers.limits import MAX_CASE_SIZE, TOO_DEEP, TOO_LARGE, parse_json, repeated_key
from dagjudge.readers.peers import layouts
from dagjudge.readers.traces.assembly import is_traces, live_traces
from dagjudge.readers.traces.exports import is_export, is_otlp

_FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
_STDIN = "standard input"
_YAML_START = re.compile(r"---|%YAML|-\s|# |[\w$]+:(\s|$)")


@dataclass(frozen=True)
class _Repeatable:
    start: Callable[[], Iterator[Record]]

    def __iter__(self) -> Iterator[Record]:
        return self.start()


def open_source(source: Any, encoding: str | None, table: TableReader) -> CaseSource:
    """The rows of a source. Raises CaseError for a problem of the whole of it."""
    if isinstance(source, str) and source == "-":
        opened = _Text(_STDIN, None, None, encoding, table).source()
        return replace(opened, label=_STDIN, name=_STDIN)
    if isinstance(source, str | os.PathLike):
        with _located(str(path := Path(source))):
            opened = _file_source(path, encoding, table)
        return replace(opened, label=str(path), name=path.name, folder=path.absolute().parent)
    if hasattr(source, "itertuples"):
        with _located("the DataFrame"):
            names = column_names(map(str, source.columns))
        rows = _Repeatable(lambda: _frame_rows(source, names))
        return CaseSource(rows, "row", len(source), label="the DataFrame", name="DataFrame")
    if isinstance(source, Mapping | Case | bytes) or not isinstance(source, Iterable):
        raise CaseError(
            "Cases are a path, a DataFrame or a list with a dict or Case for each, "
            f"not {describe(source)}."
        )
    if isinstance(source, Sized):
        return CaseSource(_Repeatable(lambda: enumerate(source, 1)), "item", len(source))
    return CaseSource(enumerate(source, 1), "item")


def _frame_rows(frame: Any, names: list[str]) -> Iterator[Record]:
    index = frame.index.name
    keeps_index = index is not None and str(index) not in names
    rows = zip(frame.itertuples(name=None), frame.isna().to_numpy(), strict=True)
    for number, ((label, *cells), gaps) in enumerate(rows, 1):
        row = {str(index): _native(label)} if keeps_index else {}
        for name, cell, gap in zip(names, cells, gaps, strict=True):
            row[name] = None if gap else _native(cell)
        yield number, row


def _native(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" else value


def _file_source(path: Path, encoding: str | None, table: TableReader) -> CaseSource:
    suffix = (path.with_suffix("") if _is_packed(path) else path).suffix
    kind = _FORMATS.get(suffix.lower())
    if not path.exists():
        near = nearest(path.name, (each.name for each in path.parent.glob("*")))
        hint = f". Did you mean `{path.with_name(near)}`?" if near else ""
        raise FileProblem(f"no such file{hint}")
    if path.is_dir():
        raise FileProblem("this is a folder, not a file of cases")
    if suffix == ".eval":
        raise FileProblem("turn this log into JSON first, with `inspect log convert --to json`")
    if kind is None and suffix.lower() not in ("", ".txt"):
        raise FileProblem(f"`{suffix}` is not read. Use {listed(_FORMATS, 'or')}")
    if kind in ("xlsx", "parquet") and _is_packed(path):
        raise FileProblem("only a text file is read through gzip. Unpack this one")
    if kind == "parquet":
        return CaseSource(_Repeatable(lambda: _parquet_rows(path)), "row", count_rows(path))
    if kind == "xlsx":
        from dagjudge.readers.files.workbooks import read_workbook

        records = read_workbook(path, table)
        return CaseSource(records, "row", len(records))
    return _Text(str(path), path, kind, encoding, table).source()


def _is_packed(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".gz"


def _parquet_rows(path: Path) -> Iterator[Record]:
    with _located(str(path)):
        yield from read_parquet(path)


@contextmanager
def _located(label: str) -> Iterator[None]:
    """Puts the source's name on a problem of the whole of it."""
    try:
        yield
    except FileProblem as problem:
        place = f"{label}, line {problem.line}" if problem.line else label
        raise CaseError(sentence(f"{place}: {problem}")) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise CaseError(f"{label}: cannot be read: {cause}.") from None


@dataclass(frozen=True)
class _Text:
    """A text file or, without a path, standard input."""

    label: str
    path: Path | None
    kind: str | None
    encoding: str | None
    table: TableReader

    @property
    def is_stream(self) -> bool:
        return self.path is None or not self.path.is_file()

    @contextmanager
    def lines(self) -> Iterator[Lines]:
        with _located(self.label), self._open() as stream:
            lines = Lines(stream, _is_packed(self.path))
            try:
                first = next(lines.peek(), "")
                if "\0" in first:
                    raise self._undecodable("it holds zero bytes, as UTF-16 does", 1)
                if first.startswith("```"):
                    raise FileProblem("remove the Markdown fence (```) around the cases", 1)
                yield lines
            except UnicodeDecodeError as error:
                line = lines.newlines + error.object[: error.start].count(b"\n") + 1
                cause = f"byte 0x{error.object[error.start]:02x} does not fit"
                raise self._undecodable(cause, line) from None
            except UnicodeError as error:
                raise self._undecodable(str(error), 1) from None

    def _open(self) -> AbstractContextManager[TextIO]:
        encoding = self.encoding or "utf-8"
        try:
            "".encode(encoding)
        except LookupError:
            raise FileProblem(f"`--encoding {encoding}` names no known encoding") from None
        if self.path and _is_packed(self.path):
            return gzip.open(self.path, "rt", encoding=encoding)
        if self.path:
            return self.path.open(encoding=encoding)
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding=encoding, errors="strict", newline=None)
        return nullcontext(sys.stdin)

    def _undecodable(self, cause: str, line: int) -> FileProblem:
        return FileProblem(
            f"the text is not {self.encoding or 'UTF-8'}: {cause}. Save it as UTF-8, or name its "
            "encoding, as in `--encoding cp1252`, `--encoding cp949` or `--encoding utf-16`",
            line,
        )

    def format(self, lines: Lines) -> str:
        """By the suffix or, without one, by the first line."""
        if self.kind:
            return self.kind
        first = next((line.strip() for line in lines.peek() if line.strip()), "")
        if first.startswith(("{", "[")):
            return "jsonl"
        if _YAML_START.match(first):
            return "yaml"
        cells = (cell.strip('" ') for cell in re.split(r"[,;\t]", first))
        return "csv" if any(map(self.table.is_known, cells)) else "jsonl"

    def contents(self, lines: Lines) -> CaseSource:
        kind = self.format(lines)
        if kind == "yaml":
            from dagjudge.readers.files.yaml_files import read_yaml

            return read_yaml(lines.whole())
        if kind in ("csv", "tsv"):
            return CaseSource(self.table.read_delimited(lines, "," if kind == "csv" else "\t"))
        return _read_json(lines, expect_lines=kind == "jsonl", is_stream=self.is_stream)

    def records(self) -> Iterator[Record]:
        with self.lines() as lines:
            yield from self.contents(lines).records

    def source(self) -> CaseSource:
        with ExitStack() as stack:
            lines = stack.enter_context(self.lines())
            contents = self.contents(lines)
            if isinstance(records := contents.records, list):
                return replace(contents, total=len(records))
            if self.is_stream:
                return replace(contents, records=_then_close(records, stack.pop_all()))
            # Counting reads the whole file, so a wrong encoding is refused before any case runs.
            by_line = self.format(lines) in ("json", "jsonl")
            total = sum(not n.isspace() for n in lines) if by_line else sum(1 for _ in records)
        return CaseSource(_Repeatable(self.records), total=total)


def _then_close(records: Iterable[Record], stack: ExitStack) -> Iterator[Record]:
    with stack:
        yield from records


# JSON Lines and JSON. Tools give either of them either suffix, so the text decides.

_FILLED = re.compile(r"\S")
_MEMBER = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder(strict=False)


def _read_json(lines: Lines, *, expect_lines: bool, is_stream: bool) -> CaseSource:
    filled = (line.strip() for line in lines.peek() if line.strip())
    first = next(filled, "")
    value = _row(first)
    if is_stream and is_traces(value) and is_otlp(value):
        batches = ((n, line, _row(line)) for n, line in enumerate(lines, 1) if not line.isspace())
        return CaseSource(live_traces(batches, lines.has_more), is_live=True)
    if isinstance(value, ValueError):
        whole = not expect_lines or first == "{" or first.startswith("[")
    else:
        around_rows = not expect_lines or isinstance(value, list) or is_dataset(value)
        around_rows = around_rows or layouts.is_document(value)
        whole = is_whole_file(value) or (around_rows and next(filled, None) is None)
    if whole:
        return contents_of(list(_documents(lines.whole())))
    return CaseSource((n, _row(line)) for n, line in enumerate(lines, 1) if not line.isspace())


def _row(text: str, may_be_large: bool = False) -> Any:
    if len(text) > MAX_CASE_SIZE and not may_be_large:
        return ValueError(TOO_LARGE)
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        return ValueError(_syntax(error, min(error.pos + 1, len(text.rstrip()))))
    except ValueError as error:
        return error


def _syntax(error: json.JSONDecodeError, column: int) -> str:
    cause = error.msg.removesuffix(" at")
    return f"not valid JSON: {cause[0].lower()}{cause[1:]} at column {column}"


def _documents(text: str) -> Iterator[Record]:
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
                value = _row(text[start:end], is_export(value) or layouts.is_document(value))
        except json.JSONDecodeError as error:
            raise FileProblem(_syntax(error, error.colno), error.lineno) from None
        except (RecursionError, ValueError) as error:
            cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
            raise FileProblem(cause, line) from None
        yield line, value


def _members(text: str, start: int) -> Iterator[tuple[int, str]]:
    """The place and the text of each item, key and value of the valid list or map at `start`."""
    end = start + 1
    while (found := _MEMBER.search(text, end)) and found[0] not in "]}":
        end = _DECODER.raw_decode(text, found.start())[1]
        yield found.start(), text[found.start() : end]
