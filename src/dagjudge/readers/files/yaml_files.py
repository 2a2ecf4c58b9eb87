"""YAML, built from the parser's events, so that each row has its line and the limits act early.

PyYAML's composer and constructor, with the same checks, take three and a half times as long.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from dagjudge.readers.files.records import (
    CaseSource,
    FileProblem,
    Rows,
    contents_of,
    holds_rows,
    is_dataset,
)
from dagjudge.readers.limits import (
    MAX_ALIAS_EXPANSION,
    MAX_CASE_SIZE,
    MAX_DEPTH,
    TOO_DEEP,
    TOO_LARGE,
    repeated_key,
)

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    ".inf": float("inf"),
    "-.inf": float("-inf"),
    ".nan": float("nan"),
}
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,999})")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+([eE][-+][0-9]+)?")
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_STANDARD}str", f"{_STANDARD}timestamp")
_DATA_TAGS = (None, *(_STANDARD + kind for kind in ("null", "bool", "int", "float", "seq", "map")))
_NODE_SIZE = 4
"""What a value counts for besides its text, so that empty ones add up too."""


class _Node(NamedTuple):
    line: int
    value: Any
    size: int
    """In characters, with aliases written out."""
    depth: int = 0
    problem: str | None = None
    parts: Any = None
    """A list's nodes, or a map's nodes by key."""


def read_yaml(text: str) -> CaseSource:
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    builder = _Builder(events)
    try:
        roots = [builder.node(event, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise FileProblem(f"not valid YAML: {error.problem}", line) from None
    except yaml.YAMLError as error:
        raise FileProblem(f"not valid YAML: {str(error).splitlines()[0]}") from None
    return contents_of([(r.line, _outline(r)) for r in roots if r.value is not None])


def _outline(root: _Node) -> Any:
    if isinstance(root.value, list):
        return _rows(root)
    if not is_dataset(root.value):
        return _row(root)
    members = {}
    for key, node in root.parts.items():
        members[key] = _rows(node) if holds_rows(key, node.value) else _row(node)
        if isinstance(members[key], ValueError):
            raise FileProblem(f"`{key}`: {members[key]}", node.line)
    return members


def _rows(node: _Node) -> Rows:
    return Rows([(item.line, _row(item)) for item in node.parts if item.value is not None])


def _row(node: _Node) -> Any:
    if node.size > MAX_CASE_SIZE:
        return ValueError(TOO_LARGE)
    if node.depth > MAX_DEPTH:
        return ValueError(TOO_DEEP)
    return ValueError(node.problem) if node.problem else node.value


def _scalar(event: yaml.ScalarEvent) -> Any:
    """Numbers and truth values are spelt much as in JSON, so `007` and `no` stay text."""
    text = event.value
    if event.tag in _TEXT_TAGS or (event.style and event.tag is None):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _FRACTION.fullmatch(text) else text


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, _Node] = {}
        self._expanded = 0

    def node(self, event: Any, level: int) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if level > MAX_DEPTH + 2:  # A dataset's rows lie two levels down.
            raise FileProblem(TOO_DEEP, line)
        if event.tag not in _DATA_TAGS and event.tag not in _TEXT_TAGS:
            raise FileProblem(f"the tag `{event.tag.replace(_STANDARD, '!!')}` is not read", line)
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(line, _scalar(event), len(event.value) + _NODE_SIZE)
        else:
            node = self._collection(event, line, level)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, anchor: str, line: int) -> _Node:
        if anchor not in self._anchors:
            raise FileProblem(f"the alias `*{anchor}` has no finished anchor before it", line)
        node = self._anchors[anchor]
        self._expanded += node.size
        if self._expanded > MAX_ALIAS_EXPANSION:
            limit = f"{MAX_ALIAS_EXPANSION:,} characters"
            raise FileProblem(f"its aliases stand for more than the limit of {limit}", line)
        return node._replace(line=line)

    def _collection(self, start: Any, line: int, level: int) -> _Node:
        inner = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            inner.append(self.node(event, level + 1))
        size = _NODE_SIZE + sum(node.size for node in inner)
        depth = 1 + max((node.depth for node in inner), default=0)
        problem = next((node.problem for node in inner if node.problem), None)
        if isinstance(start, yaml.SequenceStartEvent):
            return _Node(line, [node.value for node in inner], size, depth, problem, inner)
        parts, own_problem = _members(inner)
        value = {key: node.value for key, node in parts.items()}
        if own_problem and level == 0:
            raise FileProblem(own_problem, line)
        return _Node(line, value, size, depth, problem or own_problem, parts)


def _members(inner: list[_Node]) -> tuple[dict[Any, _Node], str | None]:
    """A map's values by key, with those that `<<` merges in, and what is wrong with its keys."""
    own: dict[Any, _Node] = {}
    merged: dict[Any, _Node] = {}
    problem = None
    for key, node in zip(inner[::2], inner[1::2], strict=True):
        sources = node.parts if isinstance(node.value, list) else [node]
        if key.parts is not None:
            problem = "a key is a list or a map. Put text such as `{{name}}` in quotes"
        elif key.value == "<<" and all(isinstance(source.value, dict) for source in sources):
            for source in sources:
                merged = source.parts | merged
        elif key.value in own:
            problem = repeated_key(key.value)
        else:
            own[key.value] = node
    return merged | own, problem
