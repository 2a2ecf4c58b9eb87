"""From a row of named cells to a Case."""

import re
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from dagjudge.model.case import CaseError
from dagjudge.model.spans import Span, as_own
from dagjudge.readers.case import Case, as_spans, explain, make_case, read_metric_call
from dagjudge.readers.columns import MISSING, ColumnMap, check_mapping, lay_out, reach
from dagjudge.readers.lists import (
    MALFORMED,
    as_list,
    cell_data,
    looks_structured,
    pieces,
    structure,
    with_decimal_point,
)
from dagjudge.readers.messages.reader import is_conversation
from dagjudge.readers.names import fold
from dagjudge.readers.peers.layouts import Row, Warn, converter_for
from dagjudge.readers.tool_calls import tools_in
from dagjudge.readers.traces.conventions import renamed

_AS_TYPED = frozenset({"id", "input", "output", "expected_output"})
_TEXT_LISTS = ("context", "retrieval_context")
_NAME_LISTS = ("tools_called", "expected_tools", "metrics")
_NOTHING = frozenset({"", "null", "NULL", "None", "nan", "NaN"})
"""What programs write into the empty cell of a list, a map or a number."""
_OF_A_RESULT = {"score", "passed", "success", "mean"}
_LIST_START = re.compile(r"""\s*\[\s*["'{“‘]""")
# In prose a semicolon has a space after it, and a table's line starts with its pipe.
_JOINED = re.compile(r"\A[^|]*[^|\s][ ]*(\|)|\w[.!?]?(;)[^\W\d]|[.!?](;) ")


class RowReader:
    """Reads rows with one choice of options, and works out each set of columns only once."""

    def __init__(self, mapping: Mapping[str, str], list_separator: str | None, warn: Warn) -> None:
        check_mapping(mapping)
        if list_separator == "":
            raise CaseError("`--list-separator` is empty. Give the text between items, as in `|`.")
        self.other_columns: set[str] = set()
        self.read_from: dict[str, str] = {}
        """For each field, the column that first gave it."""
        self.attributes = {key: name for key, name in mapping.items() if key.startswith("span.")}
        """The user's own attributes of spans."""
        self.attributes_seen: set[str] = set()
        self.mapping = {key: name for key, name in mapping.items() if key not in self.attributes}
        self._mapped = {n for name in self.mapping.values() for n in (name, name.split(".")[0])}
        self._separator = list_separator
        self._warn = warn
        self.layout = lru_cache(maxsize=1024)(self._lay_out)
        self._converter = lru_cache(maxsize=1024)(converter_for)

    def _lay_out(self, columns: tuple[Any, ...]) -> tuple[ColumnMap, bool]:
        """The layout, and whether the columns are Ragas's."""
        layout = lay_out(columns, self.mapping)
        self.other_columns.update(map(str, layout.others))
        for field, column in (layout.direct | self.mapping).items():
            self.read_from.setdefault(field, str(column))
        ragas = fold(str(layout.direct.get("input"))) == "userinput"
        return layout, ragas and "input" not in self.mapping

    def converted(self, row: Row) -> Row:
        """The row with columns that we read, if it is in another tool's layout."""
        convert = self._converter(tuple(row))
        try:
            return convert(row, self._mapped, self._warn) if convert else row
        except ValueError as error:
            raise CaseError(explain(error)) from None
        except MALFORMED as error:
            raise CaseError(f"the row is malformed: {error}") from None

    def case(self, row: Row, default_id: str | None = None) -> Case:
        columns = tuple(row)
        if self._converter(columns):
            columns = tuple(row := self.converted(row))
        layout, from_ragas = self.layout(columns)
        fields: dict[str, Any] = {}
        field = ""
        try:
            for field, column in layout.direct.items():
                if type(value := row[column]) is str:
                    fields[field] = value if field in _AS_TYPED else self._from_text(field, value)
                elif not _is_absent(value):
                    fields[field] = value
            for field, (column, path) in layout.nested.items():
                value = reach(row[column], path)
                if isinstance(value, str) and field not in _AS_TYPED:
                    fields[field] = self._from_text(field, value)
                elif value is not MISSING and not _is_absent(value):
                    fields[field] = value
            if self.attributes and (field := "spans") in fields:
                fields["spans"] = self.with_own_attributes(fields["spans"])
        except ValueError as error:
            raise CaseError(f"field `{field}`: {error}") from None
        others = layout.others
        if others:
            self._read_others(fields, row, layout)
        is_guessed = "metrics" in fields and "metrics" not in self.mapping
        if is_guessed and not names_metrics(fields["metrics"], row):
            del fields["metrics"]
            others = [*others, layout.direct["metrics"]]
        if type(fields.get("turns")) is dict:  # It may be a whole request.
            fields.setdefault("tools", tools_in(fields["turns"]) or None)
        if from_ragas and "turns" not in fields and (turns := _messages(fields.get("input"))):
            fields["turns"] = turns
            del fields["input"]
        if others or type(fields.get("metadata", {})) is not dict:
            fields["metadata"] = _metadata(fields.get("metadata"), row, others)
        fields.setdefault("id", default_id)
        case = make_case(fields)
        return case if case.id else case.model_copy(update={"id": default_id})

    def _read_others(self, fields: dict[str, Any], row: Row, layout: ColumnMap) -> None:
        """The fields that come from columns which also go to `metadata`."""
        for field, column in layout.fallbacks.items():
            value = row[column]
            if field == "turns":  # Such a column may as well hold an id or a text.
                value = _conversation(cell_data(value))
            elif field == "tools":
                key = "request" if fold(str(column)) == "request" else "tools"
                value = tools_in({key: cell_data(value)}) or None
            if not _is_absent(value):
                fields[field] = value
                self.read_from.setdefault(field, str(column))
                if field == "expected_output" and isinstance(value, Mapping):
                    self._warn(
                        f"`{column}` is read as `expected_output`, and is a map. To take one of "
                        f"its keys, add `--map expected_output={column}.KEY`."
                    )
        if calls := row.get("mcp_tools_called") or row.get("mcpToolsCalled"):  # DeepEval
            calls = as_list(structure(calls) if isinstance(calls, str) else calls) or ()
            fields["tools_called"] = [*(as_list(fields.get("tools_called")) or ()), *calls]

    def with_own_attributes(self, trace: Any) -> list[Span]:
        """The spans of a trace, with the attributes that `--map span.…` names made readable."""
        spans = as_spans(trace) or []
        named = self.attributes.values()
        self.attributes_seen.update(n for n in named if any(n in s.attributes for s in spans))
        return renamed(spans, self.attributes, self.attributes_seen)

    def own_id(self, row: Any) -> str | None:
        """The id of a row that gives no case, if that much can be read."""
        try:
            layout, _ = self.layout(tuple(row))
            return make_case({"id": row[layout.direct["id"]]}).id
        except (CaseError, KeyError, TypeError):
            return None

    def _from_text(self, field: str, cell: str) -> Any:
        if cell.strip() in _NOTHING:
            return None
        if field == "duration":
            return with_decimal_point(cell)
        if field in _TEXT_LISTS:
            return self._texts(field, cell)
        if looks_structured(cell):
            return structure(cell)
        if field not in _NAME_LISTS:
            return cell
        if self._separator:
            return pieces(cell, self._separator)
        if mark := re.search(r"[|;,]", cell):
            self._warn_joined(field, mark[0])
        return [cell.strip()]

    def _texts(self, field: str, cell: str) -> Any:
        if cell.lstrip().startswith("["):
            try:
                return structure(cell)
            except ValueError:
                # `[1] Smith said…` is plain text; `["one", "tw` is a list gone wrong.
                if _LIST_START.match(cell):
                    raise
        if self._separator:
            return pieces(cell, self._separator)
        if mark := _JOINED.search(cell):
            self._warn_joined(field, "".join(mark.groups("")))
        return [cell]

    def _warn_joined(self, field: str, mark: str) -> None:
        self._warn(
            f"`{field}` looks like several items joined with `{mark}`, but is read as one. "
            f"To split it, pass `--list-separator '{mark}'`."
        )


def _is_absent(value: Any) -> bool:
    """Null, or the NaN that pandas puts in an empty cell."""
    return value is None or (isinstance(value, float) and value != value)


def _messages(value: Any) -> list[Any] | None:
    """Ragas keeps a conversation where it keeps a question: in `user_input`."""
    items = value if isinstance(value := cell_data(value), list) else []
    held = ("content" in i if isinstance(i, Mapping) else hasattr(i, "content") for i in items)
    return items if all(held) else None


def _conversation(value: Any) -> list[Any] | None:
    match value:
        case [{"from": _, "value": _} | {"role": _}, *_]:
            return list(value)
    return value if isinstance(value, list) and is_conversation(value) else None


def names_metrics(value: Any, row: Row) -> bool:
    """Whether a column `metrics` asks for metrics. In many logs it holds or names their results."""
    try:
        calls = [read_metric_call(item) for item in as_list(value) or ()]
    except ValueError:
        return isinstance(value, list) and any(isinstance(item, str) for item in value)
    has_results = any(isinstance(row.get(call.metric), int | float) for call in calls)
    return not has_results and not any(call.arguments.keys() & _OF_A_RESULT for call in calls)


def _metadata(given: Any, row: Row, others: list[Any]) -> dict[str, Any] | None:
    """The row's own metadata together with the columns that are no field."""
    if isinstance(given, Mapping) or hasattr(given, "model_dump"):
        metadata = dict(given)
    else:
        metadata = {} if given is None else {"metadata": given}
    for column in others:
        value = row[column]
        if _is_absent(value):
            continue
        held = metadata.setdefault(str(column), value)
        if held is not value and held != value:
            raise CaseError(
                f"field `metadata`: it has a key `{column}`, and a column of that name "
                "has another value. Rename one of them."
            )
    return metadata if metadata or given is not None else None


def case_from_row(
    row: Row,
    *,
    mapping: Mapping[str, str] | None = None,
    list_separator: str | None = None,
    warn: Warn = warnings.warn,
) -> Case:
    """The case in a row, whatever its columns are called. For many rows, use `read_cases`."""
    return _reader(tuple(mapping.items()) if mapping else (), list_separator, warn).case(row)


def given_case(given: Mapping[str, Any]) -> Case:
    """The case of a rule's test. Its author wrote every span, so none hides a call or a request."""
    case = case_from_row(given)
    if case.spans and "spans" in given:
        return case_from_row({**given, "spans": as_own(case.spans)})
    return case


@lru_cache(maxsize=16)
def _reader(mapping: tuple[tuple[str, str], ...], separator: str | None, warn: Warn) -> RowReader:
    return RowReader(dict(mapping), separator, warn)
