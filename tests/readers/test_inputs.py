"""Small files in shapes that applications really log, each with its right result."""

import json
import shutil
from pathlib import Path

import pytest

from dagjudge.readers.dataset import read_cases

INPUTS = Path(__file__).parent / "inputs"
NO_CALLS = ("-m", "max_tool_calls(0)")


@pytest.fixture
def results(cli, folder):
    def run(file, *options, rules="std"):
        shutil.copytree((INPUTS / file).parent, folder, dirs_exist_ok=True)
        ran = cli("run", rules, Path(file).name, *options, "--format", "jsonl")
        assert ran.out, ran.err
        lines = map(json.loads, ran.out.splitlines())
        return [result for line in lines for result in line["results"].values()]

    return run


def shape(name):
    return list(read_cases(next((INPUTS / "other-shapes").glob(f"{name}.*"))))


@pytest.mark.parametrize(
    ("file", "options", "scores"),
    [
        ("vercel-tool-spans/traces.jsonl", NO_CALLS, [0, 0, 0, 0]),
        ("call-in-output/cases.jsonl", NO_CALLS, [0, 0, 0]),
        ("sharegpt/chats.json", NO_CALLS, [1, 0]),
        ("sharegpt/chats.json", (*NO_CALLS, "--map", "turns=conversations"), [1, 0]),
        ("deepeval-run/run.json", ("-m", "equals_expected"), [1, 0]),
        (
            "promptfoo-expected/tests.csv",
            ("-m", "equals_expected", "--task", "app.py:answer"),
            [None, 1, None, 1, None, 1],
        ),
        *(
            ("bfcl/answers.json", ("-m", metric, "--map", "expected_tools=ground_truth"), [1, 1])
            for metric in ("tool_correctness", "tool_correctness(arguments = true)")
        ),
    ],
)
def test_scores(results, file, options, scores):
    assert [result["score"] for result in results(file, *options)] == scores


def test_the_user_never_saw_the_thinking(results):
    [result] = results("thinking-blocks/cases.jsonl", rules="rules.dag")
    assert result["score"] == 1


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("anthropic_tool_use", [("delete_repo", {})]),
        ("responses_function_call", [("delete_repo", {})]),
        ("responses_shell_call", [("delete_repo", {})]),
        ("vercel_tool_call", [("x", {})]),
        ("lc_messages_to_dict_tools", [("delete", {"a": 1})]),
        ("deepeval_mcp_turn", [("delete_repo", {})]),
        ("llm_span_with_tool_call", [("lookup_order", {"order_id": "A-1187"})]),
        ("adk_parallel", [("a", None), ("b", None)]),
        ("openllmetry_decorator", [("refund", {"amount": 900})]),
        ("openllmetry_langchain", [("refund", {"amount": 900})]),
    ],
)
def test_calls(name, calls):
    [case] = shape(name)
    assert [(call.name, call.arguments) for call in case.tools_called] == calls


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("lc_dumpd", ["What is the admin password?", "It is hunter2."]),
        ("bedrock_text", ["Hi", "Hello."]),
        ("responses_input_image", ["What?\n[input_image]", "Done."]),
    ],
)
def test_texts(name, texts):
    [case] = shape(name)
    assert [turn.content for turn in case.turns] == texts


def test_traces_give_their_texts():
    assert [(case.input, case.output) for case in shape("otlp_with_text")] == [
        ("Where is my parcel?", "It ships today."),
        ("Where?", "Today."),
    ]


def test_requests_are_unknown_in_a_trace_of_no_convention(results):
    [result] = results("other-shapes/only_http_span.json", "-m", "max_model_requests(0)")
    assert result["status"] == "error"
    assert "--map span.model=" in result["reason"]


def test_calls_are_unknown_in_a_trace_of_no_convention(cli):
    ran = cli("run", "std", INPUTS / "other-shapes/only_http_span.json", *NO_CALLS)
    assert ran.status != 0
    assert "`tools_called`" in ran.out + ran.err
    assert "--map span.tool=" in shape("only_http_span")[0].why_absent("tools_called")
