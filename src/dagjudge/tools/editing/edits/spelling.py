"""New text for a rule file: values as it spells them, and checks that a piece is what it says."""

from typing import Any, TypeVar

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.literals import quoted
from dagjudge.language.parser import parse, tokenize
from dagjudge.language.source import Source
from dagjudge.model.values import plain

_Sort = TypeVar("_Sort", bound=syntax.Syntax)
_WIDEST = 80


def literal(value: Any) -> str:
    """An expression whose value this is. A long list or map gets a line for each item."""
    value = plain(value)
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, list):
        return _bracketed("[", [literal(item) for item in value], "]")
    if isinstance(value, dict):
        if "$media" in value:
            raise DagjudgeError("An image or a file cannot be written into a rule file.")
        return _bracketed("{", [f"{quoted(k)}: {literal(v)}" for k, v in value.items()], "}")
    return {"None": "null", "True": "true", "False": "false"}.get(repr(value), repr(value))


def _bracketed(opening: str, items: list[str], closing: str) -> str:
    if len(line := ", ".join(items)) <= _WIDEST and "\n" not in line:
        return opening + line + closing
    return opening + indented("\n" + ",\n".join(items), "  ") + "\n" + closing


def indented(text: str, margin: str) -> str:
    """With the margin before each line but the first. Text in quotes keeps its meaning."""
    first, *others = text.split("\n")
    return "\n".join([first, *(margin + line if line else "" for line in others)])


def expression(text: str) -> str:
    """The text, if it is one expression."""
    text = text.strip()
    # Inside a list, nothing can follow the expression or be taken into it.
    _require(text, f"check _: {text}", syntax.Node, "one expression")
    head = _require(text, f"check _: [{text}]", syntax.Node, "one expression").head
    if not isinstance(head, syntax.List) or len(head.items) != 1:
        raise DagjudgeError(f"`{text}` is not one expression.")
    return text


def statement(text: str, sort: type[_Sort]) -> _Sort:
    """The tree of the text, if it is one statement of this sort."""
    return _require(text, text.strip(), sort, f"one {sort.__name__.lower()}")


def _require(text: str, written: str, sort: type[_Sort], wanted: str) -> _Sort:
    if not text.strip():
        raise DagjudgeError("This cannot be empty.")
    reporter = Reporter(Source("", f"metric _ {{\n{written}\n}}"))
    items = parse(reporter).items
    for found in reporter.in_order():
        raise DagjudgeError(f"{found.message} {found.hint}".strip())
    # A comment at its end would swallow what follows it on the line.
    is_closed = tokenize(written)[-1].kind != "COMMENT"
    match items:
        case [syntax.Metric(body=[line])] if isinstance(line, sort) and is_closed:
            return line
    raise DagjudgeError(f"`{text}` is not {wanted}.")
