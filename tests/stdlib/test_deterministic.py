import json
from dataclasses import dataclass

import pytest

CHAT = {"name": "ask", "attributes": {"gen_ai.operation.name": "chat"}}
TRACE = {"spans": [{"name": "agent", "children": [CHAT, CHAT, {"name": "db", "duration": 3}]}]}
CALLS = {
    "tools_called": [
        {"name": "find", "arguments": {"order": 1}, "failed": True},
        {"name": "find", "arguments": {"order": 7, "full": True}},
        {"name": "refund", "arguments": {"order": 7}},
    ]
}
NO_CALLS = {"tools_called": []}
FIND_7 = {"tool_name": "find", "expected_arguments": {"order": 7}}


@dataclass
class Order:
    id: int


@pytest.mark.parametrize(
    ("name", "arguments", "case", "score"),
    [
        ("equals_expected", {}, {"output": Order(7), "expected_output": {"id": 7}}, 1),
        ("equals_expected", {}, {"output": "", "expected_output": "a"}, 0),
        ("equals_expected", {}, {"output": 0, "expected_output": 0}, 1),
        ("equals", {"value": "café"}, {"output": "cafe\u0301"}, 1),
        ("equals", {"value": "a"}, {"output": ""}, 0),
        ("contains", {"value": "b"}, {"output": ["ab"]}, 0),
        ("contains", {"value": "b", "as_strings": True}, {"output": ["ab"]}, 1),
        ("contains", {"value": "B", "case_sensitive": False}, {"output": "ab"}, 1),
        ("contains", {"value": {"id": 7}}, {"output": Order(7)}, 1),
        ("contains", {"value": "a"}, {"output": ""}, 0),
        ("is_instance", {"type_name": "Order"}, {"output": Order(7)}, 1),
        ("is_instance", {"type_name": "Order"}, {"output": ""}, 0),
        ("max_duration", {"seconds": 0.3}, {"duration": 0.1 + 0.2}, 1),
        ("max_duration", {"seconds": 0.3}, {"duration": 0.31}, 0),
        ("max_duration", {"seconds": 0.3}, {"duration": 0}, 1),
        ("has_matching_span", {"query": {"min_duration": 2, "name_equals": "db"}}, TRACE, 1),
        ("has_matching_span", {"query": {"name_equals": "cache"}}, TRACE, 0),
        ("has_matching_span", {"query": {}}, {"spans": []}, 0),
        ("tools_match", {"expected_tools": ["refund", "find"]}, CALLS, 1),
        ("tools_match", {"expected_tools": ["refund", "find"], "include_failed": True}, CALLS, 0),
        ("tools_match", {"expected_tools": ["find"], "allow_extra": True}, CALLS, 1),
        ("tools_match", {"expected_tools": ["find"]}, NO_CALLS, 0),
        ("trajectory_match", {"expected_trajectory": ["refund", "find"]}, CALLS, 0.5),
        ("trajectory_match", {"expected_trajectory": ["find"], "include_failed": True}, CALLS, 0.5),
        ("trajectory_match", {"expected_trajectory": ["find"], "order": "exact"}, CALLS, 0),
        ("trajectory_match", {"expected_trajectory": ["find"]}, NO_CALLS, 0),
        ("arguments_match", FIND_7, CALLS, 1),
        ("arguments_match", FIND_7 | {"match_mode": "exact"}, CALLS, 0),
        ("arguments_match", FIND_7 | {"include_failed": True}, CALLS, 0),
        ("arguments_match", FIND_7 | {"include_failed": True, "occurrence": "last"}, CALLS, 1),
        ("arguments_match", FIND_7, NO_CALLS, 0),
        ("max_tool_calls", {"max_calls": 2}, CALLS, 0),
        ("max_tool_calls", {"max_calls": 2, "include_failed": False}, CALLS, 1),
        ("max_tool_calls", {"max_calls": 0}, NO_CALLS, 1),
        ("max_model_requests", {"max_requests": 2}, TRACE, 1),
        ("max_model_requests", {"max_requests": 1}, TRACE | {"usage": {"tokens": 9}}, 0),
        ("max_model_requests", {"max_requests": 1}, TRACE | {"usage": {"requests": 0}}, 1),
    ],
)
def test_worked_values(name, arguments, case, score, measure):
    result, requests = measure(name, case, **arguments)
    assert (result.score, requests) == (score, []), result.reason


@pytest.mark.parametrize(
    ("name", "arguments", "case", "message"),
    [
        ("contains", {"value": 7}, {"output": "7"}, "only text"),
        ("max_duration", {"seconds": "2"}, {"duration": 1}, "must be a number"),
        ("has_matching_span", {"query": {"name_equal": "db"}}, TRACE, "`name_equals`"),
        ("trajectory_match", {"expected_trajectory": [], "order": "any"}, CALLS, "`any_order`"),
        ("max_model_requests", {"max_requests": 1}, {"spans": []}, "neither"),
    ],
)
def test_what_cannot_be_decided_is_an_error(name, arguments, case, message, measure):
    result, _ = measure(name, case, **arguments)
    assert result.status == "error"
    assert message in result.reason


def test_a_pydantic_evals_dataset_runs_with_its_own_evaluators(cli, folder):
    evaluators = [
        "EqualsExpected",
        {"Equals": "billing"},
        {"Contains": {"value": "BILL", "case_sensitive": False, "as_strings": True}},
        {"IsInstance": "str"},
        {"MaxDuration": "PT2S"},
        {"HasMatchingSpan": {"query": {"name_equals": "db"}}},
        {"ToolCorrectness": {"expected_tools": ["find"], "allow_extra": True}},
        {"TrajectoryMatch": {"expected_trajectory": ["find", "refund"], "order": "exact"}},
        {"ArgumentCorrectness": FIND_7 | {"match_mode": "subset", "occurrence": "last"}},
        {"MaxToolCalls": {"max_calls": 2, "include_failed": False}},
        {"MaxModelRequests": 2},
    ]
    case = {"inputs": "Hi", "output": "billing", "expected_output": "billing", "duration": 1}
    dataset = {"cases": [case | TRACE | CALLS], "evaluators": evaluators}
    (folder / "dataset.json").write_text(json.dumps(dataset))
    ran = cli("run", "std", "dataset.json", "--format", "jsonl")
    assert [result["score"] for result in json.loads(ran.out)["results"].values()] == [1] * 11
