"""What a span says that it did, whichever convention its attributes follow."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from dagjudge.readers.limits import MAX_DEPTH, parse_json

Kind = Literal["tool", "model", "retrieval", "other"]
HIDDEN = ("__REDACTED__", "<redacted>", "N/A")
"""What tracers write in the place of a value that they leave out."""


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


def parsed(value: Any) -> Any:
    """Attributes are flat, so lists and maps travel as JSON text. Other text stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError):
            return parse_json(value)
    return value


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
