"""Small files in shapes that applications really log, each with its right result."""

import json
import shutil
from pathlib import Path

import pytest

from dagjudge import Case, read_cases

INPUTS = Path(__file__).parent / "inputs"
NO_CALLS = ("-m", "max_tool_calls(0)")
CALLS = ("-m", 'arguments_match("get_invoice", {"number": 7})', *NO_CALLS)
EQUALS = ("-m", "equals_expected")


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
        (
            "completion-as-output/cases.jsonl",
            ("-m", "normalized_exact_match", "-m", 'contains("Vienna")', "-m", "is_json"),
            [1, 1, 0],
        ),
        ("hand-off/traces.jsonl", ("-m", "max_tool_calls(3)", "-m", "max_tool_calls(2)"), [1, 0]),
        ("false-schema/tests.yaml", (), [0, 0, 1]),
        ("mlflow-trace/trace.json", CALLS, [1, 0]),
        ("codex-transcript/rollout.jsonl", CALLS, [1, 0]),
        ("pydantic-ai-messages/cases.jsonl", CALLS, [1, 0]),
        ("langsmith-runs/runs.jsonl", NO_CALLS, [0]),
        ("lm-eval-samples/samples.jsonl", EQUALS, [1, 0]),
        ("lm-eval-samples/samples.jsonl", (*EQUALS, "--map", "output=filtered_resps.0"), [1, 0]),
        ("adk-evalset/desk.evalset.json", (*EQUALS, "--task", "app.py:reply"), [1, 0]),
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


def test_streamed_chunks_are_one_turn(results):
    scores = [
        result["score"] for result in results("streamed-chunks/cases.jsonl", rules="rules.dag")
    ]
    assert scores == [1, 1, 1]
    streamed, _, merged = read_cases(INPUTS / "streamed-chunks/cases.jsonl")
    assert streamed.tools_called == merged.tools_called
    assert [turn.content for turn in streamed.turns] == [turn.content for turn in merged.turns]


def saved_again(text):
    """The same JSON values, as other editors and programs would save them."""
    is_lines = not text.startswith("{\n")
    values = [json.loads(each) for each in (text.splitlines() if is_lines else [text])]
    yield "\ufeff" + text.replace("\n", "\r\n")
    yield "\n\n".join(json.dumps(value, indent="\t", sort_keys=True) for value in values)
    yield "\n".join(json.dumps(value, ensure_ascii=False, separators=",:") for value in values)
    if is_lines:
        yield json.dumps(values, indent=2)


@pytest.mark.parametrize(
    "file",
    [
        *("mlflow-trace/trace.json", "langsmith-runs/runs.jsonl", "langfuse-pages/pages.jsonl"),
        *("lm-eval-samples/samples.jsonl", "adk-evalset/desk.evalset.json"),
        *("pydantic-ai-messages/cases.jsonl", "autogen/cases.jsonl", "smolagents/cases.jsonl"),
        *("codex-transcript/rollout.jsonl", "claude-transcript/session.jsonl"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, file):
    text = (
        (INPUTS / file).read_text().replace("Is invoice", "청구서 \u2028 é").replace("What", "Что")
    )
    text = text.replace("\u2028", "\\u2028")
    right = list(read("a.json", text))
    assert all(isinstance(case, Case) for case in right)
    for name in ("a.json", "a.jsonl"):
        assert all(list(read(name, again)) == right for again in saved_again(text))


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
