"""Matches a call's arguments with the parameters of a function, a `let` or a metric."""

from dagjudge.engine.expressions.calls import Signature
from dagjudge.errors import listed, suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import SourceRange


def match_arguments(
    name: str, signature: Signature, written: syntax.Call, reporter: Reporter
) -> list[str] | None:
    """The parameter that each argument goes to, or None after an error."""
    errors = reporter.errors
    by_place, by_name = signature.by_place, signature.by_name
    everything = dict.fromkeys(by_place + by_name)
    takes = f"It takes {listed(everything)}." if everything else "It takes none."
    given: dict[str, SourceRange] = {}
    for position, argument in enumerate(written.arguments):
        if argument.name:
            parameter = argument.name.text
            if parameter in given:
                reporter.duplicate(f"The argument `{parameter}`", argument.span, given[parameter])
            elif parameter not in by_name and not signature.any_names:
                message = f"`{name}` has no parameter `{parameter}`."
                hint = suggest(parameter, by_name) or takes
                reporter.error("unknown-argument", argument.name.span, message, hint)
        else:
            parameter = by_place[position] if position < len(by_place) else f"*{position}"
            if any(earlier.name for earlier in written.arguments[:position]):
                message = "An argument without a name cannot follow a named one."
                reporter.error("bad-arguments", argument.span, message)
            elif position >= len(by_place) and not signature.any_places:
                message = f"`{name}` has no place for this argument."
                reporter.error("bad-arguments", argument.span, message, takes)
        given[parameter] = argument.span
    missing = [parameter for parameter in signature.required if parameter not in given]
    if missing and reporter.errors == errors:
        reporter.error("bad-arguments", written.span, f"`{name}` needs {listed(missing)}.", takes)
    return list(given) if reporter.errors == errors else None
