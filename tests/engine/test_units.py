import pytest
from support.rules import metric

import dagjudge
from dagjudge import RuleError
from dagjudge.judges import ScriptedJudge
from dagjudge.judges.protocol import Example

WEIGHTED = dagjudge.compile("""
metric m {
  use u: one(unit[1]) { each unit in input; weight unit[0]; empty -> skip "Nothing counts." }
}
metric one(result) { check c: result == "skip" { yes -> skip; no -> verdict number(result) } }
""")["m"]


@pytest.mark.parametrize(
    ("units", "score"),
    [
        ([(6, "1"), (4, "0"), (-5, "1")], 0.1),
        ([(1, "1"), (-5, "1")], 0),
        ([(3, "0.5"), (1, "1"), (0, "0")], 0.625),
        ([(90, "skip"), (9, "0"), (1, "1")], 0.1),
        ([(-1, "1"), (-3, "0")], 0.75),
        ([(-1, "1"), (-3, "skip")], 0),
        ([(2, "skip"), (-3, "0")], None),
        ([(0, "1"), (0, "0")], None),
    ],
)
def test_weights(units, score):
    result = WEIGHTED.measure(input=units)
    assert (result.score, result.status) == (score, "skipped" if score is None else "scored")


def test_a_weighted_failure_names_the_points_missed_and_the_penalties():
    rule = metric('qag q: "Met?" { each c in input; shown c.name; weight c.points; sees output }')
    rubric = [
        {"name": name, "points": points}
        for name, points in zip("abcd", (6, 4, -5, -1), strict=True)
    ]
    result = rule.measure(
        input=rubric, output="", judge=(judge := ScriptedJudge({"q": [True, False, True, False]}))
    )
    assert judge.requests[0].units == tuple("abcd")
    assert result.reason.splitlines() == [
        "It earned 1 of 10 points.",
        'input[2]: "c" – A penalty of 5 points.',
        'input[1]: "b" – Missed 4 points.',
    ]


def test_items_give_every_unit():
    rule = metric("""
    start v
    report rows
    verdict v: min(item.probability for item in q.items if not item.skipped)
    check rows: q.items
    check gone: true { yes -> skip; no -> verdict 0 }
    qag q: "True?" { each n in [1, 2, 3]; sees x = gone if n == 2 else 0 }""")
    result = rule.measure(output="", judge=ScriptedJudge({"q": [{True: 0.8, False: 0.2}, True]}))
    assert result.score == 0.8
    assert [list(item.values()) for item in result.reported["rows"].value] == [
        [1, True, 1, False, 0.8],
        [2, None, 1, True, None],
        [3, True, 1, False, 1],
    ]


@pytest.mark.parametrize(
    ("units", "score"),
    [
        ("[1, 2, 3, 4] if n > 1 if n < 4", 0.5),
        ("[1] if false else [2, 4]", 1),
        ("[1] if n > 1", None),
    ],
)
def test_a_check_goes_through_units(units, score):
    assert (
        metric(f"check even: n % 2 == 0 {{ each n in {units} }}").measure(output="").score == score
    )


def test_an_error_names_its_unit():
    result = metric("check c: 1 / n > 0 { each n in input }").measure(input=[1, 0])
    assert result.error.cause == "For n 2: `1 / n` divides by zero."


def test_only_units_with_equal_evidence_share_a_request():
    turns = [
        {"role": "user", "content": "Cancel A and B."},
        {"role": "assistant", "tools_called": ["cancel_a", "cancel_b"]},
        {"role": "user", "content": "Yes, C too."},
        {"role": "assistant", "tools_called": ["cancel_c"]},
    ]
    rule = metric(
        'qag q: "Agreed?" { each call in tools_called; shown call.name\n'
        "sees said = dialogue(before(call)) }"
    )
    result = rule.measure(
        turns=turns, judge=(judge := ScriptedJudge({"q": lambda q: "Yes" in str(q.evidence)}))
    )
    assert [(r.units, len(r.evidence["said"])) for r in judge.requests] == [
        (("cancel_a", "cancel_b"), 1),
        (("cancel_c",), 2),
    ]
    assert [str(place) for place in result.places] == [
        "turns[1].tools_called[0]",
        "turns[1].tools_called[1]",
    ]


TAUGHT = (
    'binary b: "Kind?" { sees output, input; example no "Rude.", output = "Go.", input = null }'
)


def test_examples_go_only_to_a_judge_that_uses_them():
    rule, judge = metric(TAUGHT), ScriptedJudge({"b": True})
    rule.measure(input="", output="", judge=judge)
    assert judge.requests[0].examples == (Example("no", "Rude.", {"output": "Go."}),)
    judge.uses_examples = False
    with pytest.warns(UserWarning, match="scripted does not use examples"):
        dagjudge.evaluate(rule, [{"input": "", "output": ""}], judge=judge)
    assert judge.requests[1].examples == ()


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (TAUGHT.replace("example no", 'example "maybe"'), "not an answer of this node"),
        (TAUGHT.replace("output = ", "outptu = "), "Did you mean `output`"),
        (TAUGHT.replace(", input = null", ""), "lacks `input`"),
        (TAUGHT.replace('"Go."', "output"), "plain value"),
        (TAUGHT.replace(' "Rude."', ""), "not how `example` is written"),
        ('geval g: "Good?" { sees output; example 6 "Top.", output = "a" }', "not an answer"),
        ('qag q: "True?" { each s in input; example yes "It is." }', "lacks `s`"),
        ("check c: n > 0 { each n in input; weight n; score min }", "the points give the score"),
        ("check c: true { weight 1 }", "needs `each`"),
        ('check c: "text" { each n in input }', "yes or no, or a score"),
        ('qag q: "True?" { each s in input; asks support; sees question = input }', "no evidence"),
        ('nonbinary n: "${input}" { asks topic; options "a", "b" }', "no text whose topic"),
        ('nonbinary n: "?" { asks support; sees input; options "a", "b" }', "only ask `topic`"),
    ],
)
def test_mistakes(nodes, message):
    with pytest.raises(RuleError, match=message):
        metric(nodes)


def test_similar_is_the_cosine_of_two_cached_embeddings(folder, endpoint):
    rule = metric("similar s: output { against expected_output }")
    vectors = {"a": [1, 0], "b": [3, 4], "c": [-1, 0], "d": [0, 0]}
    judge = ScriptedJudge({"s": lambda request: vectors[request.text]})
    assert [rule.measure(output="a", expected_output=x, judge=judge).score for x in "abcd"] == [
        1,
        0.6,
        0,
        None,
    ]
    cases = [{"output": "red fox", "expected_output": text} for text in ("red hen", "a cat")]
    runs = [dagjudge.evaluate(rule, cases, judge="openai:x", cache=True) for _ in range(2)]
    assert [run.summary.requests for run in runs] == [3, 0]
