import pytest
from support.rules import measure, metric

import dagjudge
from dagjudge.judges import Choice, Instruction, JudgeError, Option, ScriptedJudge

QAG = 'qag q: "True?" { each claim in metadata.claims; sees input; %s }'


def test_a_judge_sees_only_what_the_node_shows():
    judge = ScriptedJudge({"b": True})
    nodes = 'binary b: "About ${input}?" { sees output, size = count(output), gone = null }'
    measure(nodes, judge, input="tea", expected_output="secret")
    (request,) = judge.requests
    assert (request.text, request.evidence) == ("About tea?", {"output": "One. Two.", "size": 9})


def test_a_judge_is_never_shown_nothing():
    result = measure('binary b: "Good?" { sees x = input if exists(input) else null }', {"b": True})
    assert "shown nothing" in result.error.cause


def test_a_task_runs_once_for_all_its_readers():
    judge = ScriptedJudge({"t": ["a", " ", "b"], "*": True})
    nodes = """
    task t: "List." { sees output; gives list }
    binary a: "A?" { sees t; yes -> b; no -> verdict 0 }
    binary b: "B?" { sees t }
    """
    assert measure(nodes, judge).score == 1
    assert [r.evidence.get("t") for r in judge.requests] == [None, ["a", "b"], ["a", "b"]]


def test_nonbinary_options_are_its_branch_labels():
    judge = ScriptedJudge({"n": "b"})
    nodes = 'nonbinary n: "Which?" { sees output; "a": "The first" -> skip; "b" -> verdict 0.4 }'
    assert measure(nodes, judge).score == 0.4
    assert judge.requests[0].options == (Option("a", "The first"), Option("b"))
    result = measure('nonbinary n: "Which?" { sees output; options "a", "b" }', judge)
    assert (result.label, result.score) == ("b", None)


@pytest.mark.parametrize(
    ("settings", "answer", "score", "method"),
    [
        ("", 4, 0.75, "single"),
        ("", {4: 0.3, 5: 0.1}, 0.8125, "weighted"),
        ("scale 0 to 10", 7, 0.7, "single"),
        ("votes 4", lambda request: request.vote + 1, 0.375, "sampled"),
    ],
)
def test_geval_scores(settings, answer, score, method):
    result = measure(f'geval g: "Good?" {{ sees output; {settings} }}', {"g": answer})
    assert (result.score, result.steps[0].method) == (score, method)


def test_geval_steps_are_written_once_for_all_cases_and_nodes():
    judge = ScriptedJudge({"*": 3})
    rule = metric(
        'verdict v: mean(a, b)\ngeval a: "Good?" { sees output }\n'
        'geval b: "Good?" { sees input = output; level 1 to 2 "Poor" }'
    )
    dagjudge.evaluate(rule, [{"output": str(number)} for number in range(30)], judge=judge)
    rule.measure(output="later", judge=judge)
    written, *graded = judge.requests
    assert isinstance(written, Instruction)
    assert [request.steps for request in graded] == [("Apply the criteria.",)] * 62
    rubric = next(request for request in graded if request.node == "b").options
    assert [option.description for option in rubric] == ["Poor", "Poor", None, None, None]


def test_given_steps_cost_no_request():
    judge = ScriptedJudge({"g": 3})
    measure('geval g: "Good?" { sees output; step "Read."; step "Think." }', judge)
    assert [request.steps for request in judge.requests] == [("Read.", "Think.")]


@pytest.mark.parametrize(
    ("setting", "score"),
    [("", 2 / 3), ("score min", 0), ("score any", 1), ("score average_precision", 7 / 12)],
)
def test_qag_scores(setting, score):
    claims = {"claims": ["a", "b", "c"]}
    result = measure(QAG % setting, {"q": [False, True, True]}, input="i", metadata=claims)
    assert result.score == pytest.approx(score)
    assert [unit.unit for unit in result.steps[0].units if unit.answer] == ["b", "c"]


@pytest.mark.parametrize("answers", [[True], [True] * 4, [], [True, True, "maybe"]])
def test_qag_needs_exactly_one_answer_for_each_unit(answers):
    result = measure(QAG % "", {"q": answers}, input="i", metadata={"claims": ["a", "b", "c"]})
    assert (result.status, result.score) == ("error", None)


def test_units_go_in_batches_and_keep_their_order():
    judge = ScriptedJudge({"q": lambda request: [unit % 4 == 0 for unit in request.units]})
    result = measure(QAG % "", judge, input="i", metadata={"claims": list(range(100))})
    assert [len(request.units) for request in judge.requests] == [40, 40, 20]
    assert [unit.unit for unit in result.steps[0].units if unit.answer] == list(range(0, 100, 4))


def test_no_units_and_too_many():
    assert measure(QAG % "", metadata={"claims": []}).status == "skipped"
    assert measure(QAG % "empty -> verdict 0", metadata={"claims": []}).score == 0
    assert "the most is 5,000" in measure(QAG % "", metadata={"claims": [1] * 5_001}).reason


INNER = """
metric long(least = 3) {
  check c: output { "skip" -> skip; "bad" -> verdict error("Bad."); else -> size }
  check size: count(output) >= least
}"""
EACH = """threshold 1
use u: long { each word in words(output); with output = word; empty -> verdict 0.1 }"""


@pytest.mark.parametrize(
    ("nodes", "output", "expected"),
    [
        ("use u: long", "abc", 1),
        ("use u: long(least = count(output) + 1)", "abc", 0),
        (EACH, "a abc skip", 0.5),
        (EACH, "skip skip", 0.1),
        (EACH, "abc bad", "u.c: For word 2: Bad."),
    ],
)
def test_use(nodes, output, expected):
    result = metric(nodes, INNER).measure(output=output)
    assert (result.reason if result.error else result.score) == expected


def test_every_expression_of_with_reads_the_outer_case():
    rule = metric(
        "use u: same { with input = output, output = input }",
        'metric same { check c: input == "o" and output == "i" }',
    )
    assert rule.measure(input="i", output="o").score == 1


ARENA = 'arena a: "Better?" { among contestants }'


def longer(request):
    return max("AB", key=lambda side: len(request.evidence[side]))


def test_arena_hides_names_and_asks_each_pair_in_both_orders():
    judge = ScriptedJudge({"a": longer})
    result = measure(ARENA, judge, contestants={"old": "x", "new": "xxx", "mid": "xx"})
    assert (result.label, result.reason) == ("new", "Points: new 2, mid 1, old 0.")
    assert len({(r.evidence["A"], r.evidence["B"]) for r in judge.requests}) == 6
    assert "old" not in repr(judge.requests)


def test_orders_that_disagree_are_a_tie():
    assert measure(ARENA, {"a": "A"}, contestants={"old": "x", "new": "y"}).label == "tie"


@pytest.mark.parametrize(
    "contestants", [{"one": "x"}, {"tie": "x", "b": "y"}, {"a": "", "b": None}]
)
def test_contestants_that_cannot_be_compared(contestants):
    assert measure(ARENA, {"a": "A"}, contestants=contestants).status == "error"


@pytest.mark.parametrize(
    "answer", [JudgeError("Down."), ZeroDivisionError(), "maybe", Choice("yes", "", {"yes": -1})]
)
def test_a_judges_failure_is_the_nodes_error(answer):
    nodes = 'binary b: "Good?" { sees output; yes -> verdict 1; no -> verdict 0 }'
    result = measure(nodes, {"b": answer})
    assert (result.status, result.score, result.error.node) == ("error", None, "b")


@pytest.mark.parametrize("value", [b"You idiot", object(), iter("ab"), lambda: None])
@pytest.mark.parametrize(
    "node",
    [
        'binary n: "Kind?" { sees output }',
        'binary n: "Is ${output} kind?"',
        'qag n: "Kind?" { each part in output }',
        'arena n: "Kinder?" { among {"a": output, "b": "Hi"} }',
    ],
)
def test_a_judge_is_not_shown_what_it_cannot_read(node, value):
    assert "which has no text" in measure(node, {"*": True}, output=[value]).error.cause


@pytest.mark.parametrize(
    "node",
    [
        'qag n: "True?" { each part in gone; sees input }',
        'geval n: "Good?" { step gone; sees input }',
        'arena n: "Better?" { among gone; sees input }',
    ],
)
def test_an_error_in_sees_beats_a_skip_elsewhere(node):
    gone = "check gone: true { yes -> skip; no -> data }\ncheck data: metadata.data"
    assert measure(f"{node}\n{gone}").error.cause == "The case has no `input`."
    assert measure(f"{node}\n{gone}", input="Hi").status == "skipped"


def test_a_step_must_be_text():
    result = measure('geval g: "Good?" { sees output; step metadata.n }', metadata={"n": 3})
    assert "A step must be text" in result.error.cause


def test_a_check_passes_a_label_on():
    nodes = 'check c: n\nnonbinary n: "Which?" { sees output; options "a", "b" }'
    assert measure(nodes, {"n": "b"}).label == "b"
