"""ShareGPT, with calls as LLaMA-Factory writes them and in the tags of Hermes."""

import re
from typing import Any

from dagjudge.readers.cells import structure
from dagjudge.readers.lists import as_list
from dagjudge.readers.messages.parts import Call, Fragment, Part, Reasoning, Result
from dagjudge.readers.tool_calls import call_fields

_ROLES = dict.fromkeys(("gpt", "chatgpt", "bard", "bing"), "assistant")
_CALLS = ("function_call", "tool_call")
_RESULTS = ("observation", "function_response", "function-response", "tool_response", "tool_result")
_TAG = re.compile(r"<(tool_call|think|tool_response)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_OTHER_CALL = re.compile(r"<functioncall>|<function=|<function_calls>|\[TOOL_CALLS\]")


def unwrap(item: Any) -> list[Any] | None:
    match item:
        case {"conversations": [{"from": _}, *_] as messages} if "role" not in item:
            return list(messages)
        case {"from": str(speaker), "value": value} if "role" not in item:
            role = _ROLES.get(speaker.casefold(), speaker)
            if role in _RESULTS:
                role = "tool"
            if role in ("assistant", "tool") and isinstance(value, str):
                value = tagged_parts(value) if "<" in value or "[TOOL" in value else value
            if role == "tool" and isinstance(value, list) and len(value) == 1:
                value = value[0] if isinstance(value[0], str) else value
            others = {key: held for key, held in item.items() if key not in ("from", "value")}
            return [{"role": role, "content": value, **others}]
        case {"role": str(role), "content": content} if role in _CALLS:
            return [Fragment(role="assistant", content=_calls(content))]
        case {"role": str(role), "content": _} if role in _RESULTS:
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
            parts += _calls(inside)
        else:
            parts.append((Reasoning if tag == "think" else Result)(inside.strip()))
        parts.append(after.strip())
    return [part for part in parts if part]


def _calls(value: Any) -> list[str | Part]:
    given = as_list(structure(value) if isinstance(value, str) else value) or ()
    calls = [call_fields(call) for call in given]
    if not calls or not all("name" in call for call in calls):
        raise ValueError("a call has no `name`")
    return [Call(call["name"], None, more=call) for call in calls]
