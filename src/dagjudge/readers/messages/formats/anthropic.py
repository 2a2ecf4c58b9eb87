"""Anthropic's Messages API. A tool's result is a part of a user's message."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import Part, Reasoning, Result, attachment, call_with, first


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "thinking", "thinking": str(text)}:
            return [Reasoning(text)]
        case {"type": "redacted_thinking" | "compaction"}:
            return [Reasoning("")]
        case {"type": "mcp_tool_listing" | "tool_addition" | "tool_removal" | "fallback"}:
            return []
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use", "name": name} if (
            "tool_type" not in part  # Inspect's part of the same name
        ):
            return [call_with(name, part, "input", part.get("id"))]
        case {"type": str(kind), "tool_use_id": call_id} if kind.endswith("tool_result"):
            return [_result(part, call_id)]
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return [text]
        case {"type": "search_result", "content": [*blocks]}:
            return [block["text"] for block in blocks]
        case {"type": "image" | "document" as kind, "source": Mapping() as source}:
            return attachment(kind, first(source, "data", "url"), source.get("media_type"), kind)
        case {"type": "container_upload"}:
            return attachment("file", None)
    return None


def _result(part: Mapping[str, Any], call_id: Any) -> Result:
    known = {"type", "tool_use_id", "is_error", "status", "cache_control", "toolset_name"}
    if "content" not in part and (others := part.keys() - known):
        raise ValueError(f"`{min(others)}` of a `{part['type']}` is not read: give `content`")
    content = part.get("content")
    is_error = isinstance(content, Mapping) and str(content.get("type")).endswith("_error")
    failed = is_error or bool(part.get("is_error")) or part.get("status") == "failed"
    return Result(content, call_id, failed=failed)
