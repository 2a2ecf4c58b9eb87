"""Gemini and Google's ADK. Keys are in camelCase over HTTP and in snake_case in Python."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.lists import as_data
from dagjudge.readers.messages.parts import (
    Call,
    Part,
    Reasoning,
    Result,
    attachment,
    call_with,
    first,
)
from dagjudge.readers.names import fold, is_bookkeeping

_ABOUT_A_PART = {"mediaresolution", "mediaprocessing", "audiotranscription"}


def unwrap(item: Any) -> list[Any] | None:
    match item:
        case {"role": str()}:
            return None
        case {"candidates": [{"content": _}, *_] as candidates}:
            return [{**(each["content"] or {}), "role": "model"} for each in candidates]
        case {"contents": [{"parts": _}, *_] as contents}:
            settings = item.get("config") or item
            system = first(settings, "system_instruction", "systemInstruction")
            return [{"role": "system", "content": system}, *contents] if system else list(contents)
        case {"content": {"parts": _, "role": _} as content} | {"new_message": {} as content}:
            return [content]
        case {"parts": parts} if item.keys() <= {"parts", "role"}:
            return [{"role": "user", "parts": parts}]
    return None


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    parts: list[str | Part] = []
    for key, value in part.items():
        read = None if key == "type" else _read(fold(str(key)), as_data(value), part)
        if read is not None:
            parts += read
        elif key == "type" or not (is_bookkeeping(key) or fold(key) in _ABOUT_A_PART):
            return None
    only_signed = any(fold(key) == "thoughtsignature" for key in part)
    return parts if parts or only_signed else None


def _read(key: str, value: Any, part: Mapping[str, Any]) -> list[str | Part] | None:
    match key, value:
        case "text", str():
            return [Reasoning(value) if part.get("thought") else value]
        case "functioncall", {"name": name}:
            return [call_with(name, value, "args", value.get("id"))]
        case "functionresponse", {"response": response}:
            failed = isinstance(response, Mapping) and bool(response.get("error"))
            return [Result(response, value.get("id"), value.get("name"), failed)]
        case "toolcall", Mapping():
            name = first(value, "tool_name", "toolName", "tool_type", "toolType")
            return [Call(getattr(name, "value", name), value.get("args"), value.get("id"))]
        case "toolresponse", {"response": response}:
            return [Result(response, value.get("id"))]
        case "executablecode", {"code": code}:
            return [Call("code_execution", {"code": code}, value.get("id"))]
        case "codeexecutionresult", Mapping():
            failed = value.get("outcome") not in (None, "OUTCOME_OK")
            return [Result(value.get("output"), value.get("id"), "code_execution", failed)]
        case "inlinedata" | "filedata", Mapping():
            source = first(value, "data", "file_uri", "fileUri")
            return attachment(None, source, first(value, "mime_type", "mimeType"))
    return None
