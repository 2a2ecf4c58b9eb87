"""The messages of agent libraries. The functions are as in `providers.py`."""

from collections.abc import Mapping
from typing import Any

from dagjudge.model.values import as_text
from dagjudge.readers.lists import as_data, structure
from dagjudge.readers.messages.parts import (
    ANSWER,
    PREVIEW,
    CallPart,
    Fragment,
    Part,
    Reasoning,
    Replay,
    Result,
    attachment,
    first,
)
from dagjudge.readers.tool_calls import UNRECORDED, as_arguments, call_fields

# Pydantic AI's `all_messages()`. A request has a part for each prompt and each tool's result.

_PYDANTIC_AI_ROLES = {
    **dict.fromkeys(("system-prompt", "instruction", "capability"), "system"),
    **dict.fromkeys(("retry-prompt", "retry-feedback", "instruction-delta"), "system"),
    "user-prompt": "user",
}
_PYDANTIC_AI_SILENT = (
    *("tool-availability-delta", "capability-load-delta", "model-settings-delta"),
    *("instruction-baseline", "compaction", "cache-point"),
)


def pydantic_ai_items(item: Any) -> list[Any] | None:
    match item:
        case {"kind": "response", "parts": [*parts]}:
            return [{"role": "assistant", "content": parts}]
        case {"kind": "request", "parts": [*parts]}:
            system = item.get("instructions")
            standing = [Fragment(role="system", content=system)] if system else []
            messages = [*map(_requested, map(as_data, parts))]
            results = [message for message in messages if message["role"] == "tool"]
            return [*results, *standing, *(m for m in messages if m["role"] not in ("tool", None))]
    return None


def _requested(part: Mapping[str, Any]) -> dict[str, Any]:
    kind = part["part_kind"]
    if part.get("tool_name"):
        return {"role": "tool", "content": [_tool_return(part)]}
    if kind not in _PYDANTIC_AI_ROLES:
        return {"role": None if kind in _PYDANTIC_AI_SILENT else "user", "content": [part]}
    content = as_text(part["content"]) if kind.startswith("retry") else part["content"]
    return {"role": _PYDANTIC_AI_ROLES[kind], "content": content}


def _tool_return(part: Mapping[str, Any]) -> Result:
    failed = part["part_kind"] == "retry-prompt" or part.get("outcome") not in (None, "success")
    return Result(part.get("content"), part.get("tool_call_id"), part["tool_name"], failed)


def pydantic_ai_part(part: Mapping[str, Any]) -> list[str | Part] | None:
    match first(part, "part_kind", "kind"):
        case "text" | "text-content" | "structured-content" if type(part.get("content")) is str:
            return [part["content"]]
        case "thinking":
            return [Reasoning(part["content"])]
        case "speech":
            return [part.get("transcript", ""), *attachment("audio", None)]
        case "tool-call" | "builtin-tool-call":
            name, arguments = part["tool_name"], as_arguments(part.get("args", {}))
            answer = {ANSWER: as_text(arguments)} if name.startswith("final_result") else {}
            return [CallPart(name, arguments, part.get("tool_call_id"), answer)]
        case "builtin-tool-return":
            return [_tool_return(part)]
        case "file" if "content" in part:
            return pydantic_ai_part(as_data(part["content"]))
        case "binary" | "image-url" | "audio-url" | "video-url" | "document-url" | "uploaded-file":
            return attachment(part["kind"], first(part, "data", "url"), part.get("media_type"))
        case kind if kind in _PYDANTIC_AI_SILENT:
            return []
    return None


# AutoGen: the messages and events of its agents, and the messages that its models get.

_AUTOGEN_TEXTS = (
    *("TextMessage", "MultiModalMessage", "StopMessage", "HandoffMessage", "StructuredMessage"),
    *("CodeGenerationEvent", "UserMessage", "AssistantMessage"),
)
_AUTOGEN_SILENT = (
    *("UserInputRequestedEvent", "MemoryQueryEvent", "SelectSpeakerEvent", "SelectorEvent"),
)


def autogen_items(item: Any) -> list[Any] | None:
    if not isinstance(item, Mapping) or not isinstance(item.get("type"), str) or "role" in item:
        return None
    kind, content = item["type"].partition("[")[0], item.get("content")
    speaker = {"role": "assistant", "name": item.get("source")}
    match kind, content:
        case "ToolCallRequestEvent" | "AssistantMessage", list():
            return [speaker | {"tool_calls": content, "hidden_reasoning": item.get("thought")}]
        case "ToolCallExecutionEvent" | "FunctionExecutionResultMessage", list():
            return [{"role": "tool", "content": list(map(_execution, content))}]
        case "ToolCallSummaryMessage", _:
            request = {"type": "ToolCallRequestEvent", "content": item.get("tool_calls")}
            results = {"type": "ToolCallExecutionEvent", "content": item.get("results")}
            replay = Replay([request, results] if request["content"] else [])
            return [replay, speaker | {"content": content}]
        case "ModelClientStreamingChunkEvent", _:
            return [PREVIEW]
        case "ThoughtEvent", str():
            return [Fragment(speaker, content=[Reasoning(content)])]
        case "CodeExecutionEvent", _:
            ran = {"output": item["result"]["output"], "failed": item["result"]["exit_code"] != 0}
            return [Fragment(speaker, tool_calls=[{"name": "code_execution"} | ran | UNRECORDED])]
        case _ if kind in _AUTOGEN_TEXTS and "source" in item:
            if kind == "UserMessage" or item["source"].casefold().startswith(("user", "human")):
                speaker = {"role": "user"}
            parts = content if isinstance(content, list) else [as_text(content)]
            said = [p if isinstance(p, str) else attachment("image", p["data"])[0] for p in parts]
            return [speaker | {"content": said, "hidden_reasoning": item.get("thought")}]
    return [] if kind in _AUTOGEN_SILENT else None


def _execution(result: Mapping[str, Any]) -> Result:
    failed = bool(result.get("is_error"))
    return Result(result["content"], result["call_id"], result.get("name"), failed)


# smolagents: the steps of an agent's memory, and the messages that it writes from them.


def smolagents_items(item: Any) -> list[Any] | None:
    match item:
        case {"role": "tool-call", "content": [{"text": text}]}:
            calls = structure(text.removeprefix("Calling tools:"))
            return [Fragment(role="assistant", tool_calls=list(map(_smolagents_call, calls)))]
        case {"role": "tool-response", "content": [{"text": text}]}:
            failed = not text.startswith("Observation:")
            result = Result(text.removeprefix("Observation:\n"), failed=failed)
            return [{"role": "tool", "content": [result]}]
        case {"role": _}:
            return None
        case {"system_prompt": str(text)} if len(item) == 1:
            return [{"role": "system", "content": text}]
        case {"task": str(text), "task_images": images}:
            return [{"role": "user", "content": [text, *(images or ())]}]
        case {"plan": str(text), "timing": _}:
            return [Fragment(role="assistant", content=[Reasoning(text)])]
        case {"step_number": _, "observations": _}:
            return _action_step(item)
    return None


def _smolagents_call(value: Any) -> dict[str, Any]:
    call = call_fields(value)
    if call["name"] == "final_answer":
        given = as_arguments(call.get("arguments"))
        call[ANSWER] = as_text(given.get("answer", given) if isinstance(given, dict) else given)
    return call


def _action_step(step: Mapping[str, Any]) -> list[Any]:
    """One step has one text for the results of all its calls, and one error."""
    message = as_data(step.get("model_output_message")) or {}
    given = step.get("tool_calls") or message.get("tool_calls") or ()
    calls = list(map(_smolagents_call, given))
    error = step.get("error")
    result = error["message"] if isinstance(error, Mapping) else error or step["observations"]
    calls = [call | {"failed": True} if error else call for call in calls]
    items: list[Any] = [{"role": "assistant", "content": step["model_output"], "tool_calls": calls}]
    if calls and result is not None:
        name = calls[0]["name"] if len(calls) == 1 else "observations"
        items.append({"role": "tool", "name": name, "content": str(result)})
    has_answer = step.get("action_output") is not None and (step.get("is_final_answer") or error)
    if has_answer and not any(ANSWER in call for call in calls):
        items.append({"role": "assistant", "content": as_text(step["action_output"])})
    return items
