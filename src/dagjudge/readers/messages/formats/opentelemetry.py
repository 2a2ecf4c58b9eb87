"""The messages of OpenTelemetry's GenAI conventions, with Pydantic AI's additions."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import Part, Reasoning, Result, attachment, call_with, first
from dagjudge.readers.tool_calls import UNRECORDED


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "text", "content": str(text)}:
            return [text]
        case {"type": "reasoning" | "thinking", "content": str(text)}:
            return [Reasoning(text)]
        case {"type": "tool_call", "name": name} if part.keys() <= {"type", "id", "name"}:
            return [call_with(name, part, "arguments", part.get("id"), **UNRECORDED)]
        case {"type": "tool_call", "name": name}:
            return [call_with(name, part, "arguments", part.get("id"))]
        case {"type": "server_tool_call", "name": name, "server_tool_call": details}:
            return [call_with(name, {"arguments": details}, "arguments", part.get("id"))]
        case {"type": "tool_call_response" | "server_tool_call_response" as kind} if part.keys() & {
            "response",
            "result",
            kind,
        } or part.keys() <= {"type", "id", "name"}:
            content = first(part, "response", "result", kind)
            return [Result(content, part.get("id"), part.get("name"))]
        case {"type": "blob" | "binary" | "uri"} | {"type": "file", "modality": _}:
            media_type = first(part, "mime_type", "media_type")
            return attachment(part.get("modality"), first(part, "content", "uri"), media_type)
        case {"type": "image-url" | "audio-url" | "video-url" | "document-url" as kind}:
            return attachment(kind, part.get("url"))
    return None
