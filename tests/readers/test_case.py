import json
import pickle
from datetime import timedelta

import pytest

from dagjudge.model.case import CaseError, MetricCall, ToolCall
from dagjudge.readers.case import Case, make_case


def tool_span(name):
    return {"name": "run", "attributes": {"gen_ai.tool.name": name}}


def names(case):
    return [call.name for call in case.tools_called]


def test_absent_fields_are_none():
    assert set(Case().model_dump().values()) == {None}


def test_any_object_stays_untouched():
    value = {"pair": (1, 2), "object": object()}
    assert Case(output=value).replace(input="q").output is value


@pytest.mark.parametrize(
    ("field", "given", "held"),
    [
        ("id", 7, "7"),
        ("id", 7.0, "7"),
        ("output", "", ""),
        ("context", "one", ["one"]),
        ("context", '["one"]', ['["one"]']),
        ("context", ("a", 2, {"환불": 3}), ["a", "2", '{"환불": 3}']),
        ("context", [{"page_content": "a", "metadata": {}}, {"node": {"text": "b"}}], ["a", "b"]),
        ("context", " ", None),
        ("context", [], []),
        ("expected_tools", "search", [ToolCall(name="search")]),
        ("duration", timedelta(milliseconds=1500), 1.5),
        ("metrics", "short", [MetricCall(metric="short")]),
        (
            "metrics",
            [{"short": {"limit": 2, "name": "brief"}}],
            [MetricCall(metric="short", arguments={"limit": 2}, name="brief")],
        ),
    ],
)
def test_natural_values(field, given, held):
    assert getattr(Case(**{field: given}), field) == held


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outptu": 1}, "field `outptu`: is not a known field. Did you mean `output`?"),
        ({"duration": "soon"}, 'field `duration`: must be a valid number, not the text "soon"'),
        ({"duration": -1}, "field `duration`: must be greater than or equal to 0"),
        ({"duration": True}, "field `duration`: must be a number of seconds"),
        ({"context": ["a", None]}, "field `context`: each item must be text, but one is null"),
        ({"context": {"a", "b"}}, "field `context`: a set has no order"),
        ({"turns": [{"content": "hi"}]}, "field `turns[0].role`: is missing"),
        ({"metrics": [{"a": 1}]}, "field `metrics[0]`: write NAME or"),
        ({"usage": 3}, "field `usage`: must be a map, not the number 3"),
    ],
)
def test_a_bad_value_names_its_field(fields, message):
    for attempt in (lambda: make_case(fields), lambda: Case().replace(**fields)):
        with pytest.raises(CaseError) as raised:
            attempt()
        assert str(raised.value).startswith(message)


def test_tools_come_from_spans_then_turns_unless_given():
    turns = [{"role": "assistant", "tools_called": ["said"]}]
    assert names(Case(turns=turns, spans=[tool_span("traced")])) == ["traced"]
    assert names(Case(turns=turns, spans=[{"name": "http"}])) == ["said"]
    assert names(Case(turns=turns, tools_called=[])) == []
    assert names(Case(turns=[{"role": "user"}])) == []
    assert Case(spans=[]).tools_called is None


def test_derived_tools_follow_what_is_replaced():
    stored = Case.model_validate(Case(spans=[tool_span("old")]).model_dump(mode="json"))
    assert names(stored.replace(spans=[tool_span("new")])) == ["new"]
    assert stored.replace(spans=None).tools_called is None
    assert names(Case(tools_called=["given"]).replace(spans=[tool_span("new")])) == ["given"]


def test_round_trip_through_json():
    calls = [{"id": "1", "name": "a", "arguments": "{oops"}, {"id": "2", "name": "b", "note": 1}]
    case = Case(
        id="x",
        input={"q": [1, None]},
        turns=[
            {"role": "assistant", "tool_calls": calls},
            {"role": "tool", "tool_call_id": "2", "content": "done"},
        ],
        spans=[{"name": "root", "children": [{"name": "leaf", "duration": 1}]}],
        metrics=[{"metric": {"name": "n", "limit": 1}}],
    )
    assert Case.model_validate(json.loads(json.dumps(case.model_dump(mode="json")))) == case


def test_a_case_remembers_its_files_folder(read, tmp_path):
    [case] = read("a.jsonl", '{"input": "q"}')
    assert pickle.loads(pickle.dumps(case.replace(output="a"))).folder == tmp_path
    assert case == Case(id="1", input="q")
    assert Case().folder is None
