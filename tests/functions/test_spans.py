import pytest

from dagjudge.functions.interface import Explained
from dagjudge.functions.spans import model_requests, span_matches
from dagjudge.functions.tools import times_made
from dagjudge.model.case import ToolCall
from dagjudge.readers.case import Case

CHAT = {"name": "chat", "duration": 1, "attributes": {"gen_ai.operation.name": "chat"}}
TOOL = {
    "name": "tool",
    "duration": 2,
    "status": "error",
    "attributes": {"args": '{"a": [1]}'},
    "children": [{"name": "db", "duration": 0.5}],
}
ROOT = {"name": "agent", "duration": 4, "children": [CHAT, TOOL]}
SPANS = Case(spans=[ROOT]).spans
AT_TOOL = {"stop_recursing_when": {"name_equals": "tool"}}


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({}, "agent chat tool db"),
        ({"name_equals": ""}, ""),
        ({"name_contains": "a"}, "agent chat"),
        ({"name_matches_regex": "t"}, "tool"),
        ({"has_attributes": {"args": {"a": [1]}}}, "tool"),
        ({"has_attribute_keys": ["args"], "has_status": "error"}, "tool"),
        ({"min_duration": 1, "max_duration": "PT2S"}, "chat tool"),
        ({"not_": {"has_status": "unset"}}, "tool"),
        ({"and_": [{"min_depth": 1}, {"max_depth": 1}]}, "chat tool"),
        ({"or_": [{"max_depth": 0}, {"min_depth": 2}], "name_contains": "d"}, "db"),
        ({"min_child_count": 1, "max_child_count": 1}, "tool"),
        ({"min_descendant_count": 3}, "agent"),
        ({"max_descendant_count": 0}, "chat db"),
        ({"some_child_has": {"name_equals": "db"}}, "tool"),
        ({"all_children_have": {"min_duration": 1}}, "agent chat db"),
        ({"no_child_has": {"name_equals": "db"}}, "agent chat db"),
        ({"some_descendant_has": {"name_equals": "db"}}, "agent tool"),
        ({"some_descendant_has": {"name_equals": "db"}, **AT_TOOL}, "tool"),
        ({"all_descendants_have": {"min_duration": 1}}, "chat db"),
        ({"no_descendant_has": {"name_equals": "db"}}, "chat db"),
        ({"some_ancestor_has": {"name_equals": "agent"}}, "chat tool db"),
        ({"some_ancestor_has": {"name_equals": "agent"}, **AT_TOOL}, "chat tool"),
        ({"all_ancestors_have": {"min_duration": 3}}, "agent chat tool"),
        ({"no_ancestor_has": {"name_equals": "agent"}}, "agent"),
    ],
)
def test_queries(query, names):
    assert [span.name for span in SPANS if span_matches(span, query)] == names.split()


def test_lists_and_maps_of_spans():
    query = {"name_equals": "db"}
    assert span_matches(SPANS, query) == Explained(True, 'The span "db" matches.')
    assert span_matches(ROOT, {"some_descendant_has": query}) is True
    assert span_matches([], {}).value is False
    assert [span.name for span in model_requests(SPANS)] == ["chat"]
    assert [span.name for span in model_requests([CHAT, TOOL])] == ["chat"]
    assert model_requests([]) == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"or_": [{}, {"not_": {"name_equal": "a"}}]}, "Did you mean `name_equals`"),
        ({"stop_recursing_when": {"nope": 1}}, "no key `nope`"),
        ({"some_child_has": "db"}, "is a map"),
        ({"name_matches_regex": "("}, "not valid"),
        ({"has_status": "failed"}, "`unset`, `ok` or `error`"),
        ({"has_attribute_keys": "args"}, "list of texts"),
        ({"or_": []}, "one or more"),
        ({"min_depth": 1.5}, "whole number"),
        ({"max_duration": "soon"}, "seconds"),
    ],
)
def test_a_bad_query_is_an_error_even_with_no_span(query, message):
    with pytest.raises(ValueError, match=message):
        span_matches([], query)


def test_bad_spans():
    with pytest.raises(ValueError, match="has no duration"):
        span_matches({"name": "open"}, {"max_duration": 1})
    with pytest.raises(ValueError, match="must be a map"):
        model_requests(["chat"])


def test_only_a_call_that_brings_nothing_new_is_a_repeat():
    calls = [
        {"name": "find", "arguments": {"id": id}, "output": output}
        for id, output in [(1, "a"), (2, "a"), (1, "b"), (1.0, "a"), (1, "a")]
    ]
    assert times_made(calls) == [1, 1, 1, 2, 3]


def test_arguments_that_were_not_recorded_are_not_equal():
    unknown = ToolCall(name="find").model_copy(update={"arguments": None})
    assert times_made([unknown]) == [1]
    with pytest.raises(ValueError, match="not recorded"):
        times_made([unknown, unknown])
