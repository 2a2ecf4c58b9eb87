"""MLflow's tracing, in which every attribute is JSON text."""

from dagjudge.readers.spans import Span
from dagjudge.readers.traces.operation import Kind, Operation, parsed

_OTHERS = ("CHAIN", "AGENT", "WORKFLOW", "TASK", "PARSER", "EMBEDDING", "MEMORY", "GUARDRAIL")
_KINDS: dict[str, Kind] = {
    "LLM": "model",
    "CHAT_MODEL": "model",
    "TOOL": "tool",
    "RETRIEVER": "retrieval",
    "RERANKER": "retrieval",
    **dict.fromkeys(_OTHERS, "other"),
}


def read(span: Span) -> Operation:
    kind, given, returned = (
        parsed(span.attributes.get(f"mlflow.span{key}")) for key in ("Type", "Inputs", "Outputs")
    )
    return Operation(_KINDS.get(str(kind)), input=given, output=returned)
