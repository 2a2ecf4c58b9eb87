"""The files of other tools, one module for each, as rows that our column names can read."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from dagjudge.readers.peers import deepeval, inspect_ai, langfuse, langsmith, promptfoo

Converter = Callable[[Mapping[Any, Any], Collection[str], Callable[[str], None]], Mapping[Any, Any]]
"""Rewrites a row, given the columns that `--map` names and a way to warn."""


def converter_for(columns: Collection[Any]) -> Converter | None:
    """What rewrites the rows with these columns, if they are some tool's."""
    peers = (deepeval, promptfoo, langsmith, langfuse)
    return next((peer.converted for peer in peers if peer.has_columns(columns)), None)


def rows_in(document: Any) -> list[Any] | None:
    """The rows of a file that is one tool's document. Raises ValueError if it cannot give them."""
    found = (peer.rows_in(document) for peer in (deepeval, inspect_ai, promptfoo))
    return next((rows for rows in found if rows is not None), None)


def is_document(value: Any) -> bool:
    try:
        return isinstance(value, Mapping) and rows_in(value) is not None
    except ValueError:
        return True
