"""Each provider's layout of a prompt, and of a response.

Images go in the provider's own form, because instructor would fetch one that is given by URL.
"""

import json
import mimetypes
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from dagjudge.judges.chat.completion import ChatCompletion, Completion, Usage, ending_of
from dagjudge.judges.chat.faults import Refused
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.shapes import Style
from dagjudge.model.media import Media

Data = dict[str, Any]

_ANTHROPIC_MAX_TOKENS = 8192


class Layout:
    """That of chat completions, which most providers share."""

    style: Style = "plain"
    settings: tuple[str, ...] = ("temperature", "seed")
    """Those of our own settings that the provider takes."""

    def arguments(self, prompt: Prompt, settings: Data) -> Data:
        return settings | {"messages": prompt.messages()}

    def read(self, response: Data) -> Completion:
        return ChatCompletion.model_validate(response).read()


class ChatWithSchema(Layout):
    """The reply is text, and so it has log-probabilities."""

    settings = ("temperature", "seed", "logprobs", "top_logprobs")


class Responses(Layout):
    settings = ("temperature",)

    def arguments(self, prompt: Prompt, settings: Data) -> Data:
        content = prompt.parts(
            lambda text: {"type": "input_text", "text": text},
            lambda image: {"type": "input_image", "image_url": image.address, "detail": "auto"},
        )
        # Unlike chat completions, this API keeps each case unless it is told not to.
        return {"store": False} | settings | {"messages": _messages(prompt, content)}

    def read(self, response: Data) -> Completion:
        items, usage = response["output"], response.get("usage") or {}
        said = [part for item in items if item["type"] == "message" for part in item["content"]]
        calls = [item["arguments"] for item in items if item["type"] == "function_call"]
        reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
        cached = (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
        return Completion(
            "\n".join(calls) or _text(said),
            ending_of(reason),
            Usage(usage.get("input_tokens"), usage.get("output_tokens"), cached),
            refusal=_text(said, "refusal"),
            error=response.get("error"),
        )


class Anthropic(Layout):
    settings = ("temperature",)

    def arguments(self, prompt: Prompt, settings: Data) -> Data:
        content = prompt.parts(lambda text: {"type": "text", "text": text}, self._image)
        arguments: Data = {"max_tokens": _ANTHROPIC_MAX_TOKENS} | settings
        if "temperature" in arguments:  # The SDK has no such argument, though older models do.
            temperature = {"temperature": arguments.pop("temperature")}
            arguments["extra_body"] = temperature | arguments.get("extra_body", {})
        return arguments | {"messages": _messages(prompt, content)}

    def _image(self, image: Media) -> Data:
        source = {"type": "url", "url": image.url}
        if image.data is not None:
            data = b64encode(image.data).decode()
            source = {"type": "base64", "media_type": image.media_type, "data": data}
        return {"type": "image", "source": source}

    def read(self, response: Data) -> Completion:
        blocks, usage = response["content"], response.get("usage") or {}
        calls = [block["input"] for block in blocks if block["type"] == "tool_use"]
        cached = usage.get("cache_read_input_tokens") or 0
        read = _sum(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Completion(
            _as_json(calls) or _text(blocks),
            ending_of(response.get("stop_reason")),
            Usage(read, usage.get("output_tokens"), cached),
        )


class Gemini(Layout):
    style = "gemini"

    def arguments(self, prompt: Prompt, settings: Data) -> Data:
        from google.genai import types

        def image(media: Media) -> Any:
            if media.data is not None:
                return types.Part.from_bytes(data=media.data, mime_type=_type_of(media))
            return types.Part.from_uri(file_uri=str(media.url), mime_type=_type_of(media))

        parts = prompt.parts(lambda text: types.Part(text=text), image)
        # In a system message, instructor refuses text such as "{{ name }}".
        content = types.Content(role="user", parts=parts)
        return settings | {"system": prompt.system, "messages": [content]}

    def read(self, response: Data) -> Completion:
        counts = response.get("usage_metadata") or {}
        usage = Usage(
            counts.get("prompt_token_count"),
            _sum(counts, "candidates_token_count", "thoughts_token_count"),
            counts.get("cached_content_token_count") or 0,
        )
        if (response.get("prompt_feedback") or {}).get("block_reason"):
            return Completion("", "filtered", usage)
        candidate = (response["candidates"] or [{}])[0]
        parts = (candidate.get("content") or {}).get("parts") or ()
        calls = [part["function_call"]["args"] for part in parts if part.get("function_call")]
        text = _as_json(calls) or _text(part for part in parts if not part.get("thought"))
        reason = candidate.get("finish_reason")
        completion = Completion(text, ending_of(reason), usage)
        if completion.ending == "done" and reason not in ("STOP", None):
            return replace(completion, refusal=f"Gemini ended its reply with {reason}.")
        return completion


class Bedrock(Layout):
    settings = ("temperature",)

    def arguments(self, prompt: Prompt, settings: Data) -> Data:
        content = prompt.parts(lambda text: {"text": text}, self._image)
        return settings | {"messages": _messages(prompt, content)}

    def _image(self, image: Media) -> Data:
        if image.data is None and not str(image.url).startswith("s3://"):
            raise Refused("Bedrock takes an image's bytes or an s3:// address, but no other URL.")
        source: Data = {"bytes": image.data} if image.data else {"s3Location": {"uri": image.url}}
        return {"image": {"format": _type_of(image).removeprefix("image/"), "source": source}}

    def read(self, response: Data) -> Completion:
        blocks, usage = response["output"]["message"]["content"], response.get("usage") or {}
        calls = [block["toolUse"]["input"] for block in blocks if "toolUse" in block]
        read = _sum(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
        return Completion(
            _as_json(calls) or _text(blocks),
            ending_of(response.get("stopReason")),
            Usage(read, usage.get("outputTokens"), usage.get("cacheReadInputTokens") or 0),
        )


def layout_of(provider: str, mode: str) -> Layout:
    """By instructor's names for a client's provider and mode."""
    if own := {"anthropic": Anthropic, "genai": Gemini, "bedrock": Bedrock}.get(provider):
        return own()
    if mode.startswith("RESPONSES"):
        return Responses()
    if provider in ("openai", "azure_openai"):
        return ChatWithSchema() if mode == "JSON_SCHEMA" else Layout()
    return _Unknown()


class _Unknown(Layout):
    """An SDK that we have not met may have no argument for a seed."""

    settings = ("temperature",)


def _messages(prompt: Prompt, content: list[Any]) -> list[Data]:
    return [{"role": "system", "content": prompt.system}, {"role": "user", "content": content}]


def _type_of(image: Media) -> str:
    return (
        image.media_type or mimetypes.guess_type(urlsplit(image.url or "").path)[0] or "image/jpeg"
    )


def _text(parts: Iterable[Data], key: str = "text") -> str:
    return "".join(part.get(key) or "" for part in parts)


def _as_json(values: Iterable[Any]) -> str:
    return "\n".join(json.dumps(value, ensure_ascii=False) for value in values)


def _sum(counts: Data, *names: str) -> int | None:
    found = [counts[name] for name in names if counts.get(name) is not None]
    return sum(found) if found else None
