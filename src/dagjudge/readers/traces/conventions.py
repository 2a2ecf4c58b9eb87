"""What a span says that it did, whichever convention its attributes follow.

A span may follow several conventions. The tables at the end list, for each field, the attributes
that may hold it, and the first that does counts. A function stands for an attribute that has to be
put together from others.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dagjudge.model.spans import Span, with_attributes
from dagjudge.readers.limits import MAX_DEPTH
from dagjudge.readers.lists import MALFORMED, parsed
from dagjudge.readers.messages.parts import Fragment, Reasoning, first
from dagjudge.readers.tool_calls import UNRECORDED, tool_names, tools_in

Attributes = Mapping[str, Any]
Source = str | Callable[[Attributes], Any]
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


@dataclass(eq=False)
class Operation:
    """Each field is None where the span does not say. `kind` is None if no convention is known.

    For a tool, `input` is the arguments and `output` the result. For a retrieval, `output` is the
    documents. For a model, both are messages in any format, or text.
    """

    kind: Kind | None = None
    tool_name: Any = None
    call_id: Any = None
    input: Any = None
    output: Any = None
    system: Any = None
    """A model's instructions, where they are kept apart from its messages."""
    not_tools: tuple[str, ...] | None = None
    """Names that a model calls although no tool runs, as for a structured answer."""


def unflattened(attributes: Attributes, prefix: str) -> list[Any] | None:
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
            if not (last == "arguments" and value in REDACTED):
                branch.setdefault(last, value)
    listed = _with_lists(tree)
    return listed if isinstance(listed, list) else None


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}


def _flat_content(content: Any) -> Any:
    """A flattened message's content: text, or its parts if the text is their JSON."""
    match parsed(content):
        case [{"type": _}, *_] as parts:
            return parts
    return content


# OpenTelemetry's GenAI and MCP conventions, and what Pydantic AI and Google's ADK add to them.

_ADK = "gcp.vertex.agent"
_ADK_MESSAGES = (f"{_ADK}.llm_request", f"{_ADK}.llm_response")


def _genai_kind(held: Attributes) -> Any:
    is_tool = held.get("gen_ai.tool.name") or held.get("mcp.method.name") == "tools/call"
    return "tool" if is_tool else held.get("gen_ai.operation.name")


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


def _output_tools(held: Attributes) -> tuple[str, ...] | None:
    match parsed(held.get("model_request_parameters")):
        case {"output_tools": [*tools]}:
            return tuple(tool["name"] for tool in tools)
    return None


def _events(held: Attributes, names: str) -> list[Mapping[str, Any]]:
    """An older convention has an event for each message."""
    events = parsed(held.get("events"))
    maps = (each for each in events if isinstance(each, Mapping)) if type(events) is list else ()
    return [event for event in maps if re.fullmatch(names, str(event.get("event.name")))]


def _input_events(held: Attributes) -> list[Any] | None:
    return list(map(_event_message, _events(held, r"gen_ai\..*\.message"))) or None


def _event_message(event: Mapping[str, Any]) -> dict[str, Any]:
    content = parsed(event.get("content"))
    is_bedrock = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return {
        "role": event["event.name"].split(".")[1],
        "content": content if is_bedrock else event.get("content"),
        "tool_calls": parsed(event.get("tool_calls")),
        "tool_call_id": event.get("id"),
    }


def _output_events(held: Attributes) -> list[Any] | None:
    said = (parsed(event["message"]) for event in _events(held, r"gen_ai\.choice"))
    messages = (each if isinstance(each, Mapping) else {"content": each} for each in said)
    return [{"role": "assistant", **message} for message in messages] or None


# OpenInference and OpenLLMetry spread each message over attributes. Koog does as OpenLLMetry.


def _spread(prefix: str, role: str, read: Callable[[dict[str, Any]], Any]) -> Source:
    def messages(held: Attributes) -> list[Any] | None:
        items = (item for item in unflattened(held, prefix) or () if [*item] != ["finish_reason"])
        return [read({"role": role} | item) for item in items] or None

    return messages


def _openinference(item: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {"role": item["role"]} | item["message"]
    calls = [each["tool_call"] for each in message.pop("tool_calls", ())]
    calls = [call if "arguments" in call["function"] else call | UNRECORDED for call in calls]
    if name := message.pop("function_call_name", None):
        calls.append({"name": name, "arguments": message.pop("function_call_arguments_json", None)})
    parts = [_openinference_part(each["message_content"]) for each in message.pop("contents", ())]
    # Such a part only marks where a call stood.
    parts = [part for part in parts if not (calls and part.get("type") == "tool_use")]
    content = parts or _flat_content(message.get("content"))
    return message | {"content": content, "tool_calls": calls or None}


def _openinference_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    match part:
        case {"type": "reasoning"}:
            return {"type": "reasoning", "text": part.get("text", "")}
        case {"image": {"image": {"url": url}}}:
            return {"type": "image", "url": url}
        case {"text": text}:
            return {"type": "text", "text": text}
    return part


def _openllmetry(message: dict[str, Any]) -> dict[str, Any]:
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
    return message | {"content": _flat_content(content)}


# The telemetry of the Vercel AI SDK.


def _vercel_kind(held: Attributes) -> str | None:
    operation = str(held.get("ai.operationId"))
    if operation == "ai.toolCall" or "ai.toolCall.name" in held:
        return "tool"
    if not operation.startswith("ai."):
        return None
    return "llm" if operation.endswith((".doGenerate", ".doStream")) else "agent"


def _vercel_response(held: Attributes) -> list[Any] | None:
    text = first(held, "ai.response.text", "ai.result.text", "ai.response.object")
    calls = parsed(first(held, "ai.response.toolCalls", "ai.result.toolCalls"))
    if text is None and not calls:
        return None
    for call in calls or ():
        call.pop("toolCallType", None)
    thought = held.get("ai.response.reasoning")
    said = {"content": text, "tool_calls": calls or None, "hidden_reasoning": thought}
    return [{"role": "assistant", **said}]


# Langfuse, whose types `span` and `event` say nothing, and LangSmith.


def _langfuse_input(held: Attributes) -> Any:
    given = first(held, "langfuse.observation.input", "langfuse.trace.input")
    if isinstance(messages := parsed(given), list):
        return [message for message in messages if not _defines_a_tool(message)]
    return given


def _defines_a_tool(message: Any) -> bool:
    """Its LangChain handler lists the tools on offer as if they were results."""
    match message:
        case {"role": "tool", "content": {"function": {"name": _}} | {"input_schema": _}}:
            return "tool_call_id" not in message
    return False


def _langfuse_result(held: Attributes) -> Any:
    returned = held.get("langfuse.observation.output")
    return text if isinstance(text := parsed(returned), str) else returned


def _langsmith_kind(held: Attributes) -> Any:
    """A `chain` says nothing, because an export often holds only the root of each trace."""
    name = held.get("langsmith.span.kind")
    return None if _KINDS.get(str(name).lower()) == "other" else name


def _langsmith_result(held: Attributes) -> Any:
    value = parsed(held.get("output.value")) if "langsmith.span.kind" in held else None
    return value["output"] if isinstance(value, dict) and [*value] == ["output"] else None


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


def _decoded(key: str) -> Source:
    """For an attribute that is always JSON text, as all of MLflow's are."""
    return lambda held: parsed(held.get(key))


_KIND: tuple[Source, ...] = (
    *(_genai_kind, "openinference.span.kind", "llm.request.type", "traceloop.span.kind"),
    *(_vercel_kind, _decoded("mlflow.spanType"), "langfuse.observation.type", _langsmith_kind),
)
_OF_A_TOOL: dict[str, tuple[Source, ...]] = {
    "tool_name": ("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name"),
    "call_id": ("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"),
    "input": (
        *("gen_ai.tool.call.arguments", "tool_arguments", f"{_ADK}.tool_call_args"),
        *("traceloop.entity.input", "ai.toolCall.args", "ai.toolCall.input"),
        *(_decoded("mlflow.spanInputs"), "langfuse.observation.input", "input.value"),
    ),
    "output": (
        *("gen_ai.tool.call.result", "tool_response", f"{_ADK}.tool_response"),
        *("traceloop.entity.output", "ai.toolCall.result", "ai.toolCall.output"),
        *(_decoded("mlflow.spanOutputs"), _langfuse_result, _langsmith_result, "output.value"),
    ),
}
_OF_A_RETRIEVAL: dict[str, tuple[Source, ...]] = {
    "output": (
        "gen_ai.retrieval.documents",
        lambda held: unflattened(held, "reranker.output_documents"),
        lambda held: unflattened(held, "retrieval.documents"),
        *("traceloop.entity.output", "mlflow.spanOutputs", "langfuse.observation.output"),
        "output.value",
    ),
}
_OF_ANY_OTHER: dict[str, tuple[Source, ...]] = {
    "input": (
        *("gen_ai.input.messages", "gen_ai.prompt", f"{_ADK}.llm_request", _input_events),
        _spread("llm.input_messages", "user", _openinference),
        _spread("gen_ai.prompt", "user", _openllmetry),
        *("traceloop.entity.input", "ai.prompt.messages", "ai.prompt"),
        *(_decoded("mlflow.spanInputs"), _langfuse_input, "input.value"),
    ),
    "output": (
        *("gen_ai.output.messages", "gen_ai.completion", f"{_ADK}.llm_response"),
        *("final_result", _output_events),
        _spread("llm.output_messages", "assistant", _openinference),
        _spread("gen_ai.completion", "assistant", _openllmetry),
        *("traceloop.entity.output", _vercel_response, _decoded("mlflow.spanOutputs")),
        *("langfuse.observation.output", "langfuse.trace.output", "output.value"),
    ),
    "system": (_decoded("gen_ai.system_instructions"),),
    "not_tools": (_output_tools,),
}


def _values(held: Attributes, sources: Sequence[Source]) -> Iterator[Any]:
    values = (held.get(each) if isinstance(each, str) else each(held) for each in sources)
    return (v for v in values if v is not None and not (isinstance(v, str) and v in HIDDEN))


def _kind_of(span: Span) -> Kind | None:
    held = span.attributes
    if kind := next(filter(None, (_KINDS.get(str(v).lower()) for v in _values(held, _KIND))), None):
        return kind
    if "tool.name" in held:
        return "tool"
    if "gen_ai.request.model" in held and "gen_ai.operation.name" not in held:
        return "other" if "embed" in span.name.lower() else "model"
    return None


def operation_of(span: Span) -> Operation:
    """What the span did."""
    if not span.attributes:
        return Operation()
    # The ADK writes `{}` for messages that it leaves out.
    held = span.attributes | {k: None for k in _ADK_MESSAGES if span.attributes.get(k) == "{}"}
    if _ran_no_tool(span):
        return Operation("other", not_tools=(str(held.get("gen_ai.tool.name")),))
    try:
        kind = _kind_of(span)
        table = {"tool": _OF_A_TOOL, "retrieval": _OF_A_RETRIEVAL}.get(str(kind), _OF_ANY_OTHER)
        fields: dict[str, Any] = {name: next(_values(held, table[name]), None) for name in table}
    except MALFORMED:
        raise ValueError(f"the attributes of the span `{span.name}` are malformed") from None
    return Operation(kind, **fields)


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
