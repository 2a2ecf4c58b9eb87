"""The names that a rule file defines, their mentions, and the arguments that name parameters.

A symbol comes from the text alone, so a metric with errors can still be referred to.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from dagjudge.engine import types
from dagjudge.engine.calls import Signature
from dagjudge.engine.graph import Definition
from dagjudge.errors import listed, suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import Role, Symbol, descendants

WORD_ROLES: dict[str, Role] = {
    "start": "node",
    "report": "node",
    "score": "function",
    "judge": "judge",
    "escalate": "judge",
    "gives": "keyword",
    "asks": "keyword",
}
"""The settings that take a bare word in place of an expression, and what it names."""


def define(written: syntax.Metric | syntax.Let, reporter: Reporter) -> Symbol:
    """Of two members with one spelling, the first counts."""
    role: Role = "function" if written.parameters is not None else "let"
    role = "metric" if isinstance(written, syntax.Metric) else role
    symbol = Symbol.defined(role, written.name, reporter.source)
    reporter.refer(written.name, symbol)
    for role, name in _members(written):
        member = Symbol.defined(role, name, reporter.source)
        reporter.refer(name, symbol.members.setdefault(name.text, member))
    return symbol


def _members(written: syntax.Metric | syntax.Let) -> Iterator[tuple[Role, syntax.Name]]:
    for parameter in written.parameters or ():
        yield "parameter", parameter.name
    for line in written.body if isinstance(written, syntax.Metric) else ():
        if isinstance(line, syntax.Node) and line.name:
            yield "node", line.name


def symbol_of(metric: Definition) -> Symbol:
    """For a standard metric, which was compiled on its own."""
    symbol = define(metric.written, Reporter(metric.source))
    for name, node in metric.nodes.items():
        if node.kind.used:
            symbol.members[name].members.update(symbol_of(node.kind.used).members)
    return symbol


def member(symbols: Mapping[str, Symbol], name: syntax.Name, role: Role) -> Symbol | Role:
    found = symbols.get(name.text)
    return found if found and found.role == role else "unknown"


def refer_to_parameters(written: syntax.Expression, reporter: Reporter) -> Symbol | None:
    """Record the named arguments of a metric or a `let`. Gives what is called, once resolved."""
    callee = written.callee if isinstance(written, syntax.Call) else written
    called = reporter.mentions.get(
        (callee.name if isinstance(callee, syntax.Attribute) else callee).span
    )
    if called and called.source and isinstance(written, syntax.Call):
        for name in (argument.name for argument in written.arguments if argument.name):
            reporter.refer(name, member(called.members, name, "parameter"))
    return called


def refer_to_evidence(node: syntax.Node, reporter: Reporter) -> None:
    """An `example` gives its values under the names that `each` and `sees` show them by."""
    shown: dict[str, Symbol | None] = {}
    for clause in (*_clauses(node, "each"), *_clauses(node, "sees")):
        name = clause.name or _root(clause.value)
        if clause.name and clause.name.span not in reporter.mentions:
            reporter.refer(clause.name, Symbol.defined("evidence", clause.name, reporter.source))
        if name:
            shown[name.text] = reporter.mentions.get(name.span)
    for name in (clause.name for clause in _clauses(node, "example") if clause.name):
        first = words_of(name, reporter.source)[0]
        reporter.refer(first, shown.get(first.text) or "unknown")


def _clauses(node: syntax.Node, setting: str) -> Iterator[syntax.Clause]:
    for line in node.body:
        if isinstance(line, syntax.Setting) and line.name.text == setting:
            yield from line.clauses


def _root(path: syntax.Expression) -> syntax.Name | None:
    while isinstance(path, syntax.Attribute):
        path = path.owner
    return path if isinstance(path, syntax.Name) else None


def words_of(dotted: syntax.Name, source: Source) -> list[syntax.Name]:
    """Each name of `outer.inner`, with its own place."""
    words, start = [], dotted.span.start
    spellings = source.text[start : dotted.span.end].split(".")
    for text, spelling in zip(dotted.text.split("."), spellings, strict=False):
        begins = start + len(spelling) - len(spelling.lstrip())
        words.append(syntax.Name(SourceRange(begins, begins + len(spelling.strip())), text))
        start += len(spelling) + 1
    return words


def refer_to_nodes(dotted: syntax.Name, nodes: Mapping[str, Symbol], reporter: Reporter) -> None:
    for word in words_of(dotted, reporter.source):
        reporter.refer(word, found := member(nodes, word, "node"))
        nodes = found.members if isinstance(found, Symbol) else {}


def refer_to_quoted(
    written: syntax.Syntax, part_name: str, nodes: Mapping[str, Symbol], reporter: Reporter
) -> None:
    """A test names nodes in quotes where it compares them with `path`, or with `label`."""
    for part in descendants(written):
        if isinstance(part, syntax.Binary) and part_name in map(
            _owner_name, (part.left, part.right)
        ):
            for side in (part.left, part.right):
                for text in side.items if isinstance(side, syntax.List) else (side,):
                    if isinstance(text, syntax.Text) and (name := text.constant):
                        start = reporter.source.text.find(name, text.span.start + 1, text.span.end)
                        word = syntax.Name(SourceRange(start, start + len(name)), name)
                        if start >= 0 and (part_name == "path" or name in nodes):
                            reporter.refer(word, member(nodes, word, "node"))


def _owner_name(written: syntax.Expression) -> str | None:
    while isinstance(written, syntax.Index | syntax.Slice):
        written = written.owner
    return written.text if isinstance(written, syntax.Name) else None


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
