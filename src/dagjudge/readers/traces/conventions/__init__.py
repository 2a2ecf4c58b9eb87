"""One module for each convention of attributes. Its `read(span)` gives an `Operation`."""

from typing import Any

from dagjudge.readers.spans import Span
from dagjudge.readers.traces.conventions import (
    genai,
    langfuse,
    mlflow,
    openinference,
    openllmetry,
    own,
    vercel,
)
from dagjudge.readers.traces.operation import HIDDEN, Operation

# A span may follow several. Each field comes from the first that has it.
_READERS = (
    genai.read,
    openinference.read,
    openllmetry.read,
    vercel.read,
    mlflow.read,
    langfuse.read,
    own.read,
)


def operation_of(span: Span) -> Operation:
    """What the span did."""
    fields: dict[str, Any] = {}
    for read in reversed(_READERS) if span.attributes else ():
        try:
            said = vars(read(span))
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"the attributes of the span `{span.name}` are malformed") from None
        fields |= {
            name: value
            for name, value in said.items()
            if value is not None and not (isinstance(value, str) and value in HIDDEN)
        }
    return Operation(**fields)
