"""The messages of frameworks and evaluation tools. The functions are as in `providers.py`."""

import re
from collections.abc import Mapping
from typing import Any, cast

from dagjudge.readers.lists import as_data, as_list, structure
from dagjudge.readers.messages.parts import (
    Attachment,
    CallPart,
    Chunk,
    Fragment,
    NextResponse,
    Part,
    Passage,
    Reasoning,
    Result,
    attachment,
    call_with,
    first,
    only,
    with_media,
)
from dagjudge.readers.messages.providers import gemini_searches
from dagjudge.readers.tool_calls import UNRECORDED, call_fields

# LangChain's messages: as objects, as pairs, and from `messages_to_dict` and `dumpd`.

_LANGCHAIN_CLASSES = {
    f"{name}Message{chunk}": name.lower()
    for name in ("Human", "AI", "System", "Tool", "Function", "Chat")
    for chunk in ("", "Chunk")
}
_PIECES_OF_CALLS = ("tool_use", "input_json_delta", "tool_call_chunk", "function_call")


def langchain_items(item: Any) -> list[Any] | None:
    if isinstance(item, tuple):
        return [{"role": item[0], "content": item[1]}] if len(item) == 2 else None
    match item:
        case {"lc": 1, "id": [*_, str(name)], "kwargs": {} as fields} if name in _LANGCHAIN_CLASSES:
            return [{**fields, "type": name}]
        case {"type": str(kind), "data": {"content": _} as fields} if len(item) == 2:
            return [{**fields, "type": kind}]
        case {"generations": [[*generations]]} | {"generations": [{"text": _}, *_] as generations}:
            generation = only(generations).get("kwargs", generations[0])
            return [generation.get("message") or {"type": "ai", "content": generation["text"]}]
        case {"messages": [[{}, *_] as messages]}:
            return list(messages)
        case {"type": "AIMessageChunk"}:
            return [Chunk(_hoisted(_langchain_chunk(item)))]
        case {"type": str(kind)} if kind in _LANGCHAIN_CLASSES:
            return [{**item, "type": _LANGCHAIN_CLASSES[kind]}]
        case {"additional_kwargs": _} | {"invalid_tool_calls": _} | {"response_metadata": _}:
            return None if (hoisted := _hoisted(item)) == item else [hoisted]
    return None


def _langchain_chunk(item: Mapping[str, Any]) -> dict[str, Any]:
    """Only `tool_call_chunks` holds the pieces of a call as they came. The rest are guesses."""
    chunk = {**item, "type": "ai", "tool_call_chunks": None}
    if pieces := item.get("tool_call_chunks"):
        raw = {**(item.get("additional_kwargs") or {}), "tool_calls": None, "function_call": None}
        chunk |= {"tool_calls": pieces, "invalid_tool_calls": None, "additional_kwargs": raw}
        if isinstance(parts := item.get("content"), list):
            kept = (p for p in parts if isinstance(p, str) or p["type"] not in _PIECES_OF_CALLS)
            chunk["content"] = list(kept)
    return chunk


def _hoisted(item: Mapping[str, Any]) -> dict[str, Any]:
    """The message with what LangChain keeps aside: calls, searches, reasoning and a refusal."""
    message, raw = dict(item), item.get("additional_kwargs") or {}
    if invalid := item.get("invalid_tool_calls"):
        calls = [*(item.get("tool_calls") or ()), *({**call, "failed": True} for call in invalid)]
        message |= {"tool_calls": calls, "invalid_tool_calls": None}
    elif not first(item, "tool_calls", "tools_called") and (
        calls := first(raw, "tool_calls", "function_call")
    ):
        message["tool_calls"] = calls
    if isinstance(thought := raw.get("reasoning_content"), str):
        message.setdefault("hidden_reasoning", thought)
    said = raw.get("refusal") or (raw.get("audio") or {}).get("transcript")
    if said and not item.get("content"):
        message["content"] = said
    if searches := gemini_searches(item.get("response_metadata") or {}):
        parts = [*searches, *(as_list(message.get("content")) or ())]
        message |= {"content": parts, "response_metadata": None}
    return message


def langchain_part(part: Mapping[str, Any]) -> list[str | Part] | None:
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
        case {"type": "text", "citations": _, "index": _} if "text" not in part:
            return []
        case {"type": "text-plain", "text": str(text)}:
            return [Passage(text)]
        case {"type": "image" | "audio" | "video" | "file" | "text-plain" as kind} if (
            part.keys() & {"base64", "mime_type", "source_type", "file_id"}
            or (kind in ("audio", "video") and "url" in part)
        ):
            source = first(part, "base64", "url", "data")
            return attachment(kind, source, part.get("mime_type") or part.get("modality"), kind)
    return None


# The Vercel AI SDK: the messages that a model gets, and those that a chat's UI keeps.

_VERCEL_SILENT = (
    *("source", "source-url", "source-document"),
    *("tool-approval-request", "tool-approval-response"),
)


def vercel_items(item: Any) -> list[Any] | None:
    match item:
        case {"role": "tool", "content": [{"type": "tool-approval-response"}, *others]}:
            return [{**item, "content": others}] if others else []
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


def vercel_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    call_id = part.get("toolCallId")
    match part:
        case {"type": "reasoning", "text": str(text)}:
            return [Reasoning(text)]
        case {"type": "redacted-reasoning"}:
            return [Reasoning("")]
        case {"type": "step-start"}:
            return [NextResponse()]
        case {"type": str(kind)} if kind in _VERCEL_SILENT or kind.startswith("data-"):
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


# OpenTelemetry's GenAI conventions, with Pydantic AI's additions.


def opentelemetry_part(part: Mapping[str, Any]) -> list[str | Part] | None:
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
        case {"type": "tool_call_response" | "server_tool_call_response" as kind}:
            content = first(part, "response", "result", kind)
            if content is not None or part.keys() <= {"type", "id", "name"}:
                return [Result(content, part.get("id"), part.get("name"))]
        case {"type": "blob" | "binary" | "uri"} | {"type": "file", "modality": _}:
            media_type = first(part, "mime_type", "media_type")
            return attachment(part.get("modality"), first(part, "content", "uri"), media_type)
        case {"type": "image-url" | "audio-url" | "video-url" | "document-url" as kind}:
            return attachment(kind, part.get("url"))
    return None


# Inspect's messages are OpenAI's, but for a tool's name and for their parts.


def inspect_ai_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "tool_use", "name": name}:
            more = {"output": part.get("result"), "failed": bool(part.get("error")) or None}
            return [call_with(name, part, "arguments", part.get("id"), **more)]
        case {"type": "audio" | "video" | "document" as kind} if kind in part:
            return attachment(kind, part[kind], part.get("mime_type"), kind)
        case {"type": "data", "data": _}:  # What a provider asks to be sent back to it.
            return [Reasoning("")]
    return None


# ShareGPT, with calls as LLaMA-Factory writes them and in the tags of Hermes.

_SPEAKERS = dict.fromkeys(("gpt", "chatgpt", "bard", "bing"), "assistant")
_RESULT_ROLES = (
    *("observation", "function_response", "function-response", "tool_response", "tool_result"),
)
_TAG = re.compile(r"<(tool_call|think|tool_response)>(.*?)(?:</\1>|\Z)", re.DOTALL)
TAGGED_CALL = re.compile(r"<tool_call>\s*[{\[<]")
_OTHER_CALL = re.compile(r"<functioncall>|<function=|<function_calls>|\[TOOL_CALLS\]")


def sharegpt_items(item: Any) -> list[Any] | None:
    match item:
        case {"conversations": [{"from": _}, *_] as messages} if "role" not in item:
            return list(messages)
        case {"from": str(speaker), "value": value} if "role" not in item:
            role = _SPEAKERS.get(speaker.casefold(), speaker)
            role = "tool" if role in _RESULT_ROLES else role
            if role in ("assistant", "tool") and isinstance(value, str):
                value = tagged_parts(value)
            if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
                value = value[0]
            others = {key: held for key, held in item.items() if key not in ("from", "value")}
            return [{"role": role, "content": value, **others}]
        case {"role": "assistant", "content": str(text)} if TAGGED_CALL.search(text):
            has_calls = item.get("tool_calls") or item.get("tools_called")
            return None if has_calls else [{**item, "content": tagged_parts(text)}]
        case {"role": "function_call" | "tool_call", "content": content}:
            return [Fragment(role="assistant", content=_written_calls(content))]
        case {"role": str(role), "content": _} if role in _RESULT_ROLES:
            return [{**item, "role": "tool"}]
    return None


def tagged_parts(text: str) -> list[str | Part]:
    """The parts of a text that holds its calls, results and reasoning in tags."""
    if other := _OTHER_CALL.search(text):
        raise ValueError(f"a call after `{other[0]}` is not read: give it in `tool_calls`")
    before, *pieces = _TAG.split(text)
    if not pieces:
        return [text]
    parts: list[str | Part] = [before.strip()]
    for tag, inside, after in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if tag == "tool_call":
            parts += _written_calls(inside)
        else:
            parts.append((Reasoning if tag == "think" else Result)(inside.strip()))
        parts.append(after.strip())
    return [part for part in parts if part]


def _written_calls(value: Any) -> list[str | Part]:
    given = as_list(structure(value) if isinstance(value, str) else value) or ()
    calls = [call_fields(call) for call in given]
    if not calls or not all("name" in call for call in calls):
        raise ValueError("a call has no `name`")
    return [CallPart(call["name"], None, more=call) for call in calls]


# DeepEval's turns keep the calls of MCP tools apart from the others.

_DEEPEVAL_MARKER = re.compile(r"\[DEEPEVAL:(IMAGE|PDF):([^\]\n]{1,2000})\]")
_MCP = ("mcp_tools_called", "mcpToolsCalled")


def deepeval_items(item: Any) -> list[Any] | None:
    if not isinstance(item, Mapping) or not (calls := first(item, *_MCP)):
        return None
    given = ("tools_called", "toolsCalled")
    own = as_list(first(item, *given)) or ()
    others = {key: value for key, value in item.items() if key not in (*_MCP, *given)}
    return [others | {"tools_called": [*own, *(as_list(calls) or ())]}]


def with_deepeval_images(value: Any, images: Mapping[str, Any]) -> Any:
    """The value with media in the place of each of DeepEval's markers, by the id or URL in it."""
    if isinstance(value, list):
        return [with_deepeval_images(item, images) for item in value]
    if isinstance(value, dict):
        return {key: with_deepeval_images(item, images) for key, item in value.items()}
    if not isinstance(value, str) or not (markers := _DEEPEVAL_MARKER.findall(value)):
        return value
    media = []
    for kind, name in markers:
        image = as_data(images.get(name)) or {}
        source = image.get("dataBase64") or image.get("url") or name
        # An id or a path is no content, and a file is never opened on the word of a case.
        source = source if image.get("dataBase64") or source.startswith("http") else None
        [part] = attachment(kind.lower(), source, image.get("mimeType"))
        media.append(cast(Attachment, part).media)
    return with_media(_DEEPEVAL_MARKER.sub(lambda found: f"[{found[1].lower()}]", value), media)
