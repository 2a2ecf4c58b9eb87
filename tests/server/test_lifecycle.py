"""Servers from their start to their end: tokens, traces, reloads, overload and stopping."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
from support.serving import CANCEL, POLICY, eventually, export, serving, span

import dagjudge
from dagjudge.readers.limits import MAX_OPEN_TRACES

JUDGED = 'metric asked { on "cancel"; binary fair: "Is it fair?" { sees call } }'
LIVE = ("--out", "live.jsonl")


def results(path):
    return {int(case.id, 16): case for case in dagjudge.load_run(path).cases}


def test_another_host_needs_a_token(cli, monkeypatch):
    monkeypatch.delenv("DAGJUDGE_TOKEN", raising=False)
    ran = cli("serve", "rules.dag", "--host", "0.0.0.0")
    assert ran.status == 2
    assert "DAGJUDGE_TOKEN" in ran.err


def test_with_a_token_only_the_health_check_is_open(folder):
    rules = "metric short { check fits: count(output) < 5 }"
    with serving(folder, rules=rules, DAGJUDGE_TOKEN="a-long-secret") as server:
        assert server.get("/health").status_code == 200
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert server.get("/metrics", headers=headers).status_code == 401
            assert server.post("/v1/score", json={}, headers=headers).status_code == 401
        server.client.headers.update({"Authorization": "Bearer a-long-secret", "Host": "judge"})
        assert server.post("/v1/score", json={"output": "Hi"}).json()["passed"]
        reply = server.post("/v1/guard", json={"turns": [], "call": CANCEL})
        assert (reply.status_code, reply.json()["allowed"]) == (409, False)


@pytest.mark.sdk
def test_the_real_exporter_delivers_a_session(folder):
    otlp = pytest.importorskip("opentelemetry.exporter.otlp.proto.http.trace_exporter")
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    with serving(folder, *LIVE) as server:
        url = str(server.client.base_url.join("/v1/traces"))
        provider = TracerProvider(resource=Resource({"service.version": "1.2"}))
        exporter = otlp.OTLPSpanExporter(url, compression=Compression.Gzip)
        provider.add_span_processor(BatchSpanProcessor(exporter))
        tracer, ids = provider.get_tracer("agent"), []
        for session, tool in (("a", "find"), ("a", "cancel"), ("b", "cancel")):
            held = {"gen_ai.tool.name": tool, "gen_ai.tool.call.result": "Done."}
            with tracer.start_as_current_span("turn", attributes={"session.id": session}) as root:
                tracer.start_span(tool, attributes=held).end()
            ids.append(root.context.trace_id)
        provider.shutdown()
        server.stop()
    cases = results("live.jsonl")
    assert [cases[id].outcome for id in ids] == ["none", "passed", "failed"]
    assert cases[ids[1]].case.metadata["service.version"] == "1.2"


def test_traces_are_put_together_and_none_is_lost(folder):
    with serving(folder, *LIVE, "--wait", "100") as server:
        for spans in (
            [span(2, "cancel", session="a"), span(3, "cancel", number=2)],
            [span(1, "find", session="a"), span(3, "find", parent=2)],
            [span(4, "cancel", number=2, parent=1)],
        ):
            assert server.post("/v1/traces", json=export(*spans, *spans)).json() == {}
        bad = span(5, "find", number=2, parent=1) | {"attributes": 7}
        rest = span(5, "say", session="b"), span(6, "cancel", session="b"), span(7, "cancel")
        reply = server.post("/v1/traces", json=export(bad, *rest))
        assert reply.json()["partialSuccess"]["rejectedSpans"] == "1"
        assert server.count("waiting_traces") == 7
        server.stop()
    cases = results("live.jsonl")
    assert [cases[n].outcome for n in range(1, 8)] == [
        *("none", "passed", "passed", "error", "error", "error", "failed")
    ]
    assert "root span had not come" in cases[4].problem
    assert "was rejected" in cases[5].problem
    assert "earlier turns of the session `b` are unknown" in cases[6].problem
    assert cases[2].time.timestamp() == 1_700_000_002


def test_a_sample_keeps_sessions_whole_and_a_late_span_is_reported(folder):
    tools = ("find", "cancel")
    spans = [span(n, tools[n % 2], session=f"s{n // 2}") for n in range(2, 102)]
    with serving(folder, *LIVE, "--wait", "0", "--sample", "50%") as server:
        server.post("/v1/traces", json=export(*spans))
        eventually(lambda: server.count("cases_total") + server.count("dropped_total") == 100)
        cases = results("live.jsonl")
        assert 20 < len(cases) < 80
        assert all(n ^ 1 in cases and cases[n | 1].passed for n in cases)
        late = [span(n, "find", number=2, parent=1) for n in range(2, 102)]
        partial = server.post("/v1/traces", json=export(*late)).json()["partialSuccess"]
        assert int(partial["rejectedSpans"]) == len(cases)
        eventually(lambda: server.count("cases_total", outcome="error") == len(cases))


def test_too_many_waiting_traces_get_429(folder):
    with serving(folder, "--wait", "1000") as server:
        spans = [span(n + 1, "find") for n in range(MAX_OPEN_TRACES + 1)]
        assert server.post("/v1/traces", json=export(*spans)).status_code == 200
        reply = server.post("/v1/traces", json=export(spans[0]))
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
        assert server.count("refused_total", status="429") == 1


def lowering(folder, limit):
    """A PYTHONPATH with which the server has this limit, such as `MAX_REQUESTS = 1`."""
    code = f"import dagjudge.tools.server as server; server.{limit}"
    (folder / "sitecustomize.py").write_text(code)
    return os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])


def test_a_body_that_does_not_come_gets_408(folder):
    with serving(folder, PYTHONPATH=lowering(folder, "BODY_SECONDS = 0.2")) as server:
        url = server.client.base_url
        with closing(HTTPConnection(url.host, url.port, timeout=60)) as connection:
            connection.request("POST", "/v1/guard", b"{", {"Content-Length": "100"})
            reply = connection.getresponse()
            assert (reply.status, json.load(reply)["allowed"]) == (408, False)


def test_bodies_that_fill_the_room_get_503_and_give_it_back(folder):
    with serving(folder, PYTHONPATH=lowering(folder, "MAX_BODIES = 200")) as server:
        body = {"turns": [], "call": CANCEL}
        large = server.post("/v1/guard", json=body | {"input": "x" * 200})
        assert (large.status_code, large.json()["allowed"]) == (503, False)
        assert {server.post("/v1/guard", json=body).status_code for _ in range(5)} == {200}


def test_too_many_requests_get_503(folder, endpoint):
    go_on, body = threading.Event(), {"turns": [], "call": CANCEL}
    endpoint.respond = lambda _: go_on.wait(60) and None
    path = lowering(folder, "MAX_REQUESTS = 1")
    with (
        serving(folder, "--judge", "openai:m", rules=JUDGED, PYTHONPATH=path) as server,
        ThreadPoolExecutor() as threads,
    ):
        slow = threads.submit(server.post, "/v1/guard", json=body)
        eventually(lambda: endpoint.requests)
        reply = server.post("/v1/guard", json=body)
        assert (reply.status_code, reply.json()["allowed"]) == (503, False)
        assert server.get("/health").status_code == 200
        server.process.terminate()  # The request that was accepted is still answered.
        threading.Timer(0.5, go_on.set).start()
        assert slow.result().json()["errors"] == []
        assert server.process.wait(60) == 0


def hang_up(server, rules, folder):
    before = server.count("reloads_total")
    (folder / "rules.dag").write_text(rules)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.count("reloads_total") > before)
    return server.post("/v1/guard", json={"turns": [], "call": CANCEL}).json()


def test_rules_that_compile_are_taken_up(folder):
    with serving(folder, *LIVE, "--wait", "0") as server:
        for number, (rules, is_allowed) in enumerate(
            [
                ("metric {", False),
                ("metric unguarded { check c: true }", False),
                (POLICY, False),
                (POLICY.replace("> 0", ">= 0"), True),
            ],
            1,
        ):
            assert hang_up(server, rules, folder)["allowed"] is is_allowed
            server.post("/v1/traces", json=export(span(number, "cancel")))
            eventually(lambda number=number: server.count("cases_total", source="traces") == number)
        assert server.count("reloads_total", outcome="refused") == 2
        server.stop()
    [older] = folder.glob("live.*.jsonl")
    assert [case.passed for case in results(older).values()] == [False] * 3
    assert [case.passed for case in results("live.jsonl").values()] == [True]


def test_the_budget_outlasts_a_reload(folder, endpoint):
    with serving(folder, "--judge", "openai:m", "--max-requests", "1", rules=JUDGED) as server:
        assert hang_up(server, JUDGED, folder)["errors"] == []
        assert "limit of 1 request" in hang_up(server, JUDGED, folder)["message"]
        assert server.count("judge_requests_total") == len(endpoint.requests) == 1
        server.stop()
    assert not (folder / ".dagjudge").exists()
