"""What the writer of a draft is told: the guide to the language, and what the cases hold."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dagjudge.engine.forms import FORMS
from dagjudge.engine.types import FIELDS, RECORDS
from dagjudge.files import read_text
from dagjudge.functions import BUILTINS
from dagjudge.functions.json_text import parse_json
from dagjudge.language.symbols import Symbol
from dagjudge.model.values import counted, plain
from dagjudge.readers.case import Case
from dagjudge.tools.editing.descriptions import describe

_HEADING_OR_PASSAGE = re.compile(r"^(## [^\n]*)|^<!-- guide -->\n(.*?)\n<!-- end -->", re.M | re.S)
_LINK = re.compile(r"\[([^\]\n]+)\]\([\w.#-]+\)")


def guide() -> str:
    """The guide, as Markdown."""
    parts, heading = [], "# The .dag rule language"
    for title, passage in _HEADING_OR_PASSAGE.findall(_reference()):
        if passage:
            parts += [heading, _LINK.sub(r"\1", passage)]
        heading = title
    return "\n\n".join(filter(None, [*parts, *_names()])) + "\n"


def _reference() -> str:
    """The wheel holds the reference beside this file; a checkout, with the other docs."""
    here = Path(__file__)
    shipped = here.with_name("language.md")
    return read_text(shipped if shipped.exists() else here.parents[4] / "docs" / "language.md")


def _names() -> list[str]:
    fields = [f"- A {name} has `{'`, `'.join(held)}`." for name, held in RECORDS.items()]
    calls = (describe(Symbol("function", name), {}).code for name in (*FORMS, *BUILTINS))
    return [
        "## Fields and functions",
        "\n".join(fields),
        ", ".join(f"`{call}`" for call in calls) + ".",
        "`dagjudge list` describes the standard metrics, which `use` reaches as `std.NAME`.",
    ]


_MOST_VALUES = 6
_MOST_KEYS = 25
_MOST_TOOLS = 100
_DEEPEST = 6
_LONGEST_VALUE = 40
_LONGEST_SHAPE = 3000


def describe_cases(cases: Sequence[Case]) -> str:
    lines = [f"The fields of {counted(len(cases), 'case')}. A key with ? is not always there."]
    for name in FIELDS:
        if values := [value for case in cases if (value := getattr(case, name)) is not None]:
            lines.append(f"{name}, in {len(values)}: {_shape(_outline(name, values))}")
    tools = defaultdict(list)
    for call in (call for case in cases for call in case.tools_called or ()):
        tools[call.name].append(call)
    for name in sorted(tools)[:_MOST_TOOLS]:
        calls = tools[name]
        failed = sum(bool(call.failed) for call in calls)
        lines += [
            f"\nThe tool {json.dumps(name)}: {counted(len(calls), 'call')}, {failed} with `failed`",
            f"arguments: {_shape(plain(call.arguments) for call in calls)}",
            f"result: {_shape(plain(call.result) for call in calls)}",
        ]
    if idle := sorted({name for case in cases for name in case.tools or ()} - tools.keys()):
        lines.append(f"\nTools that are offered and never called: {json.dumps(idle)}")
    if len(tools) > _MOST_TOOLS:
        lines.append(f"\nThe other tools: {json.dumps(sorted(tools)[_MOST_TOOLS:])}")
    return "\n".join(lines)


def _outline(name: str, values: list[Any]) -> Iterable[Any]:
    """Without the calls' arguments and outputs, which are described for each tool."""
    for value in values:
        if name == "tools_called":
            yield [{"name": call.name} for call in value]
        elif name == "turns":
            yield [_turn(plain(turn)) for turn in value]
        else:
            yield plain(value)


def _turn(turn: dict[str, Any]) -> dict[str, Any]:
    if "tools_called" in turn:
        turn = turn | {"tools_called": [{"name": call["name"]} for call in turn["tools_called"]]}
    return turn | {"content": "…"} if turn.get("content") else turn


def _shape(values: Iterable[Any]) -> str:
    shape = _Shape()
    for value in values:
        shape.add(value, 0)
    return _cut(shape.spelt(), _LONGEST_SHAPE)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


@dataclass
class _Shape:
    """All the values that were seen in one place."""

    scalars: dict[str, Counter[str]] = field(default_factory=dict)
    maps: list[dict[str, Any]] = field(default_factory=list)
    items: "_Shape | None" = None
    parsed: "_Shape | None" = None
    depth: int = 0

    def add(self, value: Any, depth: int) -> None:
        self.depth = depth
        if depth > _DEEPEST:
            return
        if isinstance(value, dict):
            self.maps.append(value)
        elif isinstance(value, list):
            self.items = self.items or _Shape()
            for item in value:
                self.items.add(item, depth + 1)
        elif (data := _data_in(value)) is not None:
            self.parsed = self.parsed or _Shape()
            self.parsed.add(data, depth + 1)
        else:
            kind = {str: "text", int: "number", float: "number"}.get(type(value), "")
            short = _cut(value, _LONGEST_VALUE) if isinstance(value, str) else value
            self.scalars.setdefault(kind, Counter())[json.dumps(short, ensure_ascii=False)] += 1

    def spelt(self) -> str:
        parts = [self._map()] if self.maps else []
        parts += [f"[{self.items.spelt()}]"] if self.items else []
        parts += [f"JSON text of {self.parsed.spelt()}"] if self.parsed else []
        for kind, seen in self.scalars.items():
            # Few values that recur are the ones that a rule may test for.
            if len(seen) <= min(_MOST_VALUES, seen.total() / 2) or not kind:
                parts += seen
            else:
                parts.append(f"{kind} like {seen.most_common(1)[0][0]}")
        return " | ".join(parts) or "…"

    def _map(self) -> str:
        keys = Counter(key for found in self.maps for key in found)
        # Many keys that few maps share are data, such as ids.
        are_data = len(keys) > _MOST_KEYS and max(keys.values()) < len(self.maps)
        entries: dict[str, _Shape] = defaultdict(_Shape)
        for found in self.maps:
            for key, value in found.items():
                spelling = f"any key like {next(iter(keys))}" if are_data else key
                is_rare = not are_data and keys[key] < len(self.maps)
                entries[spelling + "?" * is_rare].add(value, self.depth + 1)
        return "{" + ", ".join(f"{key}: {shape.spelt()}" for key, shape in entries.items()) + "}"


def _data_in(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return None
