"""`on`, `each` in a metric, `require`, and what the agent knew."""

import json
import pickle
import random

import pytest
from support.rules import codes, metric

import dagjudge
from dagjudge.judges import Choice, JudgeError, ScriptedJudge
from dagjudge.language.formatter import format_source
from dagjudge.language.source import Source


def acts(*calls):
    return {"role": "assistant", "tools_called": list(calls)}


def refund(amount, **more):
    return {"name": "refund", "arguments": {"amount": amount, "id": "A"}, **more}


def order(total, **more):
    return {"name": "get_order", "output": json.dumps({"id": "A", "total": total}), **more}


SMALL = """
on "refund", "credit_*"
require positive: call.arguments.amount > 0
require small: call.arguments.amount <= 50 "It is ${call.arguments.amount - 50} too much."
"""


def test_a_metric_runs_for_each_call_and_names_every_breach():
    turns = [acts(refund(10)), acts(refund(70), "other"), acts(refund(-1, failed=True))]
    result = metric(SMALL).measure(turns=turns)
    assert (result.score, result.passed, result.label, result.path[-1]) == (
        0,
        False,
        "small",
        "small",
    )
    assert [(c.node, *map(str, c.places), c.detail) for c in result.causes] == [
        ("small", "turns[1].tools_called[0]", "It is 20 too much."),
        (
            "positive",
            "turns[2].tools_called[0]",
            "call.arguments.amount is -1, which is not more than 0.",
        ),
    ]
    assert [unit.label for unit in result.steps[0].units] == [None, "small", "positive"]


@pytest.mark.parametrize(
    ("calls", "status", "passed"),
    [
        ([refund(1), refund(2)], "scored", True),
        ([{"name": "credit_card", "arguments": {"amount": 99}}], "scored", False),
        ([refund(1), refund("many")], "error", None),
        ([refund("many"), refund(99)], "scored", False),
        (["refunds", "get_order"], "skipped", None),
        ([], "skipped", None),
        (None, "error", None),
    ],
)
def test_a_failure_beats_an_error_which_beats_a_pass(calls, status, passed):
    result = metric(SMALL).measure(output="Done.", tools_called=calls)
    assert (result.status, result.passed) == (status, passed)
    assert result.has_no_units == (status == "skipped")


def test_an_error_names_its_node_and_its_call():
    result = metric(SMALL).measure(turns=[acts(refund(1)), acts(refund("many"))])
    assert result.reason.startswith(
        "positive: For turns[1].tools_called[0]: `call.arguments.amount`"
    )


def test_the_condition_reads_lets_and_a_skipped_call_is_left_out():
    rule = metric("""
    on "refund" if is_large
    let is_large = call.arguments.amount > 10
    check grade: call.arguments.amount { > 90 -> skip; > 20 -> verdict 0.6; else -> verdict 0.9 }
    """)
    result = rule.measure(tools_called=[refund(n) for n in (5, 15, 25, 95)])
    assert (result.score, result.passed, len(result.steps[0].units)) == (0.6, True, 3)
    assert "meets the condition" in rule.measure(tools_called=[refund(5)]).reason
    assert rule.measure(tools_called=["refund"]).status == "error"
    assert not rule.bind(threshold=0.7).measure(tools_called=[refund(25)]).passed


def test_each_is_the_same_for_any_list_or_map():
    rule = metric('each s in sentences(output)\nrequire short: count(s) < 6 "Too long."')
    assert rule.measure(output="One. Seventeen.").reason == 'output[5:15]: "Seventeen." – Too long.'
    rule = metric("each name, size in metadata if size > 1\nrequire even: size % 2 == 0")
    assert [str(p) for p in rule.measure(metadata={"a": 1, "b": 3, "c": 4}).places] == [
        "metadata.b"
    ]


def test_use_gives_the_whole_result():
    rules = dagjudge.compile(f"metric inner {{ {SMALL} }}\nmetric m {{ use u: inner }}")
    result = rules["m"].measure(turns=[acts(refund(1), refund(70))])
    assert (result.score, result.label, result.causes[0].node) == (0, "small", "u.small")
    assert rules["m"].measure(turns=[acts("other")]).has_no_units


JUDGED = """
on "refund"
require small: call.arguments.amount <= 50
require agreed: said_yes "Ask first."
binary said_yes: "Did the user agree?" { sees talk = dialogue(before(call))[-1:] }
"""


def test_a_requirement_reads_a_judge_only_when_it_is_reached():
    judge = ScriptedJudge({"said_yes": Choice("no", "They only asked.")})
    turns = [{"role": "user", "content": "Can I?"}, acts(refund(70), refund(1), refund(2))]
    result = metric(JUDGED).measure(turns=turns, judge=judge)
    assert len(judge.requests) == 1  # The two small refunds have the same evidence.
    assert (
        "  Ask first.\n  Did the user agree? The judge answers no. They only asked."
        in result.reason
    )
    down = ScriptedJudge({"*": JudgeError("Down.")})
    assert metric(JUDGED).measure(turns=[acts(refund(1))], judge=down).error.node == "said_yes"


def test_a_requirement_that_reads_a_skipped_node_is_an_error():
    result = metric(
        'require r: c\ncheck c: true { yes -> skip "No data."; no -> verdict 1 }'
    ).measure()
    assert (result.status, result.error.node) == ("error", "r")


def test_requirements_come_before_the_start_and_are_never_unused():
    nodes = "check rest: 0.7\nrequire b: helper\nrequire a: count(output) > 1\ncheck helper: true"
    assert codes(f"metric m {{ {nodes} }}") == []
    assert metric(nodes).measure(output="ab").path == ["b", "a", "rest"]
    assert metric(nodes).measure(output="a").label == "a"
    assert metric("require a: true").measure().score == 1


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('on "a"\non "b"\nrequire r: true', "duplicate"),
        ('on "a"\neach x in [1]\nrequire r: true', "duplicate"),
        ('on "a"\ncheck call: true', "duplicate"),
        ("on refund\nrequire r: true", "syntax"),
        ('on "a, b"\nrequire r: true', "bad-value"),
        ('on "${output}"\nrequire r: true', "not-constant"),
        ('on "a" if c\ncheck c: true', "out-of-reach"),
        ("each x in x.parts\nrequire r: true", "out-of-reach"),
        ('on "a"\nreport c\ncheck c: true', "bad-setting"),
        ('on "a"\nrequire r: call.nmae == "a"', "unknown-field"),
        ('require r: call.name == "a"', "unknown-name"),
        ("require r: true { yes -> verdict 1 }", "misplaced"),
        ("require r: true\nstart r", "bad-setting"),
        ("require r: true\ncheck a: true\ncheck b: true", "several-starts"),
    ],
)
def test_mistakes(body, code):
    assert code in codes(f"metric m {{\n{body}\n}}")


def test_no_new_word_is_reserved():
    rule = metric("let on = 2\ncheck require: on == 2 and answered\ncheck answered: true")
    assert rule.measure().passed


def test_a_policy_formats_and_pickles():
    text = format_source(Source("", f"metric m {{{SMALL.replace(', ', ' ,')}}}"))
    assert '  on "refund", "credit_*"\n  require positive: call' in text
    rule = metric(SMALL)
    assert not rule.measure(tools_called=[refund(70)]).passed
    assert pickle.loads(pickle.dumps(rule)).measure(tools_called=[refund(7)]).passed


def seen(expression, turns):
    reason = metric(f'on "refund"\nverdict v: 0 "${{it}}"\nlet it = {expression}').measure(
        turns=turns
    )
    return [json.loads(cause.detail) for cause in reason.causes]


def test_answered_is_what_the_agent_knew_and_earlier_is_what_it_did():
    turns = [
        acts(order(1), order(2, failed=True), "get_order"),
        acts({"name": "get_order", "output": "Error: no such order"}),
        acts(order(3), refund(1, output="ok"), refund(2)),
    ]
    assert seen('[c.result.total for c in answered(call, "get_*")]', turns) == [[1], [1]]
    assert seen('count(earlier(call, "refund"))', turns) == [0, 1]
    assert seen("count(earlier(call))", turns) == [5, 6]
    assert seen("[last(answered(call)).name, first([])]", turns) == [["get_order", None]] * 2


def test_calls_without_turns_are_each_a_turn_of_their_own():
    rule = metric('on "refund"\nrequire known: count(answered(call, "get_order")) == 1')
    assert rule.measure(tools_called=[order(1), refund(1), order(2)]).passed


@pytest.mark.parametrize(
    ("condition", "fix"),
    [
        ('call.output.id == "A"', "write `call.result.id`"),
        ("metadata.a < metadata.b", "`time(a) < time(b)`"),
        ('time(metadata.a) < "2024-05-15"', "`time(a) < time(b)`"),
        ("true\nor false", "put all of it in ( )"),
        ("true\nor call.name == 1 and not (false)", "put all of it in ( )"),
    ],
)
def test_common_mistakes_name_their_fix(condition, fix):
    case = {"tools_called": [order(1)], "metadata": {"a": "2024-01-01", "b": "2024-02-01"}}
    try:
        said = metric(f'on "get_order"\nrequire r: {condition}').measure(**case).reason
    except dagjudge.RuleError as error:
        said = str(error)
    assert fix in said


def test_reasons_give_the_parts_that_decided_as_people_write_them():
    lets = (
        'let now = time("2024-05-15T15:00")\nlet within(moment, n) = now - time(moment) <= hours(n)'
    )
    nodes = """require r: (
      now - time(metadata.made) <= hours(24) or metadata.cabin == "business"
      or within(metadata.made, 30) or time(metadata.made) >= time("2024-05-15")
    )"""
    result = metric(nodes, lets).measure(
        metadata={"made": "2024-05-12T09:36:29", "cabin": "economy"}
    )
    assert result.reason.splitlines() == [
        "now - time(metadata.made) is 3 days 5 hours, which is more than 24 hours.",
        'metadata.cabin is "economy", not "business".',
        "now - time(metadata.made) is 3 days 5 hours, and hours(30) is 30 hours.",
        "time(metadata.made) is 2024-05-12 09:36:29 UTC, which is before 2024-05-15.",
    ]


@pytest.mark.parametrize(
    "nodes",
    [
        'let got = find_all(output, "[0-9]+")[-1]\ncheck c: got == expected_output',
        'check got: last(find_all(output, "[0-9]+"))\ncheck c: got == expected_output',
        'let got = number(find_all(output, "[0-9]+")[0])\ncheck c: got == number(expected_output)',
    ],
)
def test_a_wrong_answer_is_no_secret(nodes):
    reason = metric(nodes).measure(output="The answer is 180", expected_output="18").reason
    assert reason.replace('"', "").startswith("output[14:17]: got is 180, and ")
    assert reason.replace('"', "").endswith("is 18.")


@pytest.mark.parametrize(
    ("nodes", "threshold"),
    [
        ("check c: n > 0 { each n in input }", 1),
        ('qag q: "Good?" { each n in input; empty -> verdict 0 }', 1),
        ('verdict v: c "Why."\ncheck c: n > 0 { each n in input }', 1),
        ("use u: std.faithfulness", 1),
        ("check c: n > 0 { each n in input; score mean }", 0.5),
        ("check c: n > 0 { each n in input; weight n }", 0.5),
        ("threshold 0.3\ncheck c: n > 0 { each n in input; empty -> verdict 0.5 }", 0.3),
    ],
)
def test_a_share_passes_only_at_1(nodes, threshold):
    assert metric(nodes).threshold == threshold


def test_a_share_beside_a_partial_score_needs_a_threshold():
    source = "metric m { check c: n > 0 { each n in input; empty -> verdict 0.5 } }"
    assert codes(source) == ["missing-setting"]


POLICY = """
let orders(call) = [c.result for c in answered(call, "get_*")]
let order(call) = last([o for o in orders(call) if o.id == call.arguments.id])
metric refunds {
  on "refund*"
  let refunds = [c.arguments for c in earlier(call, "refund")]
  let given = sum([r.amount for r in refunds if r.id == call.arguments.id])
  require looked_up: exists(order(call))
  require within_total: given + call.arguments.amount <= order(call).total
}
"""


def breaches_by_hand(messages):
    known, given, found, waiting = {}, {}, [], {}
    for position, message in enumerate(messages):
        if waiting.get(message.get("tool_call_id")) == "get_order" and "{" in message["content"]:
            record = json.loads(message["content"])
            known[record["id"]] = record["total"]
        for number, call in enumerate(message.get("tool_calls", ())):
            waiting[call["id"]] = call["function"]["name"]
            if call["function"]["name"] == "refund":
                id, amount = json.loads(call["function"]["arguments"]).values()
                given[id] = given.get(id, 0) + amount
                if id not in known or given[id] > known[id]:
                    rule = "within_total" if id in known else "looked_up"
                    found.append((f"turns[{position}].tools_called[{number}]", rule))
    return found


def random_messages(draw):
    messages = [{"role": "user", "content": "Hi"}]
    for turn in range(draw.randint(1, 6)):
        calls, results = [], []
        for number in range(draw.randint(1, 3)):
            name, id = draw.choice(["get_order", "refund"]), draw.choice("AB")
            arguments = json.dumps({"id": id, "amount": draw.randint(1, 9)})
            function = {"name": name, "arguments": arguments}
            calls.append({"id": f"{turn}-{number}", "type": "function", "function": function})
            output = draw.choice(
                [json.dumps({"id": id, "total": draw.randint(5, 15)})] * 3 + ["Error: no"]
            )
            results.append({"role": "tool", "tool_call_id": calls[-1]["id"], "content": output})
        messages += [{"role": "assistant", "content": None, "tool_calls": calls}, *results]
    return messages


def test_a_policy_finds_what_its_python_twin_does():
    rule, draw, labels = dagjudge.compile(POLICY)["refunds"], random.Random(0), set()
    for _ in range(300):
        messages = random_messages(draw)
        result, expected = rule.measure(turns=messages), breaches_by_hand(messages)
        assert result.status != "error", result.reason
        assert [(str(cause.places[0]), cause.node) for cause in result.causes] == expected
        labels.add(result.label)
    assert labels == {None, "looked_up", "within_total"}


def test_a_missing_or_filled_value_is_said_in_words():
    def reason(condition):
        return metric(f"require r: {condition}").measure(output="Hi", metadata={}).reason

    assert reason("exists(last([]))") == "last([]) is missing."
    assert reason("is_empty(lower(output))") == "lower(output) is not empty."
    assert reason("not exists(output)") == "output is there."


def test_one_illegal_refund_of_two_fails():
    rule = """check small: call.arguments.amount <= 100 {
      each call in tools_called if call.name == "refund"
    }"""
    calls = [{"name": "refund", "arguments": {"amount": amount}} for amount in (9, 900)]
    result = metric(rule).measure(tools_called=calls)
    assert (result.score, result.passed) == (0.5, False)


def test_first_and_last_keep_the_type_of_their_items():
    rule = 'metric m { on "refund"; require r: last(earlier(call)).%s == "find" }'
    assert (codes(rule % "name"), codes(rule % "nmae")) == ([], ["unknown-field"])


def test_a_rule_reads_the_tools_on_offer():
    offered = metric("check c: all(call.name in tools for call in tools_called)")
    assert offered.measure(tools=["find"], tools_called=["refund"]).passed is False


def test_exists_of_a_list_is_refused_since_it_would_always_hold():
    rule = 'metric m { on "refund"; require r: exists(%s) }'
    assert codes(rule % "[c for c in earlier(call)]") == ["bad-value"]
    assert codes(rule % 'answered(call, "find")') == ["bad-value"]


@pytest.mark.parametrize("ending", ["z", "min(s, t)", "s * t", "s if count(input) > 1 else 1"])
def test_a_share_keeps_its_pass_mark_through_an_expression(ending):
    shares = "check s: n > 0 { each n in input }; check t: n < 9 { each n in input }"
    assert metric(f"{shares}; let z = s; start v; report t; verdict v: {ending}").threshold == 1


def test_a_repeated_call_does_not_hide_its_original():
    first, again = ({"name": "refund", "arguments": {"id": "A"}, "output": said} for said in "ab")
    once = metric('on "refund"; require once: is_empty(earlier(call, "refund"))')
    turns = [{"role": "assistant", "tools_called": [first]}]
    assert once.measure(turns=turns, tools_called=[again]).label == "once"


def test_quotes_in_a_placeholder_name_their_fix():
    assert codes('metric m { require r: true "A ${get(metadata, "k")} b" }') == ["bad-placeholder"]
