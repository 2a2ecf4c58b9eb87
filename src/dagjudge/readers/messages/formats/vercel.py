"""The Vercel AI SDK: the messages that a model gets, and those that a chat's UI keeps."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.lists import as_list
from dagjudge.readers.messages.parts import (
    NextResponse,
    Part,
    Reasoning,
    Result,
    attachment,
    call_with,
    first,
)

_NOTHING_SAID = (
    *("source", "source-url", "source-document"),
    *("tool-approval-request", "tool-approval-response"),
)


def unwrap(item: Any) -> list[Any] | None:
    match item:
        case {"role": "tool", "content": [{"type": "tool-approval-response"}, *_] as parts} if all(
            part["type"] == "tool-approval-response" for part in parts
        ):
            return []
        case {"role": _, "toolInvocations": [_, *_] as invocations}:
            calls = [{"type": "tool-invocation", "toolInvocation": each} for each in invocations]
            own = item.get("parts") or as_list(item.get("content")) or []
            has_them = any(isinstance(p, Mapping) and "toolInvocation" in p for p in own)
            parts = own if has_them else [*own, *calls]
            return [{**item, "content": None, "parts": parts, "toolInvocations": None}]
        case {"role": _, "experimental_attachments": [_, *_] as files}:
            media = [p for f in files for p in attachment(None, f["url"], f.get("contentType"))]
            parts = [*(item.get("parts") or as_list(item.get("content")) or ()), *media]
            return [{**item, "content": None, "parts": parts, "experimental_attachments": None}]
    return None


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    call_id = part.get("toolCallId")
    match part:
        case {"type": "reasoning", "text": str(text)}:
            return [Reasoning(text)]
        case {"type": "redacted-reasoning"}:
            return [Reasoning("")]
        case {"type": "step-start"}:
            return [NextResponse()]
        case {"type": str(kind)} if kind in _NOTHING_SAID or kind.startswith("data-"):
            return []
        case {"type": "tool-call", "toolName": name}:
            return [call_with(name, part, "input", call_id)]
        case {"type": "tool-result", "output": {"type": str(kind)} as output} if (
            "value" in output or kind == "execution-denied"
        ):
            failed = kind.startswith("error") or kind == "execution-denied"
            return [Result(first(output, "value", "reason"), call_id, part.get("toolName"), failed)]
        case {"type": "tool-result" | "tool-error"} if part.keys() & {"output", "result", "error"}:
            failed = bool(part.get("isError")) or "error" in part
            content = first(part, "output", "result", "error")
            return [Result(content, call_id, part.get("toolName"), failed)]
        case {"type": "tool-invocation", "toolInvocation": {"toolName": name} as invocation}:
            return _invocation(name, invocation, "args")
        case {"type": "dynamic-tool", "toolName": name}:
            return _invocation(name, part, "input")
        case {"type": str(kind), "state": _} if kind.startswith("tool-"):
            return _invocation(kind.removeprefix("tool-"), part, "input")
        case {"type": "image", "image": image}:
            source = image.get("url") if isinstance(image, Mapping) else image
            return attachment("image", source, first(part, "mediaType", "mimeType"), "image")
        case {"type": "file" | "media" | "image-data" | "file-data" as kind} if media_type := first(
            part, "mediaType", "mimeType"
        ):
            return attachment(None, first(part, "data", "url"), media_type, kind)
    return None


def _invocation(name: str, part: Mapping[str, Any], key: str) -> list[str | Part]:
    """A part of a UI message, which holds a call and, once there is one, its result."""
    call_id, state = part.get("toolCallId"), part.get("state")
    results = ("output", "result", "errorText")
    call = call_with(name, {k: v for k, v in part.items() if k not in results}, key, call_id)
    failed = state in ("output-error", "output-denied")
    if not failed and state not in ("output-available", "result"):
        return [call]
    is_turn = not part.get("providerExecuted")
    return [call, Result(first(part, *results), call_id, name, failed, is_turn)]
