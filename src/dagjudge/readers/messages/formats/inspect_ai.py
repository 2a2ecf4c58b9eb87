"""Inspect's messages. They are OpenAI's but for a tool's name and for their parts."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import Part, Reasoning, attachment, call_with


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "tool_use", "name": name}:
            more = {"output": part.get("result"), "failed": bool(part.get("error")) or None}
            return [call_with(name, part, "arguments", part.get("id"), **more)]
        case {"type": "audio" | "video" | "document" as kind} if kind in part:
            return attachment(kind, part[kind], part.get("mime_type"), kind)
        case {"type": "data", "data": _}:  # What a provider asks to be sent back to it.
            return [Reasoning("")]
    return None
