"""OpenAI's Chat Completions, and the many servers that copy it."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import Part, attachment, first


def unwrap(item: Any) -> list[Any] | None:
    match item:
        case {"role": _, "audio": {"transcript": str(said)} as audio} if not item.get("content"):
            spoken = attachment("audio", audio.get("data"))
            return [{**item, "content": [said, *spoken], "audio": None}]
        case {"role": _}:
            return None
        case {"messages": [*messages]}:
            system = item.get("system")  # Anthropic, Bedrock and Vercel keep it apart.
            return [{"role": "system", "content": system}, *messages] if system else messages
        case {"choices": [{"message": _} | {"text": _}, *_] as choices}:
            return [
                choice.get("message") or {"role": "assistant", "content": choice["text"]}
                for choice in choices
            ]
        case {"message": {"role": _} as message}:
            return [message]
    return None


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            return [text]
        case {"type": "text", "text": {"value": str(text)}}:  # The Assistants API
            return [text]
        case {"type": "image_url" | "image" as marker}:
            image = first(part, "image_url", "url")
            url = image.get("url") if isinstance(image, Mapping) else image
            return attachment("image", url, marker=marker)
        case {"type": "input_audio"}:
            audio = part.get("input_audio") or {}
            media_type = f"audio/{audio.get('format', 'wav')}"
            return attachment("audio", audio.get("data"), media_type, "input_audio")
        case {"type": "file"}:
            file = part.get("file")
            data = file.get("file_data") if isinstance(file, Mapping) else None
            return attachment("file", data, marker="file")
    return None
