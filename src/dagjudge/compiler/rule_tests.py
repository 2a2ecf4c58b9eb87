"""Compiles a `test` block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dagjudge.engine.graph import Behaviour, BoundMetric, Definition
from dagjudge.engine.rule_tests import EXPECTABLE, RuleTest
from dagjudge.engine.scope import Expression
from dagjudge.errors import suggest
from dagjudge.language import syntax
from dagjudge.language.symbols import Symbol
from dagjudge.resolver.base import Resolver
from dagjudge.resolver.names import (
    check_field,
    match_arguments,
    refer_to_nodes,
    refer_to_parameters,
    refer_to_quoted,
)
from dagjudge.resolver.settings import Settings

TEST_SETTINGS = ("given", "assume", "expect")


def compile_test(
    written: syntax.Test,
    resolver: Resolver,
    find_metric: Callable[[syntax.Expression], Definition | None],
) -> RuleTest | None:
    reporter, head = resolver.reporter, written.metric
    resolver = replace(resolver, fields={})
    call = head if isinstance(head, syntax.Call) else syntax.Call(head.span, head, ())
    metric, title = find_metric(call.callee), resolver.literal(written.title)
    tested = refer_to_parameters(call, reporter)
    nodes = tested.members if tested else {}
    values = [resolver.literal(argument.value) for argument in call.arguments]
    names = match_arguments(metric.name, metric.signature, call, reporter) if metric else None
    settings = Settings(written.body, TEST_SETTINGS, "A test", resolver)
    for line in written.body:
        if not isinstance(line, syntax.Setting):
            message = "A test holds only `given`, `assume` and `expect`."
            reporter.error("misplaced", line.span, message)

    given = {}
    for name, value in settings.assignments("given").items():
        check_field(name, reporter)
        given[name.text] = resolver.resolve(value)
    assumed = {}
    for name, value in settings.assignments("assume", ["path"]).items():
        refer_to_nodes(name, nodes, reporter)
        if metric:
            assumed[name.text] = _assumption(name, value, metric, resolver)
        else:
            replace(resolver, reporter=reporter.muted()).resolve(value)
    parts = {name: Symbol("part", name) for name in EXPECTABLE}
    reader = replace(resolver, variables=dict(EXPECTABLE), symbols=parts)
    kinds = {name: node.kind.keyword for name, node in metric.nodes.items()} if metric else {}
    requirements = {name: symbol for name, symbol in nodes.items() if kinds.get(name) == "require"}
    expectations = []
    for clause in settings.clauses("expect", ["name", "path"]):
        if clause.name:
            reporter.error("single-equals", clause.span, "`=` does not compare.", "Write `==`.")
        else:
            expectations.append(reader.condition(clause.value))
            refer_to_quoted(clause.value, "path", nodes, reporter)
            refer_to_quoted(clause.value, "label", requirements, reporter)
    if not settings.span("expect"):
        hint = "For example: `expect score == 1`."
        reporter.error("missing-setting", written.title.span, "This test expects nothing.", hint)
    if not metric or names is None:
        return None
    rule = replace(
        BoundMetric.of(metric),
        arguments={**metric.defaults, **dict(zip(names, values, strict=True))},
    )
    line_number, _ = reporter.source.position(written.span.start)
    return RuleTest(str(title), line_number, rule, given, assumed, tuple(expectations))


def _assumption(
    name: syntax.Name, value: syntax.Expression, metric: Definition, resolver: Resolver
) -> Expression | str:
    words = name.text.split(".")
    for depth, word in enumerate(words, 1):
        if not (node := metric.nodes.get(word)):
            message = f"`{metric.name}` has no node named `{word}`."
            resolver.reporter.error("unknown-node", name.span, message, suggest(word, metric.nodes))
            return "skip"
        if depth < len(words) and not node.kind.used:
            message = f"`{word}` uses no metric, so there are no nodes inside it."
            resolver.reporter.error("unknown-node", name.span, message)
            return "skip"
        metric = node.kind.used or metric
    assert node
    if type(node.kind).assume is Behaviour.assume:
        message = f"`{name.text}` needs no judge, so its answer cannot be assumed."
        resolver.reporter.error("bad-setting", name.span, message, "Give it fields with `given`.")
    if isinstance(value, syntax.Name) and value.text in (*node.kind.exits, "skip"):
        resolver.reporter.refer(value, "keyword")
        return value.text
    return resolver.resolve(value)
