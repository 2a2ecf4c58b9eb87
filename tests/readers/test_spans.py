import json
import pickle

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from dagjudge.functions.spans import model_requests
from dagjudge.model.case import CaseError, ToolCall
from dagjudge.model.spans import Span
from dagjudge.readers.case import Case, make_case
from dagjudge.readers.traces.exports import from_sdk


def raw(name, start, end, parent="", trace="T1", **more):
    times = {"startTimeUnixNano": str(start * 10**9), "endTimeUnixNano": end * 10**9}
    return {"traceId": trace, "spanId": name, "parentSpanId": parent, "name": name} | times | more


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def names(spans):
    return [span.name for span in spans]


TRACE = export(
    raw("leaf", 3, 4, "tool"),
    raw("late", 5, 6, "ROOT"),
    raw(
        "tool",
        2,
        4,
        "root",
        status={"code": "STATUS_CODE_ERROR"},
        attributes=[
            {"key": "gen_ai.tool.name", "value": {"stringValue": "find"}},
            {"key": "tool_arguments", "value": {"stringValue": '{"id": 1}'}},
            {"key": "sizes", "value": {"arrayValue": {"values": [{"intValue": "3"}]}}},
        ],
    ),
    raw("root", 1, 9, "unrecorded", status={"code": 1}),
)


@pytest.mark.parametrize(
    "copy",
    [
        lambda case: case,
        lambda case: pickle.loads(pickle.dumps(case)),
        lambda case: Case.model_validate_json(case.model_dump_json()),
    ],
)
def test_the_tree(copy):
    case = copy(Case(spans=TRACE))
    root, tool, leaf, _ = case.spans
    assert [(s.name, s.depth, s.duration, s.status) for s in case.spans] == [
        ("root", 0, 8, "ok"),
        ("tool", 1, 2, "error"),
        ("leaf", 2, 1, "unset"),
        ("late", 1, 1, "unset"),
    ]
    assert names(root.children) == ["tool", "late"]
    assert names(root.descendants) == ["tool", "leaf", "late"]
    assert names(leaf.ancestors) == ["tool", "root"]
    assert tool.attributes["sizes"] == [3]
    assert case.tools_called == [ToolCall(name="find", arguments={"id": 1}, failed=True)]


def test_a_deep_trace_pickles_and_dumps_in_linear_size():
    case = Case(spans=export(*(raw(f"s{n}", n + 1, 9000, f"s{n - 1}") for n in range(3000))))
    assert len(pickle.loads(pickle.dumps(case)).spans[-1].ancestors) == 2999
    assert len(case.model_dump_json()) < 3000 * 120


def test_a_cycle_is_refused():
    with pytest.raises(CaseError, match="its own ancestor"):
        make_case({"spans": export(raw("a", 1, 2, "b"), raw("b", 1, 2, "a"))})


def test_from_the_sdk():
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    start = provider.get_tracer("test").start_as_current_span
    with start("outer"), start("inner", attributes={"tags": ["a"]}) as span:
        span.set_status(StatusCode.ERROR)
    outer, inner = from_sdk(exporter.get_finished_spans())
    assert outer.children == [inner]
    assert (inner.status, inner.attributes, inner.depth) == ("error", {"tags": ["a"]}, 1)


@pytest.mark.parametrize(
    ("attributes", "tool", "request_"),
    [
        ({"openinference.span.kind": "TOOL", "tool.name": "find"}, "find", False),
        ({"openinference.span.kind": "LLM"}, None, True),
        ({"gen_ai.operation.name": "generate_content"}, None, True),
        ({"gen_ai.operation.name": "invoke_agent"}, None, False),
        ({"gen_ai.tool.name": "final", "logfire.msg": "running output function: f"}, None, False),
    ],
)
def test_kinds_of_span(attributes, tool, request_):
    span = Span(name="s", attributes=attributes)
    assert names(Case(spans=[span]).tools_called) == [tool] * bool(tool)
    assert model_requests([span]) == [span] * request_


def test_a_trace_file_is_a_case_for_each_trace_across_batches(read):
    batches = export(raw("b", 2, 3, "a"), raw("x", 1, 2, trace="T2")), export(raw("a", 1, 5))
    cases = read("traces.jsonl", "\n".join(map(json.dumps, batches)))
    assert [(c.id, names(c.spans), c.duration) for c in cases] == [
        ("t1", ["a", "b"], 4),
        ("t2", ["x"], 1),
    ]


def test_tempos_layout(read):
    tempo = {"batches": [{"instrumentationLibrarySpans": [{"spans": [raw("a", 1, 2)]}]}]}
    [case] = read("trace.json", json.dumps(tempo, indent=2))
    assert names(case.spans) == ["a"]


def test_a_broken_trace_file(read):
    with pytest.raises(CaseError, match=r"trace\.json: not valid OTLP JSON: .* has no 'name'"):
        read("trace.json", json.dumps(export({"spanId": "a"})))


def test_a_row_that_holds_a_trace_keeps_its_other_columns(read):
    [case] = read("a.jsonl", json.dumps({"input": "q"} | TRACE))
    assert case == Case(id="1", input="q", metadata=TRACE)
