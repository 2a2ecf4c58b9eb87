"""The messages, requests and responses of the model providers.

A format has up to two functions, which give None for what is not theirs. `FORMAT_items(item)` gives
the items inside a request or response, or the item as OpenAI's chat message; what it gives is
unwrapped again. `FORMAT_part(part)` gives the text and the `Part`s in one piece of content.
`content.py` lists the functions.
"""

from collections.abc import Mapping
from typing import Any

from dagjudge.model.values import as_text
from dagjudge.readers.lists import as_data
from dagjudge.readers.messages.parts import (
    PREVIEW,
    CallPart,
    Chunk,
    Fragment,
    Part,
    Passage,
    Reasoning,
    Replay,
    Result,
    attachment,
    call_with,
    first,
    only,
)
from dagjudge.readers.names import fold, is_bookkeeping
from dagjudge.readers.tool_calls import UNRECORDED, reports_failure

# OpenAI's Chat Completions, and the many servers that copy it.


def openai_chat_items(item: Any) -> list[Any] | None:
    match item:
        case {"role": _, "audio": {"transcript": str(said)} as audio} if not item.get("content"):
            spoken = attachment("audio", audio.get("data"))
            return [{**item, "content": [said, *spoken], "audio": None}]
        case {"role": _}:
            return None
        case {"messages": [*messages]}:
            system = item.get("system")  # Anthropic, Bedrock and Vercel keep it apart.
            return [{"role": "system", "content": system}, *messages] if system else messages
        case {"choices": [{"message": {}}, *_] as choices}:
            return [{"role": "assistant", **only(choices)["message"]}]
        case {"choices": [{"text": text, **more}, *_] as choices} if (
            "object" in item or "finish_reason" in more  # A quiz has choices with a text too.
        ):
            only(choices)
            return [Chunk(role="assistant", content=text, id=item.get("id"))]
        case {"object": "chat.completion", "choices": []}:
            raise ValueError("the response has no choices")
        case {"message": {"role": _} as message} | {"output": {"message": {"role": _} as message}}:
            return [message]  # As Ollama, Cohere and Bedrock wrap it.
    return None


def openai_chat_part(part: Mapping[str, Any]) -> list[str | Part] | None:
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


# OpenAI's Responses API, in which each call, result and piece of reasoning is an item.

_BUILT_IN = {
    "web_search_call": ("action",),
    "file_search_call": ("queries",),
    "code_interpreter_call": ("code",),
    "image_generation_call": ("revised_prompt",),
    "computer_call": ("action", "actions"),
    "shell_call": ("action",),
    "local_shell_call": ("action",),
    "apply_patch_call": ("operation",),
    "tool_search_call": ("arguments",),
    "program": ("code",),
    "clock_call": (),
    "video_metadata_call": ("file_id", "video_id"),
    "video_read_call": ("file_id", "video_id", "start_seconds", "end_seconds"),
}
"""The items of built-in tools, and the keys that hold their arguments."""
_OUTPUTS = {
    *(f"{kind}_output" for kind in _BUILT_IN),
    *("function_call_output", "custom_tool_call_output", "tool_search_output"),
}
_NOTHING_SAID = (
    *("item_reference", "mcp_list_tools", "additional_tools", "compaction", "compaction_trigger"),
    *("configuration_update", "reasoning_deadline", "current_time_reminder"),
)


def openai_responses_items(item: Any) -> list[Any] | None:
    match item:
        case {"type": str(kind)} if kind in _NOTHING_SAID:
            return []
        case {"role": _}:
            return None
        case {"object": "response", "status": "queued" | "in_progress" | "cancelled" as status}:
            raise ValueError(f"the response is not finished: its status is `{status}`")
        case {"object": "response", "output": []}:
            return [{"role": "assistant", "content": ""}]
        case {"output": [{"type": _}, *_] as items} if "type" not in item:
            shared = {"id": item.get("id") or "response"}  # Its messages are one turn.
            return [each | shared if "role" in each else each for each in items]
        case {"input": [{"role": _} | {"type": _}, *_] as items} if "type" not in item:
            system = item.get("instructions")
            return [{"role": "system", "content": system}, *items] if system else list(items)
        case {"input": str(text)} if "type" not in item and item.keys() & {"model", "instructions"}:
            return [{**item, "input": [{"role": "user", "content": text}]}]
        case {"type": str(kind)} if kind in _OUTPUTS:
            key = next((key for key in ("output", "result", "tools") if key in item), None)
            if key is None:
                raise ValueError(f"`{kind}` has no `output`")
            failed = item.get("status") == "failed"
            result = Result(item[key], first(item, "call_id", "id"), failed=failed)
            return [{"role": "user", "content": [result]}]
        case {"type": "mcp_approval_response", "approval_request_id": request}:
            refusal = Result(item.get("reason"), request, failed=True)
            return [] if item["approve"] else [{"role": "assistant", "content": [refusal]}]
        case {"type": str()} if parts := openai_responses_part(item):
            is_item = isinstance(parts[0], CallPart | Reasoning)
            return [Fragment(role="assistant", content=parts)] if is_item else None
    return None


def openai_responses_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    """LangChain puts whole items among a message's parts, so they are read here too."""
    call_id = first(part, "call_id", "id")
    match part:
        case {"type": "input_text" | "output_text", "text": str(text)}:
            return [text]
        case {"type": "input_image"}:
            return attachment("image", part.get("image_url"), marker="input_image")
        case {"type": "input_file"}:
            return attachment("file", first(part, "file_data", "file_url"), marker="input_file")
        case {"type": "reasoning", "summary": [*summary]}:
            return [Reasoning("\n".join(p["text"] for p in part.get("content") or summary))]
        case {"type": "function_call" | "mcp_call" | "mcp_approval_request", "name": name}:
            more = {key: part.get(key) for key in ("output", "approval_request_id")}
            return [call_with(name, part, "arguments", call_id, **more, failed=_item_failed(part))]
        case {"type": "custom_tool_call", "name": name}:
            return [call_with(name, part, "input", call_id)]
        case {"type": str(kind)} if kind in _BUILT_IN:
            return _built_in(kind, part, call_id)
    return None


def _item_failed(item: Mapping[str, Any]) -> bool | None:
    return reports_failure({key: item.get(key) or "" for key in ("error", "status")}) or None


def _built_in(kind: str, item: Mapping[str, Any], call_id: Any) -> list[str | Part]:
    keys = (*_BUILT_IN[kind], "arguments")
    given = {key: item[key] for key in keys if item.get(key) not in (None, "", [], {})}
    arguments = next((v for k, v in given.items() if isinstance(v, Mapping) or k == "arguments"), 0)
    more = {"output": first(item, "results", "outputs"), "failed": _item_failed(item)}
    if _BUILT_IN[kind] and not given:
        more |= UNRECORDED
    name = item.get("name") or kind.removesuffix("_call")
    call = CallPart(name, arguments or given, call_id, more)
    drawn = kind == "image_generation_call" and item.get("result")
    return [call, *attachment("image", drawn)] if drawn else [call]


# Anthropic's Messages API. A tool's result is a part of a user's message.


def anthropic_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match part:
        case {"type": "thinking", "thinking": str(text)}:
            return [Reasoning(text)]
        case {"type": "redacted_thinking" | "compaction"} | {"type": "thinking", "signature": _}:
            return [Reasoning("")]
        case {"type": "mcp_tool_listing" | "tool_addition" | "tool_removal" | "fallback"}:
            return []
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use", "name": name} if (
            "tool_type" not in part  # Inspect's part of the same name
        ):
            return [call_with(name, part, "input", part.get("id"))]
        case {"type": str(kind), "tool_use_id": call_id} if kind.endswith("tool_result"):
            return [_anthropic_result(part, call_id)]
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return [Passage(text)]
        case {"type": "search_result", "content": [*blocks]}:
            return [Passage(block["text"]) for block in blocks]
        case {"type": "image" | "document" as kind, "source": Mapping() as source}:
            return attachment(kind, first(source, "data", "url"), source.get("media_type"), kind)
        case {"type": "container_upload"}:
            return attachment("file", None)
    return None


def _anthropic_result(part: Mapping[str, Any], call_id: Any) -> Result:
    known = {"type", "tool_use_id", "is_error", "status", "cache_control", "toolset_name"}
    if "content" not in part and (others := part.keys() - known):
        raise ValueError(f"`{min(others)}` of a `{part['type']}` is not read: give `content`")
    content = part.get("content")
    is_error = isinstance(content, Mapping) and str(content.get("type")).endswith("_error")
    failed = is_error or bool(part.get("is_error")) or part.get("status") == "failed"
    return Result(content, call_id, failed=failed)


# Gemini and Google's ADK. Keys are in camelCase over HTTP and in snake_case in Python.

_SEARCHES = {
    "websearchqueries": "google_search",
    "imagesearchqueries": "google_search",
    "retrievalqueries": "retrieval",
}
_ABOUT_A_PART = {"mediaresolution", "mediaprocessing", "audiotranscription"}


def gemini_items(item: Any) -> list[Any] | None:
    match item:
        case {"role": str()}:
            return None
        case {"candidates": [{} as candidate, *_] as candidates} if _is_candidate(candidate):
            said = _candidate(only(candidates), first(item, "responseId", "response_id"))
            history = _automatic_calls(item)
            # The chunks of a stream share one history, which grows to hold their own calls too.
            content = candidate.get("content")
            return [history] if content in history and _has(content, "call") else [history, said]
        case {"promptFeedback": {"blockReason": why}} | {"prompt_feedback": {"block_reason": why}}:
            return [_candidate({"finishReason": why}, None)]
        case {"contents": [{"parts": _}, *_] as contents}:
            settings = item.get("config") or item
            system = first(settings, "system_instruction", "systemInstruction")
            return [{"role": "system", "content": system}, *contents] if system else list(contents)
        case {"content": {"parts": _, "role": "model"}} if item.keys() & {"author", "partial"}:
            # The ADK follows the partial events of a stream with the whole message.
            return [PREVIEW if item.get("partial") else dict(_candidate(item, None))]
        case {"content": {"parts": _, "role": _} as content} | {"new_message": {} as content}:
            return [content]
        case {"parts": parts} if item.keys() <= {"parts", "role"}:
            return [{"role": "user", "parts": parts}]
    return None


def _is_candidate(data: Mapping[str, Any]) -> bool:
    is_finished = first(data, "finishReason", "finish_reason") is not None
    return is_finished or (isinstance(data.get("content"), Mapping) and "parts" in data["content"])


def _candidate(candidate: Mapping[str, Any], response_id: Any) -> Chunk:
    """A whole response looks like a chunk of a stream. One that was blocked has no content."""
    parts = list((candidate.get("content") or {}).get("parts") or ())
    if not any(first(part, "toolCall", "tool_call") for part in parts):
        parts[:0] = gemini_searches(candidate)
    reason = None if parts else first(candidate, "finishReason", "finish_reason")
    reason = getattr(reason, "value", reason)
    return Chunk(role="model", content=parts, id=response_id, finish_reason=reason)


def gemini_searches(candidate: Mapping[str, Any]) -> list[Part]:
    """A call for each search that Gemini ran and each page that it fetched."""
    grounding = first(candidate, "groundingMetadata", "grounding_metadata") or {}
    held = {fold(key): value for key, value in grounding.items() if value}
    calls: list[Part] = [
        CallPart(tool, {"query": query})
        for key, tool in _SEARCHES.items()
        for query in held.get(key, ())
    ]
    if "groundingchunks" in held and not calls:
        calls.append(CallPart("retrieval", None, more=UNRECORDED))
    pages = first(candidate, "urlContextMetadata", "url_context_metadata") or {}
    for page in first(pages, "urlMetadata", "url_metadata") or ():
        calls.append(CallPart("url_context", {"url": first(page, "retrievedUrl", "retrieved_url")}))
    return calls


def _automatic_calls(response: Mapping[str, Any]) -> Replay:
    """The calls that the SDK ran by itself. Its history starts with the whole request."""
    keys = ("automatic_function_calling_history", "automaticFunctionCallingHistory")
    history = Replay()
    for content in first(response, *keys) or ():
        if content.get("role") == "model":
            history.append(Chunk(content))
        elif _has(content, "response"):
            history.append(content)
        else:
            history.clear()
    return history


def _has(content: Mapping[str, Any], kind: str) -> bool:
    """Whether the content holds a function's call, or its response."""
    keys = (f"function_{kind}", f"function{kind.title()}")
    return any(first(part, *keys) for part in content["parts"])


def gemini_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    parts: list[str | Part] = []
    for key, value in part.items():
        read = None if key == "type" else _gemini_member(fold(str(key)), as_data(value), part)
        if read is not None:
            parts += read
        elif key == "type" or not (is_bookkeeping(key) or fold(key) in _ABOUT_A_PART):
            return None
    only_signed = any(fold(key) == "thoughtsignature" for key in part)
    return parts if parts or only_signed else None


def _gemini_member(key: str, value: Any, part: Mapping[str, Any]) -> list[str | Part] | None:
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
            return [CallPart(getattr(name, "value", name), value.get("args"), value.get("id"))]
        case "toolresponse", {"response": response}:
            return [Result(response, value.get("id"))]
        case "executablecode", {"code": code}:
            return [CallPart("code_execution", {"code": code}, value.get("id"))]
        case "codeexecutionresult", Mapping():
            failed = value.get("outcome") not in (None, "OUTCOME_OK")
            return [Result(value.get("output"), value.get("id"), "code_execution", failed)]
        case "inlinedata" | "filedata", Mapping():
            source = first(value, "data", "file_uri", "fileUri")
            return attachment(None, source, first(value, "mime_type", "mimeType"))
    return None


# Amazon Bedrock's Converse API. A part is a map with one key, which says what it is.


def bedrock_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match list(part.items()):
        case [("text", str(text))] | [("guardContent", {"text": {"text": str(text)}})]:
            return [text]
        case [("toolUse", {"name": name} as use)]:
            return [call_with(name, use, "input", use.get("toolUseId"))]
        case [("toolResult", {"content": [*blocks]} as result)]:
            content = [each for block in blocks for each in _bedrock_result_block(block)]
            failed = result.get("status") == "error"
            return [Result(content or None, result.get("toolUseId"), failed=failed)]
        case [("reasoningContent", {"reasoningText": {"text": str(text)}})]:
            return [Reasoning(text)]
        case [("reasoningContent", {"redactedContent": _})]:
            return [Reasoning("")]
        case [("citationsContent", {"content": [*blocks]})]:
            return [block["text"] for block in blocks]
        case [("searchResult", {"content": [*blocks]})]:
            return [Passage(block["text"]) for block in blocks]
        case [("document", {"source": {"text": str(text)}})]:
            return [Passage(text)]
        case [("image" | "audio" | "video" | "document" as kind, {"source": {} as source} as held)]:
            where = source.get("bytes") or source.get("s3Location", {}).get("uri")
            media_type = None if kind == "document" else f"{kind}/{held.get('format')}"
            return attachment(kind, where, media_type, kind)
        case [("guardContent", {"image": image})]:
            return bedrock_part({"image": image})
        case [("cachePoint" | "toolAddition" | "toolRemoval", _)]:
            return []
    return None


def _bedrock_result_block(block: Mapping[str, Any]) -> list[Any]:
    parts = bedrock_part(block) or [as_text(block.get("json", block))]
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
