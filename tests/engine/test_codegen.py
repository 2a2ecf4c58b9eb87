"""The compiled form of an expression gives what the expression itself does, or gives up."""

import random

import pytest
from support.rules import metric

import dagjudge
from dagjudge.api.rules import rule_of
from dagjudge.engine.codegen import compiled
from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Stop, finish
from dagjudge.engine.walker import Walk

CALLS = [{"name": "a", "arguments": {"n": 1}, "output": '{"n": 2}'}, {"name": "b"}]
CASE = dagjudge.Case(
    output="One. Two.",
    turns=[{"role": "user", "content": "é"}, {"role": "assistant", "tools_called": CALLS}],
    metadata={"n": 3, "x": 0.1, "t": "3", "e": "e\u0301", "none": None, "l": [1, 2.0, True]},
)
LETS = "let m = metadata\nlet gone = metadata.gone\nlet two = 1 + 1\nlet f(a, b = 2) = [a, b][0]"
LEAVES = [
    *["0", "1", "3", "0.3", "true", '"3"', '"é"', "null", "[]", "two", "gone", "input", "output"],
    *["m.n", "m.x", "m.t", "m.e", "m.none", "m.l", "m", "turns[1]", "tools_called[1]", "v"],
]
FORMS = [
    *[
        f"(A {symbol} B)"
        for symbol in ["+", "-", "*", "/", "==", "!=", "<", ">=", "in", "and", "or"]
    ],
    *[
        "(not A)",
        "(A if B else C)",
        "[A, B]",
        '{"k": A}',
        "A[B]",
        "A[B:]",
        "f(A)",
        "f(b = A, a = B)",
    ],
    *["A.n", "A.name", "A.result", "exists(A)", "exists(A.n)", "count(A)", "text(A)", "last(A)"],
    *["[A for v in B if C]", "any(A for v in B)", "[v for _, v in A]", "mean(A)", "max(A, B)"],
    *["before(A)", "calls(after(A))[:1]", 'earlier(A, "*")', "answered(A)", '"${m.n} ${v}"'],
]


def random_expression(draw, depth):
    if not depth:
        return draw.choice(LEAVES)
    parts = {name: random_expression(draw, draw.randrange(depth)) for name in "ABC"}
    return "".join(parts.get(letter, letter) for letter in draw.choice(FORMS))


def test_random_expressions_agree_with_their_definition():
    draw, values, checked = random.Random(0), 0, 0
    while checked < 400:
        text = random_expression(draw, 3)
        try:
            nodes = f"start s; report c; check s: true; check c: [{text} for v in [m.n]]"
            definition = rule_of(metric(nodes, LETS)).definition
        except dagjudge.RuleError:
            continue
        checked += 1
        expression = definition.nodes["c"].kind.expression
        try:
            expected = finish(expression.evaluate(Scope(Walk(definition, {}, CASE, None), {})))
        except Stop:
            with pytest.raises(Exception):  # noqa: B017, PT011
                compiled(expression)(Scope(Walk(definition, {}, CASE, None), {}))
            continue
        values += 1
        given = compiled(expression)(Scope(Walk(definition, {}, CASE, None), {}))
        assert repr(given) == repr(expected), text
    assert values > 100


def test_a_rules_text_never_becomes_source():
    hostile = "'); raise SystemExit #"
    rule = metric(f'check c: metadata["{hostile}"] == "{hostile}" and all(s for s in [true])')
    assert rule.measure(metadata={hostile: hostile}).passed
    code = compiled(rule_of(rule).definition.nodes["c"].kind.expression).__code__
    assert hostile not in repr((code.co_consts, code.co_names))


def test_a_users_function_runs_once_although_the_failure_is_explained():
    calls = []
    rule = metric(
        "check c: noted(output) and true", functions={"noted": lambda v: bool(calls.append(v))}
    )
    assert (rule.measure(output="a").score, calls) == (0, ["a"])
