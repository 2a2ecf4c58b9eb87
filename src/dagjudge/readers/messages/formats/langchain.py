"""LangChain's messages: as objects, pairs, `messages_to_dict` and `dumpd` give them."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import Part, Reasoning, Result, attachment, call_with, first

_CLASSES = {
    f"{name}Message{chunk}": name.lower()
    for name in ("Human", "AI", "System", "Tool", "Function", "Chat")
    for chunk in ("", "Chunk")
}


def unwrap(item: Any) -> list[Any] | None:
    if isinstance(item, tuple):
        return [{"role": item[0], "content": item[1]}] if len(item) == 2 else None
    match item:
        case {"lc": 1, "id": [*_, str(name)], "kwargs": {} as fields} if name in _CLASSES:
            return [{**fields, "type": _CLASSES[name]}]
        case {"type": str(kind), "data": {"content": _} as fields} if len(item) == 2:
            return [{**fields, "type": kind}]
        case {"type": str(kind)} if kind in _CLASSES:
            return [{**item, "type": _CLASSES[kind], "tool_call_chunks": None}]
        case {"generations": [[*generations]]} | {"generations": [*generations]}:
            return [_generated(each.get("kwargs", each)) for each in generations]
        case {"messages": [[{}, *_] as messages]}:
            return list(messages)
        case {"invalid_tool_calls": [_, *_] as invalid}:
            calls = [*(item.get("tool_calls") or ()), *({**c, "failed": True} for c in invalid)]
            return [{**item, "tool_calls": calls, "invalid_tool_calls": None}]
        case {"additional_kwargs": {} as raw} if not first(item, "tool_calls", "tools_called"):
            if calls := first(raw, "tool_calls", "function_call"):
                return [{**item, "tool_calls": calls}]
    match item:
        case {"additional_kwargs": {"reasoning_content": str(text)}} if (
            "hidden_reasoning" not in item
        ):
            return [{**item, "hidden_reasoning": text}]
    return None


def _generated(generation: Mapping[str, Any]) -> Any:
    return generation.get("message") or {"role": "assistant", "content": generation["text"]}


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "reasoning", "reasoning": str(text)}:
            return [Reasoning("" if part.get("redacted") else text)]
        case {"type": "reasoning"} if part.keys() <= {"type", "id", "index", "extras"}:
            return [Reasoning("")]
        case {"type": "tool_call" | "server_tool_call", "name": name, "args": _}:
            return [call_with(name, part, "args", part.get("id"))]
        case {"type": "invalid_tool_call", "name": name}:
            return [call_with(name, part, "args", part.get("id"), failed=True)]
        case {"type": "server_tool_result", "tool_call_id": call_id}:
            return [Result(part.get("output"), call_id, failed=part.get("status") == "error")]
        case {"type": "text-plain", "text": str(text)}:
            return [text]
        case {"type": "image" | "audio" | "video" | "file" | "text-plain" as kind} if (
            part.keys() & {"base64", "mime_type", "source_type", "file_id"}
            or (kind in ("audio", "video") and "url" in part)
        ):
            source = first(part, "base64", "url", "data")
            return attachment(kind, source, part.get("mime_type") or part.get("modality"), kind)
    return None
