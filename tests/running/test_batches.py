import json
import runpy
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest
from pydantic import BaseModel
from support.endpoint import prompt_of
from timed_judge import reply_to

import dagjudge
from dagjudge import DagjudgeError, RunStopped
from dagjudge.judges import OpenAIJudge, ScriptedJudge
from dagjudge.judges.chat.judge import filled
from dagjudge.model.media import Media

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
        self.reply_line, self.direct = reply_line, []
        self.ending = lambda batch, lines: {}

    def submitted(self):
        """The id of every request in a batch that the provider took."""
        taken = (batch for batch in self.batches if batch["status"] != "failed")
        return [line["custom_id"] for b in taken for line in self.files[b["input_file_id"]]]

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
        if self.path == "/v1/chat/completions":
            api.direct.append(given)
            response = api.reply_line({"custom_id": "", "body": given})["response"]
            return self.reply("direct", response["body"], response["status_code"])
        assert (given["endpoint"], given["completion_window"]) == ("/v1/chat/completions", "24h")
        api.batches.append({"id": f"batch-{len(api.batches)}", "status": "validating", **given})
        return self.reply("create", api.batches[-1])

    def do_GET(self):
        api, (_, _, kind, *rest) = self.server, self.path.partition("?")[0].split("/")
        if kind == "files":
            lines = map(json.dumps, filter(None, map(api.reply_line, api.files[rest[0]])))
            return self.reply("download", "\n".join(lines))
        if not rest:
            return self.reply("list", {"data": api.batches[::-1], "has_more": False})
        if not api.batches:
            return self.reply("poll", {"error": {"message": "No such batch."}}, 404)
        batch = api.batches[int(rest[0].removeprefix("batch-"))]
        shown = dict(batch)
        if batch["status"] == "validating":
            ending = api.ending(batch, api.files[batch["input_file_id"]])
            batch.update({"status": "completed", "output_file_id": batch["input_file_id"]} | ending)
        return self.reply("poll", shown)

    def reply(self, call, body, status=200):
        self.server.on_call(call)
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(payload))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr("dagjudge.judges.batch_files.FIRST_WAIT", 0.001)
    with BatchApi() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_run_through_the_batch_api_costs_half(folder, endpoint, api):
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


GATE = 'metric m { binary gate: "Is it on topic?" { sees output } }'


def through(api, rules=GATE, cases=CASES, **options):
    judge = OpenAIJudge("x", base_url=api.url, vision=True, **PRICES)
    return dagjudge.evaluate(dagjudge.compile(rules), cases, batch=True, judge=judge, **options)


def refused(request, status, **error):
    response = {"status_code": status, "body": {"error": error}}
    return {"custom_id": request["custom_id"], "response": response}


def test_a_cancelled_batch_stops_the_run_and_keeps_what_was_answered(folder, api):
    api.ending = lambda batch, lines: {"status": "cancelled"}
    api.reply_line = lambda r: None if "Reply 3" in str(r) else reply_line(r)
    with pytest.raises(RunStopped, match="batch-0 was cancelled"):
        through(api)
    assert len(api.batches) == 1
    api.ending, api.reply_line = lambda batch, lines: {}, reply_line
    assert through(api).summary.errors == 0
    assert len(api.submitted()) == len(CASES) + 1


def test_a_batch_that_the_provider_does_not_know_names_the_way_out(folder, api):
    api.on_call = lambda call: call == "create" and api.batches.clear()
    with pytest.raises(RunStopped, match=r"remove .*requests-1\.batch"):
        through(api)
    api.on_call = lambda call: None
    next(Path().rglob("requests-1.batch")).unlink()
    assert through(api).summary.errors == 0


def queue_of(tokens, taken=0):
    def ending(batch, lines):
        if taken + sum(len(prompt_of(line["body"])) for line in lines) / 4 <= tokens:
            return {}
        said = f"Enqueued token limit reached for x. Limit: {tokens:,} enqueued tokens."
        errors = {"data": [{"code": "token_limit_exceeded", "message": said}]}
        return {"status": "failed", "output_file_id": None, "errors": errors}

    return ending


def test_a_batch_above_the_queues_limit_goes_in_parts(folder, api):
    api.ending = queue_of(1_000)
    cases = [{"output": f"Reply {number} " * 50} for number in range(20)]
    assert through(api, cases=cases, max_requests=20).summary.errors == 0
    assert len(api.submitted()) == len(set(api.submitted())) == 20
    assert [batch["status"] for batch in api.batches].count("failed") == 1


def test_a_queue_that_others_fill_stops_the_run(folder, api):
    api.ending = queue_of(90_000, taken=90_000)
    with pytest.raises(RunStopped, match="queue of batches is full"):
        through(api)
    api.ending = queue_of(90_000)
    assert (through(api).summary.errors, len(api.batches)) == (0, 2)


def reasoning_model(request):
    for name in {"temperature", "logprobs"} & request["body"].keys():
        return refused(request, 400, message=f"'{name}' is not supported with this model.")
    return reply_line(request)


def test_what_a_model_refuses_is_learnt_before_the_first_batch(folder, api):
    api.reply_line = reasoning_model
    assert through(api, max_requests=len(CASES)).summary.errors == 0
    assert (len(api.batches), len(api.direct)) == (1, 3)
    assert not any("Reply " + str(n) in str(api.direct) for n in range(8))


def test_refused_lines_do_not_count_in_the_budget(folder, api):
    api.reply_line = lambda r: reasoning_model(r) if r["custom_id"] else refused(r, 404)
    assert through(api, max_requests=len(CASES)).summary.errors == 0


def test_a_spent_quota_stops_the_run_and_uses_up_no_attempt(folder, api):
    api.reply_line = lambda r: refused(r, 429, code="insufficient_quota", message="Check billing.")
    for runs in (1, 2, 3):
        with pytest.raises(RunStopped, match=r"quota is spent. Check billing"):
            through(api)
        assert len(api.batches) == runs
    api.reply_line = reply_line
    assert through(api).summary.errors == 0


def test_an_image_is_priced_as_an_image(folder, api):
    cases = [{"output": Media.of_bytes(filled((0, 0, 0)).data + bytes(1_000_000))}]
    with pytest.raises(RunStopped, match=r"costs about 0.001\d* in all"):
        through(api, cases=cases, max_cost=0.001)
    assert through(api, cases=cases, max_cost=0.002).summary.errors == 0


@pytest.mark.parametrize("model", [reply_line, reasoning_model])
@pytest.mark.parametrize(
    ("added", "more"),
    [("check c: count(output) > 1", 0), ('binary b: "Kind?" { sees output }', len(CASES))],
)
def test_a_stopped_runs_batch_serves_a_run_with_another_metric(folder, api, model, added, more):
    def lose_the_connection(call):
        if call == "download":
            raise ConnectionError

    api.on_call, api.reply_line = lose_the_connection, model
    with pytest.raises(RunStopped, match="Batch API failed"):
        through(api)
    api.on_call = lambda call: None
    assert through(api, f"{GATE}\nmetric n {{ {added} }}").summary.errors == 0
    assert len(api.submitted()) == len(set(api.submitted())) == len(CASES) + more
    assert not list(Path().rglob("*.jsonl"))


class Reply(BaseModel):
    text: str


def test_an_output_keeps_its_type_between_rounds(folder):
    numbers = count()

    def task(_question):
        return Reply(text=f"Reply {next(numbers)}")

    run, _ = in_rounds(task=task)
    assert ({type(case.case.output) for case in run.cases}, next(numbers)) == ({Reply}, len(CASES))


def test_the_outputs_of_an_older_application_are_not_scored(folder):
    Path("app.py").write_text("def answer(question):\n    return 'Old'")
    with pytest.raises(RunStopped):
        evaluate(batch_dir="batch", task=runpy.run_path("app.py")["answer"])
    Path("app.py").write_text("def answer(question):\n    return 'New'")
    run, _ = in_rounds(task=runpy.run_path("app.py")["answer"])
    assert {case.case.output for case in run.cases} == {"New"}
