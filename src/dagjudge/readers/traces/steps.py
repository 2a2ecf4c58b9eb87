"""The model requests and tool calls of a trace, each once however many spans record it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.model.spans import Span, are_own, parent_positions
from dagjudge.readers.lists import cell_data, parsed
from dagjudge.readers.messages.parts import first
from dagjudge.readers.messages.reader import is_conversation
from dagjudge.readers.traces.conventions import (
    DROPPED_ATTRIBUTES,
    DROPPED_EVENTS,
    HIDDEN,
    HOW_TO_NAME,
    Operation,
    operation_of,
)

_NAME_PREFIXES = ("execute_tool ", "tools/call ")
_SPREAD = re.compile(
    r"(?P<messages>llm\.(in|out)put_messages\.|gen_ai\.(prompt|completion)\.\d|events$)"
    r"|(?P<documents>retrieval\.documents\.|reranker\.output_documents\.)"
)
"""The attributes over which a list is spread, with one or more for each of its items."""
_OUTPUT_CALL = re.compile(r"(llm\.output_messages|gen_ai\.completion)\..*\.tool_calls\.")
_WHOLE_COPIES = ("gen_ai.{}.messages", "{}.value", "traceloop.entity.{}", "langfuse.observation.{}")


@dataclass(frozen=True)
class Cut:
    """Stands for an input or output of which the tracer may have dropped a part."""

    why: str


@dataclass(eq=False, kw_only=True)
class Step(Operation):
    """A span and what it did. `tool` and `model` are the nearest such steps above it."""

    position: int
    span: Span
    parent: "Step | None" = None
    tool: "Step | None" = None
    model: "Step | None" = None
    failed: bool = False

    @property
    def name(self) -> str:
        """The name of the tool."""
        own = self.span.name.removesuffix(".tool")
        for prefix in _NAME_PREFIXES:
            own = own.removeprefix(prefix)
        return str(self.tool_name or own)

    def absorb(self, repeat: "Step") -> None:
        """Takes what it lacks from another span of the same call or request, which then is none."""
        for name in ("call_id", "input", "output", "system", "not_tools"):
            if isinstance(getattr(self, name), Cut | None) and getattr(repeat, name) is not None:
                setattr(self, name, getattr(repeat, name))
        vars(repeat).update(vars(Operation("other")))
        self.failed |= repeat.failed


def steps_of(spans: Sequence[Span]) -> list[Step]:
    """A step for each span. One that only repeats another has the kind "other"."""
    steps = [Step(**vars(operation_of(s)), position=n, span=s) for n, s in enumerate(spans)]
    parents = parent_positions(spans)
    for step in sorted(steps, key=lambda step: step.span.depth):
        held = step.span.attributes
        if DROPPED_ATTRIBUTES in held or (DROPPED_EVENTS in held and "events" in held):
            _distrust(step, held)
        step.failed = step.span.status == "error" or "error.type" in held
        if (place := parents[step.position]) is not None:
            step.parent = parent = steps[place]
            kind = parent.kind
            step.tool = parent if kind == "tool" else parent.tool
            step.model = parent if kind == "model" else None if kind == "tool" else parent.model
        if step.kind == "tool":
            step.input = _arguments(step.input)
            _unwrap_result(step)
            if step.tool and _is_same_call(step.tool, step):
                step.tool.absorb(step)
    _merge_by_id(steps)
    # A framework's span around a client's is one request.
    requests = [step for step in steps if step.kind == "model"]
    last_within = {step.model: step for step in requests if step.model}
    for outer in sorted(last_within, key=lambda step: step.span.depth):
        last_within[outer].absorb(outer)
    return steps


def shows_a_convention(steps: Sequence[Step]) -> bool:
    """Whether the trace would show a call or a request if there had been one."""
    return any(step.kind for step in steps) or are_own([s.span for s in steps[:1]])


def unknown(what: str) -> str:
    """The sentences that say why a trace of no known convention cannot tell."""
    return f"The trace follows no known convention, so its {what} are unknown. {HOW_TO_NAME}"


def model_requests(spans: Sequence[Span]) -> list[Span]:
    """The spans that are requests to a model. Raises ValueError if the trace cannot tell."""
    steps = steps_of(spans)
    if steps and not shows_a_convention(steps):
        raise ValueError(unknown("model requests"))
    return [step.span for step in steps if step.kind == "model"]


def _distrust(operation: Operation, held: Mapping[str, Any]) -> None:
    """Of a span that dropped something, only a value that lies in one attribute is whole."""
    what = "attributes" if DROPPED_ATTRIBUTES in held else "events"
    limit = f"OTEL_SPAN_{what[:-1].upper()}_COUNT_LIMIT"
    cut = Cut(f"its tracer dropped some of its {what}. Set `{limit}` higher in the application")
    spread = {found.lastgroup for key in held if (found := _SPREAD.match(key))}
    if operation.kind is None and spread:  # The attribute that says its kind may be gone too.
        operation.kind = "retrieval" if "documents" in spread else "model"
    if operation.kind == "retrieval":
        if "documents" in spread:
            operation.output = held.get("output.value", cut)
    elif operation.kind == "model" or spread:
        has_calls = any(map(_OUTPUT_CALL.match, held))
        for end in ("input", "output"):
            value = getattr(operation, end)
            if isinstance(value, list) or (value is None and operation.kind == "model"):
                copies = (held.get(key.format(end)) for key in _WHOLE_COPIES)
                whole = (c for c in copies if _is_whole(c, end == "output" and not has_calls))
                setattr(operation, end, next(whole, cut))


def _is_whole(copy: Any, is_text_enough: bool) -> bool:
    """A text may be the whole of a reply, but only the last message of a request."""
    if isinstance(value := parsed(copy), str):
        return is_text_enough and value not in HIDDEN
    return is_conversation(value)


def _arguments(recorded: Any) -> Any:
    """The arguments without the wrapping that a decorator or LangChain gave them."""
    match value := cell_data(parsed(recorded)):
        case {"input_str": text}:
            return value.get("inputs") or _arguments(text)
        case {"input": str(text)} if len(value) == 1 and text.startswith("{'"):
            return _arguments(text)
        case {"args": [*positional], "kwargs": Mapping() as named} if len(value) == 2:
            return None if positional else named  # Their names were not recorded.
        case Mapping():
            return value
    return recorded


def _unwrap_result(step: Step) -> None:
    """LangChain's tools return a whole message, whose content is the result."""
    value = parsed(step.output)
    inner = first(value, "data", "kwargs") if isinstance(value, Mapping) else None
    for message in (value, inner):
        if isinstance(message, Mapping) and message.keys() >= {"tool_call_id", "content"}:
            step.output = message["content"]
            step.call_id = step.call_id or message["tool_call_id"]
            step.failed |= message.get("status") == "error"


def _is_same_call(outer: Step, inner: Step) -> bool:
    """An MCP server's span lies below its client's, and a library's below its framework's."""
    has_ids = outer.call_id and inner.call_id
    if has_ids and outer.call_id == inner.call_id:
        return True
    if "mcp.method.name" in inner.span.attributes:
        return outer.name.endswith(inner.name) and _is_same_input(outer, inner)
    return not has_ids and outer.name == inner.name and _is_same_input(outer, inner)


def _merge_by_id(steps: Sequence[Step]) -> None:
    """Spans of one call that are not nested. After a model's request, an id may be used again."""
    seen: dict[tuple[str, str], Step] = {}
    for step in steps:
        if step.kind == "model":
            seen.clear()
        elif step.kind == "tool" and (key := _identifier(step)):
            kept = seen.setdefault((step.name, key), step)
            if kept is not step and kept.failed == step.failed and _is_same_input(kept, step):
                kept.absorb(step)


def _identifier(step: Step) -> str | None:
    held = step.span.attributes
    if "jsonrpc.request.id" in held and "mcp.session.id" in held:
        return f"{held['mcp.session.id']} {held['jsonrpc.request.id']}"
    return str(step.call_id) if step.call_id else None


def _is_same_input(one: Step, other: Step) -> bool:
    return None in (one.input, other.input) or one.input == other.input
