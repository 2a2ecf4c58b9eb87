"""Collects the OpenTelemetry spans of one task, while other tasks make theirs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any

from dagjudge.model.spans import Span
from dagjudge.readers.traces.exports import from_sdk

_started: ContextVar[list[Any] | None] = ContextVar("started", default=None)
_by_span_id: dict[int, list[Any]] = {}
"""For a span that starts on a thread of the task's own, which knows only its parent."""


@contextmanager
def collecting_spans() -> Iterator[Callable[[], list[Span]]]:
    """Gives a function for the spans that started in the block. Without the SDK there are none."""
    if _has_sdk():
        from opentelemetry import trace
        from opentelemetry.sdk.trace import SpanLimits, TracerProvider

        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            # By default a span keeps 128 attributes, and a long conversation needs more.
            names = ("span_attributes", "events", "event_attributes", "span_attribute_length")
            limits = SpanLimits(**{f"max_{name}": SpanLimits.UNSET for name in names})
            trace.set_tracer_provider(TracerProvider(span_limits=limits))
        _listen_to(trace.get_tracer_provider())
    spans: list[Any] = []
    token = _started.set(spans)
    try:
        yield lambda: from_sdk(spans, own=True)
    finally:
        _started.reset(token)
        for span in spans:
            _by_span_id.pop(span.context.span_id, None)


@cache
def _has_sdk() -> bool:
    return bool(find_spec("opentelemetry") and find_spec("opentelemetry.sdk"))


@cache
def _listen_to(provider: Any) -> None:
    from opentelemetry.sdk.trace import SpanProcessor

    class Collector(SpanProcessor):
        def on_start(self, span: Any, parent_context: Any = None) -> None:
            inherited = _by_span_id.get(span.parent.span_id) if span.parent else None
            if (spans := _started.get()) is None:
                spans = inherited
            if spans is not None:
                spans.append(span)
                _by_span_id[span.context.span_id] = spans

    if hasattr(provider, "add_span_processor"):
        provider.add_span_processor(Collector())
