"""Checks of the names that a rule gives to things."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dagjudge.engine import types
from dagjudge.errors import suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter

if TYPE_CHECKING:
    from dagjudge.compiler.resolving.resolver import Resolver

OTHER_NAMES = {
    "True": "true",
    "False": "false",
    "None": "null",
    "actual_output": "output",
    "response": "output",
    "inputs": "input",
    "question": "input",
    "query": "input",
    "messages": "turns",
}


def check_field(name: syntax.Name, reporter: Reporter) -> None:
    """Of a name that `with` or `given` assigns to."""
    reporter.refer(name, "field")
    if name.text not in types.FIELDS:
        hint = suggest(OTHER_NAMES.get(name.text, name.text), types.FIELDS)
        reporter.error("unknown-field", name.span, f"A case has no field `{name.text}`.", hint)


def check_name(name: syntax.Name, reporter: Reporter) -> None:
    """Refuse a reserved word where something is given a name."""
    if name.text in syntax.RESERVED:
        message = f"`{name.text}` is a reserved word."
        reporter.error("reserved-name", name.span, message, "Choose another name.")


def parameter_defaults(
    parameters: Sequence[syntax.Parameter], resolver: Resolver
) -> dict[str, Any]:
    first: dict[str, syntax.Name] = {}
    for parameter in parameters:
        name = parameter.name
        check_name(name, resolver.reporter)
        if first.setdefault(name.text, name) is not name:
            resolver.reporter.duplicate(f"`{name.text}`", name.span, first[name.text].span)
    return {p.name.text: resolver.literal(p.default) for p in parameters if p.default}
