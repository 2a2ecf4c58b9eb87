"""What DeepEval's own exports do that other files do not."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from dagjudge.readers.cells import pieces
from dagjudge.readers.limits import parse_json

_JOINED = ("context", "retrieval_context")
_JSON_CELLS = (
    "token_cost",
    "input_token_count",
    "output_token_count",
    "custom_column_key_values",
    "expectations",
)
_SHARED = {"name", "comments", "context", "additional_metadata", "custom_column_key_values"}
_MULTI_TURN = _SHARED | {"scenario", "turns", "expected_outcome", "user_description"}
_SINGLE_TURN = _SHARED | {
    *("input", "actual_output", "expected_output", "retrieval_context"),
    *("source_file", "tools_called", "expected_tools"),
}


def rows_in(document: Any) -> list[Any] | None:
    """The test cases of a saved run."""
    match document:
        case {"testRunData": run}:
            return rows_in(run)
        case {"testCases": [*_]} | {"conversationalTestCases": [*_]}:
            lists = (document.get(key) or () for key in ("testCases", "conversationalTestCases"))
            return [row for rows in lists for row in rows]
    return None


def has_columns(columns: Collection[Any]) -> bool:
    """Whether these are all the columns that DeepEval writes."""
    names = set(columns)
    return names >= _SINGLE_TURN or names >= _MULTI_TURN


def converted(
    row: Mapping[Any, Any], mapped: Collection[str], warn: Callable[[str], None]
) -> Mapping[Any, Any]:
    """The row such that DeepEval's CSV, JSON Lines and JSON give one and the same case."""
    row = dict(row)
    for column in _JSON_CELLS:
        if isinstance(row.get(column), str):
            with suppress(ValueError):
                row[column] = parse_json(row[column])
    if "turns" in row:
        # The CSV has no `persona`; the other formats repeat the description in it.
        if row.get("persona") == {"characteristics": row.get("user_description")}:
            row["persona"] = None
        return row
    for column in _JOINED:
        if isinstance(row[column], str):
            if "|" in row[column]:
                warn(
                    "DeepEval joins the chunks of a context with `|`, so they were split there. "
                    "A chunk that itself held a `|`, such as a Markdown table, cannot be "
                    "recovered; DeepEval's JSON format keeps it."
                )
            row[column] = pieces(row[column], "|")
    return row
