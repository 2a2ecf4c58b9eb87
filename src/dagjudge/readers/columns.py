"""Which column of a row gives which field of a case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from shlex import quote
from typing import Any

from dagjudge.errors import listed, nearest, suggest
from dagjudge.model.case import CaseError
from dagjudge.readers.case import Case
from dagjudge.readers.lists import looks_structured, structure
from dagjudge.readers.names import fold, spellings
from dagjudge.readers.traces.conventions import TARGETS

FIELDS = spellings(
    dict.fromkeys(Case.model_fields, "")
    | {
        "id": "name",
        "input": "inputs user_input question query prompt",
        "output": "actual_output response answer",
        "expected_output": "expected reference ground_truth target",
        "retrieval_context": "retrieved_contexts contexts",
        "tools_called": "tool_calls",
        "turns": "messages",
        "duration": "completion_time",
        "metadata": "additional_metadata",
    }
)
"""From a folded column name to its field."""

_FALLBACKS = spellings(
    {
        "expected_output": "ideal reference_outputs",
        "turns": "conversations conversation contents",
        "tools": "functions tool_config request",
    }
)
"""Names that give a field only where no other column does. Their columns stay in `metadata`."""

MISSING: Any = object()


@dataclass(frozen=True)
class ColumnMap:
    """Where the fields are, for all rows with one set of columns."""

    direct: dict[str, Any]
    """Field to column."""
    nested: dict[str, tuple[Any, list[str]]]
    """Field to a column and the path into it."""
    others: list[Any]
    """The columns that go to `metadata`."""
    fallbacks: dict[str, Any]
    """Field to one of those columns."""


def check_mapping(mapping: Mapping[str, str]) -> None:
    for field, column in mapping.items():
        if field.startswith("span."):
            if field not in TARGETS:
                cause = f"`--map {field}={column}`: a span has no `{field}`."
                raise CaseError(f"{cause} Use {listed(TARGETS, 'or')}.")
        elif field not in Case.model_fields:
            if meant := FIELDS.get(fold(field)) or nearest(field, Case.model_fields):
                hint = f"Did you mean `{meant}`?"
            elif column in Case.model_fields:
                hint = f"The field comes first: `--map {quote(f'{column}={field}')}`."
            else:
                hint = suggest(field, Case.model_fields)
            raise CaseError(f"`--map {field}={column}`: a case has no field `{field}`. {hint}")


def lay_out(columns: Iterable[Any], mapping: Mapping[str, str]) -> ColumnMap:
    """A mapped column gives its field and no other; the rest go by their names."""
    columns = list(columns)
    direct: dict[str, Any] = {}
    nested: dict[str, tuple[Any, list[str]]] = {}
    for field, wanted in mapping.items():
        head, *path = wanted.split(".")
        if (column := _find(wanted, columns)) is not MISSING:
            direct[field] = column
        elif (column := _find(head, columns)) is not MISSING:
            nested[field] = (column, path)
    names = {column: fold(str(column)) for column in columns}
    # Beside a column for what the application said, `answer` is the right answer.
    has_reply = any(FIELDS.get(name) == "output" and name != "answer" for name in names.values())
    others = []
    for column in [column for column in columns if column not in direct.values()]:
        named = None if has_reply and names[column] == "answer" else FIELDS.get(names[column])
        if named in (None, "tools") or named in mapping:
            others.append(column)
        elif named in direct:
            both = listed([direct[named], column])
            raise CaseError(
                f"the columns {both} both give `{named}`. "
                f"Choose one, as in `--map {named}={direct[named]}`; the other goes to `metadata`."
            )
        else:
            direct[named] = column
    found = _fallbacks({names[column]: column for column in others}, direct, has_reply)
    fallbacks = {field: found[field] for field in found if field not in (*direct, *mapping)}
    return ColumnMap(direct, nested, others, fallbacks)


def _fallbacks(spelt: dict[str, Any], direct: Mapping[str, Any], has_reply: bool) -> dict[str, Any]:
    found = {_FALLBACKS[name]: column for name, column in spelt.items() if name in _FALLBACKS}
    if "tools" in spelt:
        found["tools"] = spelt["tools"]
    if has_reply and "answer" in spelt:
        found.setdefault("expected_output", spelt["answer"])
    if "outputs" in spelt and fold(str(direct.get("input"))) == "inputs":
        # In LangSmith's datasets these are the right outputs; in a record of runs, the real ones.
        is_run = not spelt.keys().isdisjoint(("referenceoutputs", "expectations", "runtype"))
        if is_run or "expected_output" not in direct:
            found.setdefault("output" if is_run else "expected_output", spelt["outputs"])
    return found


def _find(name: str, keys: Iterable[Any]) -> Any:
    """The key of that name or, failing that, the only one that differs just in spelling."""
    alike = [key for key in keys if fold(str(key)) == fold(name)]
    if name in alike:
        return name
    return alike[0] if len(alike) == 1 else MISSING


def reach(value: Any, path: Iterable[str]) -> Any:
    """What lies at the path inside a cell, or MISSING."""
    for step in path:
        if isinstance(value, str) and looks_structured(value):
            value = structure(value)
        if isinstance(value, Mapping) and (key := _find(step, value)) is not MISSING:
            value = value[key]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return MISSING
    return value


def has_column(row: Mapping[Any, Any], wanted: str) -> bool:
    """Whether the row has the column, or the dotted path, that a mapping names."""
    try:
        return _find(wanted, row) is not MISSING or reach(row, wanted.split(".")) is not MISSING
    except ValueError:
        return False


def paths(row: Mapping[Any, Any], depth: int) -> set[str]:
    """The row's columns and the dotted paths into them, for a suggestion."""
    found = set()
    for key, value in row.items():
        found.add(str(key))
        if depth and isinstance(value, Mapping):
            found.update(f"{key}.{path}" for path in paths(value, depth - 1))
    return found
