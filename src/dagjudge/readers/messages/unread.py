"""Finds text and calls under keys that no format reads, since a rule would pass without them."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from dagjudge.errors import listed
from dagjudge.model.values import describe
from dagjudge.readers.limits import parse_json
from dagjudge.readers.lists import as_data
from dagjudge.readers.names import fold, is_bookkeeping
from dagjudge.readers.tool_calls import ARGUMENT_KEYS, as_arguments

CALL_WORD = re.compile(r".*(tool|function)s?(uses?|used|calls?|called|invocations?|results?)")
"""A key, type or role, folded, that speaks of a tool call."""
_NOT_CALLS = {"usage", "usagemetadata", "responsemetadata", "toolchoice", "tooldefinitions"}
_NAME_KEYS = {"name", "toolname", "tool", "function", "functionname", "action"}
_DEPTH = 8
_Request = tuple[str, Any]


def name_of(item: Any) -> str:
    """An item or part as a message names it: by its type, or else by its keys."""
    if not isinstance(item, Mapping):
        return describe(item)
    keys = [key for key, value in item.items() if value is not None and key != "type"]
    kind = f"`{item['type']}` " if item.get("type") else ""
    return f"{kind}with {listed(map(str, keys[:6])) if keys else 'no other key'}"


def find_call(value: Any, known: Collection[Mapping[str, Any]] = ()) -> str | None:
    """The key or type under which the value holds a call that repeats none of the `known`."""
    made = [(call.get("name"), as_arguments(call.get("arguments") or {})) for call in known]
    found = _calls(value, None, _DEPTH)
    return next((at for at, call in found if not made or (call and call not in made)), None)


def _calls(value: Any, under: str | None, depth: int) -> Iterator[tuple[str, _Request | None]]:
    """Each sign of a call: where it is, and its name and arguments if they show."""
    value = as_data(value) if depth else None
    if isinstance(value, list | tuple):
        for item in value:
            yield from _calls(item, under, depth - 1)
    elif isinstance(value, Mapping):
        kind = value.get("type")
        if isinstance(kind, str) and (CALL_WORD.fullmatch(fold(kind)) or kind.endswith("_call")):
            yield under or kind, None
        if request := request_in(value):
            yield under or request[0], request
            return
        for key, item in value.items():
            folded = fold(str(key))
            if folded in _NOT_CALLS:
                continue
            item = _parsed(item)
            is_filled = isinstance(item, Mapping | list) and item
            if is_filled and (CALL_WORD.fullmatch(folded) or _is_bare_function(folded, item)):
                yield under or str(key), None
            yield from _calls(item, under or str(key), depth - 1)


def _is_bare_function(key: str, item: Any) -> bool:
    return key == "function" and isinstance(item, Mapping) and item.keys() == {"name"}


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return value


def request_in(data: Mapping[Any, Any]) -> _Request | None:
    """The name and arguments in a map that has both. A tool's definition has a schema instead."""
    held = {fold(str(key)): value for key, value in data.items()}
    name = next((v for key, v in held.items() if key in _NAME_KEYS and isinstance(v, str)), None)
    for key in held.keys() & ARGUMENT_KEYS if name is not None else ():
        arguments = _parsed(held[key])
        if isinstance(arguments, Mapping):
            is_schema = "properties" in arguments or "description" in held
            if not (key == "parameters" and is_schema):
                return str(name), arguments
    return None


def refuse_unread_calls(
    extra: Mapping[str, Any], known: Collection[Mapping[str, Any]] = ()
) -> None:
    """Raise ValueError if these keys hold a call that repeats none of the `known`."""
    if at := find_call(extra, known):
        raise ValueError(f"a call in `{at}` is not read: give it in `tool_calls`")


def refuse_unread_text(extra: Mapping[str, Any]) -> None:
    """For a message in which no text was found: raise ValueError if one of these keys has some."""
    for key, value in extra.items():
        if not is_bookkeeping(key) and _holds_text(value, _DEPTH):
            raise ValueError(f"the text in `{key}` is not read: give it as `content`")


def _holds_text(value: Any, depth: int) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return not depth or any(_holds_text(item, depth - 1) for item in value)
    return isinstance(value, str) and bool(value.strip())
