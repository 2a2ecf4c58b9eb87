"""The spans of a trace in any of the forms that are read."""

from typing import Any

from dagjudge.readers.spans import Recorded, Span, from_maps, from_recorded
from dagjudge.readers.traces import langfuse, otlp


def read_spans(items: list[Any]) -> list[Span]:
    """Spans from OTLP exports, Langfuse's download or observations, or maps of our own."""
    if all(map(otlp.is_otlp, items)):
        return from_recorded(otlp.recorded_spans(items))
    if len(items) == 1 and langfuse.is_download(items[0]):
        return from_recorded(langfuse.recorded_spans(items[0]))
    if langfuse.is_download({"observations": items}):
        return from_recorded(langfuse.recorded_spans({"observations": items}))
    return from_maps(items)


def trace_row(spans: list[Recorded]) -> dict[str, Any]:
    """The `spans` of one trace, and its `duration` from the first start to the last end."""
    ends = [span.end for span in spans if span.end is not None]
    start = min(span.start for span in spans)
    duration = (max(ends) - start) / 1e9 if len(ends) == len(spans) else None
    return {"spans": from_recorded(spans), "duration": duration}
