"""The messages of frameworks and evaluation tools. The functions are as in `providers.py`."""

import re
from collections.abc import Mapping
from typing import Any

from dagjudge.readers.cells import structure
from dagjudge.readers.lists import as_data, as_list
from dagjudge.readers.messages.parts import (
    Call,
    Fragment,
    NextResponse,
    Part,
    Reasoning,
    Result,
    attachment,
    call_with,
    first,
)
from dagjudge.readers.tool_calls import UNRECORDED, call_fields

# LangChain's messages: as objects, as pairs, and from `messages_to_dict` and `dumpd`.

_LANGCHAIN_CLASSES = {
    f"{name}Message{chunk}": name.lower()
    for name in ("Human", "AI", "System", "Tool", "Function", "Chat")
    for chunk in ("", "Chunk")
}


def langchain_items(item: Any) -> list[Any] | None:
    if isinstance(item, tuple):
        return [{"role": item[0], "content": item[1]}] if len(item) == 2 else None
    match item:
        case {"lc": 1, "id": [*_, str(name)], "kwargs": {} as fields} if name in _LANGCHAIN_CLASSES:
            return [{**fields, "type": _LANGCHAIN_CLASSES[name]}]
        case {"type": str(kind), "data": {"content": _} as fields} if len(item) == 2:
            return [{**fields, "type": kind}]
        case {"type": str(kind)} if kind in _LANGCHAIN_CLASSES:
            return [{**item, "type": _LANGCHAIN_CLASSES[kind], "tool_call_chunks": None}]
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
        case {"type": "text-plain", "text": str(text)}:
            return [text]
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
_CALL_ROLES = ("function_call", "tool_call")
_RESULT_ROLES = (
    "observation",
    "function_response",
    "function-response",
    "tool_response",
    "tool_result",
)
_TAG = re.compile(r"<(tool_call|think|tool_response)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_OTHER_CALL = re.compile(r"<functioncall>|<function=|<function_calls>|\[TOOL_CALLS\]")


def sharegpt_items(item: Any) -> list[Any] | None:
    match item:
        case {"conversations": [{"from": _}, *_] as messages} if "role" not in item:
            return list(messages)
        case {"from": str(speaker), "value": value} if "role" not in item:
            role = _SPEAKERS.get(speaker.casefold(), speaker)
            if role in _RESULT_ROLES:
                role = "tool"
            if role in ("assistant", "tool") and isinstance(value, str):
                value = tagged_parts(value) if "<" in value or "[TOOL" in value else value
            if role == "tool" and isinstance(value, list) and len(value) == 1:
                value = value[0] if isinstance(value[0], str) else value
            others = {key: held for key, held in item.items() if key not in ("from", "value")}
            return [{"role": role, "content": value, **others}]
        case {"role": str(role), "content": content} if role in _CALL_ROLES:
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
    return [Call(call["name"], None, more=call) for call in calls]


# DeepEval's turns keep the calls of MCP tools apart from the others.

_MCP = ("mcp_tools_called", "mcpToolsCalled")


def deepeval_items(item: Any) -> list[Any] | None:
    if not isinstance(item, Mapping) or not (calls := first(item, *_MCP)):
        return None
    given = ("tools_called", "toolsCalled")
    own = as_list(first(item, *given)) or ()
    others = {key: value for key, value in item.items() if key not in (*_MCP, *given)}
    return [others | {"tools_called": [*own, *mcp_calls(calls)]}]


def mcp_calls(value: Any) -> list[dict[str, Any]]:
    """The calls of MCP tools. It is a call's result that says whether it failed."""
    calls = [call_fields(call) for call in as_list(value) or ()]
    for call in calls:
        result = as_data(call.get("output"))
        if isinstance(result, Mapping) and first(result, "isError", "is_error"):
            call["failed"] = True
    return calls
