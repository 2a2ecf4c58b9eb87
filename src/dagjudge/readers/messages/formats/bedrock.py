"""Amazon Bedrock's Converse API. A part is a map with one key, which says what it is."""

from collections.abc import Mapping
from typing import Any

from dagjudge.model.values import as_text
from dagjudge.readers.messages.parts import Part, Reasoning, Result, attachment, call_with


def unwrap(item: Any) -> list[Any] | None:
    match item:
        case {"output": {"message": {"role": _} as message}} if "role" not in item:
            return [message]
    return None


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match list(part.items()):
        case [("text", str(text))] | [("guardContent", {"text": {"text": str(text)}})]:
            return [text]
        case [("toolUse", {"name": name} as use)]:
            return [call_with(name, use, "input", use.get("toolUseId"))]
        case [("toolResult", {"content": [*blocks]} as result)]:
            content = [each for block in blocks for each in _returned(block)]
            failed = result.get("status") == "error"
            return [Result(content or None, result.get("toolUseId"), failed=failed)]
        case [("reasoningContent", {"reasoningText": {"text": str(text)}})]:
            return [Reasoning(text)]
        case [("reasoningContent", {"redactedContent": _})]:
            return [Reasoning("")]
        case [("citationsContent" | "searchResult", {"content": [*blocks]})]:
            return [block["text"] for block in blocks]
        case [("document", {"source": {"text": str(text)}})]:
            return [text]
        case [("image" | "audio" | "video" | "document" as kind, {"source": {} as source} as held)]:
            where = source.get("bytes") or source.get("s3Location", {}).get("uri")
            media_type = None if kind == "document" else f"{kind}/{held.get('format')}"
            return attachment(kind, where, media_type, kind)
        case [("guardContent", {"image": image})]:
            return read_part({"image": image})
        case [("cachePoint" | "toolAddition" | "toolRemoval", _)]:
            return []
    return None


def _returned(block: Mapping[str, Any]) -> list[Any]:
    parts = read_part(block) or [as_text(block.get("json", block))]
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
