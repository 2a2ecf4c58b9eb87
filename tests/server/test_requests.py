"""The endpoints of one running server."""

import gzip
import json

import jsonschema
import pytest
from support.serving import CANCEL, POLICY, export, serving, span

import dagjudge
from dagjudge.tools.server import MAX_BODY
from dagjudge.tools.server.service import MAX_LABELS

TOPIC = """
metric topic {
  check sort: exists(input) { yes -> verdict 1 { label "${input}" }; no -> skip }
}
"""
RULES = POLICY + TOPIC
FOUND = [{"role": "assistant", "tools_called": [{"name": "find", "output": "Booked."}]}]
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served"), rules=RULES) as server:
        yield server


def checked(server, reply, schema):
    """The reply's JSON, which the OpenAPI description must describe."""
    schemas = server.get("/openapi.json").json()["components"]["schemas"]
    jsonschema.validate(reply.json(), schemas[schema])
    return reply.json()


def test_a_decision_has_the_names_of_the_python_one(server):
    own = dagjudge.Scorer(dagjudge.compile(RULES)).guard([], CANCEL)
    reply = server.post("/v1/guard", json={"turns": [], "call": CANCEL})
    blocked = {"call": CANCEL, "metric": "lookup", "label": "looked_up", "message": own.message}
    assert checked(server, reply, "Decision") == {
        "allowed": False,
        "blocked": [blocked | {"is_error": False}],
        "message": own.message,
        "errors": [],
    }
    assert server.count("results_total", source="guard", outcome="failed", label="looked_up")
    turns = [*FOUND, {"role": "assistant", "tools_called": [CANCEL]}]
    assert server.post("/v1/guard", json={"turns": turns}).json()["allowed"] is True


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"turns": [{"what": 1}]}', 200, "could not be read"),
        (b'{"turns": 7}', 200, "could not be read"),
        (b'{"turns": [], "call": 7}', 200, "could not be read"),
        (b'{"turns": [', 400, "as JSON"),
        (b"\xff", 400, "as JSON"),
        (b"[]", 400, "JSON object"),
        (b'{"turns": [], "turns": []}', 400, "twice"),
        (b'{"turns": ' + b"[" * 5000, 400, "deeper"),
        (b'{"call": {"name": "cancel"}}', 400, "no `turns`"),
        (b'{"turns": [], "cal": {}}', 400, "no field `cal`"),
        (b'{"turns": [], "on_error": "pass"}', 400, "on_error"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_be_checked_is_blocked(server, body, status, cause):
    reply = server.post("/v1/guard", content=body)
    decision = checked(server, reply, "Decision")
    assert (reply.status_code, decision["allowed"]) == (status, False)
    assert decision["message"].startswith("Error: ")
    assert cause in decision["message"]


def test_the_caller_may_allow_what_cannot_be_checked(server):
    decision = server.post("/v1/guard", json={"turns": 7, "on_error": "allow"}).json()
    assert decision["allowed"]
    assert decision["errors"]


def test_a_score_is_a_line_of_run(server, cli, folder):
    case = {"id": "a", "tools_called": [CANCEL]}
    (folder / "rules.dag").write_text(RULES)
    (folder / "cases.jsonl").write_text(json.dumps(case))
    reply = server.post("/v1/score", json=case)
    assert reply.text == cli("run", "rules.dag", "cases.jsonl", "--format", "jsonl").out
    assert checked(server, reply, "Scored")["passed"] is False


@pytest.mark.parametrize("case", [{"turns": 7}, {"output": "", "metrics": ["bias"]}])
def test_a_bad_case_is_refused(server, case):
    reply = server.post("/v1/score", json=case)
    assert reply.status_code == 400
    assert f"`{list(case)[-1]}`" in checked(server, reply, "Refusal")["message"]


def test_labels_are_bounded(server):
    for number in range(MAX_LABELS + 5):
        server.post("/v1/score", json={"input": f'"\n{number}', "tools_called": []})
    assert server.count("results_total", metric="topic", label="(other)") == 5


def test_each_described_endpoint_answers(server):
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        [method] = methods
        assert server.client.request(method, path).status_code in (200, 400, 415)
    assert server.get("/v1/guard").status_code == 405
    assert server.post("/v1/logs").status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "example.com:4318"},
        {"Host": "["},
    ],
)
def test_a_web_page_is_refused(server, headers):
    assert server.post("/v1/score", json={"input": ""}, headers=headers).status_code == 403
    assert server.get("/metrics", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{}", JSON, 200),
        (
            gzip.compress(json.dumps(export(span(1, "find"))).encode()),
            {"Content-Encoding": "gzip"},
            200,
        ),
        (b"{}", {"Content-Encoding": "gzip"}, 400),
        (gzip.compress(b" " * (MAX_BODY + 1)), {"Content-Encoding": "gzip"}, 413),
        (b" " * (MAX_BODY + 1), {}, 413),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b'{"resourceLogs": []}', {}, 400),
        (b'{"resourceSpans": [7]}', {}, 400),
    ],
    ids=range(8),
)
def test_the_status_of_an_export(server, body, headers, status):
    reply = server.post("/v1/traces", content=body, headers=JSON | headers)
    assert reply.status_code == status
    assert list(reply.json()) == ([] if status == 200 else ["message"])


def test_a_body_that_cannot_be_unzipped_ends_its_connection(server):
    reply = server.post("/v1/score", content=b"{}", headers={"Content-Encoding": "gzip"})
    assert (reply.status_code, reply.headers["Connection"]) == (400, "close")


def test_protobuf_is_answered_in_protobuf(server):
    from google.rpc.status_pb2 import Status
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

    headers = {"Content-Type": "application/x-protobuf"}
    reply = server.post("/v1/traces", content=b"\xff\xff", headers=headers)
    assert reply.status_code == 400
    assert "protobuf" in Status.FromString(reply.content).message
    spans = [{"trace_id": b"t" * 16, "span_id": b"s" * 8}, {"name": "no ids"}]
    request = otlp.ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}])
    reply = server.post("/v1/traces", content=request.SerializeToString(), headers=headers)
    assert reply.headers["Content-Type"] == headers["Content-Type"]
    partial = otlp.ExportTraceServiceResponse.FromString(reply.content).partial_success
    assert partial.rejected_spans == 1
    assert "no ids" in partial.error_message
