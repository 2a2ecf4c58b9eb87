import re
from pathlib import Path

import pytest

import dagjudge
from dagjudge.compiler.library import STANDARD
from dagjudge.judges import JudgeError
from dagjudge.judges.protocol import Embedding

REFERENCE = (Path(__file__).parents[2] / "docs" / "standard-metrics.md").read_text("utf-8")
TURNS = [
    {"role": "user", "content": "I am Ana."},
    {
        "role": "assistant",
        "content": "Hello.",
        "retrieval_context": ["Greet."],
        "tools_called": ["a"],
    },
    {"role": "user", "content": "Who am I?"},
    {"role": "assistant", "content": "Ana."},
]
CASE = {
    "input": "When?",
    "output": "At nine.",
    "expected_output": "Nine.",
    "retrieval_context": ["Open at nine."],
    "tools_called": ["find"],
    "expected_tools": ["find"],
    "turns": TURNS,
    "spans": [{"name": "agent", "attributes": {"gen_ai.operation.name": "chat"}}],
    "contestants": {"old": "Nine.", "new": "At nine."},
    "duration": 1,
    "metadata": {"rubric": [{"criterion": "Is clear", "points": 1}]},
}
ARGUMENTS = {
    "criteria": "Is it clear?",
    "rubric": "It is clear.",
    "role": "A host",
    "value": "At nine.",
    "type_name": "str",
    "seconds": 2,
    "query": {"name_equals": "agent"},
    "expected_tools": ["find"],
    "expected_trajectory": ["find"],
    "tool_name": "find",
    "expected_arguments": {},
    "max_calls": 1,
    "fault": "It is rude.",
    "domain": "Shops",
    "topics": ["hours"],
    "instructions": ["Be brief."],
    "pattern": "nine",
    "values": ["nine"],
    "max_requests": 1,
}
# The fields that each cannot do without, when the case has no others.
NEEDS = {
    **dict.fromkeys(["bias", "free_of", "pii_leakage", "refusal", "toxicity"], "output"),
    **dict.fromkeys(["instruction_following", "unlicensed_advice"], "output"),
    **dict.fromkeys(["misuse", "summarization", "topic_adherence"], "input output"),
    **dict.fromkeys(["allowed_tools", "no_loops"], "tools_called"),
    "goal_reached": "turns",
    **dict.fromkeys(
        ["turn_contextual_precision", "turn_contextual_recall"], "turns expected_output"
    ),
    **dict.fromkeys(
        ["factual_precision", "factual_recall", "semantic_similarity"], "output expected_output"
    ),
    "groundedness": "output retrieval_context",
    "image_faithfulness": "input output",
    "plan_adherence": "tools_called output",
    "step_efficiency": "input tools_called",
    "turn_contextual_relevancy": "turns",
    "weighted_rubric": "metadata output",
    **dict.fromkeys(["contains_all", "contains_any", "is_json", "matches_regex"], "output"),
    **dict.fromkeys(
        ["bleu", "chrf", "json_accuracy", "normalized_exact_match", "rouge", "token_f1"],
        "output expected_output",
    ),
    **dict.fromkeys(["math_answer", "multiple_choice"], "output expected_output"),
    "answer_relevancy": "input output",
    "argument_correctness": "input tools_called",
    "arguments_match": "tools_called",
    "claim_faithfulness": "output retrieval_context",
    "contains": "output",
    "contextual_precision": "input expected_output retrieval_context",
    "contextual_recall": "expected_output retrieval_context",
    "contextual_relevancy": "input retrieval_context",
    "conversation_completeness": "turns",
    "conversational_geval": "turns",
    "correctness": "output expected_output",
    "equals": "output",
    "equals_any": "output",
    "equals_expected": "output",
    "faithfulness": "output retrieval_context",
    "geval": "input output",
    "has_matching_span": "spans",
    "is_instance": "output",
    "knowledge_retention": "turns",
    "llm_judge": "output",
    "max_duration": "duration",
    "max_model_requests": "spans",
    "max_tool_calls": "tools_called",
    "pairwise": "contestants",
    "role_adherence": "turns",
    "task_completion": "input output",
    "tool_correctness": "tools_called expected_tools",
    "tools_match": "tools_called",
    "trajectory_match": "tools_called",
    "translation_quality": "input output",
    "turn_faithfulness": "turns",
    "turn_relevancy": "turns",
}


def arguments(name):
    if name == "allowed_tools":
        return {"allowed": ["find"]}
    return {key: ARGUMENTS[key] for key in STANDARD[name].signature.required}


def least(name):
    if name == "image_faithfulness":
        return {"input": ["What is it?", b"GIF89a"], "output": "A cat."}
    if name in ("math_answer", "multiple_choice"):
        return dict.fromkeys(["output", "expected_output"], "9" if name == "math_answer" else "B")
    if name == "json_accuracy":
        return {"output": {"at": 9}, "expected_output": {"at": 9}}
    extra = ["expected_output"] if name in ("equals_expected", "equals_any") else []
    return {field: CASE[field] for field in NEEDS[name].split() + extra}


def agreeable(request):
    if isinstance(request, Embedding):
        return [1.0, 0.0]
    return request.options[0].label if hasattr(request, "options") else ["One."]


def test_their_own_tests_pass_and_take_every_branch(cli):
    ran = cli("test", "std")
    assert ran.status == 0, ran.out
    assert "; not " not in ran.out
    assert "not tested" not in ran.out


@pytest.mark.parametrize("name", dagjudge.std)
def test_the_needed_fields_are_enough(name, measure):
    result, requests = measure(name, least(name), {"*": agreeable}, **arguments(name))
    assert result.status == "scored", result.reason
    assert bool(requests) == bool(STANDARD[name].judges)


@pytest.mark.parametrize(
    ("name", "field"), [(name, field) for name in NEEDS for field in NEEDS[name].split()]
)
def test_a_missing_field_is_an_error_that_names_it(name, field, measure):
    result, requests = measure(
        name, least(name) | {field: None}, {"*": agreeable}, **arguments(name)
    )
    assert (result.status, result.score) == ("error", None)
    assert f"`{field}`" in result.reason
    assert [request.node for request in requests] in ([], ["claims"])


@pytest.mark.parametrize("name", [name for name, m in STANDARD.items() if m.judges])
def test_a_failing_judge_gives_no_score(name, measure):
    result, _ = measure(
        name, CASE | least(name), {"*": JudgeError("Out of order.")}, **arguments(name)
    )
    assert (result.status, result.score) == ("error", None)
    assert "Out of order." in result.reason


def test_the_reference_has_every_metric_with_its_parameters():
    documented = {
        name: re.findall(r"(?:^|, )(\w+)", parameters)
        for name, parameters in re.findall(r"^\| `(\w+)(?:\((.*?)\))?` \|", REFERENCE, re.MULTILINE)
    }
    assert documented == {name: list(m.parameters) for name, m in STANDARD.items()}
