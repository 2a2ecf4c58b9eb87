import pytest

from dagjudge.functions.interface import Explained
from dagjudge.functions.tools import arguments_match, tool_recall, tools_match, trajectory_match
from dagjudge.model.case import ToolCall

CALLS = [
    ToolCall(name="find", arguments={"id": 1, "all": True}),
    {"name": "pay", "arguments": {"sum": 5}, "failed": True},
    {"name": "find", "arguments": {"id": 2}},
    "bye",
]


def test_tools_match_counts_repeats():
    assert tools_match(CALLS, ["bye", "find", ToolCall(name="find")]).value is True
    assert tools_match(CALLS, ["pay"], allow_extra=True, include_failed=True).value is True
    assert tools_match([], []).value is True
    assert tools_match(CALLS, ["pay", "bye"]) == Explained(
        False, "Missing: `pay`. Not expected: `find` (2 times)."
    )


@pytest.mark.parametrize(
    ("expected", "options", "share"),
    [
        (["bye", "find"], {}, 1),
        (["bye", "find"], {"ordered": True}, 1 / 2),
        (["find", "find", "find"], {}, 2 / 3),
        (["pay"], {}, 0),
        (["pay"], {"include_failed": True}, 1),
        ([{"name": "find", "arguments": {"id": 2.0}}, "bye"], {"arguments": True}, 1),
        ([{"name": "find", "arguments": {"id": 1}}], {"arguments": True}, 0),
    ],
)
def test_tool_recall(expected, options, share):
    assert tool_recall(CALLS, expected, **options).value == share


def test_tool_recall_names_what_was_not_called():
    assert tool_recall([], ["a"]).reason == "Made 0 of 1 expected call. Not called: `a`."


@pytest.mark.parametrize(
    ("called", "expected", "order", "score"),
    [
        ("abc", "ac", "in_order", 0.8),
        ("abc", "cba", "in_order", 1 / 3),
        ("abc", "cba", "any_order", 1),
        ("aab", "a", "any_order", 0.5),
        ("abc", "ac", "exact", 0),
        ("ab", "ab", "exact", 1),
        ("", "", "in_order", 1),
        ("", "a", "in_order", 0),
        ("a", "", "any_order", 0),
    ],
)
def test_trajectory_match(called, expected, order, score):
    assert trajectory_match(list(called), list(expected), order).value == score


@pytest.mark.parametrize(
    ("name", "expected", "options", "fault"),
    [
        ("find", {"id": 1}, {}, None),
        ("find", {"id": 2}, {}, "`id` is 1, not 2"),
        ("find", {"all": 1}, {}, "`all` is yes, not 1"),
        ("find", {"id": 1}, {"mode": "exact"}, "`all` should not be there"),
        ("find", {"id": 2}, {"occurrence": "last", "mode": "exact"}, None),
        ("find", {"id": 2}, {"occurrence": "any"}, None),
        ("find", {"id": 3}, {"occurrence": "any"}, "last of 2 wrong calls"),
        ("find", {"id": 2}, {"occurrence": 1}, None),
        ("find", {}, {"occurrence": 2}, "called 2 times"),
        ("bye", {}, {"mode": "exact"}, None),
        ("pay", {}, {}, "no successful `pay` call"),
        ("pay", {"sum": 5}, {"include_failed": True}, None),
        ("cut", {}, {}, "not a JSON object"),
    ],
)
def test_arguments_match(name, expected, options, fault):
    calls = [*CALLS, {"name": "cut", "arguments": '{"a":'}]
    result = arguments_match(calls, name, expected, **options)
    assert result.value is (fault is None)
    assert fault is None or fault in result.reason


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (tool_recall, [CALLS, []], "No call is expected"),
        (tools_match, [CALLS, ["a", 3]], r"`names\[1\]`"),
        (trajectory_match, [[{"arguments": {}}], []], r"`calls\[0\].name`"),
        (tool_recall, [[], [{"name": "a", "argumnts": {}}]], "Did you mean `arguments`"),
        (arguments_match, [[], "a", {}, "subset", -1], "counts from 0"),
    ],
)
def test_errors(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
