"""Spans from the shapes in which tracers record them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.model.spans import Span, linked
from dagjudge.model.values import describe


@dataclass(frozen=True)
class Recorded:
    """A span as a tracer records it. Times are in nanoseconds."""

    trace_id: object
    span_id: object
    parent_id: object
    start: int
    end: int | None
    name: str
    attributes: dict[str, Any]
    status: str


def from_recorded(recorded: Iterable[Recorded], *, own: bool = False) -> list[Span]:
    """The spans in start order. One whose parent was not recorded is a root."""
    ordered = sorted(recorded, key=lambda span: (span.start, -(span.end or 0)))
    position = {(s.trace_id, s.span_id): index for index, s in enumerate(ordered) if s.span_id}
    fields = [
        {
            "name": span.name,
            "attributes": span.attributes,
            "status": span.status,
            "duration": None if span.end is None else (span.end - span.start) / 1e9,
        }
        for span in ordered
    ]
    return linked(fields, [position.get((span.trace_id, span.parent_id)) for span in ordered], own)


def from_sdk(readable_spans: Iterable[Any], *, own: bool = False) -> list[Span]:
    """Spans from the finished `ReadableSpan`s of the OpenTelemetry SDK.

    `own` says that they are all the spans of one task, which made no call if they show none.
    """
    recorded = (
        Recorded(
            trace_id=span.context.trace_id,
            span_id=span.context.span_id,
            parent_id=span.parent.span_id if span.parent else None,
            start=span.start_time,
            end=span.end_time,
            name=span.name,
            attributes={
                key: list(value) if isinstance(value, tuple) else value
                for key, value in (span.attributes or {}).items()
            },
            status=span.status.status_code.name.lower(),
        )
        for span in readable_spans
    )
    return from_recorded(recorded, own=own)


def from_maps(items: Sequence[Any], *, own: bool = False) -> list[Span]:
    """Spans from maps that nest under `children`, or that give their `parent`'s position.

    `own` is as for `from_sdk`.
    """
    fields: list[dict[str, Any]] = []
    parents: list[Any] = []
    pending: list[tuple[Any, int | None]] = [(item, None) for item in reversed(items)]
    while pending:
        item, parent = pending.pop()
        if not isinstance(item, Mapping | Span):
            raise ValueError(f"a span must be a map, not {describe(item)}")
        span = {key: value for key, value in dict(item).items() if value is not None}
        children = span.pop("children", [])
        if not isinstance(children, list | tuple):
            raise ValueError(f"`children` must be a list, not {describe(children)}")
        pending.extend((child, len(fields)) for child in reversed(children))
        parents.append(span.pop("parent", parent))
        fields.append(span)
    for parent in parents:
        if parent is not None and not (type(parent) is int and 0 <= parent < len(fields)):
            raise ValueError(f"`parent` must be a position in the list, not {describe(parent)}")
    return linked(fields, parents, own)
