from pathlib import Path

import pytest
from support.rules import metric

import dagjudge
from dagjudge import RuleError
from dagjudge.judges import ScriptedJudge


def result(source, functions=(), **fields):
    return dagjudge.compile(source, functions)["m"].measure(**fields)


def test_a_let_is_lazy_worked_out_once_and_no_node():
    calls = []
    source = """
    let size = measured(output)
    let never = error("Not read.")
    metric m(limit = 5) {
      let fits(least, most = 9) = least <= size and size <= min(most, limit)
      check c: fits(1) and fits(most = 3, least = 2)
    }"""
    rules = dagjudge.compile(source, {"measured": lambda text: calls.append(text) or len(text)})
    assert (rules["m"].measure(output="abc").score, calls) == (1, ["abc"])
    assert list(rules["m"].graph) == ["c"]


def test_a_let_is_worked_out_afresh_under_with():
    source = """let size = count(output)
    metric inner { check c: size == 1 }
    metric m { check both: size == 3 and u; use u: inner { with output = "a" } }"""
    assert result(source, output="abc").score == 1


def test_a_let_reads_nodes_and_serves_as_a_constant():
    source = """let mark = 0.9; let question = "Kind?"
    metric m {
      threshold mark
      let both = (a + b) / 2
      verdict v: both
      binary a: question { sees output }
      check b: false
    }"""
    found = result(source, output="", judge=ScriptedJudge({"a": True}))
    assert (found.score, found.passed) == (0.5, False)


def test_exists_sees_through_a_let_but_hides_no_other_error():
    source = "let plan = metadata.plan; let first(x) = x[0]\nmetric m { check c: exists(%s) }"
    for path in ("plan", "plan.name", "first([])"):
        assert result(source % path, output="").score == 0
    assert result("let n = count(metadata.plan)\nmetric m { check c: exists(n) }", output="").error


def test_the_digest_holds_every_let_that_is_reached_and_no_other(folder):
    def digest(common, own="let unused = 1"):
        Path("common.dag").write_text(common)
        rules = dagjudge.compile(
            f'import "common.dag" as c\n{own}\nmetric m {{ check x: c.fits(output) }}'
        )
        run = dagjudge.evaluate(rules, [{"output": "ab"}])
        assert (run.passed, "common.dag" in run.metrics["m"].sources) == (True, True)
        return run.metrics["m"].digest

    common = "let most = 4\nlet fits(text) = count(text) <= most\nlet other = 1"
    same = digest(f"# Why.\n{common}".replace("other = 1", "other = 2"), own="")
    assert digest(common) == same != digest(common.replace("4", "5"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("let a = b\nlet b = a", "depends on itself"),
        ("let f(n) = f(n - 1)", "depends on itself"),
        ("metric m { let a = c; check c: a }", "depends on itself"),
        ("let a = 1\nlet a = 2", "given twice"),
        ("metric m { let c = 1; check c: true }", "given twice"),
        ("let a = c\nmetric m { check c: true }", "named `c`"),
        ("let f(x) = x\nmetric m { check c: f }", "Call the function"),
        ("let f(x) = x\nmetric m { check c: f() }", "`f` needs `x`"),
        (
            "let f(t) = exists(t.tool_called)\nmetric m { check c: f(turns[0]) }",
            "no field `tool_called`",
        ),
        ("metric m { check c: true { let a = 1 } }", "belongs to a metric or a file"),
        ("".join(f"let a{n} = a{n + 1}\n" for n in range(30)) + "let a30 = 1", "20 deep"),
    ],
)
def test_mistakes(source, message):
    with pytest.raises(RuleError, match=message):
        dagjudge.compile(source)


def test_functions_that_double_their_work_are_stopped(monkeypatch):
    monkeypatch.setattr("dagjudge.engine.expressions.MAX_ITERATIONS", 1000)
    lets = "".join(f"let f{n}(x) = f{n + 1}(x) + f{n + 1}(x)\n" for n in range(18))
    source = f"{lets}let f18(x) = x\nmetric m {{ check c: f0(1) > 0 }}"
    assert "more than 1,000 steps" in result(source, output="").error.cause


def test_uses_that_multiply_are_refused_quickly():
    wide = "verdict v: mean(a, b, c, d, e)\n" + "\n".join(f"use {name}: m%d" for name in "abcde")
    source = "".join(f"metric m{n} {{ {wide % ((n + 1,) * 5)} }}\n" for n in range(9))
    with pytest.raises(RuleError, match="over 20,000 nodes"):
        dagjudge.compile(source + "metric m9 { check c: true }")


@pytest.mark.parametrize(
    "holds",
    [
        "7 % 4 == 3 and 2 ** 3 ** 2 == 512 and -2 ** 2 == -4 and 4 ** -0.5 == 0.5",
        '{name: n for n, name in enumerate(["a", "b"]) if n > 0} == {"b": 1}',
        "[a * b for a, b in zip([1, 2], [3, 4])] == [3, 8]",
        'get({"a": null}, "a", 1) == null',
        "0.1 + 0.2 == 0.3 and 0.3 - 0.1 - 0.2 == 0",
        'number("1e-10") > 0',
    ],
)
def test_expressions(holds):
    assert metric(f"check c: {holds}").measure(output="").score == 1


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1 % 0", "divides by zero"),
        ("(0 - 8) ** 0.5", "no real number"),
        ("9 ** 9 ** 9", "too large"),
        ("count([a for a, b in [[1, 2, 3]]])", "must be a list of 2"),
        ('count({"k": n for n in [1, 2]})', "same key twice"),
        ("count({n: n for n in [1]})", "Make it text"),
    ],
)
def test_expressions_that_have_no_value(expression, cause):
    assert cause in metric(f"check c: {expression} > 0").measure(output="").error.cause
