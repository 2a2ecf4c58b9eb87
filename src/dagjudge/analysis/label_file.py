"""The labels file: a row for each label, as CSV or JSON Lines."""

import csv
import io
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields
from hashlib import blake2b
from pathlib import Path
from typing import Any

from dagjudge.analysis.fields import folded
from dagjudge.analysis.findings import as_cell, from_cell
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import read_text, write_bytes
from dagjudge.model.values import as_text, brief, composed, describe, plain
from dagjudge.readers.case import Case
from dagjudge.readers.files.sources import open_source, sentence
from dagjudge.readers.files.tables import TableReader
from dagjudge.readers.names import fold, misspells, spellings

RANDOM = "random"
_DIGEST_VERSION = "v1-"
_JUDGED_FIELDS = ("output", "turns", "tools_called", "contestants")


@dataclass(frozen=True, slots=True)
class Label:
    """What the result for one case should be.

    Args:
        id: The case's id.
        label: Yes or no, a grade or a class. None takes an earlier label back.
        metric: The metric that it is for. Without it, the label is for any metric.
        node: With it, the label is the right answer of this node, and not of the metric.
        note: Why. `tune` uses it in examples and to reword a question.
        drawn: How the case was chosen. Anything but "random" keeps it out of the estimates.
        digest: That of the output that was labelled. The label holds for no other output.
    """

    id: str
    label: Any
    _: KW_ONLY
    metric: str | None = None
    node: str | None = None
    note: str = ""
    drawn: str = RANDOM
    digest: str | None = None


Labels = str | os.PathLike[str] | Iterable[Label | Mapping[str, Any]]
"""A labels file, or its rows."""

_NAMES = tuple(field.name for field in fields(Label))
_COLUMNS = spellings(dict.fromkeys(_NAMES, "") | {"id": "case_id", "note": "notes"})


def output_digest(case: Case) -> str:
    """A short text that changes when the case's output, turns, tool calls or contestants do."""
    judged = json.dumps([plain(getattr(case, name)) for name in _JUDGED_FIELDS], sort_keys=True)
    return _DIGEST_VERSION + blake2b(judged.encode(), digest_size=6).hexdigest()


def load_labels(source: Labels) -> list[Label]:
    """Every row of a labels file, in order, also those that a later row replaces."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "itertuples"):
        source = [asdict(row) if isinstance(row, Label) else row for row in source]
    return [label for _, label in _rows(source)]


def append_label(path: str | os.PathLike[str], label: Label) -> None:
    """Add a row to a .jsonl or .csv file, which need not exist. Other columns are kept."""
    path = Path(path)
    if (form := path.suffix.lower()) not in (".jsonl", ".csv"):
        raise DagjudgeError(f"Cannot add a label to {path}. Use a .jsonl or .csv file.")
    text = read_text(path) if path.exists() else ""
    # Read in either form, so that a file of something else is never added to.
    rows = [row for row, _ in _rows(path)] if text.strip() else []
    new = {name: value for name, value in asdict(label).items() if value not in (None, "")}
    if form == ".jsonl":
        line = json.dumps({"id": label.id, "label": None} | plain(new), ensure_ascii=False)
        content = f"{text.rstrip()}\n{line}\n".lstrip().encode(errors="backslashreplace")
    else:
        content = _as_csv([*rows, new])
    write_bytes(path, content)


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
        if not texts["digest"].startswith(_DIGEST_VERSION):
            raise ValueError(f"{brief(row['digest'])} is no digest that this dagjudge writes")
    return Label(label=plain(row["label"]), **texts)
