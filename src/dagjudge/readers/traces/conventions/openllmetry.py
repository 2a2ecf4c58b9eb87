"""Traceloop's OpenLLMetry. Others, such as Koog, flatten their messages in the same way."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import Fragment, Reasoning
from dagjudge.readers.spans import Span
from dagjudge.readers.tool_calls import UNRECORDED
from dagjudge.readers.traces.operation import Kind, Operation, flat_content, parsed, unflattened

_KINDS: dict[str, Kind] = {
    "tool": "tool",
    "chat": "model",
    "completion": "model",
    **dict.fromkeys(("workflow", "task", "agent", "embedding", "rerank"), "other"),
}


def read(span: Span) -> Operation:
    held = span.attributes
    kind = _KINDS.get(str(held.get("llm.request.type") or held.get("traceloop.span.kind")))
    return Operation(
        kind,
        tool=held.get("traceloop.entity.name"),
        input=_messages(held, "gen_ai.prompt", "user") or held.get("traceloop.entity.input"),
        output=_messages(held, "gen_ai.completion", "assistant")
        or held.get("traceloop.entity.output"),
    )


def _messages(held: Mapping[str, Any], prefix: str, role: str) -> list[Any] | None:
    items = [item for item in unflattened(held, prefix) or () if item.keys() - {"finish_reason"}]
    return [_message({"role": role} | item) for item in items] or None


def _message(message: dict[str, Any]) -> dict[str, Any]:
    content = message.get("content")
    match parsed(content):
        case [{"function": {"name": _}}, *_] as calls:  # Koog
            return Fragment(role="assistant", tool_calls=calls)
    if message["role"] == "thinking":
        return Fragment(role="assistant", content=[Reasoning(content or "")])
    if calls := parsed(message.get("tool_calls")):
        message["tool_calls"] = [
            call if call.keys() & {"arguments", "function"} else call | UNRECORDED for call in calls
        ]
    return message | {"content": flat_content(content)}
