import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest
from support.endpoint import prompt_of
from timed_judge import reply_to

import dagjudge
from dagjudge import DagjudgeError, RunStopped
from dagjudge.judges import OpenAIJudge, ScriptedJudge

RULES = """metric m {
  binary gate: "Is it on topic?" { sees output; yes -> grade; no -> verdict 0 }
  geval grade: "Is it vivid?" { sees output }
}"""
CASES = [{"input": number, "output": f"Reply {number}"} for number in range(8)]
PRICES = {"input_price": 2, "output_price": 4}


def reply_line(request):
    body = reply_to(request["body"], prompt_of(request["body"]))
    return {
        "custom_id": request["custom_id"],
        "response": {"status_code": 200, "body": body},
        "error": None,
    }


def answer_folder(folder, reply=reply_line):
    for path in Path(folder).glob("requests-*.jsonl"):
        if not (target := path.with_name(path.name.replace("requests", "replies"))).exists():
            lines = map(reply, map(json.loads, path.read_bytes().splitlines()[::-1]))
            target.write_text("".join(f"{json.dumps(line)}\n" for line in lines if line))


def evaluate(**options):
    return dagjudge.evaluate(
        dagjudge.compile(RULES), iter(CASES), **{"judge": "openai:x"} | options
    )


def in_rounds(reply=reply_line, **options):
    for rounds in range(20):
        try:
            return evaluate(batch_dir="batch", **options), rounds
        except RunStopped:
            answer_folder("batch", reply)
    raise AssertionError


def seen(run):
    return [(r.status, r.score, r.reason) for case in run.cases for r in case.results.values()]


def test_a_run_through_files_equals_the_direct_run(folder, endpoint):
    run, rounds = in_rounds(out="run.jsonl", cache=True)
    assert (rounds, endpoint.requests) == (3, [])
    direct = evaluate(judge=OpenAIJudge("x"))
    assert (seen(run), run.summary) == (seen(direct), direct.summary)
    assert seen(evaluate(offline=True)) == seen(direct)
    first = json.loads(Path("batch/requests-1.jsonl").read_bytes().splitlines()[0])
    assert (first["method"], first["url"]) == ("POST", "/v1/chat/completions")
    assert first["body"] in endpoint.requests


@pytest.mark.parametrize(
    "fault",
    [
        {"response": None, "error": {"code": "batch_expired"}},
        {"response": {"status_code": 500, "body": {"error": {"message": "Oops"}}}},
        None,
    ],
)
@pytest.mark.parametrize("failures", [2, 3])
def test_a_failed_line_is_sent_again_and_then_is_an_error(folder, fault, failures):
    attempts = count(1)

    def reply(request):
        if "Reply 3" in prompt_of(request["body"]) and next(attempts) <= failures:
            return fault and {"custom_id": request["custom_id"], **fault}
        return reply_line(request)

    run, _ = in_rounds(reply)
    assert run.summary.errors == failures - 2
    assert ("failed in 3 batches" in run.cases[3].results["m"].reason) == (failures == 3)


def test_a_task_runs_once_for_all_rounds(folder):
    numbers = count()

    def task(_question):
        return f"Reply {next(numbers)}"

    assert in_rounds(task=task)[0].summary.errors == 0
    assert next(numbers) == len(CASES)
    assert in_rounds(task=task)[0].cases[0].case.output == f"Reply {len(CASES) + 1}"


@pytest.mark.parametrize("line", ["[]", '{"custom_id": "other", "error": {}}', '{"custom_id"'])
def test_a_reply_file_that_is_not_understood_is_refused(folder, line):
    with pytest.raises(RunStopped):
        evaluate(batch_dir="batch")
    Path("batch/replies-1.jsonl").write_text(line)
    with pytest.raises(DagjudgeError, match=r"replies-1.jsonl(, line 1| answers)"):
        evaluate(batch_dir="batch")


def test_what_cannot_be_batched_is_refused_before_anything_is_written(folder):
    with pytest.raises(RunStopped, match="makes 8 requests in all, and the limit is 5"):
        evaluate(batch_dir="batch", max_requests=5)
    with pytest.raises(DagjudgeError, match="need an `openai:MODEL` judge"):
        evaluate(batch_dir="batch", judge=ScriptedJudge({}))
    assert not list(Path().glob("batch/requests-*"))


class BatchApi(ThreadingHTTPServer):
    """The calls of OpenAI's Files and Batches that a run makes. `on_call` may end the caller."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.files, self.batches, self.on_call = {}, [], lambda call: None

    def handle_error(self, request, client_address):
        """A killed client is what the test is about."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        api, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/files":
            name = f"file-{len(api.files)}"
            api.files[name] = [
                json.loads(x) for x in body.splitlines() if x.startswith(b'{"custom')
            ]
            return self.reply("upload", {"id": name})
        given = json.loads(body)
        assert (given["endpoint"], given["completion_window"]) == ("/v1/chat/completions", "24h")
        api.batches.append({"id": f"batch-{len(api.batches)}", "status": "validating", **given})
        return self.reply("create", api.batches[-1])

    def do_GET(self):
        api, (_, _, kind, *rest) = self.server, self.path.partition("?")[0].split("/")
        if kind == "files":
            lines = (json.dumps(reply_line(request)) for request in api.files[rest[0]])
            return self.reply("download", "\n".join(lines))
        if not rest:
            return self.reply("list", {"data": api.batches[::-1], "has_more": False})
        batch = api.batches[int(rest[0].removeprefix("batch-"))]
        shown = dict(batch)
        batch.update(status="completed", output_file_id=batch["input_file_id"])
        return self.reply("poll", shown)

    def reply(self, call, body):
        self.server.on_call(call)
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(payload))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with BatchApi() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_run_through_the_batch_api_costs_half(folder, endpoint, api, monkeypatch):
    monkeypatch.setattr("dagjudge.judges.batching.provider.FIRST_WAIT", 0.001)
    run = evaluate(batch=True, judge=OpenAIJudge("x", base_url=api.url, **PRICES))
    direct = evaluate(judge=OpenAIJudge("x", **PRICES))
    assert (seen(run), len(api.batches)) == (seen(direct), 3)
    half, whole = (each.summary.judges["openai:x"].cost for each in (run, direct))
    assert half == pytest.approx(whole / 2)
    assert not list(Path().rglob("*.jsonl"))


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["create", "poll", "download"])
def test_a_kill_in_each_round_submits_nothing_twice(folder, endpoint, api, moment):
    Path("rules.dag").write_text(RULES)
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    line = [sys.executable, "-m", "dagjudge", "run", "rules.dag", "cases.jsonl", "--batch"]
    line += ["--judge", "openai:x", "--base-url", api.url, "--out", "run.jsonl"]
    for number in (1, 2, 3, None):
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
            api.on_call = lambda call, n=number, p=process: (
                p.kill() if call == moment and len(api.batches) == n else None
            )
        assert (process.returncode == -9) == bool(number)
    assert len(api.batches) == 3
    assert seen(dagjudge.load_run("run.jsonl")) == seen(evaluate(judge=OpenAIJudge("x")))
