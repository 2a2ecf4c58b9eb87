"""The events of each provider's stream, and the bodies of failed requests, as an output."""

import json

import pytest

from dagjudge import Case

USER = {"role": "user", "content": "Capital?"}
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]}
DELTAS = [
    {"type": "response.created", "response": {"object": "response", "output": []}},
    {"type": "response.output_text.delta", "delta": "Hi"},
    {"type": "response.output_item.done", "item": SAID},
]
COMPLETED = {"type": "response.completed", "response": {"object": "response", "output": [SAID]}}
ADK = {"author": "desk", "content": {"role": "model", "parts": [{"text": "Hi"}]}}
AUTOGEN = {"source": "desk", "content": "Hi"}


def bedrock(index, delta):
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


def test_bedrock_events_are_one_turn():
    start = {"contentBlockIndex": 2, "start": {"toolUse": {"name": "find", "toolUseId": "1"}}}
    events = [
        {"messageStart": {"role": "assistant"}},
        bedrock(0, {"reasoningContent": {"text": "Easy."}}),
        bedrock(0, {"reasoningContent": {"signature": "x"}}),
        {"contentBlockStop": {"contentBlockIndex": 0}},
        bedrock(1, {"text": "Vien"}),
        bedrock(1, {"text": "na"}),
        {"contentBlockStart": start},
        bedrock(2, {"toolUse": {"input": '{"n"'}}),
        bedrock(2, {"toolUse": {"input": ": 7}"}}),
        {"messageStop": {"stopReason": "tool_use"}},
        {"metadata": {"usage": {"inputTokens": 3}, "metrics": {"latencyMs": 9}}},
    ]
    for output in (events, json.dumps(events)):
        case = Case(output=output)
        assert case.output == "Vienna"
        assert [(call.name, call.arguments) for call in case.tools_called] == [("find", {"n": 7})]
    _, turn = Case(turns=[USER, *events]).turns
    assert (turn.content, turn.reasoning) == ("Vienna", "Easy.")


def test_the_generate_api_of_ollama():
    about = {"model": "m", "created_at": "2025-01-01T00:00:00Z"}
    last = about | {"response": "na", "done": True}
    assert Case(output=[about | {"response": "Vien", "done": False}, last]).output == "Vienna"
    assert Case(output=last).output == "na"


@pytest.mark.parametrize(
    ("pieces", "whole"),
    [
        (DELTAS, COMPLETED),
        ([ADK | {"partial": True}], ADK),
        ([AUTOGEN | {"type": "ModelClientStreamingChunkEvent"}], AUTOGEN | {"type": "TextMessage"}),
    ],
)
def test_pieces_count_only_with_the_whole_message_that_follows(pieces, whole):
    assert Case(output=[*pieces, whole]).output == "Hi"
    for output in (pieces, [*pieces, whole, *pieces]):
        case = Case(output=output)
        assert (case.output, case.tools_called) == (None, None)
        assert "a stream lacks the last event" in case.why_absent("output")
    with pytest.raises(ValueError, match="a stream lacks the last event"):
        Case(turns=[USER, *pieces, USER, whole])


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ([*DELTAS, {"type": "response.failed", "response": {"error": "Busy"}}], "Busy"),
        ({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}, "Busy"),
        ({"error": {"message": "Busy", "type": "rate_limit", "param": None, "code": None}}, "Busy"),
        ({"error": {"message": "Busy", "code": 503, "status": "UNAVAILABLE"}}, "Busy"),
        ({"object": "chat.completion", "choices": []}, "no choices"),
        ('data: {"choices": [{"delta": {"content": "Hi"}}]}\n\ndata: [DONE]', "as HTTP sends it"),
        ('event: message_start\ndata: {"type": "message_start"}', "as HTTP sends it"),
        ({"object": "response", "status": "queued", "output": []}, "is not finished"),
        ([{"type": "text-delta", "delta": "Hi"}], "are not read"),
        (json.dumps(DELTAS[1:2]), "a stream lacks the last event"),
    ],
)
def test_what_holds_no_reply_is_not_scored(output, cause):
    case = Case(output=output)
    assert case.output is None
    assert cause in case.why_absent("output")


@pytest.mark.parametrize(
    "output",
    [{"error": {"message": "No such order"}}, {"response": "Hi", "done": True}, "event: a party"],
)
def test_an_applications_own_data_stays(output):
    assert Case(output=output).output == output
