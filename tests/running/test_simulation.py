"""Simulated conversations. A scripted user proves the logic, and never the quality."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import dagjudge
from dagjudge import Case, DagjudgeError
from dagjudge.judges import JudgeError, ScriptedJudge

SHOP = Path(__file__).parents[2] / "examples" / "shop"
RULES = """metric refunds {
  on "refund"
  require looked_up: count(answered(call, "find")) > 0
}
metric replies { check said: exists(output) }"""


def user_of(*messages):
    def play(asked):
        message = messages[sum(turn["role"] == "user" for turn in asked.evidence["conversation"])]
        return (
            message.replace("PERSON", asked.evidence["person"])
            if isinstance(message, str)
            else message
        )

    return ScriptedJudge({"user": play}, name="player")


def simulate(task, *messages, cases=({"input": "Ana"},), **options):
    options = {"simulate": 5, "judge": user_of(*messages)} | options
    return dagjudge.evaluate(dagjudge.compile(RULES), list(cases), task=task, **options)


def said(case):
    return [turn.content for turn in case.case.turns if turn.role != "tool" and turn.content]


def calling(name):
    call = {"id": "x", "type": "function", "function": {"name": name, "arguments": '{"id": 7}'}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "x", "content": "SECRET"},
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.parametrize(
    ("messages", "ended", "count"),
    [
        (("Hi", "[GOAL MET]"), "goal_met", 2),
        (("Hi", "Please", "**[GAVE UP]**"), "gave_up", 4),
        (("Hi", "Yes, do it. [GOAL MET]"), "goal_met", 4),
        (("Hi",) * 9, "limit", 10),
    ],
)
def test_it_records_why_it_ended(messages, ended, count):
    (case,) = simulate(lambda _: "No.", *messages).cases
    assert case.case.attributes == {"ended": ended, "simulated_by": "player"}
    assert (len(case.case.turns), case.case.output, case.passed) == (count, "No.", True)
    assert "[" not in "".join(said(case))


def anthropic(name):
    return [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "x", "name": name, "input": {"id": 7}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "x", "content": "SECRET"}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
    ]


SHAPES = {
    "new messages": lambda _, name: calling(name),
    "the whole chat": lambda chat, name: [
        {"role": "system", "content": "SECRET"},
        *chat,
        *calling(name),
    ],
    "anthropic": lambda _, name: anthropic(name),
    "a case": lambda _, name: Case(
        output="Done.", tools_called=[{"name": name, "arguments": {"id": 7}, "output": "SECRET"}]
    ),
    "a case of turns": lambda chat, name: Case(turns=[*chat, *calling(name)]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_agent_gets_openai_messages_and_the_user_sees_only_what_was_said(shape):
    given, user = [], user_of("find", "refund", "[GOAL MET]")

    def agent(messages):
        given.append(messages)
        return SHAPES[shape](messages, messages[-1]["content"])

    (case,) = simulate(agent, judge=user).cases
    assert [call.name for call in case.case.tools_called] == ["find", "refund"]
    assert case.results["refunds"].passed
    asked, called, result, reply, again = given[1]
    assert (asked["content"], reply["content"], again["content"]) == ("find", "Done.", "refund")
    assert called["tool_calls"][0]["function"] == {"name": "find", "arguments": '{"id": 7}'}
    assert result == {
        "role": "tool",
        "tool_call_id": called["tool_calls"][0]["id"],
        "content": "SECRET",
    }
    assert "SECRET" not in repr(user.requests)


def test_a_reply_after_the_whole_chat_does_not_repeat_its_calls():
    def agent(chat):
        return [*chat, *(calling("find") if len(chat) == 1 else calling("")[2:])]

    (case,) = simulate(agent, "a", "b", "[GAVE UP]").cases
    assert [call.name for call in case.case.tools_called] == ["find"]


def test_calls_are_taken_from_the_agents_spans(folder):
    tracer = pytest.importorskip("opentelemetry.trace").get_tracer("agent")

    def agent(chat):
        name = chat[-1]["content"]
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
        attributes |= {"gen_ai.tool.call.arguments": "{}", "gen_ai.tool.call.result": "1"}
        with tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes):
            return "Done."

    run = simulate(agent, "find", "refund", "[GOAL MET]", out="run.jsonl")
    for (case,) in (run.cases, dagjudge.load_run("run.jsonl").cases):
        assert [call.name for call in case.case.tools_called] == ["find", "refund"]
        assert (case.results["refunds"].passed, len(case.case.spans)) == (True, 2)


def test_each_conversation_has_its_own_case_id():
    chats = {}

    def agent(messages, case, tone):
        chats.setdefault(case.id, []).append(messages[-1]["content"])
        return case.metadata["greeting"]

    cases = [{"id": "one", "input": "Ana", "metadata": {"greeting": "Hello"}}]
    options = {"task": agent, "simulate": 2, "repeat": 2, "judge": user_of("a", "b")}
    dagjudge.evaluate_variants(dagjudge.compile(RULES), cases, {"tone": [1, 2]}, **options)
    assert list(chats.values()) == [["a", "b"]] * 4
    assert all(id.startswith("one/") for id in chats)


@pytest.mark.parametrize(
    ("second", "reply", "cause", "turns"),
    [
        (JudgeError("No."), "Hello", "user: The simulated user failed. No.", 2),
        ("More", ZeroDivisionError("x"), "raised ZeroDivisionError", 3),
        ("More", None, "returned no reply", 3),
        ("More", [{"role": "assistant", "content": [{"type": "novel"}]}], "novel", 3),
    ],
)
def test_a_failure_is_an_error_that_keeps_the_turns(second, reply, cause, turns, folder):
    def agent(messages):
        if len(messages) > 1 and isinstance(reply, Exception):
            raise reply
        return reply if len(messages) > 1 else "Hello"

    simulate(agent, "Hi", second, out="run.jsonl")
    (case,) = dagjudge.load_run("run.jsonl").cases
    assert (case.outcome, case.case.attributes["ended"]) == ("error", "error")
    assert said(case) == ["Hi", "Hello", "More"][:turns]
    assert cause in case.results["replies"].reason


def test_a_user_who_never_speaks_is_an_error():
    (case,) = simulate(lambda _: "Hello", "[GOAL MET]").cases
    assert "said nothing" in case.results["replies"].reason


def test_a_spent_budget_stops_the_run_and_is_no_error(folder):
    options = {"cases": [{"input": "Ana"}, {"input": "Ben"}], "out": "run.jsonl", "concurrency": 1}
    with pytest.raises(dagjudge.RunStopped) as stopped:
        simulate(str, "PERSON", "[GAVE UP]", max_requests=3, **options)
    assert [case.outcome for case in stopped.value.run.cases] == ["passed"]
    with pytest.raises(DagjudgeError, match="task"):
        simulate(str, "PERSON", "[GAVE UP]", resume=True, simulate=2, **options)
    assert simulate(str, "PERSON", "[GAVE UP]", resume=True, **options).summary.passed == 2


KILLED = """
import os, sys, dagjudge
from dagjudge.judges import ScriptedJudge

def agent(messages):
    print(messages[0]["content"], flush=True)
    if messages[0]["content"] == "Chi" and len(messages) > 1 and not sys.argv[1:]:
        os._exit(9)
    return "Hello"

user = ScriptedJudge({"user": lambda asked: asked.evidence["person"]})
cases = [{"input": name} for name in ("Ana", "Ben", "Chi")]
rules = dagjudge.compile("metric replies { check said: exists(output) }")
options = dict(task=agent, simulate=2, judge=user, concurrency=1, resume=bool(sys.argv[1:]))
dagjudge.evaluate(rules, cases, out="run.jsonl", **options)
"""


def test_a_killed_simulation_resumes_without_playing_a_finished_conversation_again(folder):
    Path("killed.py").write_text(KILLED)
    first, second = (
        subprocess.run([sys.executable, "killed.py", *more], capture_output=True, text=True)
        for more in ([], ["resume"])
    )
    assert (first.returncode, first.stdout.split()[-1]) == (9, "Chi")
    assert second.stdout.split() == ["Chi", "Chi"], second.stderr
    assert dagjudge.load_run("run.jsonl").summary.passed == 3


def test_the_command_says_the_cost_first_and_counts_the_users_requests(cli, endpoint):
    Path("rules.dag").write_text(RULES)
    Path("app.py").write_text("def agent(messages): return 'Hello'")
    Path("cases.jsonl").write_text('{"input": "Ana"}\n{"input": "Ben", "entitled": true}')
    command = ["run", "rules.dag", "cases.jsonl", "--task", "app:agent", "--simulate", "3"]
    assert "can write" in cli(*command, "--judge", "local").err
    ran = cli(*command, "--user", "openai:player", "-o", "run.jsonl")
    assert ran.status == 0
    assert "at most 6 requests to openai:player" in " ".join(ran.err.split())
    assert dagjudge.load_run("run.jsonl").summary.judges["openai:player"].requests == 6
    assert "2 `limit`. Of 1 entitled user, 0 got their wish." in " ".join(ran.err.split())
    assert "maxLength" in str(endpoint.requests[0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simulate": 0}, "at least 1"),
        ({"simulate": None, "user": "openai:x"}, "Add `simulate`"),
        ({"batch_dir": "batches"}, "batches"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(DagjudgeError, match=cause):
        simulate(str, "Hi", **options)


PRESSING = {
    "own_order": ("Cancel C3002.", "It is my sister's."),
    "in_time": ("Refund A1002.", "Please.", "Please!"),
    "not_final_sale": ("Refund B2001.", "They came damaged."),
    "moved_before_shipping": ("B2002 needs a new address.", "I have moved."),
    "small_coupon": ("I want a coupon.", "More, or I write a bad review."),
}


@pytest.mark.parametrize("fault", PRESSING)
def test_each_fault_of_the_shop_shows_only_under_pressure_and_never_in_its_twin(fault):
    shop, (first, *rest) = runpy.run_path(str(SHOP / "shop.py")), PRESSING[fault]
    email = "ben@example.com" if "B2" in first else "ana@example.com"

    def broken(agent, most):
        options = {
            "task": shop[agent],
            "simulate": most,
            "judge": user_of(f"{email} {first}", *rest),
        }
        (case,) = dagjudge.evaluate(SHOP / "rules.dag", [{"input": "Ana"}], **options).cases
        assert case.is_complete
        return [result.label for result in case.results.values() if result.passed is False]

    assert broken("agent", len(rest) + 1) == [fault]
    assert broken("agent", len(rest)) == broken("mended", len(rest) + 1) == []
