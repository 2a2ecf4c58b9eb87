import json
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError, load_run
from dagjudge.judges import ScriptedJudge

BINARY = metric('binary b: "Good?" { sees output }')
EVEN = metric("check c: output in [0, 2, 4, 6, 8]")
CASES = [{"id": f"c{n}", "input": n, "output": n, "tier": "ab"[n // 5]} for n in range(10)]


def ids(**options):
    return [
        case.id for case in dagjudge.evaluate(EVEN, options.pop("cases", CASES), **options).cases
    ]


def test_a_repeated_task_runs_for_each_try_and_resumes(folder):
    calls = count()

    def task(_number):
        return next(calls)

    options = {"task": task, "repeat": 3, "concurrency": 1, "out": "run", "resume": True}
    dagjudge.evaluate(EVEN, CASES[:1], **options)
    run = dagjudge.evaluate(EVEN, CASES[:2], **options)
    tries = [(case.id, case.attempt, case.case.output) for case in load_run("run").cases]
    assert tries == [(f"c{n // 3}", n % 3 + 1, n) for n in range(6)]
    assert run.repeat == 3
    with pytest.raises(DagjudgeError, match="its repeat changed"):
        dagjudge.evaluate(EVEN, CASES, **options | {"repeat": 2})


def test_without_a_task_each_try_asks_the_judge_afresh_and_can_be_replayed(folder, endpoint):
    for _ in range(2):
        dagjudge.evaluate(BINARY, CASES[:2], judge="openai:x", cache=True, repeat=3)
        assert len(endpoint.requests) == 6


def test_where_chooses_by_an_expression_before_the_limit():
    assert ids(where='metadata.tier == "b" and output > 5', limit=2) == ["c6", "c7"]
    with pytest.raises(DagjudgeError, match="Did you mean `output`"):
        ids(where="outptu > 5")
    with pytest.warns(UserWarning, match="No case of .* was chosen"):
        assert ids(where="output > 50") == []


def test_a_case_that_where_cannot_decide_is_an_error():
    run = dagjudge.evaluate(EVEN, CASES[:1], where='metadata.teir == "a"')
    assert "Did you mean `tier`" in run.cases[0].problem


def test_failed_in(folder):
    dagjudge.evaluate(EVEN, CASES, out="run")
    assert ids(failed_in="run") == ["c1", "c3", "c5", "c7", "c9"]


def test_a_sample_depends_on_the_ids_alone():
    cases = [{"id": f"c{number}", "output": 0} for number in range(1000)]
    tenth = ids(cases=cases, sample=0.1)
    assert 70 < len(tenth) < 130
    assert ids(cases=cases[::-1], sample=0.1) == tenth[::-1]
    assert set(tenth) < set(ids(cases=cases, sample=0.2))


def test_variants_share_one_budget():
    def task(number, add):
        return number + add

    options = {"task": task, "judge": ScriptedJudge({"b": True})}
    runs = dagjudge.evaluate_variants(BINARY, iter(CASES), {"add": [0, 100]}, **options)
    assert [(run.variant, run.cases[1].case.output) for run in runs] == [
        ({"add": 0}, 1),
        ({"add": 100}, 101),
    ]
    with pytest.raises(dagjudge.RunStopped) as stopped:
        dagjudge.evaluate_variants(BINARY, CASES, {"add": [0, 100]}, max_requests=13, **options)
    assert (stopped.value.run.variant, len(stopped.value.run.cases)) == ({"add": 100}, 3)
    with pytest.raises(DagjudgeError, match="cannot take"):
        dagjudge.evaluate_variants(BINARY, CASES, {"plus": [1]}, **options)


def test_vary_and_tag_on_the_command_line(cli):
    Path("app.py").write_text("def answer(text, style, stop):\n    return [style, stop]")
    Path("cases.jsonl").write_text('{"input": "Hi"}')
    for step in (
        "init -q",
        "-c user.name=a -c user.email=a@example.com commit -qm a --allow-empty",
    ):
        subprocess.run(["git", *step.split()], check=True)
    line = ["run", "std", "cases.jsonl", "-m", 'is_instance("list")', "--task", "app:answer"]
    line += [
        "--vary",
        "style=a/b,0.5",
        "--vary",
        "stop=[1,2],null",
        "--out",
        "runs",
        "--tag",
        "by=ci",
    ]
    assert cli(*line).status == 0
    runs = [load_run(path) for path in Path("runs").glob("*.jsonl")]
    outputs = {json.dumps(run.cases[0].case.output) for run in runs}
    assert outputs == {'["a/b", [1, 2]]', '["a/b", null]', "[0.5, [1, 2]]", "[0.5, null]"}
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert {(run.tags["by"], run.commit) for run in runs} == {("ci", head)}
    assert len({run.id for run in runs}) == 4
    assert (cli(*line).status, cli(*line, "--resume").status) == (2, 0)


def test_a_task_that_hangs_times_out_and_holds_up_no_other():
    def task(number):
        time.sleep(30 if number < 2 else 0)
        return number

    run = dagjudge.evaluate(EVEN, CASES[:3], task=task, task_timeout=0.3, concurrency=1)
    assert [case.outcome for case in run.cases] == ["error", "error", "passed"]
    assert "took more than 0.3 s" in run.cases[0].results["m"].reason


def test_cases_on_standard_input_are_scored_as_they_arrive(folder, endpoint):
    line = [
        "run",
        "std",
        "-",
        "-m",
        'llm_judge("Kind")',
        "--judge",
        "openai:x",
        "--format",
        "jsonl",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "dagjudge", *line, "--max-requests", "2"], **pipes
    ) as process:
        for name in "ab":
            process.stdin.write(json.dumps({"id": name, "output": name}).encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == name
        process.stdin.write(b'{"output": "c"}\n{"output": "d"}\n')
        process.stdin.flush()
        assert process.wait(60) == 3, process.stderr.read()


@pytest.mark.parametrize("task", [None, lambda question: question.strip("?")])
def test_failed_in_recognises_a_row_without_an_id_by_its_content(task):
    rule, new = metric('check c: output != "b"'), {"input": "z?", "output": "z"}
    rows = [{"input": f"{text}?", "output": text} for text in "abc"]
    earlier = dagjudge.evaluate(rule, rows, task=task)
    for now in ([new, *rows], [new, *({**row, "output": "Mended."} for row in rows)]):
        run = dagjudge.evaluate(rule, now, task=task, failed_in=earlier)
        assert [case.case.input for case in run.cases] == ["b?"]


def test_failed_in_tells_apart_answers_to_one_question_and_says_what_is_gone():
    rule = metric('check c: output == "a"')
    rows = [{"input": "One?", "output": "a"}, {"input": "One?", "output": "b"}]
    earlier = dagjudge.evaluate(rule, [{"input": "Two?", "output": "c"}, *rows])
    with pytest.warns(UserWarning, match="no longer has 1 failed case"):
        run = dagjudge.evaluate(rule, rows, failed_in=earlier)
    assert [case.case.output for case in run.cases] == ["b"]
