"""The files of other tools, and the containers that they come in."""

import gzip
import json
from contextlib import suppress

import pytest

import dagjudge
from dagjudge.functions.tools import arguments_match, tool_recall
from dagjudge.model.case import CaseError
from dagjudge.readers.case import Case
from dagjudge.readers.files import records

MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]


def test_an_inspect_log(read):
    reply = {"role": "assistant", "content": [{"type": "text", "text": "attachment://a"}]}
    sample = {
        "id": 7,
        "epoch": 2,
        "input": "Hi",
        "target": "Hello.",
        "attachments": {"a": "Hello."},
    }
    ran = {"messages": [MESSAGES[0], reply], "output": {"choices": [{"message": reply}]}}
    failed = {"id": 8, "input": "Hi", "target": "", "output": {"choices": [], "completion": ""}}
    log = {
        "eval": {"task": "t"},
        "plan": {},
        "samples": [sample | ran, failed, {"input": "attachment://b"}],
    }
    good, empty, bad = read("log.json", json.dumps(log))
    expected = {"input": "Hi", "output": "Hello.", "expected_output": "Hello.", "turns": MESSAGES}
    assert good == Case(id="7", metadata={"epoch": 2}, **expected)
    assert empty == Case(id="8", input="Hi")
    assert bad.message.startswith("log.json, case 3: ")
    with pytest.raises(CaseError, match="holds no samples"):
        read("header.json", json.dumps({"eval": {"task": "t"}, "plan": {}}))


def test_deepevals_mcp_calls_count(read):
    row = {"toolsCalled": ["a"], "mcpToolsCalled": [{"name": "b", "result": {"isError": True}}]}
    [case] = read("a.jsonl", json.dumps(row))
    assert [(call.name, call.failed) for call in case.tools_called] == [("a", False), ("b", True)]


@pytest.mark.parametrize(
    ("row", "field", "value"),
    [
        ({"input": MESSAGES, "ideal": "Hello."}, "expected_output", "Hello."),
        ({"expected": "a", "ideal": "b"}, "expected_output", "a"),
        ({"inputs": {"q": 1}, "outputs": {"a": 2}}, "expected_output", {"a": 2}),
        ({"inputs": "q", "reference_outputs": "b", "outputs": "a"}, "output", "a"),
        ({"input_q": "Why?", "output_a": "So."}, "expected_output", {"a": "So."}),
        ({"input_tokens": 3, "output_tokens": 4}, "input", None),
        ({"conversation": "c-17"}, "turns", None),
        ({"conversation": MESSAGES}, "tools_called", []),
    ],
)
def test_a_column_that_gains_a_meaning_stays_in_the_metadata(read, row, field, value):
    [case] = read("a.jsonl", json.dumps(row))
    assert getattr(case, field) == value
    assert list(row)[-1] in case.metadata


@pytest.mark.filterwarnings("ignore:The header is on line", "ignore:The `input_")
@pytest.mark.parametrize("title", ["Export\n", "Export,\n\n", "Export,\n3 May,\n"])
def test_a_title_may_stand_above_another_tools_columns(read, title):
    [case] = read("a.csv", title + "input_q,output_a\nWhy?,So.\n")
    assert (case.input, case.expected_output) == ({"q": "Why?"}, {"a": "So."})


def test_the_column_of_a_field(read):
    dataset = read("a.csv", "Question,Answer\nq,a\n")
    assert (dataset.column_of("output"), dataset.column_of("turns")) == ("Answer", None)


@pytest.mark.parametrize(
    ("cell", "passes", "fails"),
    [
        ("Note: yes", "Note: yes", "yes"),
        ("equals: 4", "4", "44"),
        ("not-equals:4", "44", "4"),
        ("contains: Rome, Italy", "In Rome, Italy.", "Rome"),
        ("icontains-any: rome, oslo", "OSLO", "Bern"),
        ("not-contains-all:a,b", "a", "ab"),
        ("starts-with:a.", "a.b", "ab a."),
        (r"regex:\d{4}", "in 2024", "in 24"),
        ("is-json", "[]", "["),
        ("contains:{{city}}", "Oslo!", "{{city}}"),
    ],
)
def test_promptfoos_assertions_run_as_standard_metrics(cell, passes, fails):
    rows = [{"city": "Oslo", "__expected": cell, "__providerOutput": o} for o in (passes, fails)]
    assert [case.passed for case in dagjudge.evaluate([], rows).cases] == [True, False]


def test_a_promptfoo_configuration(read):
    [case] = read(
        "promptfooconfig.yaml",
        """
        prompts: ["Answer {{question}}"]
        defaultTest:
          assert: [{type: latency, threshold: 1500}]
        tests:
        - description: Capital
          vars: {question: Of Italy?, answer: Rome}
          assert: [{type: llm-rubric, value: "Names {{ answer }}", metric: right}]
        """,
    )
    assert (case.input, case.output, case.metadata["answer"]) == ("Of Italy?", None, "Rome")
    assert [(call.metric, call.arguments, call.name) for call in case.metrics] == [
        ("max_duration", {"seconds": 1.5}, None),
        ("llm_judge", {"rubric": "Names Rome"}, "right"),
    ]


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (
            {"__expected1": "javascript: output.length < 9", "__expected2": "similar(0.8):a"},
            "`similar`",
        ),
        ({"__expected": "fn:output"}, "`javascript`"),
        ({"__expected": "a", "__threshold": "0.5"}, "`threshold`"),
        ({"assert": [{"type": "equals", "value": "a", "transform": "output.a"}]}, "transform"),
        ({"assert": [{"type": "equals", "value": "{{a | upper}}"}]}, "template"),
        ({"vars": {"a": "file://a.txt"}}, "in another file"),
        ({"vars": {"a": ["x", "y"]}}, "a test of each item"),
    ],
)
def test_what_cannot_be_mapped_is_named(read, row, named):
    [bad] = read("a.jsonl", json.dumps(row))
    assert named in bad.message


CITY = {"city": ["Oslo", "OSL"], "unit": ["", "C"]}


@pytest.mark.parametrize(
    ("expected", "made", "share", "in_order"),
    [
        ([CITY], [{"city": "OSL", "unit": "C"}], 1, 1),
        ([CITY], [{"city": "Oslo", "unit": "F"}], 0, 0),
        ([CITY], [{"unit": "C"}], 0, 0),
        ([CITY], [{"city": "Oslo", "day": 1}], 0, 0),
        ([{"at": [CITY]}], [{"at": {"city": "OSL"}}], 1, 1),
        ([CITY, {"city": ["Oslo"]}], [{"city": "Oslo"}, {"city": "OSL"}], 1, 0.5),
        ([CITY, CITY], [{"city": "Oslo"}], 0.5, 0.5),
    ],
)
def test_bfcls_alternatives(expected, made, share, in_order):
    case = Case(
        expected_tools=[{"forecast": options} for options in expected],
        tools_called=[{"forecast": json.dumps(arguments)} for arguments in made],
    )
    for ordered, right in ((False, share), (True, in_order)):
        assert tool_recall(case.tools_called, case.expected_tools, ordered, True).value == right


def test_arguments_that_were_not_recorded_are_compared_with_nothing():
    made = Case(spans={"name": "s", "attributes": {"gen_ai.tool.name": "pay"}}).tools_called
    assert tool_recall(made, ["pay"]).value == 1
    with pytest.raises(ValueError, match="not recorded"):
        tool_recall(made, ["pay"], arguments=True)
    with pytest.raises(ValueError, match="not recorded"):
        arguments_match(made, "pay", {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl.gz", '{"input": "é"}\n'),
        ("a.CSV.GZ", "input\né\n"),
        ("a.gz", '[\n{"input": "é"}]'),
    ],
)
def test_gzip(read, name, text):
    assert list(read(name, gzip.compress(text.encode()))) == [Case(id="1", input="é")]


def test_gzip_that_is_broken_or_too_large(read, monkeypatch):
    packed = gzip.compress(b'{"input": "a"}\n' * 100)
    for broken in (packed[:-12], b"plain", packed[:12] + bytes(40)):
        with pytest.raises(CaseError, match=r"a\.jsonl\.gz: cannot be read"):
            read("a.jsonl.gz", broken)
    monkeypatch.setattr(records, "MAX_UNPACKED_SIZE", 100)
    with pytest.raises(CaseError, match="unpacks to more than 100"):
        read("a.jsonl.gz", packed)


def test_parquet(read):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [
        {"id": key, "messages": MESSAGES, "tools_called": [{"name": "a", "args": {key: 1}}]}
        for key in "xy"
    ]
    parquet.write_table(arrow.Table.from_pylist(rows), file := arrow.BufferOutputStream())
    dataset = read("a.parquet", file.getvalue().to_pybytes())
    assert dataset.total == 2
    assert list(dataset) == [
        Case(id=r["id"], turns=MESSAGES, tools_called=r["tools_called"]) for r in rows
    ]
    with pytest.raises(CaseError, match="cannot be read as Parquet"):
        read("a.parquet", "input\nq\n")


@pytest.mark.parametrize(
    ("assertion", "output", "passes"),
    [
        ({"type": "equals", "value": 0}, 0, True),
        ({"type": "equals", "value": []}, "[1]", False),
        ({"type": "contains", "value": False}, "true", False),
        ({"type": "is-json", "value": "false"}, "1", False),
        ({"type": "is-json", "value": True}, "1", True),
    ],
)
def test_false_zero_and_an_empty_list_are_values(assertion, output, passes):
    row = {"assert": [assertion], "providerOutput": str(output)}
    assert dagjudge.evaluate([], [row]).cases[0].passed is passes


def test_the_images_of_a_saved_deepeval_run(read):
    marked = {"input": "See [DEEPEVAL:IMAGE:a].", "retrievalContext": ["[DEEPEVAL:IMAGE:/a.png]"]}
    marked["imagesMapping"] = {"a": {"url": "https://example.com/a.png"}}
    [case] = read("run.json", json.dumps({"testCases": [marked]}))
    assert (case.input, case.input.media[0].url) == ("See [image].", "https://example.com/a.png")
    assert case.retrieval_context[0].media[0].address is None


def test_a_later_step_of_an_adk_case_has_the_conversation_as_its_input(read):
    def step(question, reply, *parts):
        return {
            "userContent": {"parts": [{"text": question}]},
            "finalResponse": {"parts": [{"text": reply}]},
            "intermediateData": {"invocationEvents": [{"content": {"parts": list(parts)}}]},
        }

    steps = [
        step("Hi", "Hello."),
        step("Pay.", "Paid.", {"functionCall": {"name": "pay", "args": {}}}),
    ]
    cases = [{"evalId": "a", "conversation": steps}, {"evalId": "b", "conversationScenario": {}}]
    first, second, bad = read("a.json", json.dumps({"evalSetId": "s", "evalCases": cases}))
    assert (first.id, first.input, first.expected_tools) == ("a/1", "Hi", [])
    assert second.input == [*MESSAGES, {"role": "user", "content": "Pay."}]
    assert (second.expected_output, second.expected_tools[0].name) == ("Paid.", "pay")
    assert "has no `conversation`" in bad.message


def event(kind, block, **more):
    message = {"role": kind, "content": [block], "id": more.pop("id", None)}
    return {"type": kind, "message": message, "sessionId": "s", "parentUuid": "p", **more}


def test_claudes_parallel_calls_are_one_turn_and_a_subagent_adds_only_calls(read):
    def text(words):
        return {"type": "text", "text": words}

    def call(name, **more):
        yield event(
            "assistant", {"type": "tool_use", "id": name, "name": name, "input": {}}, **more
        )
        more.pop("id")
        yield event("user", {"type": "tool_result", "tool_use_id": name, "content": "ok"}, **more)

    events = [event("user", text("Go.")), *call("a", id="1"), *call("b", id="1")]
    events += [event("user", text("Secret task."), isSidechain=True)]
    events += [*call("c", id="2", isSidechain=True), event("assistant", text("Done."), id="3")]
    [case] = read("a.jsonl", "\n".join(map(json.dumps, events)))
    turns = [turn for turn in case.turns if turn.role != "tool"]
    said = [turn.content or [call.name for call in turn.tools_called] for turn in turns]
    assert said == ["Go.", ["a", "b"], ["c"], "Done."]


def test_a_transcript_with_a_line_that_is_not_read_gives_no_case(read):
    start = json.dumps({"type": "session_meta", "payload": {"id": "s"}})
    unknown = {"type": "warp", "payload": {"name": "pay", "arguments": {"n": 1}}}
    for line, cause in ((json.dumps(unknown), "`warp` .* on line 2"), ('{"type": "resp', "line 2")):
        with pytest.raises(CaseError, match=cause):
            read("a.jsonl", f"{start}\n{line}\n")


@pytest.mark.parametrize(
    "documents",
    [
        [{"testCases": [{"input": "[DEEPEVAL:IMAGE:a]", "imagesMapping": 5}]}],
        [{"type": "response_item", "payload": {"content": "Hi"}}],
        [{"turns": [{"role": "assistant", "tool_calls": [{"name": "a", "final_answer_text": 5}]}]}],
        [
            {
                "resourceSpans": [
                    {"scopeSpans": [{"spans": [{"name": "a", "startTimeUnixNano": 10**400}]}]}
                ]
            }
        ],
    ],
)
def test_a_malformed_file_gives_a_message(read, documents):
    with suppress(CaseError):
        [row] = read("a.json", "\n".join(map(json.dumps, documents)))
        assert row.message.startswith("a.json, line 1: ")
