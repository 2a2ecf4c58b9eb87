"""What the compiler knows about a value. It refuses only a mismatch that is certain."""

from __future__ import annotations

import collections.abc
import types
import typing
from dataclasses import dataclass
from typing import Any

from dagjudge.functions.interface import Explained

_WORDS = {
    "truth": "yes or no",
    "number": "a number",
    "score": "a score",
    "text": "text",
    "label": "a label",
    "list": "a list",
    "map": "a map",
    "null": "null",
    "object": "an object",
}


@dataclass(frozen=True, slots=True)
class Type:
    """The kinds that a value may be of. With none it never arrives, as with `error("…")`."""

    kinds: frozenset[str]
    item: Type | None = None
    """Of a list."""
    record: str | None = None
    """The key in `RECORDS` of an object with known fields."""

    def __or__(self, other: Type) -> Type:
        if not other.kinds or self == other:
            return self
        return Type(self.kinds | other.kinds) if self.kinds else other

    def may_be(self, other: Type) -> bool:
        return not self.kinds or not self.kinds.isdisjoint(other.kinds)

    def is_always(self, other: Type) -> bool:
        return bool(self.kinds) and self.kinds <= other.kinds

    def __str__(self) -> str:
        if self.record:
            return f"a {self.record}"
        implied = {"number": {"score", "truth"}, "text": {"label"}, "map": {"object"}}
        kinds = self.kinds.difference(*(implied.get(kind, ()) for kind in self.kinds))
        return " or ".join(word for kind, word in _WORDS.items() if kind in kinds)


def _of(*kinds: str) -> Type:
    return Type(frozenset(kinds))


NOTHING = _of()
ANY = _of(*_WORDS)
TRUTH, NUMBER, SCORE, NULL = _of("truth"), _of("number"), _of("score"), _of("null")
TEXT, LABEL, LIST, MAP = _of("text"), _of("label"), _of("list"), _of("map")
NUMERIC = TRUTH | NUMBER | SCORE
TEXTUAL = TEXT | LABEL
KEYED = MAP | _of("object")


def list_of(item: Type) -> Type:
    return Type(LIST.kinds, item=item if item.kinds else None)


def record(name: str) -> Type:
    return Type(KEYED.kinds, record=name)


_TEXTS, _CALLS, _SPANS = list_of(TEXT), list_of(record("tool call")), list_of(record("span"))

# The models of dagjudge.readers again, so that compiling need not import Pydantic.
RECORDS: dict[str, dict[str, Type]] = {
    "case": {
        "id": TEXT,
        "input": ANY,
        "output": ANY,
        "expected_output": ANY,
        "context": _TEXTS,
        "retrieval_context": _TEXTS,
        "tools_called": _CALLS,
        "expected_tools": _CALLS,
        "tools": _TEXTS,
        "turns": list_of(record("turn")),
        "spans": _SPANS,
        "contestants": MAP,
        "duration": NUMBER,
        "metadata": MAP,
        "attributes": MAP,
        "usage": MAP,
    },
    "tool call": {"name": TEXT, "arguments": ANY, "output": ANY, "result": ANY, "failed": TRUTH},
    "turn": {
        "role": TEXT,
        "content": TEXT,
        "retrieval_context": _TEXTS,
        "tools_called": _CALLS,
        "reasoning": ANY,
        "attachments": ANY,
    },
    "span": {
        "name": TEXT,
        "attributes": MAP,
        "status": TEXT,
        "duration": NUMBER,
        "depth": NUMBER,
        "children": _SPANS,
        "descendants": _SPANS,
        "ancestors": _SPANS,
    },
}
FIELDS = RECORDS["case"]


def type_of(value: object) -> Type:
    match value:
        case None:
            return NULL
        case bool():
            return TRUTH
        case int() | float():
            return NUMBER
        case str():
            return TEXT
        case list() | tuple():
            return LIST
        case collections.abc.Mapping():
            return MAP
    return KEYED


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or the annotation alone."""
    isunion = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if isunion else (annotation,)


def from_annotation(annotation: Any) -> Type:
    """The type that a built-in function's annotation stands for."""
    if len(members := alternatives(annotation)) > 1:
        return union(map(from_annotation, members))
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Explained:
        return from_annotation(arguments[0])
    if origin is typing.Literal:
        return union(map(type_of, arguments))
    if origin in (list, collections.abc.Sequence):
        return list_of(from_annotation(arguments[0]) if arguments else ANY)
    if origin in (dict, collections.abc.Mapping):
        return MAP
    simple = {bool: TRUTH, int: NUMBER, float: NUMBER, str: TEXT, None: NULL, type(None): NULL}
    return NOTHING if origin is typing.NoReturn else simple.get(origin, ANY)


def union(members: collections.abc.Iterable[Type]) -> Type:
    united = NOTHING
    for member in members:
        united |= member
    return united


def widened(wanted: Type) -> Type:
    """What will do where `wanted` is asked for: yes counts as 1, and a label is text."""
    if "number" in wanted.kinds:
        wanted |= NUMERIC
    return wanted | LABEL if "text" in wanted.kinds else wanted
