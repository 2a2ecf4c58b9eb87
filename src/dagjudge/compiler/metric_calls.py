"""A metric with plain arguments, written outside a rule file: `max_duration(seconds = 2)`."""

from typing import Any

from dagjudge.compiler.resolving.resolver import Resolver
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.parser import parse_expression


def parse_metric_call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The metric's name, and its arguments without and with names."""
    written, reporter = parse_expression(text)
    call = written if isinstance(written, syntax.Call) else None
    resolver = Resolver(reporter, {}, fields={})
    places: list[Any] = []
    named: dict[str, Any] = {}
    for argument in call.arguments if call else ():
        value = resolver.literal(argument.value)
        if not argument.name:
            places.append(value)
        elif named.setdefault(argument.name.text, value) is not value:
            reporter.duplicate(f"`{argument.name.text}`", argument.span, argument.span)
    if not written or reporter.errors:
        problem = reporter.diagnostics[0].message if reporter.diagnostics else "It is no call."
        raise DagjudgeError(f'In `{text}`: {problem} For example: `contains(value = "refund")`.')
    return reporter.source.excerpt((call.callee if call else written).span), places, named
