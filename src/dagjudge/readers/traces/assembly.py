"""Gathers spans into whole traces: from a file, or from a stream as each trace completes."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dagjudge.readers.case import explain
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.limits import (
    MAX_CASE_SIZE,
    MAX_OPEN_SIZE,
    MAX_OPEN_TRACES,
    REMEMBERED_TRACES,
    TOO_LARGE,
)
from dagjudge.readers.names import fold
from dagjudge.readers.traces.exports import (
    SESSION,
    Recorded,
    TraceRow,
    identifier,
    is_export,
    is_otlp,
    recorded_spans,
    session_of,
    trace_row,
)

_TRACE_ID = re.compile(r'"trace_?[iI]d":\s*"([^"]+)"')
_SPAN_SIZE = 200
"""What a span counts for besides its name and attributes, in characters."""
_GRACE = 0.1
"""Seconds that a complete trace waits for more input, which may hold more of its spans."""
_GRACE_BATCHES = 100
"""The same, in batches, while input keeps coming."""


class TraceProblem(ValueError):
    """Why a trace gives no case."""

    def __init__(self, trace_id: object, cause: object, spans: Sequence[Recorded] = ()) -> None:
        super().__init__(f"trace {trace_id}: {cause}")
        self.id, self.session = str(trace_id), session_of(spans)


def is_traces(value: Any) -> bool:
    """Whether the value is an export of traces, and not a case that holds one among its columns."""
    if not is_export(value) or "reference_outputs" in value:
        return False
    if "trace" in value and "observations" in value:
        return set(value) <= {"trace", "observations", "scores"}
    own = () if is_otlp(value) else ("id", "input", "output", "metadata", "attributes", "usage")
    return all(FIELDS.get(fold(str(key))) in (None, "metrics", *own) for key in value)


def whole_traces(exports: Iterable[Mapping[str, Any]]) -> list[TraceRow | TraceProblem]:
    """A row for each trace, whose spans may lie in several exports. Sessions are put in order."""
    traces: dict[object, list[Recorded]] = {}
    for span in recorded_spans(exports):
        traces.setdefault(span.trace_id, []).append(span)
    rows = [(min(s.start for s in spans), _row(key, spans)) for key, spans in traces.items()]
    if any(isinstance(row, TraceRow) and SESSION in (row["metadata"] or ()) for _, row in rows):
        rows.sort(key=lambda row: row[0])
    return [row for _, row in rows]


def _row(trace_id: object, spans: list[Recorded]) -> TraceRow | TraceProblem:
    if sum(map(_size, spans)) > MAX_CASE_SIZE:
        return TraceProblem(trace_id, TOO_LARGE, spans)
    present = {None, *(span.span_id for span in spans)}
    if any(span.needs_parent and span.parent_id not in present for span in spans):
        return TraceProblem(
            trace_id, "it goes on in the next page. Add that page to the file", spans
        )
    try:
        return trace_row(spans)
    except ValueError as error:
        return TraceProblem(trace_id, explain(error), spans)


def _size(span: Recorded) -> int:
    return _SPAN_SIZE + len(span.name) + len(str(span.attributes))


@dataclass
class _Open:
    spans: dict[object, Recorded] = field(default_factory=dict)
    missing: set[object] = field(default_factory=set)
    """The parents that have not come."""
    size: int = 0
    line: int = 0
    """Of its latest span."""
    problem: str | None = None


class TraceAssembler:
    """Holds the spans of traces until they are complete: each span's parent has come."""

    def __init__(self) -> None:
        self.open: OrderedDict[object, _Open] = OrderedDict()
        self.complete: OrderedDict[object, _Open] = OrderedDict()
        self.size = 0
        self._closed: OrderedDict[object, frozenset[int] | None] = OrderedDict()

    def add(self, span: Recorded, line: int) -> TraceProblem | None:
        """The problem that a span is if its trace has been given out without it."""
        key = span.trace_id
        if key in self._closed:
            had = self._closed[key]
            if had is None or hash(span.span_id) in had:  # Reported already, or sent twice.
                return None
            self._closed[key] = None
            late = f"the span `{span.name}` came after the trace had been scored without it"
            return TraceProblem(key, f"{late}, so that score may be wrong. Score it from a file")
        trace = self.open.pop(key, None) or self.complete.pop(key, None) or _Open()
        name = span.span_id or len(trace.spans)
        if name in trace.spans:
            if trace.spans[name] != span:
                trace.problem = f"two different spans have the id {name}"
        elif trace.size > MAX_CASE_SIZE:
            trace.problem = TOO_LARGE
        else:
            trace.spans[name] = span
            trace.size += (size := _size(span))
            self.size += size
        trace.missing.discard(name)
        if span.parent_id and span.parent_id not in trace.spans and trace.size <= MAX_CASE_SIZE:
            trace.missing.add(span.parent_id)
        trace.line = line
        (self.open if trace.missing else self.complete)[key] = trace
        return None

    def close_oldest(self, traces: OrderedDict[object, _Open]) -> tuple[int, Any]:
        """Takes the oldest of `open` or `complete`: its last line, and its row or its problem."""
        key, trace = traces.popitem(last=False)
        self.size -= trace.size
        self._closed[key] = None if trace.problem else frozenset(map(hash, trace.spans))
        if len(self._closed) > REMEMBERED_TRACES:
            self._closed.popitem(last=False)
        if trace.problem:
            return trace.line, TraceProblem(key, trace.problem, list(trace.spans.values()))
        return trace.line, _row(key, list(trace.spans.values()))

    def reject(self, key: object, why: str) -> None:
        """The trace is to give this problem. If it has been given out, its later spans are none."""
        if key in self._closed:
            self._closed[key] = None
        else:
            (self.open.get(key) or self.complete.setdefault(key, _Open())).problem = why

    def is_full(self) -> bool:
        """Whether more traces wait than the limits allow."""
        count = len(self.open) + len(self.complete)
        return count > MAX_OPEN_TRACES or self.size > MAX_OPEN_SIZE

    def distrust(self, line: int, text: str) -> None:
        """A line that cannot be read may hold spans of the open traces, and of those it names."""
        for named in _TRACE_ID.findall(text):
            if (key := identifier(named)) not in self._closed:
                self.open.setdefault(key, self.complete.pop(key, _Open(line=line)))
        for trace in self.open.values():
            trace.problem = f"line {line}, which cannot be read, may hold some of its spans"


def live_traces(
    batches: Iterable[tuple[int, str, Any]], has_more: Callable[[float], bool]
) -> Iterator[tuple[int, Any]]:
    """Each trace soon after it is complete, and at the end those whose root never came.

    A batch is a line's number, text and value. `has_more(seconds)` says whether more input
    comes within that time.
    """
    traces = TraceAssembler()
    for line, text, batch in batches:
        try:
            if isinstance(batch, ValueError):
                raise batch
            spans = recorded_spans([batch])
        except ValueError as error:
            yield line, error
            spans = []
            traces.distrust(line, text)
        yield from ((line, late) for span in spans if (late := traces.add(span, line)))
        while traces.is_full():
            yield traces.close_oldest(traces.complete or traces.open)
        is_quiet = bool(traces.complete) and not has_more(_GRACE)
        while traces.complete and (
            is_quiet or next(iter(traces.complete.values())).line < line - _GRACE_BATCHES
        ):
            yield traces.close_oldest(traces.complete)
    for waiting in (traces.complete, traces.open):
        while waiting:
            yield traces.close_oldest(waiting)
