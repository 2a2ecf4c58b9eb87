"""Compiles a metric's `on` or `each`, which makes its whole graph run once for each unit."""

import re
from collections.abc import Mapping
from dataclasses import replace

from dagjudge.engine import types
from dagjudge.engine.expressions import Loop
from dagjudge.engine.graph import Node, Routing
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.symbols import Symbol
from dagjudge.model.values import brief
from dagjudge.nodes.per_unit import ForEach, OnCalls
from dagjudge.resolver.base import Needs, Resolver
from dagjudge.resolver.names import check_name

PER_UNIT_SETTINGS = ("on", "each")


def find_per_unit(metric: syntax.Metric, reporter: Reporter) -> syntax.Setting | None:
    """The metric's one `on` or `each`."""
    settings = (line for line in metric.body if isinstance(line, syntax.Setting))
    found = [line for line in settings if line.name.text in PER_UNIT_SETTINGS and line.clauses]
    for other in found[1:]:
        hint = 'Name all tools in one line, as in `on "a", "b"`, or write another metric.'
        message = "A metric has only one `on` or `each`."
        reporter.error("duplicate", other.name.span, message, hint)
    return found[0] if found else None


def unit_names(setting: syntax.Setting | None) -> list[syntax.Name]:
    if setting and setting.name.text == "on":
        return [replace(setting.name, text="call")]
    return [
        name for c in (setting.clauses if setting else ()) for name in (c.name, *c.others) if name
    ]


def unit_symbols(setting: syntax.Setting | None, reporter: Reporter) -> Mapping[str, Symbol]:
    if setting and setting.name.text == "on":
        return {"call": Symbol("variable", "call")}
    symbols = {}
    for name in unit_names(setting):
        check_name(name, reporter)
        symbols[name.text] = Symbol.defined("variable", name, reporter.source)
        reporter.refer(name, symbols[name.text])
    return symbols


def compile_per_unit(setting: syntax.Setting, resolver: Resolver) -> tuple[Node, Needs]:
    """The node that stands for the setting. It also gives the resolver the type of the unit."""
    names, clause, reporter = unit_names(setting), setting.clauses[-1], resolver.reporter
    resolver = replace(resolver, needs=Needs())
    is_on = setting.name.text == "on"
    if is_on:
        over = resolver.field("tools_called")
    else:
        wanted = types.LIST | types.MAP if len(names) == 2 else types.LIST
        over = resolver.resolve(clause.value, wanted)
    if resolver.needs.reads_unit:
        message = f"The list cannot read `{names[0].text}`, which is one of its own items."
        reporter.error("out-of-reach", clause.value.span, message)
    if len(names) == 1:
        resolver.parameters[names[0].text] = over.type.item or types.ANY
    with resolver.conditionally():
        conditions = tuple(map(resolver.condition, clause.conditions))
    for vertex, span in resolver.needs.reads.items():
        hint = "Let the node branch to `skip` where the metric does not apply."
        message = f"`{setting.name.text}` cannot read the node `{vertex.node}`."
        reporter.error("out-of-reach", span, message, hint)
    parts = Loop(tuple(name.text for name in names), over, conditions), resolver.needs.is_pure
    kind = OnCalls(*parts, _tools(setting, resolver)) if is_on else ForEach(*parts)
    written = syntax.Node(setting.span, setting.name, names[0], clause.value, None, ())
    return Node(names[0].text, kind, Routing(), written, False, (), {None: ()}), resolver.needs


def _tools(setting: syntax.Setting, resolver: Resolver) -> tuple[str, ...]:
    tools = []
    for clause in setting.clauses:
        if not isinstance(tool := resolver.literal(clause.value), str):
            continue
        # Such a name would never be called, and the metric would skip every case.
        if not tool or re.search(r"^\s|\s$|[,|^$]", tool):
            hint = 'Write each name in its own quotes. `*` stands for any characters: "update_*".'
            message = f"{brief(tool)} is not the name of a tool."
            resolver.reporter.error("bad-value", clause.value.span, message, hint)
        tools.append(tool)
    return tuple(tools)
