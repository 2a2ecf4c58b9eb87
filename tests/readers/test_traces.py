import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dagjudge.functions.spans import model_requests
from dagjudge.model.case import CaseError
from dagjudge.model.values import plain
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow, read_cases
from dagjudge.readers.traces import assembly
from dagjudge.readers.traces.exports import from_maps, from_sdk

INPUTS = Path(__file__).parent / "inputs"
USER = {"role": "user", "content": "Refund it."}
CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"n": 9}'}}
ASKS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "paid"}
REPLY = {"role": "assistant", "content": "Done."}


def span(attributes, *children, name="s", **more):
    return {"name": name, "attributes": attributes, "children": list(children), **more}


def flat(prefix, value):
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in pairs for k, v in flat(f"{prefix}.{key}", item).items()}
    return {} if value is None else {prefix: value}


def genai(given, said):
    messages = {
        "gen_ai.input.messages": json.dumps(given),
        "gen_ai.output.messages": json.dumps([said]),
    }
    return span({"gen_ai.operation.name": "chat", **messages})


def openinference(given, said):
    def message(each):
        return {
            "message": each | {"tool_calls": [{"tool_call": c} for c in each.get("tool_calls", ())]}
        }

    messages = {"input_messages": list(map(message, given)), "output_messages": [message(said)]}
    return span({"openinference.span.kind": "LLM", **flat("llm", messages)})


def openllmetry(given, said):
    return span(
        {"llm.request.type": "chat", **flat("gen_ai", {"prompt": given, "completion": [said]})}
    )


def vercel(given, said):
    calls = json.dumps([{"toolCallId": "c1", "toolName": "refund", "input": '{"n": 9}'}])
    reply = {"text": said["content"], "toolCalls": calls if said is ASKS else None}
    held = {"operationId": "ai.generateText.doGenerate", "prompt.messages": json.dumps(given)}
    return span(flat("ai", held | {"response": reply}))


def mlflow(given, said):
    held = {
        "Type": "CHAT_MODEL",
        "Inputs": {"messages": given},
        "Outputs": {"choices": [{"message": said}]},
    }
    return span({f"mlflow.span{key}": json.dumps(value) for key, value in held.items()})


def langfuse(given, said):
    held = {"type": "generation", "input": json.dumps(given), "output": json.dumps(said)}
    return span(flat("langfuse.observation", held))


TOOLS = {
    genai: {"gen_ai.tool.name": "refund", "gen_ai.tool.call.id": "c1"},
    openinference: {"openinference.span.kind": "TOOL", "input.value": "{'n': 9}"},
    openllmetry: {
        "traceloop.span.kind": "tool",
        "traceloop.entity.input": '{"args": [9], "kwargs": {}}',
    },
    vercel: {"ai.toolCall.name": "refund", "ai.toolCall.args": '{"n": 9}'},
    mlflow: {"mlflow.spanType": '"TOOL"', "mlflow.spanInputs": '{"n": 9}'},
    langfuse: {
        "langfuse.observation.type": "tool",
        "langfuse.observation.input": '{"input": {"n": 9}}',
    },
}


def calls(case):
    return [(call.name, call.arguments) for call in case.tools_called]


@pytest.mark.parametrize("has_tool_span", [True, False])
@pytest.mark.parametrize("request_", TOOLS)
def test_every_convention_gives_the_same_case(request_, has_tool_span):
    tool = [span(TOOLS[request_], name="refund")] * has_tool_span
    case = Case(
        spans=span({}, request_([USER], ASKS), *tool, request_([USER, ASKS, RESULT], REPLY))
    )
    for copy in (case, case.replace(id="a"), Case.restore(plain(case.stored()))):
        assert (copy.input, copy.output) == ("Refund it.", "Done.")
        assert [(turn.role, turn.content) for turn in copy.turns] == [
            *(("user", "Refund it."), ("assistant", ""), ("tool", "paid"), ("assistant", "Done.")),
        ]
        assert calls(copy) == [("refund", {"n": 9})]
        assert copy.tools_called[0] is copy.turns[1].tools_called[0]
        assert copy.tools_called[0].output == "paid"
    assert len(model_requests(case.spans)) == 2


def test_a_call_of_an_earlier_trace_is_in_the_turns_only():
    case = Case(
        spans=genai([USER, ASKS, RESULT, REPLY, {"role": "user", "content": "Thanks."}], REPLY)
    )
    assert (case.input, case.tools_called) == ("Thanks.", [])
    assert case.turns[1].tools_called[0].output == "paid"


def test_an_agent_within_a_tool_adds_its_calls_but_not_its_words():
    inner = genai([{"role": "user", "content": "Secret task."}], ASKS)
    case = Case(spans=[span({"gen_ai.tool.name": "delegate"}, inner), genai([USER], REPLY)])
    assert calls(case) == [("delegate", None), ("refund", {"n": 9})]
    assert [turn.content for turn in case.turns if turn.content] == ["Refund it.", "Done."]


def test_the_outermost_span_has_the_input_and_output():
    held = {"input.value": '{"question": "Why?"}', "output.value": '{"answer": "So.", "n": 1}'}
    case = Case(spans=span(held, genai([USER], REPLY)))
    assert (case.input, case.output) == ("Why?", "So.")


def test_a_reply_that_is_json_stays_text():
    text = '{"answer": "So.", "sure": true}'
    asked = genai([USER], {"role": "assistant", "content": text})
    for spans in (asked, span({"output.value": text}, asked)):
        assert Case(spans=spans).output == text


def test_a_structured_answer_is_no_call():
    asked = genai([USER], ASKS)
    asked["attributes"]["model_request_parameters"] = '{"output_tools": [{"name": "refund"}]}'
    case = Case(spans=span({"final_result": '{"n": 9}'}, asked))
    assert (case.tools_called, case.output, case.turns[1].content) == ([], {"n": 9}, '{"n": 9}')


def test_a_list_of_batches(read):
    [case] = read("a.json", f"[{batch('t', 'a')}, {batch('t', 'b', 'a')}]")
    assert len(case.spans) == 2


def test_what_a_case_states_is_kept():
    case = Case(input="Mine.", spans=genai([USER], REPLY))
    assert (case.input, case.output, case.turns) == ("Mine.", "Done.", None)
    assert case.replace(output=None).replace(id="a").output is None


@pytest.mark.parametrize(
    "attributes",
    [
        {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "A."},
        {"mlflow.spanType": '"RETRIEVER"', "mlflow.spanOutputs": '[{"page_content": "A."}]'},
        {"langfuse.observation.type": "retriever", "langfuse.observation.output": '["A."]'},
        {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": '[{"content": "A."}]'},
    ],
)
def test_passages(attributes):
    case = Case(spans=[span(attributes), genai([USER], REPLY)])
    assert case.retrieval_context == case.turns[-1].retrieval_context == ["A."]


def test_documents_without_their_text_are_no_passages():
    held = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": '[{"id": "7"}]'}
    assert Case(spans=span(held)).retrieval_context is None


MCP = {"mcp.method.name": "tools/call", "gen_ai.tool.name": "pay"}
SENT = {"gen_ai.tool.call.arguments": '{"n": 1}'}
IN_SESSION = {"mcp.session.id": "s", "jsonrpc.request.id": "3"}


@pytest.mark.parametrize(
    ("spans", "count"),
    [
        ([span(MCP, span({}, span(MCP | SENT)))], 1),
        ([span(MCP | IN_SESSION | SENT), span(MCP | IN_SESSION)], 1),
        ([span({"gen_ai.tool.name": "bank_pay"} | SENT, span(MCP, span(MCP)))], 1),
        ([span(MCP | SENT), span(MCP | SENT)], 2),
        ([span(MCP | SENT, span(MCP | {"gen_ai.tool.call.arguments": '{"n": 2}'}))], 2),
    ],
)
def test_a_call_counts_once_however_many_spans_record_it(spans, count):
    case = Case(spans=spans)
    assert len(case.tools_called) == count
    assert case.tools_called[0].arguments == {"n": 1}


def test_a_request_counts_once_however_many_spans_record_it():
    outer = genai([USER], REPLY) | {"children": [span({"llm.request.type": "chat"})]}
    case = Case(spans=outer)
    assert (len(model_requests(case.spans)), case.output) == (1, "Done.")


def test_unrecorded_arguments_stay_absent_when_stored():
    case = Case(spans=span({"gen_ai.tool.name": "pay"}))
    stored = plain(case.stored())
    assert calls(Case.restore(stored)) == calls(Case(**stored)) == [("pay", None)]


@pytest.mark.parametrize(
    ("spans", "why"),
    [
        ([span({"http.request.method": "POST"})], "--map span.tool="),
        ([span({"langfuse.observation.type": "span"})], "no known convention"),
        ([genai([USER], REPLY), span({"acme.tool_name": "pay"})], "`acme.tool_name`"),
        ([genai([USER], {"role": "assistant", "parts": [{"type": "warp"}]})], "the part `warp`"),
        (
            [
                span(
                    {
                        "gen_ai.operation.name": "chat",
                        "gen_ai.response.finish_reasons": ["tool_calls"],
                    }
                )
            ],
            "ended in a call",
        ),
    ],
)
def test_unknown_calls_are_absent_and_say_why(spans, why):
    case = Case(spans=spans)
    assert (case.tools_called, case.turns) == (None, None)
    assert why in case.why_absent("tools_called")


def test_a_tasks_own_spans_that_show_no_call_have_none():
    case = Case(spans=from_maps([span({})], own=True))
    assert case.tools_called == case.replace(output="a").tools_called == []
    assert model_requests(case.spans) == []


def test_langfuses_download(read):
    times = {"startTime": "2025-01-01T00:00:00.000Z", "endTime": "2025-01-01T00:00:01.500Z"}
    tool = {"id": "b", "parentObservationId": "a", "type": "TOOL", "name": "pay", "level": "ERROR"}
    download = {
        "trace": {"id": "t", "userId": "u", "input": '"Pay."', "output": '"No."'},
        "observations": [
            {"id": "a", "type": "SPAN", **times},
            tool | times | {"input": '{"n": 1}'},
        ],
    }
    [case] = read("trace.json", json.dumps(download, indent=1))
    assert (case.id, case.input, case.output, case.duration) == ("t", "Pay.", "No.", 1.5)
    assert (calls(case), case.tools_called[0].failed) == ([("pay", {"n": 1})], True)
    assert case.metadata == {"userId": "u"}
    assert Case(spans=download).spans == case.spans


def batch(trace, name, parent="", events=(), **attributes):
    def pairs(held):
        return [{"key": key, "value": {"stringValue": value}} for key, value in held.items()]

    raw = {"traceId": trace, "spanId": name, "parentSpanId": parent, "name": name}
    raw["events"] = [{"name": kind, "attributes": pairs(held)} for kind, held in events]
    spans = [raw | {"attributes": pairs(attributes)}]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def test_messages_in_events(read):
    events = [("gen_ai.user.message", {"content": "Hi."}), ("gen_ai.choice", {"message": "Hello."})]
    [case] = read("a.jsonl", batch("t", "a", events=events, **{"gen_ai.operation.name": "chat"}))
    assert (case.input, case.output) == ("Hi.", "Hello.")


def test_ones_own_attributes(read):
    traces = batch("t1", "a") + batch("t2", "a", action="pay", data='{"n": 1}')
    mapping = {"span.tool": "action", "span.arguments": "data"}
    assert list(map(calls, read("a.jsonl", traces, mapping=mapping))) == [[], [("pay", {"n": 1})]]
    with pytest.raises(CaseError, match="no span has the attribute `acton`"):
        read("a.jsonl", traces, mapping={"span.tool": "acton"})
    with pytest.raises(CaseError, match=r"a span has no `span\.tol`"):
        read("a.jsonl", traces, mapping={"span.tol": "action"})


def seen(row):
    return (row.id, row.message if isinstance(row, BadRow) else len(row.spans))


def test_standard_input_gives_each_trace_as_it_completes(monkeypatch):
    ends = os.pipe()
    with (
        os.fdopen(ends[0]) as stdin,
        ThreadPoolExecutor(1) as thread,
        os.fdopen(ends[1], "w", 1) as feed,
    ):
        monkeypatch.setattr(sys, "stdin", stdin)
        feed.write(batch("slow", "b", "a") + batch("quick", "a"))
        dataset = thread.submit(read_cases, "-").result(30)
        rows = iter(dataset)
        assert dataset.is_live
        assert seen(thread.submit(next, rows).result(30)) == ("quick", 1)
        feed.write(batch("slow", "a"))
        assert seen(thread.submit(next, rows).result(30)) == ("slow", 2)
        feed.write(batch("slow", "b", "a") + batch("quick", "z", "a") + batch("rootless", "b", "a"))
        feed.close()
        (late, message), rootless = map(seen, rows)
    assert (late, rootless) == ("quick", ("rootless", 1))
    assert "the span `z` came after the trace had been scored" in message


def test_a_file_on_standard_input_may_have_its_root_first(monkeypatch, tmp_path):
    (path := tmp_path / "a").write_text(batch("t", "a") + batch("t", "b", "a"))
    with path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert list(map(seen, read_cases("-"))) == [("t", 2)]


def test_a_broken_batch_spoils_the_traces_that_it_may_belong_to(monkeypatch):
    lines = batch("open", "b", "a") + batch("named", "b", "a")[:-30] + "\n"
    lines += batch("open", "a") + batch("named", "a") + batch("fine", "a")
    monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
    assert [row.id for row in read_cases("-") if isinstance(row, Case)] == ["fine"]


def test_only_so_many_traces_wait_for_their_root(monkeypatch):
    monkeypatch.setattr(assembly, "MAX_OPEN_TRACES", 2)
    stdin = io.StringIO("".join(batch(f"t{n}", "b", "a") for n in range(5)))
    monkeypatch.setattr(sys, "stdin", stdin)
    assert next(iter(read_cases("-"))).id == "t0"
    assert len(stdin.readlines()) == 2


CHAT = [{"role": ("user", "assistant")[n % 2], "content": f"Line {n}."} for n in range(99)]


def recorded_by_the_sdk(attributes):
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    made = sdk.TracerProvider(shutdown_on_exit=False).get_tracer("t").start_span("chat")
    made.set_attributes(attributes)
    made.end()
    assert made.dropped_attributes
    return Case(spans=from_sdk([made]))


@pytest.mark.parametrize("request_", [openinference, openllmetry])
def test_a_span_that_dropped_attributes_is_read_from_its_whole_copy_or_not_at_all(request_):
    held = request_(CHAT, REPLY)["attributes"]
    case = recorded_by_the_sdk(held)
    assert (case.input, case.output, case.turns, case.tools_called) == (None, None, None, None)
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in case.why_absent("input")
    copies = {"input.value": json.dumps({"messages": CHAT}), "output.value": "Done."}
    case = recorded_by_the_sdk(copies | held)
    assert (case.input, case.output, len(case.turns)) == ("Line 98.", "Done.", 100)


@pytest.mark.parametrize("dropped", ["droppedAttributesCount", "droppedEventsCount"])
def test_an_export_says_what_was_dropped(read, dropped):
    events = [("gen_ai.user.message", {"content": "Old."}), ("gen_ai.choice", {"message": "New."})]
    text = batch("t", "a", events=events, **{"gen_ai.operation.name": "chat"})
    [case] = read("a.jsonl", text.replace('"spanId"', f'"{dropped}": 3, "spanId"'))
    assert "dropped some of its" in case.why_absent("input")


def test_documents_and_messages_that_were_cut_are_absent():
    held = {"retrieval.documents.0.document.content": "A.", "otel.dropped_attributes_count": 2}
    assert "dropped" in Case(spans=span(held)).why_absent("retrieval_context")
    asked = genai(CHAT, REPLY)
    asked["attributes"]["gen_ai.input.messages"] = json.dumps(CHAT)[:500]
    case = Case(spans=asked)
    assert (case.input, case.output) == (None, "Done.")
    assert "cut short" in case.why_absent("turns")


def test_our_own_tracer_drops_nothing():
    pytest.importorskip("opentelemetry.sdk")
    program = """
from opentelemetry import trace
from dagjudge.running.task import collecting_spans
with collecting_spans() as spans:
    trace.get_tracer("t").start_span("s", attributes={str(n): n for n in range(999)}).end()
print(len(spans()[0].attributes))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "999\n"


def test_a_trace_that_goes_on_in_a_missing_page_is_a_bad_row(read):
    first_page = (INPUTS / "langfuse-pages/pages.jsonl").read_text().splitlines()[0]
    [bad] = read("a.json", first_page)
    assert (bad.id, "next page" in bad.message) == ("t1", True)


def test_the_root_of_a_langsmith_trace_alone_does_not_show_that_no_tool_ran(read):
    [case] = read("a.jsonl", (INPUTS / "langsmith-runs/runs.jsonl").read_text().splitlines()[0])
    assert (case.input, case.output, case.tools_called) == (
        "Is invoice 7 paid?",
        "It is paid.",
        None,
    )


def test_text_that_a_tracer_hid_is_not_judged():
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.content": "Where?",
        "llm.output_messages.0.message.content": "__REDACTED__",
    }
    case = Case(spans=[{"name": "ask", "attributes": attributes}])
    assert (case.input, case.output, case.turns, case.tools_called) == ("Where?", None, None, [])
    assert "hid the text" in case.why_absent("output")
    call = "llm.output_messages.0.message.tool_calls.0.tool_call.function"
    attributes |= {f"{call}.name": "find", f"{call}.arguments": "__REDACTED__"}
    documents = {"retrieval.documents.0.document.content": "__REDACTED__"}
    search = {"name": "a", "attributes": documents | {"openinference.span.kind": "RETRIEVER"}}
    case = Case(spans=[search, {"name": "ask", "attributes": attributes}])
    assert (case.tools_called[0].arguments, case.retrieval_context) == (None, None)


def test_a_malformed_message_in_a_span_is_named():
    said = '[{"role": "assistant", "tools_called": 5}]'
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": said}
    case = Case(spans=[{"name": "ask", "attributes": attributes}])
    assert "The span `ask` was not understood" in case.why_absent("tools_called")
