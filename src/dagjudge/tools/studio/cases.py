"""The cases that the page offers, and those that its user types."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from dagjudge.engine.types import FIELDS
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow, Dataset
from dagjudge.readers.limits import parse_json
from dagjudge.running.store.records import case_data
from dagjudge.tools.editing.edits import literal

MAX_CASES = 10_000
_SAMPLE, _MOST_PATHS, _MOST_EXAMPLES = 200, 60, 6
EDITABLE = [name for name in FIELDS if name not in ("id", "metrics")]


@dataclass(frozen=True)
class Typed:
    """A field as it stands in a form."""

    text: str
    json: bool


Changes = Mapping[str, Typed | None]
"""What was typed over a case's fields. None removes one."""


@dataclass
class Tool:
    """A tool that the cases call. Each value is a path, such as `.order`, with a few examples."""

    name: str
    calls: int = 0
    arguments: dict[str, list[Any]] = field(default_factory=dict)
    result: dict[str, list[Any]] = field(default_factory=dict)


@dataclass
class Cases:
    name: str = ""
    rows: list[CaseResult] = field(default_factory=list)
    """With no results."""
    has_more: bool = False

    @classmethod
    def of(cls, dataset: Dataset) -> "Cases":
        read = list(islice(dataset, MAX_CASES + 1))
        rows = [_unscored(index, row) for index, row in enumerate(read[:MAX_CASES])]
        return cls(dataset.name, rows, len(read) > MAX_CASES)

    def at(self, index: int) -> CaseResult:
        if not 0 <= index < len(self.rows):
            raise DagjudgeError(f"There is no case number {index + 1}.")
        return self.rows[index]

    def case(self, index: int | None) -> Case:
        """None stands for a case with no fields."""
        if index is None:
            return Case()
        if not isinstance(case := self.at(index).case, Case):
            raise DagjudgeError(self.at(index).problem or "")
        return case

    def readable(self) -> dict[int, Case]:
        return {row.index: row.case for row in self.rows if isinstance(row.case, Case)}

    def paths(self) -> list[str]:
        """What a rule can read of the first cases: their fields, then the keys inside those."""
        cases = islice(self.readable().values(), _SAMPLE)
        fields = [(name, value) for case in cases for name, value in case if name in EDITABLE]
        found = [name for name, value in fields if value is not None]
        found += [path for name, value in fields for path, _ in _inside(name, value)]
        return list(dict.fromkeys(found or ["input", "output"]))[:_MOST_PATHS]

    def tools(self) -> list[Tool]:
        tools: dict[str, Tool] = {}
        for call in (call for case in self.readable().values() for call in case.tools_called or ()):
            tool = tools.setdefault(call.name, Tool(call.name))
            tool.calls += 1
            if tool.calls <= _SAMPLE:
                _note_examples(call.arguments, tool.arguments)
                _note_examples(None if call.failed else call.result, tool.result)
        return [tools[name] for name in sorted(tools)]

    def form(self, index: int | None) -> dict[str, Typed]:
        data = given_fields(self.case(index))
        return {
            name: Typed(value, False)
            if isinstance(value := data[name], str)
            else Typed(json.dumps(value, ensure_ascii=False, indent=1), True)
            for name in EDITABLE
            if name in data
        }

    def edited(self, index: int | None, changes: Changes) -> Case:
        values: dict[str, Any] = {}
        for name, typed in changes.items():
            if name not in EDITABLE:
                raise DagjudgeError(f"A case has no field `{name}`.")
            try:
                values[name] = typed and (parse_json(typed.text) if typed.json else typed.text)
            except ValueError as error:
                raise DagjudgeError(f"`{name}` is not JSON: {error}.") from None
        return self.case(index).replace(**values) if values else self.case(index)


def given_fields(case: Case) -> dict[str, Any]:
    """As JSON data, without the calls that come from its turns or spans, and follow those."""
    data = {name: value for name, value in case_data(case).items() if name in EDITABLE}
    if case.replace(tools_called=None).tools_called == case.tools_called:
        data.pop("tools_called", None)
    return data


def _unscored(index: int, row: Case | BadRow) -> CaseResult:
    if isinstance(row, BadRow):
        return CaseResult(index, row.id, None, {}, row.message)
    # The studio runs the metric on its page, and not those that a case names for itself.
    case = row.replace(metrics=None) if row.metrics else row
    return CaseResult(index, row.id or str(index + 1), case, {})


def _inside(path: str, value: Any, depth: int = 2) -> Iterator[tuple[str, Any]]:
    for key, item in value.items() if isinstance(value, Mapping) and depth else ():
        is_name = str(key).isidentifier() and not str(key).startswith("_")
        yield (inner := f"{path}.{key}" if is_name else f"{path}[{literal(str(key))}]"), item
        yield from _inside(inner, item, depth - 1)


def _note_examples(value: Any, found: dict[str, list[Any]]) -> None:
    """A list is noted by its length, and its path ends with `#`."""
    for path, item in _inside("", value):
        if isinstance(item, list):
            path, item = f"{path}#", len(item)
        if isinstance(item, str | int | float) and (path in found or len(found) < _MOST_PATHS):
            examples = found.setdefault(path, [])
            if item not in examples and len(examples) < _MOST_EXAMPLES and len(str(item)) < 80:
                examples.append(item)
