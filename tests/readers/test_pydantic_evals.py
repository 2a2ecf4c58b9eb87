import json

import pytest

from dagjudge.readers.peers.pydantic_evals import result_name


def calls(metrics):
    return [(call.metric, call.arguments, call.name) for call in metrics]


@pytest.mark.parametrize(
    ("evaluator", "expected"),
    [
        ("EqualsExpected", [("equals_expected", {}, None)]),
        ({"EqualsExpected": "same"}, [("equals_expected", {}, "same")]),
        ({"Equals": None}, [("equals", {"value": None}, None)]),
        ({"Equals": {"value": 1, "evaluation_name": "one"}}, [("equals", {"value": 1}, "one")]),
        ({"MaxDuration": "PT1M30S"}, [("max_duration", {"seconds": 90}, None)]),
        ({"ToolCorrectness": ["a"]}, [("tools_match", {"expected_tools": ["a"]}, None)]),
        (
            {"name": "HasMatchingSpan", "arguments": [{"name_equals": "a"}]},
            [("has_matching_span", {"query": {"name_equals": "a"}}, None)],
        ),
        ({"LLMJudge": "Kind"}, [("llm_judge", {"rubric": "Kind"}, None)]),
        (
            {"LLMJudge": {"rubric": "Kind", "score": {}, "assertion": False}},
            [("llm_judge", {"rubric": "Kind", "graded": True}, None)],
        ),
        (
            {"LLMJudge": {"rubric": "Kind", "score": {"evaluation_name": "fit"}}},
            [
                ("llm_judge", {"rubric": "Kind", "graded": True}, "fit"),
                ("llm_judge", {"rubric": "Kind"}, "llm_judge_pass"),
            ],
        ),
        (
            {"StructuredJudge": {"questions": {"a": "A?", "b": "B?"}}},
            [("llm_judge", {"rubric": "A?"}, "a"), ("llm_judge", {"rubric": "B?"}, "b")],
        ),
        (
            {"GEval": {"criteria": "C", "evaluation_steps": ["S"]}},
            [("geval", {"criteria": "C\n\nFollow these steps:\n1. S", "fields": ["output"]}, None)],
        ),
        ({"Mine": {"limit": 2, "evaluation_name": "m"}}, [("Mine", {"limit": 2}, "m")]),
        ({"Mine": 2}, [("Mine", {"value": 2}, None)]),
    ],
)
def test_evaluators_at_both_levels(read, evaluator, expected):
    document = {"cases": [{"inputs": "q", "evaluators": [evaluator]}], "evaluators": [evaluator]}
    dataset = read("set.json", json.dumps(document))
    [case] = dataset
    assert calls(dataset.metrics) == calls(case.metrics) == expected
    assert (dataset.unmapped, dataset.columns, case.metadata) == ([], set(), None)


def test_what_cannot_be_mapped_is_named(read, warned):
    dataset = read(
        "set.yaml",
        """
cases:
- name: first
  evaluators: [IsInstance]
- inputs: q
  evaluators: []
evaluators:
- Contains: {value: a, case_sensitve: false}
- LLMJudge: {rubric: A, model: big}
- LLMJudge: {rubric: B, model: small}
report_evaluator: []
report_evaluators:
- ConfusionMatrixEvaluator: {title: Routing}
""",
    )
    bad, good = dataset
    assert (bad.id, good.metrics) == ("first", None)
    assert "line 3: field `evaluators`: `IsInstance` cannot be mapped" in bad.message
    assert dataset.unmapped == [
        "In `evaluators`, `Contains` cannot be mapped: it has no argument `case_sensitve`. "
        "Did you mean `case_sensitive`?",
        "`report_evaluator` is not a known key. Did you mean `report_evaluators`?",
    ]
    assert [call.arguments for call in dataset.metrics] == [{"rubric": "A"}, {"rubric": "B"}]
    assert calls(dataset.report_evaluators) == [
        ("ConfusionMatrixEvaluator", {"title": "Routing"}, None)
    ]
    assert (dataset.judges_named(), warned) == ({"big", "small"}, [])


def test_names_of_results():
    keys = ("EqualsExpected", "LLMJudge_score", "Contains_2", "fit")
    assert [*map(result_name, keys)] == ["equals_expected", "llm_judge_score", "contains_2", "fit"]


@pytest.mark.parametrize(
    ("evaluator", "configured", "options", "asked"),
    [
        ("model: 'openai:big'", None, [], ["big"]),
        ("model: 'openai:big'", "openai:big", [], ["big"]),
        ("model: 'openai:big'", None, ["--judge", "openai:mine"], ["mine"]),
        ("model: 'openai:big'", "openai:mine", [], []),
        ("model: 'openai:big', model_settings: {temperature: 1}", None, [], []),
    ],
)
def test_an_evaluators_model_is_asked_or_the_run_stops(
    evaluator, configured, options, asked, cli, folder, endpoint, monkeypatch
):
    case = f"- inputs: q\n  output: a\n  evaluators:\n  - LLMJudge: {{rubric: Kind, {evaluator}}}\n"
    (folder / "set.yaml").write_text(f"cases:\n{case}evaluators: []\n")
    monkeypatch.setenv("DAGJUDGE_JUDGE", configured or "")
    ran = cli("run", "std", "set.yaml", *options)
    assert [request["model"] for request in endpoint.requests] == asked
    assert asked or (ran.status == 2 and "openai:big" in ran.err)
