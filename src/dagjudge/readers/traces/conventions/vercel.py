"""The telemetry of the Vercel AI SDK."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import first
from dagjudge.readers.spans import Span
from dagjudge.readers.traces.operation import Kind, Operation, parsed


def read(span: Span) -> Operation:
    held = span.attributes
    operation = str(held.get("ai.operationId", ""))
    if operation == "ai.toolCall" or "ai.toolCall.name" in held:
        return Operation(
            "tool",
            held.get("ai.toolCall.name"),
            held.get("ai.toolCall.id"),
            first(held, "ai.toolCall.args", "ai.toolCall.input"),
            first(held, "ai.toolCall.result", "ai.toolCall.output"),
        )
    if not operation.startswith("ai."):
        return Operation()
    kind: Kind = "model" if operation.endswith((".doGenerate", ".doStream")) else "other"
    return Operation(kind, input=first(held, "ai.prompt.messages", "ai.prompt"), output=_said(held))


def _said(held: Mapping[str, Any]) -> list[Any] | None:
    text = first(held, "ai.response.text", "ai.result.text", "ai.response.object")
    calls = parsed(first(held, "ai.response.toolCalls", "ai.result.toolCalls"))
    if text is None and not calls:
        return None
    for call in calls or ():
        call.pop("toolCallType", None)
    thought = held.get("ai.response.reasoning")
    said = {"content": text, "tool_calls": calls or None, "hidden_reasoning": thought}
    return [{"role": "assistant", **said}]
