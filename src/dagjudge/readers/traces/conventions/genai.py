"""OpenTelemetry's GenAI and MCP conventions, and what Pydantic AI and Google's ADK add to them."""

from collections.abc import Mapping
from typing import Any

from dagjudge.readers.messages.parts import first
from dagjudge.readers.spans import Span
from dagjudge.readers.traces.operation import Kind, Operation, flat_content, parsed

_KINDS: dict[str, Kind] = {
    "chat": "model",
    "text_completion": "model",
    "generate_content": "model",
    "execute_tool": "tool",
    "retrieval": "retrieval",
    "embeddings": "other",
    "create_agent": "other",
    "invoke_agent": "other",
    "invoke_workflow": "other",
}
_ADK = "gcp.vertex.agent"


def read(span: Span) -> Operation:
    held = span.attributes
    name = held.get("gen_ai.tool.name")
    if _ran_no_tool(span):
        return Operation("other", not_tools=(str(name),))
    kind = _KINDS.get(str(held.get("gen_ai.operation.name")))
    if name or kind == "tool" or held.get("mcp.method.name") == "tools/call":
        arguments = ("gen_ai.tool.call.arguments", "tool_arguments", f"{_ADK}.tool_call_args")
        results = ("gen_ai.tool.call.result", "tool_response", f"{_ADK}.tool_response")
        call_id = held.get("gen_ai.tool.call.id")
        return Operation("tool", name, call_id, first(held, *arguments), first(held, *results))
    if kind == "retrieval":
        return Operation(kind, output=held.get("gen_ai.retrieval.documents"))
    asked, said = _events(held)
    inputs = ("gen_ai.input.messages", "gen_ai.prompt", f"{_ADK}.llm_request")
    outputs = ("gen_ai.output.messages", "gen_ai.completion", f"{_ADK}.llm_response")
    adk_left_out = {key: None for key in (inputs[-1], outputs[-1]) if held.get(key) == "{}"}
    return Operation(
        kind,
        input=first(held | adk_left_out, *inputs) or asked or None,
        output=first(held | adk_left_out, *outputs, "final_result") or said or None,
        system=parsed(held.get("gen_ai.system_instructions")),
        not_tools=_output_tools(held),
    )


def _ran_no_tool(span: Span) -> bool:
    """Pydantic AI also names a tool on a call that it put off, and on a run's output function.

    The ADK adds a span that sums up parallel calls.
    """
    texts = (span.name, span.attributes.get("logfire.msg"))
    return (
        "pydantic_ai.tool.deferral.name" in span.attributes
        or any(str(text).startswith("running output function") for text in texts)
        or span.attributes.get("gen_ai.tool.name") == "(merged tools)"
        or span.name in ("execute_tool (merged)", "execute_tool (merged tools)")
    )


def _output_tools(held: Mapping[str, Any]) -> tuple[str, ...] | None:
    match parsed(held.get("model_request_parameters")):
        case {"output_tools": [*tools]}:
            return tuple(tool["name"] for tool in tools)
    return None


def _events(held: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """The messages in and out, where an older convention has an event for each."""
    asked, said = [], []
    events = parsed(held.get("events"))
    for event in events if isinstance(events, list) else ():
        name = str(event.get("event.name")) if isinstance(event, Mapping) else ""
        if name == "gen_ai.choice":
            message = parsed(event["message"])
            is_whole = isinstance(message, Mapping)
            said.append({"role": "assistant", **(message if is_whole else {"content": message})})
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            content = parsed(event.get("content"))
            is_bedrock = isinstance(content, list) and all(isinstance(c, dict) for c in content)
            asked.append(
                {
                    "role": name.split(".")[1],
                    "content": content if is_bedrock else flat_content(event.get("content")),
                    "tool_calls": parsed(event.get("tool_calls")),
                    "tool_call_id": event.get("id"),
                }
            )
    return asked, said
