import pytest

FIND = {"name": "find", "arguments": {"order": 7}, "output": "damaged"}
CALLS = [FIND, {"name": "refund", "failed": True}, "log_out"]
TURNS = [{"role": "user", "content": "Refund 7."}, {"role": "assistant", "content": "Done."}]
SPANS = [{"name": "agent", "children": [{"name": "database"}]}]
BARE = {"input": "Refund 7.", "output": "Done."}


@pytest.mark.parametrize(
    ("recorded", "seen", "unseen"),
    [
        ({"spans": SPANS, "turns": TURNS}, "database", "Refund 7."),
        ({"spans": [], "turns": TURNS, "tools_called": CALLS}, "Refund 7.", "log_out"),
        ({"turns": [], "tools_called": CALLS, **BARE}, "log_out", "Refund 7."),
    ],
)
def test_task_completion_reads_the_fullest_record(recorded, seen, unseen, measure):
    result, [request] = measure("task_completion", recorded, {"done": 4})
    assert result.score == 0.75
    assert seen in str(request.evidence["trace"])
    assert unseen not in str(request.evidence["trace"])


def test_task_completion_always_gets_the_input_and_output_that_there_are(measure):
    _, [request] = measure("task_completion", {"spans": SPANS, **BARE}, {"done": 5})
    assert list(request.evidence) == ["input", "trace", "output"]


def test_task_completion_does_not_repeat_what_the_conversation_says(measure):
    _, [request] = measure("task_completion", {"turns": TURNS, **BARE}, {"done": 5})
    assert list(request.evidence) == ["trace"]
    _, [request] = measure("task_completion", {"turns": TURNS, "output": "Bye."}, {"done": 5})
    assert list(request.evidence) == ["trace", "output"]


def test_task_completion_of_empty_records_is_an_error(measure):
    result, requests = measure("task_completion", {"spans": [], "turns": []}, {"done": 5})
    assert (result.status, requests) == ("error", [])


@pytest.mark.parametrize(
    ("called", "expected", "options", "score"),
    [
        (CALLS, ["log_out", "find", "refund"], {}, 2 / 3),
        (CALLS, ["refund"], {"include_failed": True}, 1),
        (CALLS, ["log_out", "find"], {"ordered": True}, 1 / 2),
        (CALLS, [FIND | {"arguments": {"order": 8}}, "log_out"], {"arguments": True}, 1 / 2),
        (CALLS, [FIND | {"arguments": {"order": 8}}, "log_out"], {}, 1 / 2),
        (CALLS, [FIND | {"arguments": {"order": 8}}], {"arguments": False}, 1),
        (CALLS, ["find"], {"arguments": True}, 0),
        ([FIND, FIND | {"arguments": {"order": 8}}], ["find", FIND], {}, 1),
        ([FIND, FIND | {"arguments": {"order": 8}}], ["find", FIND], {"ordered": True}, 1 / 2),
        ([], ["find"], {}, 0),
        ([], [], {}, 1),
        (CALLS[1:2], [], {}, 0),
    ],
)
def test_tool_correctness(called, expected, options, score, measure):
    case = {"tools_called": called, "expected_tools": expected}
    result, requests = measure("tool_correctness", case, **options)
    assert (result.score, requests) == (pytest.approx(score), [])


@pytest.mark.parametrize(
    ("name", "parameter"),
    [("tools_match", "expected_tools"), ("trajectory_match", "expected_trajectory")],
)
def test_arguments_are_compared_wherever_they_are_stated(name, parameter, measure):
    def result(expected):
        return measure(name, {"tools_called": [FIND]}, **{parameter: [expected]})[0]

    assert result(FIND).passed
    assert result("find").passed
    wrong = result(FIND | {"arguments": {"order": 8}})
    assert wrong.score == 0
    assert "`order` is 7, not 8" in wrong.reason


def test_argument_correctness_asks_about_every_call_at_once(measure):
    case = {"input": "Refund 7.", "tools_called": CALLS}
    result, [request] = measure("argument_correctness", case, {"right": [True, False, True]})
    assert result.score == pytest.approx(2 / 3)
    assert [unit["arguments"] for unit in request.units] == [{"order": 7}, {}, {}]
    assert request.units[0]["output"] == "damaged"
    assert request.evidence == {"request": "Refund 7."}


def test_argument_correctness_prefers_the_conversation(measure):
    case = {"input": "Hello.", "turns": TURNS, "tools_called": CALLS}
    _, [request] = measure("argument_correctness", case, {"right": True})
    assert request.evidence == {"request": TURNS}


def test_argument_correctness_skips_without_calls(measure):
    result, requests = measure("argument_correctness", {"turns": TURNS}, {"right": True})
    assert (result.status, requests) == ("skipped", [])
