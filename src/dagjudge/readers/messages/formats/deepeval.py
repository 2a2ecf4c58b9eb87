"""DeepEval's turns, which keep the calls of MCP tools apart from the others."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.lists import as_data, as_list
from dagjudge.readers.messages.parts import first
from dagjudge.readers.tool_calls import call_fields

_MCP = ("mcp_tools_called", "mcpToolsCalled")


def unwrap(item: Any) -> list[Any] | None:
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
