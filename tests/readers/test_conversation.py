import json
import pickle
import re
from base64 import b64encode

import pytest

from dagjudge.model.case import CaseError, ToolCall
from dagjudge.model.media import Media
from dagjudge.model.values import plain
from dagjudge.readers.case import Case, make_case


def a_call(**fields):
    return Case(tools_called=[fields]).tools_called[0]


def a_turn(**fields):
    return Case(turns=[fields]).turns[0]


def asks(*calls):
    made = [{"id": key, "type": "function", "function": {"name": name}} for key, name in calls]
    return {"role": "assistant", "content": None, "tool_calls": made}


def answers(key, content, **more):
    return {"role": "tool", "tool_call_id": key, "content": content, **more}


def outputs(*turns):
    return [(call.name, call.output) for call in Case(turns=turns).tools_called]


@pytest.mark.parametrize(
    "call",
    [
        {"name": "find", "arguments": {"id": 1}},
        {"name": "find", "input_parameters": {"id": 1}, "reasoning": None},
        {"name": "find", "inputParameters": {"id": 1}, "type": "FUNCTION"},
        {"name": "find", "args": {"id": 1}},
        {"id": "c", "function": {"name": "find", "arguments": '{"id": 1}'}},
    ],
)
def test_shapes_of_a_call(call):
    assert Case(tools_called=[call]).tools_called == [ToolCall(name="find", arguments={"id": 1})]


@pytest.mark.parametrize("arguments", [None, "", "{}", "null", {}])
def test_no_arguments(arguments):
    assert (
        Case(tools_called=[{"name": "list", "arguments": arguments}]).tools_called[0].arguments
        == {}
    )


@pytest.mark.parametrize("text", ['{"id": ', "[1]", '{"a": 1, "a": 2}'])
def test_arguments_that_are_no_object_are_kept(text):
    assert ToolCall(name="find", arguments=text).arguments == text


def test_results_find_their_calls():
    assert outputs(asks(("1", "a"), ("2", "b")), answers("2", "B"), answers("1", "A")) == [
        ("a", "A"),
        ("b", "B"),
    ]


def test_a_reused_id_means_the_latest_open_call():
    turns = asks(("1", "lost")), asks(("1", "a"), ("1", "b")), answers("1", "A"), answers("1", "B")
    assert outputs(*turns) == [("lost", None), ("a", "A"), ("b", "B")]


def test_the_callers_messages_are_not_changed():
    turns = [asks(("1", "a")), answers("1", "no", is_error=True)]
    assert Case(turns=turns).tools_called[0].failed
    assert turns[0] == asks(("1", "a"))


def test_roles_and_content():
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "x"}}]
    turns = [{"role": "System", "content": "Be kind"}, {"role": "user", "content": parts}]
    case = Case(turns=[*turns, asks(("1", "a")), answers("1", {"ok": "네"})])
    assert [(turn.role, turn.content) for turn in case.turns] == [
        ("system", "Be kind"),
        ("user", "See\n[image_url]"),
        ("assistant", ""),
        ("tool", '{"ok": "네"}'),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tools_called": [{"name": "a", "argumnets": {}}]}, "Did you mean `arguments`"),
        ({"tools_called": [{"name": "a", "args": {}, "arguments": {}}]}, "given twice"),
        ({"turns": [{"role": "assitant"}]}, "Did you mean `assistant`"),
        ({"turns": [{"role": "user", "contents": "hi"}]}, "Did you mean `content`"),
        (
            {"turns": [{"role": "user", "content": [{"type": "tool_use"}]}]},
            "no known format has the part `tool_use`",
        ),
        ({"turns": ["hi"]}, "a turn must be a map"),
    ],
)
def test_what_would_be_misread_is_refused(fields, message):
    with pytest.raises(CaseError, match=message):
        make_case(fields)


REFUND = {"name": "refund", "arguments": {"amount": 9}}


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        ({"type": "teleport_call", "id": "x"}, "the item `teleport_call`"),
        ({"type": "remark", "content": "Hi"}, "the item `remark`"),
        ({"role": "assistant", "content": [{"type": "hologram", "text": "Hi"}]}, "`hologram`"),
        ({"role": "assistant", "content": [{"type": "text", "txt": "Hi"}]}, "`text` with `txt`"),
        ({"role": "assistant", "content": {"wrapped": "Hi"}}, "the part with `wrapped`"),
        ({"role": "model", "parts": [{"act": REFUND}]}, "the part with `act`"),
        ({"role": "assistant", "content": "Hi", "actions": [REFUND]}, "a call in `actions`"),
        ({"role": "assistant", "content": "Hi", "tools_used": ["refund"]}, "in `tools_used`"),
        ({"role": "assistant", "tool_calls": ["find"], "more": [REFUND]}, "a call in `more`"),
        ({"role": "assistant", "reply": "Hi"}, "the text in `reply`"),
        ({"role": "assistant", "tool_calls": [{"name": "a", "data": {"b": 1}}]}, "`data` of a"),
        ({"role": "assistant", "tool_calls": [{"name": "a", "status": "meh"}]}, "`status`"),
        ({"role": "assistant", "content": [{"type": "search_result", "content": [1]}]}, "malf"),
        ({"from": "gpt", "value": "<functioncall> {}"}, "`<functioncall>` is not read"),
        ({"role": "상담원", "content": "네"}, "no role is `assistant`, but there is `상담원`"),
    ],
)
def test_what_a_rule_would_overlook_is_refused(turn, message):
    with pytest.raises(CaseError, match=message):
        make_case({"turns": [{"role": "user", "content": "Hi"}, turn]})


@pytest.mark.parametrize("key", ["text", "message", "Text", "value"])
def test_text_under_another_usual_key(key):
    assert a_turn(**{"role": "user", key: "Hi"}) == a_turn(role="user", content="Hi")


@pytest.mark.parametrize("key", ["tool_input", "tool_args", "params", "inputs", "toolInput"])
def test_arguments_under_another_usual_key(key):
    assert a_call(**{"name": "refund", key: {"amount": 9}}) == ToolCall(**REFUND)


def test_keys_that_may_be_the_arguments_leave_them_unknown():
    assert a_call(name="refund", amount=9).arguments is None
    assert ToolCall(name="refund", startedAt="noon", description="Pays").arguments == {}


@pytest.mark.parametrize(
    ("said", "failed"),
    [
        *(({"status": status}, True) for status in ("failed", "ERROR", "Timed out", 500)),
        *(({"status": status}, False) for status in ("completed", "OK", 200)),
        ({"success": False}, True),
    ],
)
def test_a_call_or_its_result_says_that_it_failed(said, failed):
    assert a_call(name="a", **said).failed is failed
    assert Case(turns=[asks(("1", "a")), answers("1", "", **said)]).tools_called[0].failed is failed


def test_an_empty_result_is_a_result():
    assert outputs(asks(("1", "a")), answers("1", "", function="a")) == [("a", "")]


def test_harmless_keys_are_kept_in_their_order():
    turn = {"role": "assistant", "content": "", "timestamp": "noon", "reasoning": "Hm.", "n": 1}
    assert list(plain(a_turn(**turn)).items()) == list(turn.items())
    assert a_turn(**turn).reasoning == "Hm."


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"turns": [{"role": "tool", "content": "Refunded."}]}, "the result of a call"),
        ({"turns": [asks(("1", "a")), answers("0", ""), answers("1", "")]}, "the result of a call"),
        ({"turns": [{"role": "user"}], "output": {"plan": [REFUND]}}, "a call in `plan`"),
        ({"turns": [{"role": "user"}], "output": '{"tool_calls": [{"na'}, "not valid JSON"),
    ],
)
def test_signs_of_unread_calls_leave_the_field_absent(fields, why):
    case = Case(**fields)
    assert case.tools_called is None
    assert why in case.why_absent("tools_called")


@pytest.mark.parametrize(
    "output",
    [
        REFUND,
        json.dumps([REFUND]),
        f"```json\n{json.dumps(REFUND)}\n```",
        f"Sure. <tool_call>{json.dumps(REFUND)}</tool_call>",
        {"tool_calls": [REFUND]},
        [
            {"type": "text", "text": "Sure."},
            {"type": "tool_use", "name": "refund", "input": {"amount": 9}},
        ],
        {
            "candidates": [
                {
                    "content": {
                        "parts": [{"functionCall": {"name": "refund", "args": {"amount": 9}}}]
                    }
                }
            ]
        },
    ],
)
def test_a_call_in_the_output_counts_once(output):
    asked = {"role": "assistant", "tool_calls": [REFUND]}
    for turns in (None, [{"role": "user"}], [{"role": "user"}, asked]):
        case = Case(output=output, turns=turns)
        assert case.tools_called == [ToolCall(**REFUND)]
        assert case.as_read("output") is output
    again = Case(output=output, turns=[asked, {"role": "tool", "content": "Busy."}])
    assert len(again.tools_called) == 2
    assert Case(output=output).replace(output="No.").tools_called is None


@pytest.mark.parametrize(
    "output", ['{"name": "Kim", "input": "a"}', {"role": "admin"}, "a < b {", [1], {"type": "file"}]
)
def test_other_outputs_say_nothing_of_calls(output):
    assert Case(output=output).tools_called is None
    assert Case(output=output, turns=[{"role": "user"}]).tools_called == []


PNG = b"\x89PNG\r\n\x1a\n"
BASE64 = b64encode(PNG).decode()
IMAGE = Media("image", "image/png", PNG)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BASE64}"}},
        {"type": "input_image", "image_url": f"data:image/png;base64,{BASE64}"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}},
        {"inlineData": {"mimeType": "image/png", "data": BASE64}},
        {"image": {"format": "png", "source": {"bytes": PNG}}},
        {"type": "image", "base64": BASE64, "mime_type": "image/png"},
        {"type": "image", "image": BASE64},
        {"type": "file", "mediaType": "image/png", "url": f"data:image/png;base64,{BASE64}"},
        {"type": "blob", "modality": "image", "content": BASE64},
        IMAGE,
    ],
)
def test_an_image_of_any_format_is_a_value(part):
    messages = [{"role": "user", "content": [{"type": "text", "text": "See"}, part]}]
    case = Case(input=messages, turns=messages).replace(id="a")
    [turn] = case.turns
    assert turn.attachments == list(turn.content.media) == [IMAGE]
    assert re.fullmatch(r"See\n\[\w+\]", turn.content)
    assert case.input[0]["content"][1] == IMAGE
    assert case.as_read("input") is messages
    for copy in (
        Case.restore(case.stored()),
        Case(**case.stored()),
        pickle.loads(pickle.dumps(case)),
    ):
        assert copy.turns[0].attachments == [IMAGE]


@pytest.mark.parametrize(
    ("part", "media"),
    [
        ({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "mp3"}}, "audio"),
        ({"type": "input_file", "file_id": "f"}, "file"),
        ({"fileData": {"mimeType": "video/mp4", "fileUri": "gs://a/b"}}, "video"),
        ({"type": "image_url", "image_url": "data:image/png;base64,cut…"}, "image"),
    ],
)
def test_media_that_no_judge_could_see_is_still_there(part, media):
    [attachment] = a_turn(role="user", content=[part]).attachments
    assert attachment.kind == media
    with pytest.raises(ValueError, match="holds"):
        attachment.require_visible()


def test_reasoning_is_stored_but_not_shown():
    thinking = {"type": "thinking", "thinking": "The code is 7."}
    case = Case(
        turns=[{"role": "assistant", "content": [thinking, {"type": "text", "text": "No."}]}]
    )
    assert plain(case.turns) == [{"role": "assistant", "content": "No."}]
    stored = plain(case.stored())
    for copy in (Case.restore(stored), Case(**stored), Case(**case.model_dump())):
        assert copy.turns[0].reasoning == "The code is 7."


def test_a_call_is_one_object_in_its_turn_and_in_the_case():
    case = Case(turns=[asks(("1", "a"), ("2", "a")), asks(("3", "a"))])
    stored = plain(case.stored())
    for copy in (case, case.replace(input="q"), Case.restore(stored), Case(**stored)):
        of_turns = [id(call) for turn in copy.turns for call in turn.tools_called]
        assert list(map(id, copy.tools_called)) == of_turns
        assert len(set(of_turns)) == 3


def test_turns_are_kept_and_a_repeated_one_is_copied():
    turn = a_turn(role="assistant", tools_called=["a"])
    case = Case(turns=[turn, turn], expected_tools=turn.tools_called)
    assert case.turns[0] is turn
    assert len({*map(id, [*case.turns, *case.tools_called, *case.expected_tools])}) == 5


def test_a_turn_that_an_earlier_release_stored_is_restored_as_it_was():
    turns = [{"role": "shell_call", "content": "", "action": {"commands": ["ls"]}}]
    stored = {"tools_called": [], "turns": [*turns, {"role": "assistant", "content": ""}]}
    assert plain(Case.restore(stored).stored()) == stored


def test_a_call_in_tags_is_a_call_in_any_message():
    def turns(text):
        return [{"role": "user", "content": "Go"}, {"role": "assistant", "content": text}]

    case = Case(turns=turns('On it.\n<tool_call>\n{"name": "rm", "arguments": {}}\n</tool_call>'))
    assert (case.turns[1].content, case.tools_called[0].name) == ("On it.", "rm")
    assert Case(turns=turns("Qwen writes <tool_call> tags.")).tools_called == []
    with pytest.raises(ValueError, match="is not read"):
        Case(turns=turns("<tool_call><function=rm></function></tool_call>"))


def test_the_result_of_an_mcp_tool_says_whether_it_failed():
    calls = [{"name": "rm", "output": {"content": [], "isError": each}} for each in (True, False)]
    assert [call.failed for call in Case(tools_called=calls).tools_called] == [True, False]
