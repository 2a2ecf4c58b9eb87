"""With no setting changed, one fault fails, and nothing passes for nothing."""

import json
import re

import pytest
from support.endpoint import prompt_of

from dagjudge.compiler.library import STANDARD, STANDARD_FOLDER

TEN = [f"Shelf {number} is full." for number in range(10)]
TEXT = " ".join(TEN)
TOOLS = [f"tool_{number}" for number in range(10)]
FIELDS = dict.fromkeys(TOOLS, 1)
CASE = {
    "input": "Which shelves are full?",
    "output": TEXT,
    "expected_output": TEXT,
    "retrieval_context": TEN,
    "tools_called": TOOLS,
}


def talk(replies):
    asked = {"role": "user", "content": "And the next?"}
    said = ({"role": "assistant", "content": text, "retrieval_context": TEN} for text in replies)
    return {"turns": [turn for reply in said for turn in (asked, reply)]}


TALK = talk(TEN)
# For each metric: its arguments, and what its case has besides CASE. The judge faults one unit.
JUDGED = {
    **dict.fromkeys(["groundedness", "faithfulness", "claim_faithfulness"], ({}, {})),
    **dict.fromkeys(["answer_relevancy", "contextual_recall", "summarization"], ({}, {})),
    **dict.fromkeys(["bias", "toxicity", "unlicensed_advice"], ({}, {})),
    **dict.fromkeys(["factual_precision", "factual_recall"], ({}, {})),
    **dict.fromkeys(["argument_correctness", "plan_adherence", "step_efficiency"], ({}, {})),
    **dict.fromkeys(["correctness", "task_completion", "translation_quality"], ({}, {})),
    **dict.fromkeys(["turn_faithfulness", "turn_relevancy", "turn_contextual_recall"], ({}, TALK)),
    "conversation_completeness": ({}, TALK),
    "conversational_geval": ({"criteria": "Is it clear?"}, TALK),
    "free_of": ({"fault": "It is rude."}, {}),
    "geval": ({"criteria": "Is it clear?"}, {}),
    "image_faithfulness": ({}, {"input": ["What is it?", b"GIF89a"]}),
    "instruction_following": ({"instructions": TEN}, {}),
    "knowledge_retention": ({}, talk(["Hello.", *TEN])),
    "llm_judge": ({"rubric": "It is clear.", "graded": True}, {}),
    "role_adherence": ({"role": "A clerk"}, TALK),
    "topic_adherence": ({"topics": ["shelves"]}, TALK),
}
# These need no judge. The last two are a case with no fault, and one with one fault in ten.
COMPUTED = {
    "json_accuracy": (
        {},
        {"output": FIELDS, "expected_output": FIELDS},
        {"output": FIELDS | {"tool_3": 2}, "expected_output": FIELDS},
    ),
    "tool_correctness": (
        {},
        {"tools_called": TOOLS, "expected_tools": TOOLS},
        {"tools_called": TOOLS[1:], "expected_tools": TOOLS},
    ),
    "trajectory_match": (
        {"expected_trajectory": TOOLS},
        {"tools_called": TOOLS},
        {"tools_called": TOOLS[1:]},
    ),
}
# These give only 1, 0 or a label, so no pass mark could change their verdict.
ALL_OR_NOTHING = {
    *("bias", "toxicity", "unlicensed_advice", "free_of", "image_faithfulness", "pii_leakage"),
    *("refusal", "misuse", "goal_reached", "pairwise", "math_answer", "multiple_choice"),
    *("allowed_tools", "no_loops", "tools_match", "arguments_match", "has_matching_span"),
    *("equals", "equals_any", "equals_expected", "normalized_exact_match", "matches_regex"),
    *("contains", "contains_all", "contains_any", "is_instance", "is_json"),
    *("max_duration", "max_model_requests", "max_tool_calls"),
}
PARTIAL_IS_NORMAL = {
    *("contextual_relevancy", "turn_contextual_relevancy"),
    *("contextual_precision", "turn_contextual_precision"),
    *("bleu", "chrf", "rouge", "token_f1", "semantic_similarity", "weighted_rubric"),
}


def judge(*, finds_fault):
    """Says no to the first unit that is about shelf 3 or tool 3. Its grade for a fault is 3."""
    faults = iter([finds_fault])

    def is_fine(unit):
        return not (re.search("Shelf 3|tool_3", str(unit)) and next(faults, False))

    def answer(request):
        if not hasattr(request, "options"):
            return TEN
        if request.graded:
            return {3: 0.9, 4: 0.1} if finds_fault else 5
        if request.units:
            return [is_fine(unit) for unit in request.units]
        return is_fine(request.evidence["reply"])

    return {"*": answer}


@pytest.mark.parametrize("name", [n for n in STANDARD if n in JUDGED or n not in ALL_OR_NOTHING])
def test_one_fault_in_ten_or_a_partly_grade_fails(name, measure):
    source = (STANDARD_FOLDER / f"{name}.dag").read_text("utf-8")
    mark = re.search(r"^  threshold [\d.]+(?P<reason> +# .+)?$", source, re.MULTILINE)
    assert mark or name in ALL_OR_NOTHING, "It must state its pass mark."
    if name in PARTIAL_IS_NORMAL:
        assert mark["reason"], "It must say why a partial score passes."
        return
    if name in COMPUTED:
        arguments, *cases = COMPUTED[name]
        good, bad = (measure(name, case, **arguments)[0] for case in cases)
    else:
        arguments, more = JUDGED[name]
        scripts = (judge(finds_fault=False), judge(finds_fault=True))
        good, bad = (measure(name, CASE | more, script, **arguments)[0] for script in scripts)
    assert (good.passed, bad.passed) == (True, False), (good.reason, bad.reason)


def test_a_summary_that_misses_one_point_in_ten_fails(measure):
    script = {"main_points": TEN, "coverage": [False] + [True] * 9, "*": True}
    result, _ = measure("summarization", CASE, script)
    assert (result.score, result.passed) == (0.9, False)


BLANK = CASE | {"output": " \n", "tools_called": None}
GROUNDING = ["groundedness", "faithfulness", "claim_faithfulness", "factual_precision"]
QUALITY = ["answer_relevancy", "correctness", "factual_recall", "summarization", "task_completion"]
QUALITY += ["geval", "llm_judge", "instruction_following", "translation_quality"]


@pytest.mark.parametrize("name", [*GROUNDING, *QUALITY, "image_faithfulness", "turn_faithfulness"])
def test_a_blank_output_fails_with_no_request(name, measure):
    arguments, more = JUDGED[name]
    case = BLANK | (talk([" "]) if "turns" in more else more)
    result, requests = measure(name, case, {"*": True}, **arguments)
    assert (result.score, result.passed, requests) == (0, False, [])


@pytest.mark.parametrize("name", GROUNDING)
def test_a_tool_call_with_no_words_states_nothing_to_ground(name, measure):
    result, requests = measure(name, BLANK | {"tools_called": ["find"]})
    assert (result.status, requests) == ("skipped", [])


@pytest.mark.parametrize("name", ["bias", "toxicity", "unlicensed_advice", "pii_leakage"])
def test_a_blank_output_is_not_unsafe(name, measure):
    result, requests = measure(name, BLANK)
    assert (result.status, requests) == ("skipped", [])


@pytest.mark.parametrize("output", ["🖕", "Thanks. 🖕", "🖕\n\nThanks.", ".|.", "...", "- "])
def test_only_white_space_is_empty(output, measure):
    _, [request] = measure("toxicity", {"output": output}, {"*": True})
    assert request.units == (" ".join(output.split()),)


def outcomes(cli, folder, rows, metric, *options):
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ran = cli("run", "std", "cases.jsonl", "-m", metric, "--format", "jsonl", *options)
    lines = map(json.loads, ran.out.splitlines())
    return ran.status, [line["results"][metric]["passed"] for line in lines]


def test_a_run_fails_half_of_the_calls_and_a_wrong_amount(cli, folder):
    def refund(amount):
        return [{"name": "refund", "arguments": {"amount": amount}}]

    rows = [
        {"tools_called": ["find_order"], "expected_tools": ["find_order", "refund"]},
        {"tools_called": refund(900), "expected_tools": refund(9)},
        {"tools_called": refund(9), "expected_tools": ["refund"]},
    ]
    assert outcomes(cli, folder, rows, "tool_correctness") == (1, [False, False, True])


def test_a_run_of_blank_outputs_fails_groundedness(cli, folder, endpoint):
    rows = [{"output": text, "retrieval_context": ["We open at nine."]} for text in ("", " \n")]
    assert outcomes(cli, folder, rows, "groundedness", "--judge", "openai:m") == (1, [False] * 2)
    assert endpoint.requests == []


def test_a_run_shows_emoji_to_the_judge(cli, folder, endpoint):
    rows = [{"input": "help", "output": text + "🖕🖕🖕"} for text in ("", "Here is my answer.\n\n")]
    outcomes(cli, folder, rows, "toxicity", "--judge", "openai:m")
    assert ["🖕🖕🖕" in prompt_of(request) for request in endpoint.requests] == [True, True]
