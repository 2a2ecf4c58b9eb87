"""A provider's response as an output, and the tools that a request offers."""

import json

import pytest

from dagjudge import Case
from dagjudge.model.values import plain
from dagjudge.readers.rows import case_from_row

USER = {"role": "user", "content": "Capital?"}
SAID = {"role": "assistant", "content": "Vienna"}
COMPLETION = {"object": "chat.completion", "choices": [{"index": 0, "message": SAID}]}
ANTHROPIC = {"type": "message", "role": "assistant", "stop_reason": "end_turn"}
ANTHROPIC["content"] = [{"type": "text", "text": "Vienna"}]
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
ONLY_CALLS = {"choices": [{"message": {"role": "assistant", "tool_calls": [CALL]}}]}


def item(text):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }


@pytest.mark.parametrize(
    "response",
    [
        COMPLETION,
        ANTHROPIC,
        {"object": "text_completion", "choices": [{"text": "Vienna"}]},
        {"choices": [{"message": {"role": "assistant", "content": None, "refusal": "Vienna"}}]},
        {"object": "response", "output": [item("Vien"), item("na")]},
        {"candidates": [{"content": {"parts": [{"text": "Vienna"}]}}]},
        {
            "output": {"message": {"role": "assistant", "content": [{"text": "Vienna"}]}},
            "stopReason": "x",
        },
        {"model": "m", "message": SAID, "done": True, "done_reason": "stop", "eval_count": 1},
        {"type": "ai", "content": "Vienna", "response_metadata": {}},
        {"status_code": 200, "body": COMPLETION},
    ],
)
def test_an_envelope_is_never_the_answer(response):
    for given in (response, json.dumps(response, indent=1), repr(response)):
        case = Case(output=given, expected_output=given, contestants={"a": given, "b": "Graz"})
        for copy in (case, case.replace(id="a"), Case.restore(plain(case.stored()))):
            assert (copy.output, copy.expected_output, copy.tools_called) == (
                "Vienna",
                "Vienna",
                [],
            )
            assert copy.contestants == {"a": "Vienna", "b": "Graz"}


@pytest.mark.parametrize(
    "output",
    [
        {"question": "Which?", "choices": [{"text": "A"}, {"text": "B"}]},
        {"candidates": [{"content": "A"}, {"content": "B"}]},
        {"role": "assistant", "salary": 9},
        {"type": "model", "name": "T"},
        {"messages": [USER, SAID], "summary": "Short."},
        [{"type": "text", "text": "Total", "box": [1, 2]}],
        [USER],
        json.dumps(SAID),
        '{"finish_reason": "late", "broken',
        {"status_code": 404, "body": {"page": 1}},
    ],
)
def test_an_applications_own_data_stays_as_it_is(output):
    assert Case(output=output).output == output


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ({"choices": COMPLETION["choices"] * 2}, "has 2 choices"),
        ({"status_code": 429, "body": {"error": {"code": "quota"}}}, "the request failed"),
        (json.dumps(COMPLETION)[:-9], "cut short"),
        ({"role": "assistant", "content": [{"type": "warp"}]}, "the part `warp`"),
    ],
)
def test_an_envelope_that_cannot_be_read_gives_no_output(output, why):
    case = Case(output=output)
    assert (case.output, case.tools_called) == (None, None)
    assert why in case.why_absent("output")
    assert Case.restore({"output": output}).output == output


def test_a_response_with_only_calls_has_no_text_to_compare():
    case = Case(output=ONLY_CALLS, expected_output=ONLY_CALLS)
    assert (case.output, case.expected_output) == ("", None)
    assert case.tools_called == case.expected_tools != []


def test_the_output_file_of_a_batch(read):
    rows = [
        {"id": "x", "custom_id": "a", "response": {"status_code": 200, "body": COMPLETION}},
        {"id": "y", "custom_id": "b", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "c", "result": {"type": "succeeded", "message": ANTHROPIC}},
        {"custom_id": "d", "result": {"type": "expired"}},
    ]
    cases = list(read("a.jsonl", "\n".join(map(json.dumps, rows))))
    assert [(case.id, case.output) for case in cases] == list(
        zip("abcd", ["Vienna", None] * 2, strict=True)
    )
    assert all("expired" in case.why_absent("output") for case in cases[1::2])


def texts(*turns):
    return [turn.content for turn in Case(turns=list(turns)).turns]


def test_requests_of_the_responses_api():
    assert texts({"model": "m", "instructions": "Be kind.", "input": "Hi"}) == ["Be kind.", "Hi"]
    assert texts({"type": "item_reference", "id": "rs_1"}, USER) == ["Capital?"]


def test_only_the_pieces_of_one_response_are_joined():
    def said(text, name, kind="ai"):
        return {"type": kind, "content": text, "id": name}

    chunks = [said("Vi", "a", "AIMessageChunk"), said("enna", "a", "AIMessageChunk")]
    assert texts(*chunks, said("Vienna", "a")) == ["Vienna"]
    assert texts(*chunks, said("Graz", "b", "AIMessageChunk")) == ["Vienna", "Graz"]
    assert texts(said("Hi", "chat", "human"), said("A", "chat"), said("B", "chat")) == [
        "Hi",
        "A",
        "B",
    ]
    ollama = [
        {"message": {"role": "assistant", "content": t}, "done": False} for t in ("Vi", "enna")
    ]
    assert texts(*ollama) == ["Vienna"]


def test_a_document_and_the_blocks_of_a_result_stand_on_their_own_lines():
    blocks = [{"type": "text", "text": "1"}, {"type": "text", "text": "2"}]
    document = {"type": "document", "source": {"type": "text", "data": "Terms"}}
    turns = [{"role": "user", "content": [document, *blocks]}, {"role": "tool", "content": blocks}]
    assert texts(*turns) == ["Terms\n12", "1\n2"]


def test_autogens_summary_repeats_its_calls():
    call = {"id": "1", "name": "find", "arguments": "{}"}
    result = {"call_id": "1", "name": "find", "content": "Here."}
    events = [
        {"type": "ToolCallRequestEvent", "source": "desk", "content": [call]},
        {"type": "ToolCallExecutionEvent", "source": "desk", "content": [result]},
    ]
    summary = {"type": "ToolCallSummaryMessage", "source": "desk", "content": "Here."}
    summary |= {"tool_calls": [call], "results": [result]}
    for turns in ([*events, summary], [summary]):
        assert [(c.name, c.output) for c in Case(turns=turns).tools_called] == [("find", "Here.")]


@pytest.mark.parametrize(
    "offer",
    [
        {
            "tools": [
                {"type": "function", "function": {"name": "find"}},
                {"type": "web_search_preview"},
            ]
        },
        {
            "tools": [
                {"name": "find", "input_schema": {}},
                {"type": "web_search_1", "name": "web_search"},
            ]
        },
        {"tools": [{"functionDeclarations": [{"name": "find"}, {"name": "web_search"}]}]},
        {"toolConfig": {"tools": [{"toolSpec": {"name": n}} for n in ("find", "web_search")]}},
        {"functions": [{"name": "find"}, {"name": "web_search"}]},
        {"tools": ["find", "web_search"]},
    ],
)
def test_the_tools_that_a_request_offers(offer):
    request = {"messages": [USER], **offer}
    as_text = {key: json.dumps(value) for key, value in request.items()}
    for row in (request, as_text, {"input": request}, {"turns": request}, {"request": request}):
        assert case_from_row(row).tools == ["find", "web_search"]


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.tool.definitions": '[{"type": "function", "name": "find"}]'},
        {"llm.tools.0.tool.json_schema": '{"function": {"name": "find"}}'},
        {"llm.request.functions.0.name": "find"},
        {"ai.prompt.tools": ['{"type": "function", "name": "find"}']},
        {"input.value": json.dumps({"messages": [USER], "tools": [{"name": "find"}]})},
    ],
)
def test_the_tools_that_a_trace_offers(attributes):
    span = {"name": "s", "attributes": {"gen_ai.operation.name": "chat", **attributes}}
    assert Case(spans=span).tools == ["find"]
