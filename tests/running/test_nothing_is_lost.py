import os
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from support.endpoint import prompt_of, refusal
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.judges import OpenAIJudge

BINARY = metric('binary b: "Good?" { sees output }')
CASES = [{"input": number, "output": number} for number in range(8)]
COMMAND = [sys.executable, "-B", "-m", "dagjudge"]


def test_a_full_disk_leaves_the_rule_file_as_it_was(folder):
    text = "".join(f"metric m{number} {{ check   c: true }}\n" for number in range(100))
    Path("rules.dag").write_text(text)
    ran = subprocess.run(
        [*COMMAND, "fmt", "rules.dag"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
    )
    assert (ran.returncode, b"Cannot write" in ran.stderr) == (2, True)
    assert [path.read_text() for path in folder.iterdir()] == [text]


def test_a_replaced_file_keeps_its_mode_and_its_links(cli):
    Path("real.dag").write_text("metric m { check   c: true }")
    Path("real.dag").chmod(0o640)
    Path("link.dag").symlink_to("real.dag")
    assert cli("fmt", "link.dag").status == 0
    assert (Path("link.dag").is_symlink(), Path("real.dag").stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize("output", ["full", "closed pipe", "closed"])
def test_an_output_that_cannot_be_written_gives_a_message(folder, output):
    Path("cases.jsonl").write_text('{"output": "a"}')
    reader, writer = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("wb") as full, os.fdopen(writer, "wb") as pipe:
        ran = subprocess.run(
            [*COMMAND, "run", "std", "cases.jsonl", "-m", 'equals("a")'],
            stdout=full if output == "full" else pipe,
            stderr=subprocess.PIPE,
            preexec_fn=(lambda: os.close(1)) if output == "closed" else None,
        )
    assert ran.returncode == 2
    assert ran.stderr.startswith(b"error: Cannot write to standard output")
    assert ran.stderr.count(b"\n") == 1


@pytest.mark.parametrize("way", ["overwrite", "resume"])
def test_a_run_file_has_one_writer(folder, way):
    rule, refusals = metric("check c: output == input"), []

    def task(number):
        with pytest.raises(DagjudgeError, match="Another run is writing") as refused:
            dagjudge.evaluate(rule, CASES, out="run", **{way: True})
        refusals.append(refused)
        return number

    assert dagjudge.evaluate(rule, CASES, task=task, out="run", concurrency=1).passed
    assert len(dagjudge.load_run("run").cases) == len(refusals) == 8


def add(number, more):
    return number + more


class Adder:
    def __init__(self, more):
        self.more, self.calls = more, 0

    def __call__(self, number):
        self.calls += 1
        return number + self.more


@pytest.mark.parametrize("role", ["task", "function"])
@pytest.mark.parametrize(
    "make", [lambda n: partial(add, more=n), lambda n: lambda number: number + n, Adder]
)
def test_resuming_notices_a_changed_callable(folder, make, role):
    def run(function):
        rules = dagjudge.compile(
            "metric m { check c: f(output) > 0 }", {"f": function if role == "function" else abs}
        )
        task = function if role == "task" else None
        return dagjudge.evaluate(rules, CASES, task=task, out="run", resume=True)

    run(first := make(1))
    assert run(first).passed
    assert run(make(1)).passed
    with pytest.raises(DagjudgeError, match=f"something has changed in the {role}"):
        run(make(2))


def test_resuming_says_where_it_cannot_tell(folder):
    task, rule = Adder(1), metric("check c: output > 0")
    task.client = object()
    dagjudge.evaluate(rule, CASES, task=task, out="run")
    with pytest.warns(UserWarning, match="cannot tell whether anything changed in the task"):
        dagjudge.evaluate(rule, CASES, task=task, out="run", resume=True)


def test_resuming_notices_a_judges_parameters(folder, endpoint):
    dagjudge.evaluate(BINARY, CASES, judge=OpenAIJudge("x", parameters={"top_p": 1}), out="run")
    with pytest.raises(DagjudgeError, match="changed in the parameters of openai:x"):
        dagjudge.evaluate(BINARY, CASES, judge=OpenAIJudge("x"), out="run", resume=True)


def test_a_read_only_cache_answers_and_is_not_touched(folder, endpoint, monkeypatch):
    options = {"judge": "openai:x", "cache": "kept/cache.sqlite"}
    dagjudge.evaluate(BINARY, CASES[:6], **options)
    before = {path: path.read_bytes() for path in Path("kept").iterdir()}
    # File modes do not hold for root.
    monkeypatch.setattr(os, "access", lambda *_: False)
    summary = dagjudge.evaluate(BINARY, CASES, **options).summary
    assert (summary.errors, summary.requests) == (0, 2)
    assert {path: path.read_bytes() for path in Path("kept").iterdir()} == before


@pytest.mark.parametrize("bad", [("0", "1"), ("6", "7"), tuple("01234567")])
def test_only_an_endpoint_that_fails_every_case_stops_the_run(endpoint, monkeypatch, bad):
    monkeypatch.setattr("dagjudge.judges.sender.LONGEST_WAIT", 0.001)
    rule = metric('binary b: "Good?" { sees output; votes 5 }')
    endpoint.respond = lambda r: (
        refusal(500, "Oops") if any(f"\n{n}\n" in prompt_of(r) for n in bad) else None
    )
    if len(bad) > 2:
        with pytest.raises(dagjudge.RunStopped, match="HTTP 500"):
            dagjudge.evaluate(rule, CASES, judge="openai:x", concurrency=2)
    else:
        assert dagjudge.evaluate(rule, CASES, judge="openai:x").summary.errors == 2


def test_a_metric_that_scored_no_case_is_named(cli):
    Path("cases.jsonl").write_text('{"output": "a"}')
    ran = cli("run", "std", "cases.jsonl", "-m", "equals_expected", "-m", 'equals("a")')
    assert (ran.status, "`equals_expected` scored no case: 1 skipped." in ran.out) == (0, True)


@pytest.mark.parametrize("task", [[], ["--task", "app.py:answer"]])
def test_a_run_that_scored_nothing_for_lack_of_a_field_gives_the_map(cli, task):
    Path("app.py").write_text("def answer(question):\n    return 'No idea'")
    Path("cases.jsonl").write_text('{"question": "What do bees make?", "answer": "Honey"}')
    ran = cli("run", "std", "cases.jsonl", "-m", "equals_expected", *task)
    assert (ran.status, "--map 'expected_output=answer'" in ran.err) == (2, True)


def test_resuming_says_that_a_functions_variables_differ(folder):
    def run(banned):
        def allowed(number):
            return number not in banned

        rules = dagjudge.compile("metric m { check c: allowed(output) }", [allowed])
        return dagjudge.evaluate(rules, CASES, out="run", resume=True)

    assert run([1]).summary == run([1]).summary
    with pytest.warns(UserWarning, match="the variables of the function allowed"):
        run([2])


@pytest.mark.parametrize(
    "target", ["rules.dag", "parts.dag", "cases.jsonl", "linked.jsonl", "app.py"]
)
def test_overwrite_never_replaces_what_the_run_reads(cli, target):
    Path("parts.dag").write_text("metric part { check c: true }")
    Path("rules.dag").write_text("metric m { check c: true }")
    Path("app.py").write_text("answer = str")
    Path("cases.jsonl").write_text('{"input": "a"}')
    os.link("cases.jsonl", "linked.jsonl")
    before = Path(target).read_bytes()
    ran = cli(
        "run", "rules.dag", "cases.jsonl", "--task", "app:answer", "-o", target, "--overwrite"
    )
    assert (ran.status, "Choose another file" in ran.err) == (2, True)
    assert Path(target).read_bytes() == before


def test_overwrite_keeps_the_older_run_until_a_case_is_scored(folder, endpoint):
    options = {"judge": "openai:x", "out": "run", "overwrite": True}
    dagjudge.evaluate(BINARY, CASES, **options)
    before = Path("run").read_bytes()
    with pytest.raises(dagjudge.RunStopped):
        dagjudge.evaluate(BINARY, CASES, max_requests=0, **options)
    assert (Path("run").read_bytes(), list(folder.glob("*.new"))) == (before, [])
    with pytest.raises(dagjudge.RunStopped):
        dagjudge.evaluate(BINARY, CASES, max_requests=2, **options)
    assert len(dagjudge.load_run("run").cases) == 2


@pytest.mark.parametrize("name", ["notes.md", "index.html", "pom.xml", "cases.csv"])
def test_a_report_replaces_only_a_report(cli, name):
    dagjudge.evaluate(metric("check c: true"), CASES, out="run")
    Path(name).write_text("Notes on dagjudge.")
    assert cli("report", "run", "-o", name).status == 2
    assert Path(name).read_text() == "Notes on dagjudge."
    Path(name).unlink()
    assert [cli("report", "run", "-o", name).status for _ in range(2)] == [0, 0]
