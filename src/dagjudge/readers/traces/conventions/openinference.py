"""OpenInference, which Arize and Phoenix use."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.spans import Span
from dagjudge.readers.tool_calls import UNRECORDED
from dagjudge.readers.traces.operation import Kind, Operation, flat_content, unflattened

_OTHERS = ("CHAIN", "AGENT", "EMBEDDING", "GUARDRAIL", "EVALUATOR", "PROMPT")
_KINDS: dict[str, Kind] = {
    "LLM": "model",
    "TOOL": "tool",
    "RETRIEVER": "retrieval",
    "RERANKER": "retrieval",
    **dict.fromkeys(_OTHERS, "other"),
}


def read(span: Span) -> Operation:
    held = span.attributes
    kind = _KINDS.get(str(held.get("openinference.span.kind")).upper())
    operation = Operation(kind, held.get("tool.name"), held.get("tool.id"))
    if kind == "retrieval":
        documents = unflattened(held, "reranker.output_documents")
        operation.output = documents or unflattened(held, "retrieval.documents")
    elif kind != "tool":
        operation.input = _messages(held, "llm.input_messages", "user")
        operation.output = _messages(held, "llm.output_messages", "assistant")
    return operation


def _messages(held: Mapping[str, Any], prefix: str, role: str) -> list[Any] | None:
    items = unflattened(held, prefix)
    return items and [_message({"role": role} | item["message"]) for item in items]


def _message(message: dict[str, Any]) -> dict[str, Any]:
    calls = [each["tool_call"] for each in message.pop("tool_calls", ())]
    calls = [call if "arguments" in call["function"] else call | UNRECORDED for call in calls]
    if name := message.pop("function_call_name", None):
        calls.append({"name": name, "arguments": message.pop("function_call_arguments_json", None)})
    parts = [part for each in message.pop("contents", ()) if (part := _part(each, bool(calls)))]
    content = parts or flat_content(message.get("content"))
    return message | {"content": content, "tool_calls": calls or None}


def _part(item: Mapping[str, Any], has_calls: bool) -> Any:
    match part := item["message_content"]:
        case {"type": "tool_use"} if has_calls:  # It only marks where a call stood.
            return None
        case {"type": "reasoning"}:
            return {"type": "reasoning", "text": part.get("text", "")}
        case {"image": {"image": {"url": url}}}:
            return {"type": "image", "url": url}
        case {"text": text}:
            return {"type": "text", "text": text}
    return part
