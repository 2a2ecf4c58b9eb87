import asyncio

import pytest
from support.rules import measure, metric

from dagjudge.judges import Choice, JudgeError, ScriptedJudge

SKIPS = 'check skipped: true { yes -> skip "Not here."; no -> verdict 1 }\n'
ERRS = 'check first: error("First.")\ncheck second: error("Second.")\n'


def test_the_path_is_the_branches_and_the_steps_are_all_that_ran():
    result = measure(
        """
        check short: count(output) < 50 { yes -> total; no -> verdict 0 }
        verdict total: 0.7 * a + 0.3 * b
        check a: true { yes -> verdict 0.75; no -> unused }
        check b: 0.25
        check unused: 1
        threshold 0.6
        """
    )
    assert (result.score, result.passed, result.path) == (0.6, True, ["short", "total"])
    steps = [(step.node, step.branch) for step in result.steps]
    assert steps == [("short", "yes"), ("total", None), ("a", "yes"), ("b", None)]


def test_branches_read_their_nodes_own_answer():
    nodes = 'check c: 0.5 { >= 0.8 -> verdict 1; else -> verdict c.answer / 2 "Only ${c.answer}." }'
    result = measure(nodes)
    assert (result.score, result.reason.split("\n")[0]) == (0.25, "Only 0.5.")


def test_reading_an_answer_follows_no_branch():
    nodes = 'verdict v: c.answer\ncheck c: true { yes -> verdict error("Taken."); no -> skip }'
    assert measure(nodes).score == 1


def test_the_first_bound_that_holds_is_taken():
    nodes = "check c: duration { > 2 * 5 -> verdict 0; > 1 -> verdict 0.5; else -> verdict 1 }"
    assert [measure(nodes, duration=d).score for d in (11, 10, 1)] == [0, 0.5, 1]


def test_a_label_alone_neither_passes_nor_fails():
    result = measure('verdict v: null { label "kind" }')
    assert (result.status, result.score, result.passed) == ("scored", None, None)
    assert result.label == "kind"
    assert not result


@pytest.mark.parametrize(
    ("expression", "status", "score"),
    [
        ("skipped * 0", "skipped", None),
        ("exists(skipped)", "scored", 0),
        ("mean(skipped, 0.5, 1)", "scored", 0.75),
        ("min(skipped, 0.5)", "scored", 0.5),
        ("max([skipped for n in [1, 2]])", "skipped", None),
        ("mean(skipped, first, 1)", "error", None),
        ("skipped + first", "error", None),
        ("exists(first)", "error", None),
        ("true or first", "scored", 1),
    ],
)
def test_skips_and_errors_never_become_numbers(expression, status, score):
    result = measure(f"start v\nverdict v: {expression}\n{SKIPS}{ERRS}")
    assert (result.status, result.score) == (status, score)


def test_of_several_errors_the_first_written_is_reported_however_late_it_comes():
    async def late(request):
        await asyncio.sleep(0.01)
        return JudgeError("Late.")

    nodes = 'verdict v: a + b\nbinary b: "B?" { sees output }\nbinary a: "A?" { sees output }'
    assert measure(nodes, {"a": late, "b": JudgeError("Early.")}).reason == "a: Late."


@pytest.mark.parametrize(
    "nodes",
    [
        "check c: input { yes -> verdict 1; no -> verdict 0 }",
        "check c: output { yes -> verdict 1; no -> verdict 0 }",
        "check c: output { > 1 -> verdict 1; else -> verdict 0 }",
        'check c: metadata.n { "1" -> verdict 1; else -> verdict 0 }',
        "check c: metadata.n * 7",
        "check c: true { yes -> verdict metadata.n + 1; no -> skip }",
    ],
)
def test_an_error_follows_no_branch(nodes):
    result = measure(nodes, metadata={"n": 1})
    assert (result.status, result.score, result.error.node) == ("error", None, "c")


def test_nodes_that_one_expression_reads_run_at_once():
    together = asyncio.Barrier(2)

    async def meet(request):
        await asyncio.wait_for(together.wait(), 5)
        return True

    nodes = 'verdict v: mean(a, b)\nbinary a: "A?" { sees output }\nbinary b: "B?" { sees output }'
    assert measure(nodes, {"*": meet}).score == 1


def test_reported_nodes_never_change_the_result():
    result = measure(
        f"start c; report size, parts, first\ncheck c: true\ncheck size: count(output)\n{ERRS}"
        'check parts: {"ok": true, "n": 1}'
    )
    assert (result.status, result.score) == ("scored", 1)
    shown = {name: (r.status, r.score, r.value) for name, r in result.reported.items()}
    assert shown == {
        "size": ("scored", None, 9),
        "parts.ok": ("scored", 1, True),
        "parts.n": ("scored", None, 1),
        "first": ("error", None, None),
    }


def test_the_reason_comes_from_the_nodes_that_decided():
    nodes = """
    check short: count(output) < 50 { yes -> polite; no -> verdict 0 }
    binary polite: "Polite?" { sees output; yes -> verdict 1; no -> verdict 0 "Be kind." }
    """
    result = measure(nodes, {"polite": Choice("no", "It is curt.")})
    assert result.reason == "Be kind.\nPolite? The judge answers no. It is curt."
    assert len(result.calls) == 1


def test_judge_and_language_settings_reach_used_metrics():
    rule = metric(
        'judge big; language "Korean"\nverdict v: mean(u, b)\nuse u: inner\n'
        'binary b: "B?" { sees output; judge small }',
        before='metric inner { binary a: "A?" { sees output } }',
    )
    big, small = ScriptedJudge({"a": True}), ScriptedJudge({"b": False})
    assert rule.measure(output="a", judges={"big": big, "small": small}).score == 0.5
    assert [request.language for request in big.requests + small.requests] == ["Korean"] * 2
