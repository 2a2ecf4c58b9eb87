import asyncio
import json
from pathlib import Path

import pytest

import dagjudge
from dagjudge import DagjudgeError, Scorer
from dagjudge.judges import Choice, JudgeError, ScriptedJudge

POLICY = """
# A refund is for at most $50.
metric small {
  on "refund"
  require at_most_50: call.arguments.amount <= 50 "This one is for ${call.arguments.amount}."
}

# There is one refund in a conversation.
metric once {
  on "refund"
  require only_one: is_empty([c for c in earlier(call, "refund") if not c.failed])
}

metric about_the_reply { check short: count(output) < 10 }
"""
JUDGED = """
metric agreed {
  on "refund"
  binary said_yes: "Did the user agree?" { sees talk = dialogue(before(call)) }
}
"""
HELLO = {"role": "user", "content": "My money back, please."}


def request(amount, id="1", name="refund"):
    function = {"name": name, "arguments": json.dumps({"amount": amount})}
    return {"id": id, "type": "function", "function": function}


def asks(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def answer(content, id="1"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def scorer(text=POLICY, **options):
    return Scorer(dagjudge.compile(text), **options)


def test_a_breach_is_blocked_with_the_policy_and_what_to_do():
    decision = scorer().guard([HELLO, asks(request(70))])
    [blocked] = decision.blocked
    assert (bool(decision), decision.allowed) == (False, False)
    assert (blocked.call.name, blocked.metric, blocked.label) == ("refund", "small", "at_most_50")
    assert decision.message == (
        "Error: `refund` was not run, because of this rule: A refund is for at most $50. "
        "This one is for 70. Do not repeat the call as it is. Correct it, or tell the user why it "
        "cannot be done."
    )


def test_an_earlier_breach_blocks_nothing_and_a_blocked_call_reads_as_failed():
    guard, turns = scorer(), [HELLO, asks(request(70))]
    turns += [answer(guard.guard(turns).message), asks(request(50, "2"))]
    decision = guard.guard(turns)
    assert (decision.allowed, decision.message) == (True, "")
    assert guard.guard([HELLO, asks(request(70)), answer("ok"), asks(request(70, name="other"))])
    assert guard.guard([HELLO])


@pytest.mark.parametrize(
    "call",
    [
        request(70),
        asks(request(70)),
        {"name": "refund", "args": {"amount": 70}},
        {"type": "tool_use", "id": "a", "name": "refund", "input": {"amount": 70}},
        {"type": "function_call", "call_id": "a", "name": "refund", "arguments": '{"amount": 70}'},
        {"functionCall": {"name": "refund", "args": {"amount": 70}}},
        [request(1, name="other"), request(70)],
    ],
)
@pytest.mark.parametrize("turns", [[], [HELLO], [HELLO, asks(request(70))]])
def test_a_call_in_any_shape_counts_once(turns, call):
    assert [each.label for each in scorer().guard(turns, call).blocked] == ["at_most_50"]


def test_two_parallel_refunds_cannot_both_be_the_first():
    guard, turns = scorer(), [HELLO, asks(request(5, "a"), request(5, "b"))]
    assert [each.label for each in guard.guard(turns).blocked] == ["only_one"]
    assert [bool(guard.guard(turns, request(5, id))) for id in "ab"] == [True, False]
    assert not guard.guard(turns, {"name": "refund", "arguments": {"amount": 5}})
    assert not guard.guard([*turns, answer("ok", "a")])


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        ([HELLO, asks(request("many"))], "must be a number"),
        ([HELLO, {"type": "unheard_of"}], "could not be read"),
        ("My money back", "could not be read"),
        (None, "no turns"),
    ],
)
def test_what_cannot_be_checked_is_blocked_unless_the_caller_says_otherwise(turns, cause):
    decision = scorer().guard(turns)
    assert (decision.allowed, decision.blocked[0].is_error) == (False, True)
    assert decision.message.startswith("Error: ")
    assert cause in decision.message
    allowed = scorer().guard(turns, on_error="allow")
    assert (allowed.allowed, cause in allowed.errors[0]) == (True, True)


def test_a_call_that_a_free_metric_blocks_costs_no_request():
    judge = ScriptedJudge({"*": Choice("no", "They never did.")})
    guard = scorer(JUDGED + POLICY, judge=judge)
    assert [each.metric for each in guard.guard([HELLO, asks(request(70))]).blocked] == ["small"]
    assert not judge.requests
    assert "They never did." in asyncio.run(guard.aguard([HELLO, asks(request(5))])).message


def test_a_judges_error_and_a_missed_deadline_block():
    async def slow(question):
        await asyncio.sleep(30)

    turns = [HELLO, asks(request(5))]
    down = scorer(JUDGED, judge=ScriptedJudge({"*": JudgeError("Down.")}))
    assert "Down." in down.guard(turns).message
    late = scorer(JUDGED, judge=ScriptedJudge({"*": slow}), deadline=0.05)
    assert "deadline" in late.guard(turns).message


@pytest.mark.parametrize(
    ("body", "read"),
    [
        ("require r: call.result.ok", "call.result"),
        ("require r: not call.failed", "call.failed"),
        ("require r: is_empty(calls(after(call)))", "after"),
        ("let f(c) = g(c)\nlet g(d) = exists(d.output)\nrequire r: f(call)", "d.output"),
        ('let it = call\nrequire r: true "${it.result}"', "it.result"),
        ("use u: inner(call)", "made.result"),
    ],
)
def test_a_metric_that_reads_what_follows_the_call_is_refused_by_name(body, read):
    text = f'metric late {{ on "refund"\n{body} }}\nmetric inner(made) {{ check c: made.result }}'
    with pytest.raises(DagjudgeError, match=f"`late` cannot guard.*{read}"):
        scorer(text).guard([HELLO])


def test_rules_without_on_are_refused_and_a_used_metric_still_guards():
    with pytest.raises(DagjudgeError, match="none in `m`"):
        scorer("metric m { check c: true }").guard([HELLO])
    assert not scorer(POLICY + "metric all { use u: small }").guard([HELLO, asks(request(70))])


def test_rules_read_other_fields_and_decisions_go_where_watch_sends_results(folder):
    text, seen = 'metric m { on "refund"\nrequire r: metadata.role == "manager" }', []
    with scorer(text) as guard:
        for role in ("manager", "clerk"):
            fields = {"metadata": {"role": role}, "out": "live.jsonl", "on_result": seen.append}
            guard.guard([HELLO, asks(request(1))], **fields)
    assert [result.outcome for result in seen] == ["passed", "failed"]
    assert [bool(case.time) for case in dagjudge.load_run("live.jsonl").cases] == [True, True]


def run(cli, tool, *cases):
    Path("rules.dag").write_text(f'metric m {{ on "{tool}"\nrequire r: true }}')
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return cli("run", "rules.dag", "cases.jsonl")


@pytest.mark.parametrize("tool", ["refnd", "Refund", "refnud", "rfund*"])
def test_a_misspelt_tool_stops_the_run(cli, tool):
    ran = run(cli, tool, {"turns": [HELLO], "tools": [{"function": {"name": "refund"}}]})
    assert (ran.status, "Did you mean `refund`?" in ran.err) == (2, True)


def test_a_tool_that_a_later_case_declares_is_not_misspelt(cli):
    cases = [
        {"turns": [HELLO], "tools": [{"function": {"name": n}}]} for n in ("refunds", "refund")
    ]
    assert run(cli, "refund", *cases[:1] * 30, cases[1]).status == 0


def test_a_run_with_no_matching_call_passes_and_lists_the_tool(cli):
    ran = run(cli, "refnd", {"turns": [HELLO, asks(request(1))]})
    assert ran.status == 0
    assert "No case calls `refnd`, which `m` names. Did you mean `refund`?" in ran.err


@pytest.mark.parametrize("field", ["tool_calls", "tools_called", "output"])
def test_a_call_that_is_given_beside_the_turns_is_not_overlooked(field):
    given = asks(request(70)) if field == "output" else [request(70)]
    decision = scorer().guard([HELLO], **{field: given})
    assert not decision
    assert "Give the proposed one as `call`" in decision.message


def test_a_misspelt_tool_blocks_the_call_that_it_was_meant_for():
    guard = scorer(POLICY.replace('"refund"', '"refunds"')).guard
    offered = {"tools": ["refund", "find"]}
    assert "Did you mean `refund`?" in guard([HELLO, asks(request(70))], **offered).message
    assert guard([HELLO, asks(request(70, name="find"))], **offered)


@pytest.mark.parametrize("result", ["Error: blocked", '{"error": "timeout"}', {"error": "timeout"}])
def test_a_call_that_failed_may_be_made_again(result):
    first = {"role": "assistant", "tools_called": [{"name": "refund", "output": result}]}
    assert scorer().guard([HELLO, first], call=request(5))


def test_broken_arguments_are_named_to_the_agent():
    call = {"name": "refund", "arguments": '{"amount": 7'}
    assert "`call.arguments` is no JSON object" in scorer().guard([HELLO], call=call).message


@pytest.mark.parametrize("reason", ["${max([])}", "${call.arguments.absent}"])
def test_a_breach_stands_whatever_becomes_of_its_reason(reason):
    rule = f'metric m {{ on "refund"; require small: call.arguments.amount < 5 "{reason}" }}'
    decision = scorer(rule).guard([HELLO, asks(request(70))], on_error="allow")
    assert [each.label for each in decision.blocked] == ["small"]


def test_a_used_metric_with_other_arguments_is_refused():
    rules = """
    metric cap(most = 1000) { on "refund"; require small: call.arguments.amount <= most }
    metric policy { use r: cap(most = 50) }"""
    with pytest.raises(DagjudgeError, match="bound to its arguments"):
        scorer(rules).guard([HELLO, asks(request(70))])


@pytest.mark.parametrize(
    "call",
    [
        json.dumps(request(70)),
        json.dumps(asks(request(70))),
        json.dumps(request(70))[:-3],
        "refund(amount=70)",
        {"message": asks(request(70))},
        {"name": "refund", "amount": 70},
        {"name": "refund", "arguments": "amount=70"},
        {"name": "refund", "arguments": [{"amount": 70}]},
    ],
)
def test_no_way_of_giving_a_call_gets_it_past_a_rule(call):
    rule = """metric m {
      on "refund" if exists(call.arguments.amount)
      require small: call.arguments.amount <= 50
    }"""
    assert not scorer(rule).guard([HELLO], call)


@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_an_unanswered_call_is_judged_although_a_message_follows(role):
    after = {"role": role, "content": "" if role == "assistant" else "Go on."}
    assert not scorer().guard([HELLO, asks(request(70)), after])


def test_a_call_is_found_in_the_last_turn_by_its_id():
    guard, turns = scorer().guard, [HELLO, asks(request(5, "a"))]
    assert guard(turns, request(6, "a"))
    assert guard(turns, request(70, "a")).blocked[0].label == "at_most_50"
    assert guard([*turns, HELLO], request(5, "b")).blocked[0].label == "only_one"


@pytest.mark.parametrize("expected", ["metadata.pin", "number(metadata.pin)"])
def test_the_agent_is_not_told_a_value_that_it_has_not_seen(expected):
    rule = f'metric m {{ on "pay"; require pin: call.arguments.pin == {expected} }}'
    call = {"name": "pay", "arguments": {"pin": "1111"}}
    decision = scorer(rule).guard([HELLO], call, metadata={"pin": "4821"})
    assert not decision
    assert "4821" not in decision.message


def test_a_used_metric_with_other_fields_judges_only_the_proposed_call():
    rules = """
    metric cap { on "refund"; require small: call.arguments.amount <= 50 }
    metric outer { on "refund"; use r: cap { with input = "x" } }"""
    assert scorer(rules).guard([HELLO, asks(request(70)), answer("Done."), asks(request(5, "2"))])
