"""The traces of one session, in files and in a stream."""

import io
import json
import sys

import pytest

import dagjudge
from dagjudge.analysis.fields import values_at
from dagjudge.model.case import CaseError
from dagjudge.model.values import plain
from dagjudge.readers.case import Case, make_case
from dagjudge.readers.dataset import BadRow, read_cases
from dagjudge.readers.traces.exports import recorded_spans, trace_row
from dagjudge.readers.traces.sessions import Sessions


def says(role, text):
    return {"role": role, "content": text}


def asks(name):
    return {"role": "assistant", "tool_calls": [{"id": name, "name": name, "arguments": {"n": 7}}]}


def returns(name):
    return {"role": "tool", "tool_call_id": name, "content": f"{name} done"}


def request(given, said):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(given),
        "gen_ai.output.messages": json.dumps([said]),
    }


def tool(name):
    return {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": '{"n": 7}',
        "gen_ai.tool.call.result": f"{name} done",
    }


def export(number, *spans, session="s", key="session.id", version="1.0"):
    def pairs(held):
        return [{"key": name, "value": {"stringValue": value}} for name, value in held.items()]

    raw = [
        {
            "traceId": f"t{number}",
            "spanId": f"s{index}",
            "name": "step",
            "startTimeUnixNano": number * 100 + index,
            "attributes": pairs({key: session} | held),
        }
        for index, held in enumerate(spans)
    ]
    resource = {"attributes": pairs({"service.version": version, "process.command_line": "x"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": raw}]}]}


def lines(*exports):
    return "".join(json.dumps(each) + "\n" for each in exports)


def exchange(before, question, name, reply):
    given = [*before, says("user", question)]
    answered = [*given, asks(name), returns(name)]
    return request(given, asks(name)), tool(name), request(answered, says("assistant", reply))


def heard(case):
    return [turn.content or turn.tools_called[0].name for turn in case.turns]


def names(case):
    return [call.name for call in case.tools_called]


RULES = says("system", "Be kind.")
FIRST = [says("user", "Find 7."), asks("find"), returns("find"), says("assistant", "Found.")]
LOOK_UP = exchange([RULES], "Find 7.", "find", "Found.")
WHOLE = ["Be kind.", "Find 7.", "find", "find done", "Found."]
WHOLE += ["Cancel it.", "cancel", "cancel done", "Gone."]


@pytest.mark.parametrize("key", ["session.id", "gen_ai.conversation.id"])
@pytest.mark.parametrize("repeated", [[], FIRST, FIRST[::3], FIRST[3:]])
def test_a_trace_begins_with_the_earlier_turns_however_much_it_repeats(read, repeated, key):
    cancel = exchange([RULES, *repeated], "Cancel it.", "cancel", "Gone.")
    first, second = read(
        "a.jsonl", lines(export(2, *cancel, key=key), export(1, *LOOK_UP, key=key))
    )
    assert (heard(first), names(first)) == (WHOLE[:5], ["find"])
    for case in (second, Case.restore(plain(second.stored())), second.replace(id="t2")):
        assert (heard(case), names(case)) == (WHOLE, ["cancel"])
        assert case.tools_called[0] is case.turns[6].tools_called[0]
        assert (case.input, case.output) == ("Cancel it.", "Gone.")
        assert case.metadata == {
            "service.version": "1.0",
            "session.id": "s",
            "session.first_turn": 5,
        }


def test_standard_input_joins_sessions_and_keeps_them_apart(monkeypatch):
    cancel = exchange([RULES], "Cancel it.", "cancel", "Gone.")
    text = lines(export(1, *LOOK_UP), export(2, *cancel, session="other"), export(3, *cancel))
    monkeypatch.setattr(sys, "stdin", io.StringIO(text))
    _, other, same = read_cases("-")
    assert (heard(other), heard(same)) == (WHOLE[:1] + WHOLE[5:], WHOLE)


def test_words_that_the_user_says_again_are_a_new_turn(read):
    again = request([says("user", "Yes.")], says("assistant", "Good."))
    _, second = read("a.jsonl", lines(export(1, again), export(2, again)))
    assert heard(second) == ["Yes.", "Good."] * 2


def test_a_new_system_prompt_is_kept(read):
    cancel = exchange([says("system", "Be brief."), *FIRST], "Cancel it.", "cancel", "Gone.")
    _, second = read("a.jsonl", lines(export(1, *LOOK_UP), export(2, *cancel)))
    assert heard(second) == [*WHOLE[:5], "Be brief.", *WHOLE[5:]]


@pytest.mark.parametrize("has_tool_span", [True, False])
def test_each_span_may_be_a_trace_of_its_own(read, has_tool_span):
    spans = LOOK_UP if has_tool_span else LOOK_UP[::2]
    first, *_, last = read("a.jsonl", lines(*(export(n, s) for n, s in enumerate(spans))))
    assert (names(first), first.tools_called[0].output) == (["find"], None)
    assert (heard(last), names(last)) == (WHOLE[:5], [])
    assert last.turns[2].tools_called[0].output == "find done"


def test_traces_that_hold_only_tools(read):
    _, second = read("a.jsonl", lines(export(1, tool("find")), export(2, tool("cancel"))))
    assert (heard(second), names(second)) == (WHOLE[2:4] + WHOLE[6:8], ["cancel"])


def test_a_trace_that_was_not_understood_is_no_empty_past(read):
    broken = request([says("user", "Hi.")], {"role": "assistant", "parts": [{"type": "warp"}]})
    _, second = read("a.jsonl", lines(export(1, broken), export(2, *LOOK_UP)))
    assert isinstance(second, BadRow)
    assert (second.id, "the trace t1 was not understood" in second.message) == ("t2", True)


@pytest.mark.parametrize("bound", [{"max_sessions": 2}, {"max_size": 1500}])
def test_a_forgotten_session_is_an_error(bound):
    sessions = Sessions(**bound)

    def add(session):
        spans = recorded_spans([export(1, *LOOK_UP, session=session)])
        return sessions.add(make_case(trace_row(spans)))

    assert [len(add(session).turns) for session in "abc"] == [5, 5, 5]
    with pytest.raises(CaseError, match="session `a` are unknown: it was forgotten"):
        add("a")


def test_a_sample_keeps_a_session_whole_and_a_version_can_be_sliced_by(tmp_path):
    exports = (export(n, *LOOK_UP, session=f"s{n // 3}", version=f"v{n % 3}") for n in range(60))
    (path := tmp_path / "a.jsonl").write_text(lines(*exports))
    run = dagjudge.evaluate([dagjudge.std["max_tool_calls"].bind(max_calls=1)], path, sample=0.5)
    sessions = [each.case.metadata["session.id"] for each in run.cases]
    assert 0 < len(set(sessions)) < 20
    assert {sessions.count(session) for session in sessions} == {3}
    assert set(values_at(run, "service.version")) == {"v0", "v1", "v2"}


def test_a_look_up_in_one_trace_allows_the_cancellation_in_the_next(tmp_path):
    rules = dagjudge.compile("""
        metric legal {
          on "cancel"
          require looked_up: count(answered(call, "find")) > 0
        }
    """)
    cancel = exchange([RULES], "Cancel it.", "cancel", "Gone.")
    exports = [export(1, *LOOK_UP), export(2, *cancel), export(3, *cancel, session="other")]
    (path := tmp_path / "a.jsonl").write_text(lines(*exports))
    run = dagjudge.evaluate([rules["legal"]], path)
    assert [case.results["legal"].score for case in run.cases] == [None, 1, 0]
