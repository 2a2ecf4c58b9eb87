"""LangSmith's datasets as CSV, with a column for each key of the inputs and of the outputs."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from dagjudge.readers.columns import FIELDS
from dagjudge.readers.names import fold, is_bookkeeping

_PREFIXES = {"input": "input_", "expected_output": "output_"}


def has_columns(columns: Collection[Any]) -> bool:
    named = {FIELDS.get(fold(str(column))) for column in columns}
    return named.isdisjoint(_PREFIXES) and all(_keys(columns, p) for p in _PREFIXES.values())


def _keys(columns: Collection[Any], prefix: str) -> list[str]:
    """Columns such as `input_tokens` are about a request, and no part of it."""
    named = (column for column in columns if str(column).lower().startswith(prefix))
    return [name for name in named if not is_bookkeeping(name) and "token" not in name.lower()]


def converted(
    row: Mapping[Any, Any], mapped: Collection[str], warn: Callable[[str], None]
) -> Mapping[Any, Any]:
    """With `--map` on such a column, the user has said what the columns are."""
    if any(column.lower().startswith(tuple(_PREFIXES.values())) for column in mapped):
        return row
    warn(
        "The `input_…` and `output_…` columns are read as LangSmith's: a map of inputs, and a map "
        "of expected outputs. To take one column, add `--map expected_output=COLUMN`."
    )
    gathered = {
        field: {key[len(prefix) :]: row[key] for key in _keys(row, prefix) if row[key] is not None}
        for field, prefix in _PREFIXES.items()
    }
    return {field: value or None for field, value in gathered.items()} | dict(row)
