"""What a span says that it did, whichever convention its attributes follow."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dagjudge.model.spans import Span, with_attributes
from dagjudge.readers.limits import MAX_DEPTH
from dagjudge.readers.lists import MALFORMED, parsed
from dagjudge.readers.messages.parts import Fragment, Reasoning, first
from dagjudge.readers.tool_calls import UNRECORDED, tool_names, tools_in

Kind = Literal["tool", "model", "retrieval", "other"]
REDACTED = ("__REDACTED__", "<redacted>")
HIDDEN = (*REDACTED, "N/A", "<truncated due to size exceeding limit>")
"""What tracers write in the place of a value that they leave out."""
DROPPED_ATTRIBUTES = "otel.dropped_attributes_count"
DROPPED_EVENTS = "otel.dropped_events_count"
_KIND_NAMES: dict[Kind, str] = {
    "model": "llm chat chat_model completion text_completion generate_content generation",
    "tool": "tool execute_tool",
    "retrieval": "retrieval retriever reranker",
    "other": "agent create_agent invoke_agent workflow invoke_workflow chain task prompt parser "
    "memory embedding embeddings rerank evaluator guardrail",
}
"""What the conventions call each kind of span."""
_KINDS = {name: kind for kind, names in _KIND_NAMES.items() for name in names.split()}


@dataclass
class Operation:
    """Each field is None where the span does not say. `kind` is None if no convention is known.

    For a tool, `input` is the arguments and `output` the result. For a retrieval, `output` is the
    documents. For a model, both are messages in any format, or text.
    """

    kind: Kind | None = None
    tool: Any = None
    call_id: Any = None
    input: Any = None
    output: Any = None
    system: Any = None
    """A model's instructions, where they are kept apart from its messages."""
    not_tools: tuple[str, ...] | None = None
    """Names that a model calls although no tool runs, as for a structured answer."""


def _kind(name: Any) -> Kind | None:
    return _KINDS.get(str(name).lower())


def unflattened(attributes: Mapping[str, Any], prefix: str) -> list[Any] | None:
    """The list that attributes such as `PREFIX.0.role` spell out, or None if there are none."""
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}.") and key[len(prefix) + 1 :][:1].isdecimal():
            *path, last = key[len(prefix) + 1 :].split(".", MAX_DEPTH)
            branch = tree
            for step in path:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch.setdefault(last, value)
    listed = _with_lists(tree)
    return listed if isinstance(listed, list) else None


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}


def flat_content(content: Any) -> Any:
    """A flattened message's content: text, or its parts if the text is their JSON."""
    match parsed(content):
        case [{"type": _}, *_] as parts:
            return parts
    return content


# OpenTelemetry's GenAI and MCP conventions, and what Pydantic AI and Google's ADK add to them.

_ADK = "gcp.vertex.agent"


def _genai(span: Span) -> Operation:
    held = span.attributes
    name = held.get("gen_ai.tool.name")
    if _ran_no_tool(span):
        return Operation("other", not_tools=(str(name),))
    kind = _kind(held.get("gen_ai.operation.name"))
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


# OpenInference, which Arize and Phoenix use.


def _openinference(span: Span) -> Operation:
    held = span.attributes
    kind = _kind(held.get("openinference.span.kind"))
    operation = Operation(kind, held.get("tool.name"), held.get("tool.id"))
    if kind == "retrieval":
        documents = unflattened(held, "reranker.output_documents")
        operation.output = documents or unflattened(held, "retrieval.documents")
    elif kind != "tool":
        operation.input = _openinference_messages(held, "llm.input_messages", "user")
        operation.output = _openinference_messages(held, "llm.output_messages", "assistant")
    return operation


def _openinference_messages(held: Mapping[str, Any], prefix: str, role: str) -> list[Any] | None:
    items = unflattened(held, prefix)
    return items and [_openinference_message({"role": role} | item["message"]) for item in items]


def _openinference_message(message: dict[str, Any]) -> dict[str, Any]:
    calls = [each["tool_call"] for each in message.pop("tool_calls", ())]
    calls = [call if "arguments" in call["function"] else call | UNRECORDED for call in calls]
    if name := message.pop("function_call_name", None):
        calls.append({"name": name, "arguments": message.pop("function_call_arguments_json", None)})
    parts = [
        part
        for each in message.pop("contents", ())
        if (part := _openinference_part(each, bool(calls)))
    ]
    content = parts or flat_content(message.get("content"))
    return message | {"content": content, "tool_calls": calls or None}


def _openinference_part(item: Mapping[str, Any], has_calls: bool) -> Any:
    match part := item["message_content"]:
        case {"type": "tool_use"} if has_calls:  # It only marks where a call stood.
            return None
        case {"type": "reasoning"}:
            return {"type": "reasoning", "text": part.get("text", "")}
        case {"image": {"image": {"url": url}}}:
            return {"type": "image", "url": url}
        case {"text": text}:
            return {"type": "text", "text": text}
    return part


# Traceloop's OpenLLMetry. Others, such as Koog, flatten their messages in the same way.


def _openllmetry(span: Span) -> Operation:
    held = span.attributes
    kind = _kind(first(held, "llm.request.type", "traceloop.span.kind"))
    return Operation(
        kind,
        tool=held.get("traceloop.entity.name"),
        input=_openllmetry_messages(held, "gen_ai.prompt", "user")
        or held.get("traceloop.entity.input"),
        output=_openllmetry_messages(held, "gen_ai.completion", "assistant")
        or held.get("traceloop.entity.output"),
    )


def _openllmetry_messages(held: Mapping[str, Any], prefix: str, role: str) -> list[Any] | None:
    items = [item for item in unflattened(held, prefix) or () if item.keys() - {"finish_reason"}]
    return [_openllmetry_message({"role": role} | item) for item in items] or None


def _openllmetry_message(message: dict[str, Any]) -> dict[str, Any]:
    content = message.get("content")
    match parsed(content):
        case [{"function": {"name": _}}, *_] as calls:  # Koog
            return Fragment(role="assistant", tool_calls=calls)
    if message["role"] == "thinking":
        return Fragment(role="assistant", content=[Reasoning(content or "")])
    if calls := parsed(message.get("tool_calls")):
        message["tool_calls"] = [
            call if call.keys() & {"arguments", "function"} else call | UNRECORDED for call in calls
        ]
    return message | {"content": flat_content(content)}


# The telemetry of the Vercel AI SDK.


def _vercel(span: Span) -> Operation:
    held = span.attributes
    operation = str(held.get("ai.operationId", ""))
    if operation == "ai.toolCall" or "ai.toolCall.name" in held:
        return Operation(
            "tool",
            held.get("ai.toolCall.name"),
            held.get("ai.toolCall.id"),
            first(held, "ai.toolCall.args", "ai.toolCall.input"),
            first(held, "ai.toolCall.result", "ai.toolCall.output"),
        )
    if not operation.startswith("ai."):
        return Operation()
    kind: Kind = "model" if operation.endswith((".doGenerate", ".doStream")) else "other"
    return Operation(
        kind, input=first(held, "ai.prompt.messages", "ai.prompt"), output=_vercel_response(held)
    )


def _vercel_response(held: Mapping[str, Any]) -> list[Any] | None:
    text = first(held, "ai.response.text", "ai.result.text", "ai.response.object")
    calls = parsed(first(held, "ai.response.toolCalls", "ai.result.toolCalls"))
    if text is None and not calls:
        return None
    for call in calls or ():
        call.pop("toolCallType", None)
    thought = held.get("ai.response.reasoning")
    said = {"content": text, "tool_calls": calls or None, "hidden_reasoning": thought}
    return [{"role": "assistant", **said}]


# MLflow's tracing, in which every attribute is JSON text.


def _mlflow(span: Span) -> Operation:
    kind, given, returned = (
        parsed(span.attributes.get(f"mlflow.span{key}")) for key in ("Type", "Inputs", "Outputs")
    )
    return Operation(_kind(kind), input=given, output=returned)


# Langfuse. Its types `span` and `event` say nothing: a tool may be either.


def _langfuse(span: Span) -> Operation:
    held = span.attributes
    kind = _kind(held.get("langfuse.observation.type"))
    levels = ("observation",) if kind in ("tool", "retrieval") else ("observation", "trace")
    given = first(held, *(f"langfuse.{level}.input" for level in levels))
    returned = first(held, *(f"langfuse.{level}.output" for level in levels))
    if kind == "model" and isinstance(messages := parsed(given), list):
        given = [message for message in messages if not _defines_a_tool(message)]
    if kind == "tool" and isinstance(text := parsed(returned), str):
        returned = text
    return Operation(kind, input=given, output=returned)


def _defines_a_tool(message: Any) -> bool:
    """Its LangChain handler lists the tools on offer as if they were results."""
    match message:
        case {"role": "tool", "content": {"function": {"name": _}} | {"input_schema": _}}:
            return "tool_call_id" not in message
    return False


# LangSmith. A `chain` says nothing, because an export often holds only the root of each trace.


def _langsmith(span: Span) -> Operation:
    kind = _kind(span.attributes.get("langsmith.span.kind"))
    match kind, parsed(span.attributes.get("output.value")):
        case "tool", {"output": result, **others} if not others:
            return Operation(kind, output=result)
    return Operation(None if kind == "other" else kind)


# A user's own attributes, which `--map span.tool=ATTRIBUTE` copies to ones that are read.

TARGETS = {
    "span.tool": "gen_ai.tool.name",
    "span.arguments": "gen_ai.tool.call.arguments",
    "span.result": "gen_ai.tool.call.result",
    "span.model": "gen_ai.request.model",
    "span.input": "input.value",
    "span.output": "output.value",
}
HOW_TO_NAME = (
    "If its spans have attributes of your own, name them, as in `--map span.tool=app.tool "
    "--map span.arguments=app.args --map span.model=app.model` (from Python, in `mapping`)."
)
_TOOL_ATTRIBUTE = "dagjudge.tool_attribute"


def _own(span: Span) -> Operation:
    held = span.attributes
    kind: Kind | None = None
    if "tool.name" in held:
        kind = "tool"
    elif "gen_ai.request.model" in held and "gen_ai.operation.name" not in held:
        kind = "other" if "embed" in span.name.lower() else "model"
    return Operation(kind, input=held.get("input.value"), output=held.get("output.value"))


def names_its_tools(span: Span) -> bool:
    """Whether the user said which attribute marks a call, so that a trace without it has none."""
    return _TOOL_ATTRIBUTE in span.attributes


def renamed(spans: Sequence[Span], mapping: Mapping[str, str], seen: Collection[str]) -> list[Span]:
    """The spans with the mapped attributes copied. `seen` are those that some trace has had."""
    added = [
        {TARGETS[key]: held[name] for key, name in mapping.items() if name in held}
        for held in (span.attributes for span in spans)
    ]
    if added and mapping.get("span.tool") in seen:
        added[0][_TOOL_ATTRIBUTE] = mapping["span.tool"]
    return with_attributes(spans, added)


# A span may follow several. Each field comes from the first that has it.
_READERS = (
    _genai,
    _openinference,
    _openllmetry,
    _vercel,
    _mlflow,
    _langfuse,
    _langsmith,
    _own,
)


def offered_tools(span: Span, operation: Operation) -> list[str]:
    """The names of the tools that a span says were on offer."""
    held = span.attributes
    listed = [item["tool"]["json_schema"] for item in unflattened(held, "llm.tools") or ()]
    definitions = (
        parsed(first(held, "gen_ai.tool.definitions", "ai.prompt.tools", "mlflow.chat.tools"))
        or listed
        or unflattened(held, "llm.request.functions")
    )
    if isinstance(definitions, list):
        return tool_names(list(map(parsed, definitions)))
    requests = (held.get("model_request_parameters"), operation.input, held.get("input.value"))
    return next(filter(None, map(tools_in, map(parsed, requests))), [])


def operation_of(span: Span) -> Operation:
    """What the span did."""
    fields: dict[str, Any] = {}
    for read in reversed(_READERS) if span.attributes else ():
        try:
            said = vars(read(span))
        except MALFORMED:
            raise ValueError(f"the attributes of the span `{span.name}` are malformed") from None
        fields |= {
            name: value
            for name, value in said.items()
            if value is not None and not (isinstance(value, str) and value in HIDDEN)
        }
    return Operation(**fields)
