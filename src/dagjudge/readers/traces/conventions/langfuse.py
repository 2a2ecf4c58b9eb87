"""Langfuse's attributes. Its types `span` and `event` say nothing: a tool may be either."""

from typing import Any

from dagjudge.readers.messages.parts import first
from dagjudge.readers.spans import Span
from dagjudge.readers.traces.operation import Kind, Operation, parsed

_KINDS: dict[str, Kind] = {
    "generation": "model",
    "tool": "tool",
    "retriever": "retrieval",
    **dict.fromkeys(("agent", "chain", "embedding", "evaluator", "guardrail"), "other"),
}


def read(span: Span) -> Operation:
    held = span.attributes
    kind = _KINDS.get(str(held.get("langfuse.observation.type")).lower())
    levels = ("observation",) if kind in ("tool", "retrieval") else ("observation", "trace")
    given = first(held, *(f"langfuse.{level}.input" for level in levels))
    returned = first(held, *(f"langfuse.{level}.output" for level in levels))
    if kind == "model" and isinstance(messages := parsed(given), list):
        given = [message for message in messages if not _defines_a_tool(message)]
    if kind == "tool" and isinstance(text := parsed(returned), str):
        returned = text
    return Operation(kind, input=given, output=returned)


def _defines_a_tool(message: Any) -> bool:
    """Its LangChain handler lists the tools on offer as if they were results."""
    match message:
        case {"role": "tool", "content": {"function": {"name": _}} | {"input_schema": _}}:
            return "tool_call_id" not in message
    return False
