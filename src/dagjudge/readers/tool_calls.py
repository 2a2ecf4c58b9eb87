"""A tool call, from the shapes in which applications log one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator

from dagjudge.model.case import ToolCall
from dagjudge.model.values import brief, describe
from dagjudge.readers.lists import as_data, as_list, parsed
from dagjudge.readers.names import fold, is_bookkeeping, refuse_slips, renamed, spellings

UNRECORDED = {"arguments_recorded": False}
"""The key of a call whose arguments the log left out. Its `arguments` are None."""

ARGUMENT_KEYS = {
    *("arguments", "inputparameters", "args", "kwargs", "parameters", "input", "inputs", "params"),
    *("toolinput", "toolargs", "toolarguments", "toolparams", "toolparameters"),
    *("functionargs", "functionarguments", "argumentsjson", "actioninput"),
}
_KEYS = spellings(
    {
        "name": "tool_name tool",
        "arguments": "input_parameters args kwargs parameters input",
        "output": "result",
        "failed": "is_error",
        "id": "call_id tool_call_id",
    }
)
_FIELDS = ("name", "arguments", "output", "failed")
_OPENS_WITH_ERROR = re.compile(r'\s*\{\s*"error"')
_FAILURES = ("Error:", "An error occurred while running the tool.")
_NO = (False, "false", "False", "FALSE")
_OUTPUT_KEYS = {"tooloutput", "toolresult", "toolresponse", "response", "observation", "outputs"}
_OFFERS = ("tools", "functions", "function_tools", "toolConfig")
_HOSTED = {fold(name): name for name in ("google_search", "code_execution", "url_context")}
_WRAPPERS = ("function", "custom", "function_call", "functionCall", "toolUse")
_FAILED = {
    *("error", "errored", "failed", "failure", "fail", "exception", "timeout", "timedout"),
    *("cancelled", "canceled", "aborted", "denied", "rejected", "blocked", "incomplete"),
}
_NOT_FAILED = {
    *("ok", "success", "succeeded", "successful", "completed", "complete", "done", "finished"),
    *("executed", "called", "approved", "passed", "pending", "inprogress", "running", "started"),
    *("calling", "searching", "generating", "interpreting", "unset", ""),
}


def call_fields(value: Any) -> dict[str, Any]:
    """A call under our keys, still with its `id`."""
    if isinstance(value, str):
        return {"name": value}
    data = as_data(value)
    if not isinstance(data, Mapping):
        raise ValueError(f"a tool call must be a map, not {describe(value)}")
    if data.get("call_id"):  # Then `id` is that of the item, which no result refers to.
        data = {key: item for key, item in data.items() if key != "id"}
    call = renamed(data, _KEYS)
    for wrapper in _WRAPPERS:
        if isinstance(inner := as_data(call.get(wrapper)), Mapping):
            del call[wrapper]
            call |= renamed(inner, _KEYS)
    if "name" not in call:
        call = _named(call)
    if "arguments" not in call:
        _take(call, "arguments", ARGUMENT_KEYS)
    return call


def _named(call: dict[str, Any]) -> dict[str, Any]:
    for key in ("function", "function_name"):
        if isinstance(call.get(key), str):
            return {"name": call.pop(key), **call}
    match list(call.items()):
        case [(name, given)] if fold(name) not in ARGUMENT_KEYS | {"output"}:
            # BFCL writes `{NAME: ARGUMENTS}`. A map that is itself a call was only wrapped.
            arguments = as_arguments(given)
            if isinstance(arguments, dict) and not any(map(_is_key_of_a_call, arguments)):
                return {"name": name, "arguments": arguments}
    return call


def _is_key_of_a_call(key: Any) -> bool:
    return key in _WRAPPERS or fold(str(key)) in ARGUMENT_KEYS


def _take(call: dict[str, Any], field: str, keys: set[str]) -> None:
    if key := next((key for key in call if fold(key) in keys), None):
        call[field] = call.pop(key)


def as_arguments(value: Any) -> Any:
    """A map where there is one. Text that holds none is kept: the model really sent it."""
    if isinstance(value, str) and value.strip() in ("", "null"):
        return {}
    return dict(data) if isinstance(data := parsed(value), Mapping) else value


def reports_failure(data: Mapping[str, Any]) -> bool:
    """Whether a call or its result says that it failed. Raises ValueError for an unknown status."""
    errors = (data.get(key) for key in ("error", "is_error", "isError", "exception", "parse_error"))
    if any(error and error not in _NO for error in errors):
        return True
    if data.get("success") in _NO or data.get("ok") in _NO:
        return True
    status = data.get("status", "")
    if isinstance(status, str) and fold(status) in _FAILED | _NOT_FAILED:
        return fold(status) in _FAILED
    if type(status) is int and 200 <= status < 600:
        return status >= 400
    raise ValueError(f"the `status` {brief(status)} is not known. Give `ok` or `error`")


def _has_unread_arguments(call: Mapping[str, Any]) -> bool:
    """Whether a call without arguments has keys that may be them. `{}` would equal any other."""
    known = {*_FIELDS, *_OUTPUT_KEYS}
    others = [key for key in call if fold(key) not in known and not is_bookkeeping(key)]
    for key in others:
        if call[key] and isinstance(as_arguments(call[key]), dict | list):
            raise ValueError(f"`{key}` of a call is not read. Give the arguments as `arguments`")
    return any(call[key] not in ("", {}, []) for key in others)


def says_error(output: Any) -> bool:
    """Whether a tool's result is a failure as MCP, the guard or a framework gives one."""
    if isinstance(output, str):
        if not _OPENS_WITH_ERROR.match(output):
            return output.startswith(_FAILURES)
        output = parsed(output)
    if not isinstance(result := as_data(output), dict):
        return False
    is_only_error = len(result) == 1 and bool(result.get("error"))
    return is_only_error or True in (result.get("isError"), result.get("is_error"))


def read_call(value: Any) -> Any:
    """The fields of a ToolCall, from a call in any shape."""
    if isinstance(value, ToolCall):
        return value
    call = call_fields(value)
    for envelope in ("id", "type", "index"):
        call.pop(envelope, None)
    refuse_slips(call, _FIELDS)
    if "output" not in call:
        _take(call, "output", _OUTPUT_KEYS)
    if "name" in call and "arguments" not in call and _has_unread_arguments(call):
        call |= UNRECORDED
    if call.get("arguments_recorded") is False:
        call["arguments"] = None
    elif "arguments" in call:
        call["arguments"] = as_arguments(call["arguments"])
    if "failed" not in call:
        call["failed"] = reports_failure(call) or says_error(call.get("output"))
    return call


def restored_calls(stored: list[Any]) -> list[ToolCall]:
    """The calls that a run file holds, without the checks that a log gets."""
    return [
        ToolCall.model_construct(**{"arguments": None, **call}) if type(call) is dict else call
        for call in stored
    ]


def _are_alternatives(value: Any) -> bool:
    """Whether these are arguments as BFCL expects them: each has a list of the right values."""
    return isinstance(value, Mapping) and all(isinstance(v, list) for v in value.values())


def _read_expected(call: Any) -> Any:
    match list(call.items()) if isinstance(call, Mapping) else None:
        case [(name, options)] if _are_alternatives(options):
            call = {"name": name, "arguments": _first_choice(options), "alternatives": options}
    return read_call(call)


def _first_choice(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_first_choice, value))
    if not _are_alternatives(value):
        return value
    given = {key: [v for v in values if v != ""] for key, values in value.items()}
    return {key: _first_choice(values[0]) for key, values in given.items() if values}


_Listed = BeforeValidator(as_list)
ToolCalls = Annotated[list[Annotated[ToolCall, BeforeValidator(read_call)]] | None, _Listed]
ExpectedCalls = Annotated[
    list[Annotated[ToolCall, BeforeValidator(_read_expected)]] | None, _Listed
]


def tool_names(definitions: Any) -> list[str]:
    """The name of each tool, from its definition in any provider's request, or from the name."""
    if isinstance(definitions, Mapping) and not definitions.keys() & {"name", "type"}:
        definitions = definitions.get("tools") or [{key: held} for key, held in definitions.items()]
    return [name for each in as_list(definitions) or () for name in _defined(each)]


def _defined(definition: Any) -> list[str]:
    data = as_data(definition)
    if isinstance(data, Mapping):
        data = {fold(str(key)): value for key, value in data.items() if value is not None}
    match data:
        case {"functiondeclarations": inner} | {"type": "namespace", "tools": inner}:
            return tool_names(inner)
        case {"type": "mcp", "allowedtools": [*names]}:
            return list(map(str, names))
        case {"function": {} as inner} | {"custom": {} as inner} | {"toolspec": {} as inner}:
            return _defined(inner)
        case str(name) | {"name": str(name)}:
            return [name]
        case {"type": str(kind)}:  # A hosted tool, named as its calls are.
            return [kind.removesuffix("_preview")]
        case {} if len(data) == 1 and isinstance(next(iter(data.values())), Mapping):
            [name] = (key for key, value in as_data(definition).items() if value is not None)
            return [] if name == "cachePoint" else [_HOSTED.get(fold(name), name)]
    if callable(definition) and hasattr(definition, "__name__"):
        return [definition.__name__]
    raise ValueError(f"a tool must be a name or a definition with one, not {describe(definition)}")


def tools_in(request: Any) -> list[str]:
    """The names of the tools that a request, or a response that repeats it, offers."""
    if not isinstance(request, Mapping):
        return []
    holders = (request, *(request.get(key) for key in ("config", "request", "body")))
    maps = [each for each in holders if isinstance(each, Mapping)]
    for offer in (each.get(key) for each in maps for key in _OFFERS):
        with suppress(ValueError):  # Other data may have the same key.
            if isinstance(offer, list | Mapping) and (names := tool_names(offer)):
                return names
    return []
