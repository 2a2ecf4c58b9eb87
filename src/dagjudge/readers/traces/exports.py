"""The spans in the files that tracers export."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from dagjudge.model.spans import Span
from dagjudge.readers.spans import Recorded, from_maps, from_recorded
from dagjudge.readers.traces.conventions import parsed

# OTLP JSON, and the layout that Tempo exports.

_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_STATUSES = {"0": "unset", "1": "ok", "2": "error"}


def is_otlp(value: Any) -> bool:
    """Whether the value is an export of traces."""
    if not isinstance(value, Mapping):
        return False
    value = _unwrapped(value)
    if "resourceSpans" in value or "resource_spans" in value:
        return True
    batches = value.get("batches")  # Too common a word to go by alone.
    return isinstance(batches, list) and any(
        isinstance(batch, Mapping) and scope in batch for batch in batches for scope in _SCOPES
    )


def otlp_spans(exports: Iterable[Mapping[str, Any]]) -> list[Recorded]:
    """All spans of the exports. One that an exporter sent twice counts once."""
    spans: dict[object, Recorded] = {}
    try:
        for number, raw in enumerate(_raw_spans(exports)):
            span = _otlp_span(raw)
            key = (span.trace_id, span.span_id) if span.span_id else number
            if spans.setdefault(key, span) != span:
                raise ValueError(f"two different spans have the id {span.span_id}")
    except KeyError as error:
        raise ValueError(f"not valid OTLP JSON: a span or attribute has no {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"not valid OTLP JSON: {error}") from None
    return list(spans.values())


def _unwrapped(export: Mapping[str, Any]) -> Mapping[str, Any]:
    """Tempo's second API puts the export under `trace`, beside nothing but its own statistics."""
    inner = export.get("trace")
    wraps = isinstance(inner, Mapping) and export.keys() <= {"trace", "metrics", "status"}
    return export["trace"] if wraps else export


def _raw_spans(exports: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    for export in exports:
        for resource in _get(_unwrapped(export), *_RESOURCES) or ():
            for scope in _get(resource, *_SCOPES) or ():
                yield from scope.get("spans") or ()


def _get(data: Mapping[str, Any], *keys: str) -> Any:
    return next((value for key in keys if (value := data.get(key)) is not None), None)


def _otlp_span(span: Mapping[str, Any]) -> Recorded:
    start = _get(span, "startTimeUnixNano", "start_time_unix_nano")
    end = int(_get(span, "endTimeUnixNano", "end_time_unix_nano") or 0)
    code = str((span.get("status") or {}).get("code", 0))
    return Recorded(
        trace_id=identifier(_get(span, "traceId", "trace_id")),
        span_id=identifier(_get(span, "spanId", "span_id")),
        parent_id=_parent(identifier(_get(span, "parentSpanId", "parent_span_id"))),
        start=int(start or 0),
        end=end if end and start is not None else None,
        name=span["name"],
        attributes=_from_events(span.get("events") or ()) | _attributes(span.get("attributes")),
        status=_STATUSES.get(code, code.removeprefix("STATUS_CODE_").lower()),
    )


def _parent(span_id: str) -> str:
    return "" if span_id == "0" * 16 else span_id  # Some exporters write this for a root.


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


# Langfuse's download and its API give a list of observations.

_ABOUT = ("name", "userId", "sessionId", "tags", "release", "version", "environment", "timestamp")


def is_download(value: Any) -> bool:
    """Whether the value is one trace of Langfuse's."""
    match value:
        case {"observations": [{"startTime": _, "type": _}, *_]}:
            return True
    return False


def about(download: Mapping[str, Any]) -> dict[str, Any]:
    """The trace's id and what else it says of itself."""
    trace = download.get("trace") or download
    metadata = {key: trace[key] for key in _ABOUT if trace.get(key)}
    own = parsed(trace.get("metadata"))
    if isinstance(own, dict):
        tracers = ("attributes", "resourceAttributes", "scope")
        metadata |= {key: value for key, value in own.items() if key not in tracers}
    return {"id": trace.get("id"), "metadata": metadata or None}


def langfuse_spans(download: Mapping[str, Any]) -> list[Recorded]:
    """A span for each observation, with the attributes that Langfuse's own SDK would send."""
    trace = download.get("trace") or download
    try:
        return [_observation(observation, trace) for observation in download["observations"]]
    except KeyError as error:
        raise ValueError(f"not a Langfuse trace: an observation has no {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"not a Langfuse trace: {error}") from None


def _observation(observation: Mapping[str, Any], trace: Mapping[str, Any]) -> Recorded:
    own = {f"observation.{key}": observation.get(key) for key in ("input", "output")}
    own["observation.type"] = observation["type"].lower()
    if not observation.get("parentObservationId"):
        for key in ("input", "output"):
            if observation.get(key) is None:
                own[f"trace.{key}"] = parsed(trace.get(key))  # A download quotes it twice.
    metadata = parsed(observation.get("metadata"))
    sent = metadata.get("attributes") if isinstance(metadata, dict) else None
    attributes = {f"langfuse.{key}": value for key, value in own.items() if value is not None}
    start = _nanoseconds(observation["startTime"])
    end = observation.get("endTime")
    return Recorded(
        trace_id=None,
        span_id=observation["id"],
        parent_id=observation.get("parentObservationId"),
        start=start,
        end=_nanoseconds(end) if end else start if observation["type"] == "EVENT" else None,
        name=observation.get("name") or "",
        attributes=(sent if isinstance(sent, dict) else {}) | attributes,
        status="error" if observation.get("level") == "ERROR" else "unset",
    )


def _nanoseconds(time: str | datetime) -> int:
    moment = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    return round(moment.timestamp() * 1e6) * 1000


def read_spans(items: list[Any]) -> list[Span]:
    """Spans from OTLP exports, Langfuse's download or observations, or maps of our own."""
    if all(map(is_otlp, items)):
        return from_recorded(otlp_spans(items))
    if len(items) == 1 and is_download(items[0]):
        return from_recorded(langfuse_spans(items[0]))
    if is_download({"observations": items}):
        return from_recorded(langfuse_spans({"observations": items}))
    return from_maps(items)


def trace_row(spans: list[Recorded]) -> dict[str, Any]:
    """The `spans` of one trace, and its `duration` from the first start to the last end."""
    ends = [span.end for span in spans if span.end is not None]
    start = min(span.start for span in spans)
    duration = (max(ends) - start) / 1e9 if len(ends) == len(spans) else None
    return {"spans": from_recorded(spans), "duration": duration}
