"""The labels file: a row for each label, as CSV or JSON Lines."""

import csv
import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from hashlib import blake2b
from pathlib import Path
from typing import Any

from filelock import FileLock

from dagjudge.analysis.fields import folded
from dagjudge.analysis.findings import as_cell, from_cell
from dagjudge.errors import DagjudgeError, listed, sentence
from dagjudge.files import explained, read_text, write_bytes
from dagjudge.model.case import CaseData
from dagjudge.model.case_result import case_fingerprint
from dagjudge.model.label import Label as Label
from dagjudge.model.values import as_text, brief, composed, describe, plain
from dagjudge.readers.files.sources import open_source
from dagjudge.readers.files.tables import TableReader
from dagjudge.readers.names import fold, misspells, spellings

_DIGEST = re.compile(r"v1-[0-9a-f]{12}|v2-[0-9a-f]{12}-[0-9a-f]{12}")
"""Version 1 covers the output. Version 2 adds the question."""
_MOST_SECONDS_LOCKED = 30
_JUDGED_FIELDS = ("output", "turns", "tools_called", "contestants")


Labels = str | os.PathLike[str] | Iterable[Label | Mapping[str, Any]]
"""A labels file, or its rows."""

_NAMES = tuple(field.name for field in fields(Label))
_COLUMNS = spellings(dict.fromkeys(_NAMES, "") | {"id": "case_id", "note": "notes"})


def output_digest(case: CaseData) -> str:
    """A short text that recognises a case by its output and by the question that it answers."""
    judged = json.dumps([plain(getattr(case, name)) for name in _JUDGED_FIELDS], sort_keys=True)
    return f"v2-{blake2b(judged.encode(), digest_size=6).hexdigest()}-{case_fingerprint(case)[:12]}"


def load_labels(source: Labels) -> list[Label]:
    """Every row of a labels file, in order, also those that a later row replaces."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "itertuples"):
        source = [asdict(row) if isinstance(row, Label) else row for row in source]
    return [label for _, label in _rows(source)]


def append_label(path: str | os.PathLike[str], label: Label) -> None:
    """Add a row to a .jsonl or .csv file, which need not exist. Other columns are kept.

    The new row replaces an earlier label of the case, and a label of None takes that back.
    """
    given = {name: value for name, value in asdict(label).items() if value not in (None, "")}
    with _editing(Path(path)) as rows:
        rows.append({"id": label.id, "label": None} | plain(given))


def rename_labels(path: str | os.PathLike[str], metric: str, new_name: str) -> None:
    """Move the labels of a metric to its new name. It does nothing if the file does not exist."""
    if Path(path).exists():
        with _editing(Path(path)) as rows:
            for row in rows:
                if folded(str(row.get("metric") or "")) == folded(metric):
                    row["metric"] = new_name


@contextmanager
def _editing(path: Path) -> Iterator[list[dict[str, Any]]]:
    """The file's rows, which are then written back. Any other writer waits for its turn."""
    if (form := path.suffix.lower()) not in (".jsonl", ".csv"):
        raise DagjudgeError(f"Cannot write labels to {path}. Use a .jsonl or .csv file.")
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    with explained("write", path), FileLock(lock, timeout=_MOST_SECONDS_LOCKED):
        # Each row is checked, so that a file of something else is never written to.
        rows = [row for row, _ in _rows(path)] if path.exists() and read_text(path).strip() else []
        yield rows
        write_bytes(path, _as_csv(rows) if form == ".csv" else _as_lines(rows))


def _as_lines(rows: list[dict[str, Any]]) -> bytes:
    lines = (json.dumps(plain(row), ensure_ascii=False) + "\n" for row in rows)
    return "".join(lines).encode(errors="backslashreplace")


def _as_csv(rows: list[dict[str, Any]]) -> bytes:
    out = io.StringIO()
    columns = dict.fromkeys(["id", "label", *(name for row in rows for name in row)])
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(map(as_cell, columns))
    writer.writerows([as_cell(row.get(name)) for name in columns] for row in rows)
    return out.getvalue().encode("utf-8-sig")


def _rows(source: Any) -> Iterator[tuple[dict[str, Any], Label]]:
    """Each row under our own column names, and the label in it."""
    table = TableReader(lambda cell: fold(cell) in _COLUMNS, warnings.warn)
    opened = open_source(source, None, table)
    is_csv = Path(opened.name).suffix.lower() == ".csv"
    for place, given in opened.records:
        try:
            row = _named(given)
            if is_csv:
                row = {name: cell and from_cell(cell) for name, cell in row.items()}
            yield row, _label(row)
        except ValueError as error:
            where = opened.place(place).replace("the cases", "the labels")
            raise DagjudgeError(sentence(f"{where}: {error}")) from None


def _named(given: Any) -> dict[str, Any]:
    if isinstance(given, ValueError):
        raise given
    if not isinstance(given, Mapping):
        raise ValueError(f"a label is a map with `id` and `label`, not {describe(given)}")
    row: dict[str, Any] = {}
    for column, value in given.items():
        name = _COLUMNS.get(fold(str(column)), str(column))
        if name not in _NAMES and (meant := misspells(name, _NAMES)):
            raise ValueError(f"`{name}` is no column of a labels file. Did you mean `{meant}`?")
        if name in row:
            raise ValueError(f"`{name}` is given twice, the second time as `{column}`")
        row[name] = value
    if lacking := [name for name in ("id", "label") if name not in row]:
        found = f", only {listed(list(row)[:8])}" if row else ""
        raise ValueError(f"there is no column {listed(lacking, 'or')}{found}")
    return row


def _label(row: Mapping[str, Any]) -> Label:
    texts = {
        name: composed(as_text(row[name]).strip())
        for name in _NAMES
        if name != "label" and row.get(name) is not None
    }
    texts = {name: text for name, text in texts.items() if text}
    if "id" not in texts:
        raise ValueError("the `id` is empty")
    if "drawn" in texts:
        texts["drawn"] = folded(texts["drawn"])
    if "digest" in texts:
        texts["digest"] = texts["digest"].casefold()
        if not _DIGEST.fullmatch(texts["digest"]):
            raise ValueError(f"{brief(row['digest'])} is no digest that this dagjudge writes")
    return Label(label=plain(row["label"]), **texts)
