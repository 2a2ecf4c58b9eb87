"""Excel workbooks. Every cell is read as text, so a sheet gives what its CSV would."""

import warnings
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange

from dagjudge.readers.files.records import FileProblem, Record
from dagjudge.readers.files.tables import MERGED, Cells, NoValue, TableReader
from dagjudge.readers.limits import MAX_CASE_SIZE, MAX_WORKBOOK_SIZE, TOO_LARGE

_UNSAVED = NoValue("is a formula with no saved value. Open the file in a spreadsheet and save it")


def read_workbook(path: Path, table: TableReader) -> list[Record]:
    """The rows of the first visible sheet that names a known column, else of the first."""
    sheets = {title: rows for title, rows in _sheets(path).items() if rows}
    if not sheets:
        return []
    chosen = next((t for t, rows in sheets.items() if table.finds_header(rows)), next(iter(sheets)))
    if len(sheets) > 1:
        table.warn(f"{path.name} has several sheets; only `{chosen}` is read.")
    return list(table.records(sheets[chosen], ragged=True))


def _sheets(path: Path) -> dict[str, list[Cells]]:
    # openpyxl warns of styles and extensions that it drops, which hold no data.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            with ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > MAX_WORKBOOK_SIZE:
                raise ValueError(f"it unpacks to more than {MAX_WORKBOOK_SIZE:,} bytes")
            book = load_workbook(file, read_only=True, data_only=True)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: list(_rows(sheet)) for sheet in visible}
        except Exception as error:  # A damaged workbook raises whatever its XML leads to.
            raise FileProblem(f"cannot be read as an xlsx workbook: {error}") from None


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    merges, unsaved = _structure(sheet)
    running: list[tuple[CellRange, str]] = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row]
        for column in unsaved.get(number, ()):
            _put(cells, column, _UNSAVED)
        running = [(merged, text) for merged, text in running if merged.max_row >= number]
        for merged in merges.get(number, ()):
            text = cells[merged.min_col - 1] if merged.min_col <= len(cells) else ""
            running.append((merged, text))
        if not any(cell or isinstance(cell, NoValue) for cell in cells):
            continue
        for merged, text in running:
            _put(cells, merged.min_col, text)
            for column in range(merged.min_col + 1, merged.max_col + 1) if text else ():
                _put(cells, column, MERGED)
        yield number, ValueError(TOO_LARGE) if sum(map(len, cells)) > MAX_CASE_SIZE else cells


def _put(cells: list[str], column: int, text: str) -> None:
    cells += [""] * (column - len(cells))
    cells[column - 1] = text


def _structure(sheet: Any) -> tuple[dict[int, list[CellRange]], dict[int, list[int]]]:
    """By row: the merged ranges that start there, and the columns of formulas without a value.

    openpyxl tells neither when it reads a sheet's values row by row.
    """
    merges: dict[int, list[CellRange]] = {}
    unsaved: dict[int, list[int]] = {}
    row = 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                merged = CellRange(element.attrib["ref"])
                merges.setdefault(merged.min_row, []).append(merged)
            elif element.tag.endswith("}row"):
                row = int(element.get("r", row + 1))
                for place, cell in enumerate(element, 1):
                    if _is_unsaved(cell):
                        column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else place
                        unsaved.setdefault(row, []).append(column)
                element.clear()
    return merges, unsaved


def _is_unsaved(cell: Element) -> bool:
    held = {child.tag.rpartition("}")[2]: child.text for child in cell}
    is_empty_text = cell.get("t") == "str" and "v" in held
    return "f" in held and not held.get("v") and "is" not in held and not is_empty_text


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() if cell.data_type == "e":
            return NoValue(f"holds the error {value}")
        case str():
            return unescape(value).replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case int() if set(cell.number_format) == {"0"}:
            return str(value).zfill(len(cell.number_format))
        case float():
            return f"{value:.15g}"  # Excel shows 15 digits; the rest is binary noise.
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)
