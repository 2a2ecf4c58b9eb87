import json
import random
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from support.endpoint import HANG, prompt_of
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError, load_run
from dagjudge.judges import JudgeError, ScriptedJudge

NODES = """
report size
check size: count(output)
verdict v: mean(q, g, u)
qag q: "True?" { each word in words(output) }
geval g: "Good?" { sees output }
use u: std.llm_judge("Kind") { each line in lines(output); with output = line }
"""
CASES = [{"id": f"c{n}", "output": f"한글 {n}\u2028\ud83d", "plan": {"a": n}} for n in range(6)]


def judge(**more):
    return ScriptedJudge({"g": {4: 0.5, 5: 0.5}, "*": True} | more)


def evaluate(nodes=NODES, cases=CASES, **options):
    return dagjudge.evaluate(metric(nodes), cases, **{"judge": judge(), "out": "run"} | options)


def stored_cases():
    return [
        json.loads(line) for line in Path("run").read_bytes().splitlines()[:] if b'"index"' in line
    ]


def test_a_run_comes_back_whole(folder):
    run = evaluate()
    loaded = load_run("run")
    assert (loaded.cases, loaded.summary, loaded.metrics) == (run.cases, run.summary, run.metrics)
    assert NODES in loaded.metrics["m"].sources["<rules>"]
    assert dict(loaded.metrics["m"].graph.edges) == dict(run.metrics["m"].graph.edges)


def test_a_file_is_never_overwritten_unasked(folder):
    Path("run").write_text("Mine.")
    for options in ({}, {"resume": True}):
        with pytest.raises(DagjudgeError, match=r"exists|not a run file"):
            evaluate(**options)
    assert Path("run").read_text() == "Mine."
    assert evaluate(overwrite=True).passed


def test_resuming_retries_only_the_errors(folder):
    flaky = judge(g=lambda r: JudgeError("Down.") if "2" in r.evidence["output"] else 5)
    assert evaluate(judge=flaky).summary.errors == 1
    run = evaluate(judge=(second := judge()), resume=True)
    assert (run.passed, len(run.cases), len(stored_cases())) == (True, 6, 6)
    assert Counter(request.node for request in second.requests)["g"] == 1


@pytest.mark.parametrize("seed", range(12))
def test_a_file_torn_anywhere_resumes(folder, seed):
    scores = [case.results["m"].score for case in evaluate().cases]
    whole = Path("run").read_bytes()
    Path("run").write_bytes(whole[: random.Random(seed).randrange(len(whole) if seed > 1 else 40)])
    evaluate(resume=True)
    run = load_run("run")
    assert ([case.results["m"].score for case in run.cases], run.stopped) == (scores, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": NODES.replace("Good?", "Fine?")}, "rules of `m` have changed"),
        ({"cases": [*CASES[:2], {"id": "c2", "output": "x"}, *CASES[3:]]}, "`c2`, number 3"),
        ({"cases": CASES[:2]}, "now there are 2"),
        ({"threshold": 0.9}, "its metrics changed"),
        ({"judge": ScriptedJudge({}, name="other")}, "its judge changed"),
    ],
)
def test_resuming_refuses_what_has_changed(folder, change, message):
    evaluate()
    before = Path("run").read_bytes()
    with pytest.raises(DagjudgeError, match=message):
        evaluate(resume=True, **change)
    assert Path("run").read_bytes() == before


def test_comments_and_more_cases_are_no_change(folder):
    evaluate(cases=CASES[:2])
    assert len(evaluate(f"# Why.\n{NODES}", resume=True).cases) == 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 2', b'"version": 3', "newer dagjudge"),
        (b'"type": "case"', b'"type": "Case"', "unknown type `Case`"),
        (b'{"type": "metric"', b"{", "line 2: the run file is damaged"),
        (b'"status": "scored"', b'"status": "fine"', r"is damaged: .*status.*'error'[^\n]*$"),
        (b'{"type": "run", "format": "dagjudge-run"', b'\n{"type": "run"', "not a run file"),
    ],
)
def test_a_file_that_cannot_be_read(folder, old, new, message):
    evaluate()
    Path("run").write_bytes(Path("run").read_bytes().replace(old, new))
    with pytest.raises(DagjudgeError, match=message):
        load_run("run")


def command(count, *more):
    Path("rules.dag").write_text('metric m { binary b: "Good?" { sees output } }')
    Path("cases.jsonl").write_text("".join(f'{{"output": "{n}"}}\n' for n in range(count)))
    options = ["--judge", "openai:x", "--out", "run", "--resume", "--concurrency", "4", *more]
    return [sys.executable, "-m", "dagjudge", "run", "rules.dag", "cases.jsonl", *options]


@pytest.mark.slow
def test_twenty_kills_lose_nothing_but_the_requests_in_flight(folder, endpoint):
    draw, line = random.Random(0), command(1_000)
    for _ in range(20):
        due, reached = len(endpoint.requests) + draw.randint(1, 40), threading.Event()
        endpoint.respond = lambda _, d=due, r=reached: (
            r.set() if len(endpoint.requests) >= d else None
        )
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
            assert reached.wait(120)
            threading.Event().wait(draw.random() / 100)
            process.kill()
    assert subprocess.run(line, capture_output=True).returncode == 1
    assert sorted(case["index"] for case in stored_cases()) == list(range(1_000))
    assert len(set(map(prompt_of, endpoint.requests))) == 1_000
    assert len(endpoint.requests) <= 1_000 + 20 * 4


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_finished_cases(folder, endpoint):
    hanging = threading.Event()
    endpoint.respond = lambda _: (hanging.set() or HANG) if len(endpoint.requests) > 10 else None
    with subprocess.Popen(
        command(50),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert hanging.wait(120)
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0].decode()
    assert (process.returncode, "--resume" in output, "Traceback" in output) == (130, True, False)
    assert 0 < len(load_run("run").cases) <= 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"judge": ScriptedJudge({"*": True}, name="other")}, "its judge changed"),
        ({"threshold": 0.9}, "its threshold changed"),
    ],
)
def test_resuming_checks_the_metrics_of_single_cases_too(folder, change, message):
    cases = [{"output": "a", "metrics": [{"llm_judge": {"rubric": "Kind"}}]}]
    options = {"judge": judge(), "out": "run", "resume": True}
    assert dagjudge.evaluate(dagjudge.std, cases, **options).judges == ["scripted"]
    with pytest.raises(DagjudgeError, match=message):
        dagjudge.evaluate(dagjudge.std, cases, **options | change)


def test_a_resumed_run_that_stops_again_holds_all_finished_cases(folder):
    def fails_early(request):
        if int(request.evidence["output"]) < 10:
            raise JudgeError("Down.")
        return True

    rule, cases = metric('binary b: "Good?" { sees output }'), [{"output": n} for n in range(30)]
    options = {"out": "run", "resume": True, "concurrency": 1}
    dagjudge.evaluate(rule, cases, judge=judge(b=fails_early), **options)
    with pytest.raises(dagjudge.RunStopped) as stopped:
        dagjudge.evaluate(rule, cases, judge=judge(), max_requests=2, **options)
    assert len(stopped.value.run.cases) == len(load_run("run").cases) == 22
