"""CSV, TSV and Parquet, and what they share with a spreadsheet: a header, then rows of cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from dagjudge.model.values import brief, counted
from dagjudge.readers.files.records import FileProblem, Lines, Record
from dagjudge.readers.limits import MAX_CASE_SIZE, TOO_LARGE
from dagjudge.readers.peers import layouts

Cells = tuple[int, list[str] | ValueError]
"""Where a row starts, and its cells."""

_HEADER_WITHIN = 20
_STRAY_QUOTE = 'a quote is not closed, or one inside a cell is not doubled ("")'
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class NoValue(str):
    """An empty cell that stands for something else, such as a formula's error."""

    cause: str

    def __new__(cls, cause: str) -> "NoValue":
        cell = super().__new__(cls)
        cell.cause = cause
        return cell


MERGED = NoValue("is merged with the cell to its left")


@dataclass(frozen=True)
class TableReader:
    """Reads tables, given a way to tell the name of a wanted column from other text."""

    is_known: Callable[[str], bool]
    warn: Callable[[str], None]

    def read_delimited(self, lines: Lines, usual: str) -> Iterator[Record]:
        sample = list(islice(lines.peek(), _HEADER_WITHIN))
        if sample and (declared := _DECLARED.fullmatch(sample[0])):
            return self.records(islice(_split(lines, declared[1]), 1, None))
        delimiter = max((usual, ",", ";", "\t", "|"), key=lambda d: self._fit(sample, d))
        # Only a header typed as `a, b, c` shows that the spaces are no part of the cells.
        _, *later = self._header(sample, delimiter) or [""]
        padded = bool(later) and all(cell.startswith(" ") for cell in later)
        return self.records(_split(lines, delimiter, padded))

    def finds_header(self, rows: list[Cells]) -> bool:
        """Whether one of the first rows names a known column."""
        top = (cells for _, cells in rows[:_HEADER_WITHIN] if not isinstance(cells, ValueError))
        return any(self.is_known(cell) for cells in top for cell in cells)

    def _fit(self, sample: list[str], delimiter: str) -> tuple[int, int]:
        """How good a header the delimiter gives: its known columns, then its width."""
        header = self._header(sample, delimiter)
        return sum(map(self.is_known, header)), len(header)

    def _header(self, sample: list[str], delimiter: str) -> list[str]:
        rows = [row for row in _split(sample, delimiter) if _is_filled(row)]
        header = rows[self._header_index(rows)][1] if rows else []
        return [] if isinstance(header, ValueError) else header

    def _header_index(self, rows: list[Cells]) -> int:
        """The first row, unless a title stands above a wider row that names more known columns."""
        best = most = widest = 0
        for index, (_, cells) in enumerate(rows):
            filled = [] if isinstance(cells, ValueError) else [c for c in cells if c.strip()]
            known = sum(map(self.is_known, filled))
            if not known and len(filled) > widest and layouts.converter_for(filled):
                known = 1  # Another tool's columns are known only together.
            if known > most and (len(filled) > widest or (known > 1 and not most)):
                best, most = index, known
            widest = max(widest, len(filled))
        return best

    def records(self, rows: Iterable[Cells], *, ragged: bool = False) -> Iterator[Record]:
        """The rows below the header, by column name. An empty cell is None."""
        filled = filter(_is_filled, rows)
        top = list(islice(filled, _HEADER_WITHIN))
        if not top:
            return
        index = self._header_index(top)
        line, header = top[index]
        if isinstance(header, ValueError):
            raise FileProblem(str(header), line)
        if index:
            self.warn(f"The header is on line {line}; what stands above it is not read.")
        names = column_names(header, line)
        if top[index + 1 :] and self._continues(header, top[index + 1][1]):
            raise FileProblem(
                "the header has two rows. Make it one row, with a name for each column", line
            )
        named = max((number for number, cell in enumerate(header, 1) if cell.strip()), default=0)
        for line, cells in chain(top[index + 1 :], filled):
            if isinstance(cells, ValueError):
                yield line, cells
                continue
            if _TOTAL.fullmatch(cells[0]):
                self.warn(
                    "A row starts with `Total` and is read as a case. Remove it if it is none."
                )
            if cells == header and named > 1:
                self.warn("The header is repeated further down; it is not read as a case.")
            elif ragged:
                names += [f"column {n + 1}" for n in range(len(names), len(cells))]
                yield line, self._sheet_row(names, cells)
            elif len(cells) < named or any(cell.strip() for cell in cells[len(names) :]):
                yield line, ValueError(_misfit(cells, names[:named]))
            else:
                yield line, {n: cell or None for n, cell in zip(names, cells, strict=False)}

    def _continues(self, header: list[str], below: list[str] | ValueError) -> bool:
        """Whether the row below the header also holds names of columns, and is no repeat of it."""
        if isinstance(below, ValueError) or below == header:
            return False
        pairs = list(zip_longest(header, below, fillvalue=""))
        filled = [(above, cell) for above, cell in pairs if cell.strip()]
        known = [(above, cell) for above, cell in filled if self.is_known(cell)]
        # Labels such as `question` are also data, so one known name proves nothing.
        return (
            any(above is MERGED for above, _ in filled)
            or any(not above for above, _ in known)
            or 2 * sum(above == cell for above, cell in known) > len(filled)
            or (len(known) == len(filled) > 0 and sum(map(bool, header)) > 1)
        )

    def _sheet_row(self, names: list[str], cells: list[str]) -> dict[str, str | None] | ValueError:
        for name, cell in zip(names, cells, strict=False):
            if isinstance(cell, NoValue) and self.is_known(name):
                return ValueError(f"the cell in the column `{name}` {cell.cause}")
            if isinstance(cell, NoValue) and cell is not MERGED:
                self.warn(f"A cell in the column `{name}` {cell.cause}; it is read as empty.")
        return {name: cell or None for name, cell in zip_longest(names, cells)}


def column_names(header: Iterable[str], line: int | None = None) -> list[str]:
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise FileProblem(f"{count} columns are called `{name}`. Rename or remove one", line)
    return names


def _is_filled(row: Cells) -> bool:
    return isinstance(row[1], ValueError) or any(map(_holds_something, row[1]))


def _holds_something(cell: str) -> bool:
    return bool(cell.strip()) or (isinstance(cell, NoValue) and cell is not MERGED)


def _misfit(cells: list[str], names: list[str]) -> str:
    sizes = f"the row has {counted(len(cells), 'cell')} and the header {len(names)}"
    if len(cells) < len(names):
        return f"{sizes}: field `{names[len(cells)]}` has none. A line break needs quotes round it"
    extra = brief(cells[len(names)])
    return (
        f"{sizes}: {extra} comes after `{names[-1]}`. A separator in a cell needs quotes round it"
    )


def _split(lines: Iterable[str], delimiter: str, padded: bool = False) -> Iterator[Cells]:
    """Rows of cells. After a stray quote, reading starts again on the next line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CASE_SIZE))
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []
    line = 1

    def feed() -> Iterator[str]:
        size = 0
        while text := again.popleft() if again else next(source, ""):
            size = len(text) + (size if taken else 0)
            if size > MAX_CASE_SIZE:
                raise FileProblem(f"{TOO_LARGE}, or a quote in it is never closed", line)
            taken.append(text)
            yield text

    while True:
        try:
            rows = csv.reader(feed(), delimiter=delimiter, skipinitialspace=padded, strict=True)
            for cells in rows:
                yield line, cells
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield line, ValueError(_STRAY_QUOTE)
            again.extendleft(reversed(taken[1:]))
            line += 1
            taken.clear()


# Parquet files are read a batch of rows at a time.

_BATCH = 256


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise FileProblem('Parquet needs an extra: `pip install ".[parquet]"`') from None
    try:
        with path.open("rb") as stream:
            yield parquet.ParquetFile(stream)
    except (ArrowException, KeyError, ValueError) as error:
        raise FileProblem(f"cannot be read as Parquet: {str(error).splitlines()[0]}") from None


def count_rows(path: Path) -> int:
    with _opened(path) as file:
        column_names(file.schema_arrow.names)
        return int(file.metadata.num_rows)


def read_parquet(path: Path) -> Iterator[Record]:
    number = 0
    with _opened(path) as file:
        for batch in file.iter_batches(_BATCH):
            for index, row in enumerate(batch.to_pylist(maps_as_pydicts="strict")):
                number += 1
                if batch.nbytes > MAX_CASE_SIZE and batch.slice(index, 1).nbytes > MAX_CASE_SIZE:
                    yield number, ValueError(TOO_LARGE)
                else:
                    yield number, {name: _without_gaps(cell) for name, cell in row.items()}


def _without_gaps(value: Any) -> Any:
    """A struct has the keys of every row, with null for those that this row never had."""
    if isinstance(value, dict):
        return {key: _without_gaps(item) for key, item in value.items() if item is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value
