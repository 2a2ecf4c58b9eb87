"""Spans from the shapes in which tracers record and export them.

An export format is one function, listed in `_FORMATS`. It gives a `Recorded` for each span of a
value, or None if the value is not in its format.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from dagjudge.model.spans import Span, linked
from dagjudge.model.values import describe
from dagjudge.readers.lists import MALFORMED, parsed
from dagjudge.readers.messages.parts import first
from dagjudge.readers.traces.conventions import DROPPED_ATTRIBUTES, DROPPED_EVENTS

NOT_TRACES = "this is not an export of traces, as the rest is"
SESSION = "session.id"
"""The key of a case's `metadata` that names the session of its trace."""
_SESSION_KEYS = (
    *(SESSION, "gen_ai.conversation.id", "langfuse.session.id", "mlflow.trace.session"),
    *("traceloop.association.properties.session_id", "ai.telemetry.metadata.sessionId"),
    "sessionId",
)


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
    about: Mapping[str, Any] = field(default_factory=dict)
    """What the export says of the whole trace or service. It becomes the case's `metadata`."""
    needs_parent: bool = False
    """The export goes on in another page, so a missing parent means that the trace was cut."""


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
            }
            | _dropped(span.dropped_attributes, span.dropped_events),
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


class TraceRow(dict[str, Any]):
    """The fields of a case that stands for one whole trace, and so may belong to a session."""


def session_of(spans: Sequence[Recorded]) -> str:
    """The session that the spans of one trace name, or the empty text."""
    holders = [*(span.attributes for span in spans), *(span.about for span in spans)]
    sessions = (held[key] for key in _SESSION_KEYS for held in holders if held.get(key) is not None)
    return str(next(sessions, ""))


def trace_row(spans: list[Recorded]) -> TraceRow:
    """The row for the spans of one trace. It lasts from the first start to the last end."""
    ordered = sorted(spans, key=lambda span: span.start)
    ends = [span.end for span in spans if span.end is not None]
    duration = (max(ends) - ordered[0].start) / 1e9 if len(ends) == len(spans) else None
    metadata = {key: value for span in reversed(ordered) for key, value in span.about.items()}
    if session := session_of(ordered):
        metadata[SESSION] = session
    return TraceRow(
        id=ordered[0].trace_id,
        spans=from_recorded(spans),
        duration=duration,
        metadata=metadata or None,
    )


def read_spans(items: list[Any]) -> list[Span]:
    """Spans from exports in any known format, or from maps of our own."""
    return from_recorded(recorded_spans(items)) if all(map(is_export, items)) else from_maps(items)


def is_export(value: Any) -> bool:
    """Whether the value holds spans in a tracer's format."""
    return any(read(value) for read in _FORMATS.values())


def recorded_spans(exports: Iterable[Any]) -> list[Recorded]:
    """All spans of the exports, such as OTLP requests. One that was sent twice counts once.

    Raises ValueError if an export is malformed or in no known format.
    """
    spans: dict[object, Recorded] = {}
    for export in exports:
        name = next((name for name, read in _FORMATS.items() if read(export)), None)
        if name is None:
            raise ValueError(NOT_TRACES)
        try:
            for span in _FORMATS[name](export) or ():
                ids = (span.trace_id, span.span_id, span.parent_id)
                if type(span.name) is not str or not all(isinstance(i, str | None) for i in ids):
                    raise ValueError("the name and the ids of a span must be text")
                if not all(0 <= time < 2**64 for time in (span.start, span.end or 0)):
                    raise ValueError("its time is out of range")
                key = (span.trace_id, span.span_id) if span.span_id else len(spans)
                if spans.setdefault(key, span) != span:
                    raise ValueError(f"two different spans have the id {span.span_id}")
        except KeyError as error:
            raise ValueError(f"not {name}: a span or attribute has no {error}") from None
        except (ValueError, *MALFORMED) as error:
            raise ValueError(f"not {name}: {error}") from None
    return list(spans.values())


def _dropped(attributes: Any, events: Any) -> dict[str, int]:
    """The attributes that say how much a tracer dropped at its limits."""
    counts = {DROPPED_ATTRIBUTES: int(attributes or 0), DROPPED_EVENTS: int(events or 0)}
    return {key: count for key, count in counts.items() if count}


def _nanoseconds(time: str | datetime) -> int:
    moment = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    return round(moment.timestamp() * 1e6) * 1000


# OTLP JSON, and the layout that Tempo exports.

_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_STATUSES = {"0": "unset", "1": "ok", "2": "error"}


def is_otlp(value: Any) -> bool:
    """Whether the value is an export of OpenTelemetry's."""
    return _otlp(value) is not None


def _otlp(export: Any) -> Iterator[Recorded] | None:
    match export:
        # Tempo's second API puts the export beside nothing but its own statistics.
        case {"trace": {} as inner} if export.keys() <= {"trace", "metrics", "status"}:
            return _otlp(inner)
        case {"resourceSpans": batches} | {"resource_spans": batches}:
            return _otlp_spans(batches or ())
        case {"batches": [*batches]}:  # Too common a word to go by alone.
            if any(isinstance(batch, Mapping) and batch.keys() & _SCOPES for batch in batches):
                return _otlp_spans(batches)
    return None


def _otlp_spans(batches: Iterable[Any]) -> Iterator[Recorded]:
    for batch in batches:
        resource = _attributes((batch.get("resource") or {}).get("attributes"))
        # A command line may hold a key.
        about = {k: value for k, value in resource.items() if not k.startswith("process.command")}
        for scope in first(batch, *_SCOPES) or ():
            yield from (_otlp_span(span, about) for span in scope.get("spans") or ())


def _otlp_span(span: Mapping[str, Any], about: Mapping[str, Any]) -> Recorded:
    start = first(span, "startTimeUnixNano", "start_time_unix_nano")
    end = int(first(span, "endTimeUnixNano", "end_time_unix_nano") or 0)
    parent = identifier(first(span, "parentSpanId", "parent_span_id"))
    attributes = _from_events(span.get("events") or ()) | _attributes(span.get("attributes"))
    attributes |= _dropped(
        first(span, "droppedAttributesCount", "dropped_attributes_count"),
        first(span, "droppedEventsCount", "dropped_events_count"),
    )
    return Recorded(
        trace_id=identifier(first(span, "traceId", "trace_id")),
        span_id=identifier(first(span, "spanId", "span_id")),
        parent_id="" if parent == "0" * 16 else parent,  # Some exporters write this for a root.
        start=int(start or 0),
        end=end if end and start is not None else None,
        name=span["name"],
        attributes=attributes,
        status=_status((span.get("status") or {}).get("code", 0)),
        about=about,
    )


def _status(code: Any) -> str:
    return _STATUSES.get(str(code), str(code).removeprefix("STATUS_CODE_").lower())


def _from_events(events: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Older GenAI conventions put the messages in events, which a `Span` does not have."""
    attributes: dict[str, Any] = {}
    for event in events:
        if (name := str(event.get("name"))).startswith("gen_ai."):
            held = _attributes(event.get("attributes"))
            if name == "gen_ai.choice" or name.endswith(".message"):
                attributes.setdefault("events", []).append(held | {"event.name": name})
            elif name.startswith(("gen_ai.content.", "gen_ai.client.inference.")):
                attributes |= held
    return attributes


def identifier(value: Any) -> str:
    """Hexadecimal ids come in either letter case; Tempo's base64 ids end in `=` and keep theirs."""
    text = str(value or "")
    return text if text.endswith("=") else text.lower()


def _attributes(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(wrapped: Mapping[str, Any]) -> Any:
    for kind, value in wrapped.items():
        match kind:
            case "intValue" | "int_value":
                return int(value)
            case "doubleValue" | "double_value":
                return float(value)
            case "arrayValue" | "array_value":
                return [_value(item) for item in value.get("values") or ()]
            case "kvlistValue" | "kvlist_value":
                return _attributes(value.get("values"))
        return value
    return None


# Langfuse gives observations: those of one trace, a page of them, or one.

_ABOUT = ("userId", "sessionId", "tags", "release", "version", "environment", "traceName")
_OF_AN_OBSERVATION = {"traceId", "parentObservationId"}


def _langfuse(export: Mapping[str, Any]) -> Iterator[Recorded] | None:
    match export:
        case {"observations": [{"startTime": _, "type": _}, *_] as observations}:
            return (_observation(each, export.get("trace") or export) for each in observations)
        case {"data": [{"startTime": _, "traceId": _}, *_] as observations}:
            return (_observation(each, {}, export.get("meta") or {}) for each in observations)
        case {"startTime": _, "type": _, "id": _} if export.keys() & _OF_AN_OBSERVATION:
            return (_observation(each, {}) for each in [export])
    return None


def _observation(
    observation: Mapping[str, Any], trace: Mapping[str, Any], page: Mapping[str, Any] | None = None
) -> Recorded:
    """The span, with the attributes that Langfuse's own SDK would send."""
    own = {f"observation.{key}": observation.get(key) for key in ("input", "output")}
    own["observation.type"] = observation["type"].lower()
    if not observation.get("parentObservationId"):
        for key in ("input", "output"):
            if observation.get(key) is None:
                own[f"trace.{key}"] = parsed(trace.get(key))  # A download quotes it twice.
    metadata = parsed(observation.get("metadata"))
    sent = metadata.get("attributes") if isinstance(metadata, dict) else None
    attributes = {f"langfuse.{key}": value for key, value in own.items() if value is not None}
    about = {key: value for key in _ABOUT if (value := (trace or observation).get(key))}
    about |= {key: trace[key] for key in ("name", "timestamp") if trace.get(key)}
    if isinstance(stated := parsed(trace.get("metadata")), dict):
        tracers = ("attributes", "resourceAttributes", "scope")
        about |= {key: value for key, value in stated.items() if key not in tracers}
    start = _nanoseconds(observation["startTime"])
    end = observation.get("endTime")
    return Recorded(
        trace_id=trace.get("id") or observation.get("traceId"),
        span_id=observation["id"],
        parent_id=observation.get("parentObservationId") or None,
        start=start,
        end=_nanoseconds(end) if end else start if observation["type"] == "EVENT" else None,
        name=observation.get("name") or "",
        attributes=(sent if isinstance(sent, dict) else {}) | attributes,
        status="error" if observation.get("level") == "ERROR" else "unset",
        about=about,
        needs_parent=bool(page and page.get("cursor") and not observation.get("isRootObservation")),
    )


# MLflow's `Trace.to_json()`, in the layouts of its versions 2 and 3, or one of its spans.


def _mlflow(export: Mapping[str, Any]) -> Iterator[Recorded] | None:
    match export:
        case {"info": {} as info, "data": {"spans": [*spans]}}:
            return (_mlflow_span(span, info) for span in spans)
        case {"attributes": {"mlflow.traceRequestId": _}} if export.keys() & {"span_id", "context"}:
            return (_mlflow_span(span, {}) for span in [export])
    return None


def _mlflow_span(span: Mapping[str, Any], info: Mapping[str, Any]) -> Recorded:
    stated = {**(first(info, "trace_metadata", "request_metadata") or {}), **info.get("tags", {})}
    kept = ("mlflow.trace.session", "mlflow.trace.user")
    return Recorded(
        trace_id=parsed(span["attributes"]["mlflow.traceRequestId"]),
        span_id=span.get("context", span)["span_id"],
        parent_id=first(span, "parent_span_id", "parent_id") or None,
        start=int(first(span, "start_time_unix_nano", "start_time")),
        end=int(first(span, "end_time_unix_nano", "end_time") or 0) or None,
        name=span["name"],
        attributes={
            key: parsed(value) if key in _SESSION_KEYS else value
            for key, value in span["attributes"].items()
        },
        status=_status(span.get("status_code") or span["status"]["code"]),
        about={k: value for k, value in stated.items() if k in kept or not k.startswith("mlflow.")},
    )


# LangSmith's runs. Their `session_id` names the project; a thread's id is in their metadata.


def _langsmith(export: Mapping[str, Any]) -> Iterator[Recorded] | None:
    is_run = isinstance(export, Mapping) and export.keys() >= {"run_type", "trace_id", "start_time"}
    return _runs(export) if is_run else None


def _runs(run: Mapping[str, Any]) -> Iterator[Recorded]:
    extra = run.get("extra") or {}
    about = dict(extra.get("metadata") or {})
    attributes = {
        "langsmith.span.kind": run["run_type"],
        "input.value": run.get("inputs"),
        "output.value": run.get("outputs"),
        "gen_ai.tool.definitions": (extra.get("invocation_params") or {}).get("tools"),
        SESSION: first(about, "session_id", "thread_id", "conversation_id"),
    }
    parent = run.get("parent_run_id")
    yield Recorded(
        trace_id=str(run["trace_id"]),
        span_id=str(run.get("run_id") or run["id"]),
        parent_id=str(parent) if parent else None,
        start=_nanoseconds(run["start_time"]),
        end=_nanoseconds(run["end_time"]) if run.get("end_time") else None,
        name=run["name"],
        attributes={key: value for key, value in attributes.items() if value is not None},
        status="error" if run.get("error") else "unset",
        about={} if parent else about,
    )
    for child in run.get("child_runs") or ():
        yield from _runs(child)


_FORMATS = {
    "valid OTLP JSON": _otlp,
    "a Langfuse trace": _langfuse,
    "an MLflow trace": _mlflow,
    "a LangSmith run": _langsmith,
}
