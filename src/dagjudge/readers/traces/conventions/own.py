"""A user's own attributes, which `--map span.tool=ATTRIBUTE` copies to ones that are read.

It also reads the attributes that several conventions share and that prove least.
"""

from collections.abc import Collection, Mapping, Sequence

from dagjudge.readers.spans import Span, with_attributes
from dagjudge.readers.traces.operation import Kind, Operation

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


def read(span: Span) -> Operation:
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
