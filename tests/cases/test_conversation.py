import pytest

from dagjudge.cases.case import Case, CaseError, ToolCall, make_case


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
    assert ToolCall(name="list", arguments=arguments).arguments == {}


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
            "`tool_use` is not read",
        ),
        ({"turns": ["hi"]}, "a turn must be a map"),
    ],
)
def test_what_would_be_misread_is_refused(fields, message):
    with pytest.raises(CaseError, match=message):
        make_case(fields)


REFUND = {"name": "refund"}


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        ({"type": "function_call", **REFUND}, "`function_call` is not read"),
        ({"type": "ai", "additional_kwargs": {"tool_calls": [REFUND]}}, "`tool_calls` is not"),
        ({"role": "model", "parts": [{"functionCall": REFUND}]}, "`functionCall` is not"),
        ({"role": "model", "parts": [{"text": "Hi"}]}, "`parts` is not read"),
        ({"role": "assistant", "content": [{"toolUse": REFUND}]}, "`toolUse` is not"),
        ({"role": "assistant", "content": [{"type": "tool-call"}]}, "`tool-call` is not"),
        ({"role": "assistant", "toolInvocations": [REFUND]}, "`toolInvocations` is not"),
        ({"role": "상담원", "content": "네"}, "no role is `assistant`, but there is `상담원`"),
    ],
)
def test_what_a_rule_would_overlook_is_refused(turn, message):
    with pytest.raises(ValueError, match=message):
        Case(turns=[{"role": "user", "content": "Hi"}, turn])


@pytest.mark.parametrize(
    "fields",
    [
        {"turns": [{"role": "tool", "content": "Refunded."}]},
        {"turns": [{"role": "user"}], "output": {"role": "assistant", "tool_calls": [REFUND]}},
    ],
)
def test_signs_of_unread_calls_leave_the_field_absent(fields):
    assert Case(**fields).tools_called is None
