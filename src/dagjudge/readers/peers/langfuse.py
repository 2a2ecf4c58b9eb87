"""A trace of Langfuse's as a row."""

from collections.abc import Callable, Collection, Mapping
from typing import Any


def has_columns(columns: Collection[Any]) -> bool:
    is_download = "trace" in columns or {"id", "name", "timestamp"} <= set(columns)
    return is_download and "observations" in columns


def converted(
    row: Mapping[Any, Any], mapped: Collection[str], warn: Callable[[str], None]
) -> Mapping[Any, Any]:
    from dagjudge.readers.traces import exports, langfuse

    if not langfuse.is_download(row):
        return row
    own = exports.trace_row(langfuse.recorded_spans(row)) | langfuse.about(row)
    if "trace" not in row:
        return own | {column: row[column] for column in mapped if column in row}
    beside = {key: value for key, value in row.items() if key not in ("trace", "observations")}
    return own | beside | ({"trace": row["trace"]} if "trace" in mapped else {})
