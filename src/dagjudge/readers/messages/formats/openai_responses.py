"""OpenAI's Responses API, in which each call, result and piece of reasoning is an item."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import (
    Call,
    Fragment,
    Part,
    Reasoning,
    Result,
    attachment,
    call_with,
    first,
)
from dagjudge.readers.tool_calls import UNRECORDED, reports_failure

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
    "mcp_list_tools",
    "additional_tools",
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "reasoning_deadline",
    "current_time_reminder",
)


def unwrap(item: Any) -> list[Any] | None:
    match item:
        case {"type": str(kind)} if kind in _NOTHING_SAID:
            return []
        case {"role": _}:
            return None
        case {"output": [{"type": _}, *_] as items} if "type" not in item:
            return list(items)
        case {"input": [{"role": _} | {"type": _}, *_] as items} if "type" not in item:
            system = item.get("instructions")
            return [{"role": "system", "content": system}, *items] if system else list(items)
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
        case {"type": str()} if (parts := read_part(item)) and not isinstance(parts[0], str):
            is_item = isinstance(parts[0], Call | Reasoning)
            return [Fragment(role="assistant", content=parts)] if is_item else None
    return None


def read_part(part: Mapping[str, Any]) -> list[str | Part] | None:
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
            return [call_with(name, part, "arguments", call_id, **more, failed=_failed(part))]
        case {"type": "custom_tool_call", "name": name}:
            return [call_with(name, part, "input", call_id)]
        case {"type": str(kind)} if kind in _BUILT_IN:
            return _built_in(kind, part, call_id)
    return None


def _failed(item: Mapping[str, Any]) -> bool | None:
    return reports_failure({key: item.get(key) or "" for key in ("error", "status")}) or None


def _built_in(kind: str, item: Mapping[str, Any], call_id: Any) -> list[str | Part]:
    given = {key: item[key] for key in (*_BUILT_IN[kind], "arguments") if item.get(key)}
    arguments = next((v for k, v in given.items() if isinstance(v, Mapping) or k == "arguments"), 0)
    more: dict[str, Any] = {"output": first(item, "results", "outputs"), "failed": _failed(item)}
    name = item.get("name") or kind.removesuffix("_call")
    call = Call(
        name,
        arguments or given,
        call_id,
        more if given or not _BUILT_IN[kind] else more | UNRECORDED,
    )
    drawn = kind == "image_generation_call" and item.get("result")
    return [call, *attachment("image", drawn)] if drawn else [call]
