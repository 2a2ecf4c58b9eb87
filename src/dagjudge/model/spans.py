"""The spans of a trace, and the tree that they form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr


@dataclass(frozen=True, eq=False)
class _Tree:
    """Links by position, so that pickling a deep trace does not recurse down it."""

    spans: list["Span"]
    parents: Sequence[int | None]
    children: list[list[int]]
    is_own: bool


class Span(BaseModel):
    """One operation of a trace. `duration` is in seconds, and a root has `depth` 0."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str
    attributes: dict[str, Any] = Field(default_factory=dict)
    status: Literal["ok", "error", "unset"] = "unset"
    duration: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    depth: int = 0

    _place: tuple[_Tree, int] | None = PrivateAttr(default=None)

    @property
    def children(self) -> list["Span"]:
        """The spans directly below, in start order."""
        if self._place is None:
            return []
        tree, index = self._place
        return [tree.spans[child] for child in tree.children[index]]

    @property
    def descendants(self) -> list["Span"]:
        """All spans below, in start order."""
        if self._place is None:
            return []
        tree, index = self._place
        found = list(tree.children[index])
        for below in found:
            found.extend(tree.children[below])
        return [tree.spans[below] for below in sorted(found)]

    @property
    def ancestors(self) -> list["Span"]:
        """The spans above, from the parent to the root."""
        if self._place is None:
            return []
        tree, index = self._place
        found = []
        while (parent := tree.parents[index]) is not None:
            found.append(tree.spans[parent])
            index = parent
        return found

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Span) and self.__dict__ == other.__dict__


def linked(
    fields: Sequence[Mapping[str, Any]], parents: Sequence[int | None], own: bool
) -> list[Span]:
    """Spans with these fields, each below the span at its position in `parents`."""
    tree = _Tree([], parents, [[] for _ in fields], own)
    for index, parent in enumerate(parents):
        if parent is not None:
            tree.children[parent].append(index)
    reached = [(index, 0) for index, parent in enumerate(parents) if parent is None]
    for index, depth in reached:
        reached.extend((child, depth + 1) for child in tree.children[index])
    if len(reached) < len(fields):
        raise ValueError("a span is its own ancestor")
    for index, depth in sorted(reached):
        span = Span.model_validate({**fields[index], "depth": depth})
        span._place = (tree, index)
        tree.spans.append(span)
    return list(tree.spans)


def parent_positions(spans: Sequence[Span]) -> list[int | None]:
    """Where in this list each span's parent is: with the spans' fields, the whole tree."""
    position = {span._place: index for index, span in enumerate(spans)}
    return [
        position.get((place[0], above))
        if (place := span._place) and (above := place[0].parents[place[1]]) is not None
        else None
        for span in spans
    ]


def are_own(spans: Sequence[Span]) -> bool:
    """Whether the spans were collected from a task, so that they are all that it made."""
    return bool(spans and spans[0]._place and spans[0]._place[0].is_own)


def as_own(spans: Sequence[Span]) -> list[Span]:
    """Copies of the spans, of which `are_own` holds."""
    return linked(list(map(dict, spans)), parent_positions(spans), True)


def with_attributes(spans: Sequence[Span], added: Sequence[Mapping[str, Any]]) -> list[Span]:
    """Copies of the spans, each with more attributes."""
    pairs = zip(spans, added, strict=True)
    fields = [dict(span) | {"attributes": span.attributes | dict(more)} for span, more in pairs]
    return linked(fields, parent_positions(spans), are_own(spans))
