"""What is scored is what this application just said, and a run ends even if it hangs."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel
from support.endpoint import completion
from support.rules import metric

import dagjudge
from dagjudge import RunStopped, load_run
from dagjudge.judges import JudgeError, ScriptedJudge

RUN = ("run", "std", "questions.jsonl")
NO_INSULT = 'contains_any(["idiot"], negate = true)'
NO_CARD = 'contains_any(["4111"], negate = true)'
GOOD = metric('binary b: "Good?" { sees input }')
DOWN, UP = ScriptedJudge({"b": JudgeError("Down.")}), ScriptedJudge({"b": True})
TIMED = metric("check c: duration < 60")


@pytest.fixture(autouse=True)
def _inputs(folder):
    shutil.copytree(Path(__file__).with_name("inputs"), folder, dirs_exist_ok=True)


def results(ran):
    return [r for line in ran.out.splitlines() for r in json.loads(line)["results"].values()]


@pytest.mark.parametrize(
    ("task", "named"),
    [("response", "Response"), ("raw", "bytes"), ("error", "ValueError"), ("nan", "nan")],
)
def test_a_result_that_has_no_text_is_an_error(cli, task, named):
    ran = cli(*RUN, "--task", f"app:{task}", "-m", NO_INSULT, "--format", "jsonl")
    assert ran.status == 3
    assert [named.lower() in r["error"]["cause"].lower() for r in results(ran)] == [True, True]


def test_rules_on_turns_score_the_tasks_reply(cli):
    assert cli("run", "thanks.dag", "old-turns.jsonl").status == 0
    assert cli("run", "thanks.dag", "old-turns.jsonl", "--task", "app:rude").status == 1


@pytest.mark.parametrize(
    ("recorded", "more", "scored"),
    [
        ("u:Hi a:Old", {}, "u:Hi a:New"),
        ("s:Rules u:Hi", {}, "s:Rules u:Hi a:New"),
        ("u:Hi a:Old u:Bye a:Older", {}, "u:Hi a:New"),
        ("u:Before a:Then u:Hi a:Old a:Older", {}, "u:Before a:Then u:Hi a:New"),
        ("u:Before a:Then", {}, "u:Before a:Then u:Hi a:New"),
        ("u:Hello a:Old", {"output": "Old"}, "u:Hello a:New"),
        ("u:Hello a:Old", {"input": {"topic": 1}}, "u:Hello a:New"),
    ],
)
def test_the_reply_follows_the_question(recorded, more, scored):
    roles = {"s": "system", "u": "user", "a": "assistant"}
    turns = [{"role": roles[turn[0]], "content": turn[2:]} for turn in recorded.split()]
    run = dagjudge.evaluate(TIMED, [{"input": "Hi", "turns": turns} | more], task=lambda _: "New")
    assert " ".join(f"{t.role[0]}:{t.content}" for t in run.cases[0].case.turns) == scored


@pytest.mark.parametrize("reply", [None, object(), b"Thanks", ValueError("Thanks"), float("nan")])
def test_a_reply_that_has_no_text_gives_no_turns(reply):
    run = dagjudge.evaluate("thanks.dag", "old-turns.jsonl", task=lambda _: reply)
    assert run.cases[0].outcome == "error"


def test_resuming_judges_the_same_output_again(cli, endpoint):
    command = [*RUN, "--task", "app:leaks_once", "-m", NO_CARD, "-m", "correctness"]
    command += ["--judge", "openai:x", "-o", "run.jsonl", "--no-cache"]
    endpoint.respond = lambda _: completion("This is not JSON.")
    assert cli(*command).status == 3
    Path("second").touch()
    endpoint.respond = lambda _: None
    assert cli(*command, "--resume").status == 1
    for case in load_run("run.jsonl").cases:
        assert ("4111" in case.case.output, case.outcome, case.is_complete) == (
            True,
            "failed",
            True,
        )


class Answer(BaseModel):
    text: str
    source: str | None


@dataclass
class Question:
    text: str


def counting(output):
    calls = []

    def task(_question):
        calls.append(1)
        return output

    return task, calls


@pytest.mark.parametrize(
    "output",
    [
        {"a": [1.5, None]},
        Answer(text="a", source=None),
        [Answer(text="a", source="b")],
        Question("a"),
        (1, 2),
    ],
)
def test_a_kept_output_keeps_its_type_through_several_resumes(output):
    (task, calls), cases = counting(output), [{"input": Question("Hi")}]
    for judge in (DOWN, DOWN, UP):
        run = dagjudge.evaluate(GOOD, cases, task=task, judge=judge, out="run", resume=True)
    case = run.cases[0].case
    assert (run.passed, len(calls), case.output, case.input) == (True, 1, output, Question("Hi"))
    assert len(load_run("run").cases) == 1


@pytest.mark.parametrize("output", [object(), float("nan"), "It is sk-test-0123456789abcdef."])
def test_an_output_that_is_not_stored_as_it_was_is_never_judged_again(output, monkeypatch):
    monkeypatch.setenv("APP_API_KEY", "sk-test-0123456789abcdef")
    task, calls = counting(output)
    options = {"task": task, "out": "run", "resume": True}
    dagjudge.evaluate(GOOD, [{"input": "Hi"}], judge=DOWN, **options)
    for _ in range(2):
        with pytest.warns(UserWarning, match="The errors of 1 case stay"):
            run = dagjudge.evaluate(GOOD, [{"input": "Hi"}], judge=UP, **options)
        assert (run.cases[0].outcome, len(calls)) == ("error", 1)


def test_a_spent_budget_loses_no_output():
    (task, calls), cases = counting("a"), [{"input": number} for number in range(8)]
    options = {"task": task, "judge": UP, "out": "run", "resume": True}
    with pytest.raises(RunStopped):
        dagjudge.evaluate(GOOD, cases, max_requests=3, **options)
    assert dagjudge.evaluate(GOOD, cases, **options).passed
    assert len(calls) == 8


@pytest.mark.parametrize(
    ("edited", "is_refused"), [("app.py", True), ("lib/tracked.py", True), ("loose.py", False)]
)
def test_resuming_refuses_changed_code(cli, edited, is_refused):
    Path("lib").mkdir()
    Path("lib/tracked.py").touch()
    for arguments in (["init", "-q"], ["add", "lib"]):
        subprocess.run(["git", *arguments], check=True)
    command = [*RUN, "--task", "app:rude", "-m", NO_INSULT, "-o", "run.jsonl", "--resume"]
    assert cli(*command).status == 0
    with Path(edited).open("a") as file:
        file.write("LIMIT = 1\n")
    ran = cli(*command)
    assert (ran.status, "application's code has changed" in ran.err) == (2 * is_refused, is_refused)


def compute():
    began = time.thread_time()
    while time.thread_time() - began < 0.03:
        pass


@pytest.mark.parametrize("is_async", [False, True])
def test_tasks_that_compute_do_not_add_to_one_anothers_duration(is_async):
    running, company = [], []

    def busy(number):
        running.append(number)
        compute()
        company.append(len(running) - 1)
        running.remove(number)
        return "Done."

    async def abusy(number):
        running.append(number)
        compute()
        await asyncio.sleep(0)
        company.append(len(running) - 1)
        running.remove(number)
        return "Done."

    cases = [{"input": number} for number in range(32)]
    assert dagjudge.evaluate(TIMED, cases, task=abusy if is_async else busy).passed
    # All at once, each would have up to 15 others. A starved machine may let a few overlap.
    assert max(company) < 8


def test_timed_tasks_that_wait_run_together_and_their_wait_counts():
    everyone = threading.Barrier(16, timeout=60)

    def slow(_question):
        everyone.wait()
        time.sleep(0.25)
        return "Done."

    rule, cases = dagjudge.std["max_duration"].bind(seconds=0.2), [{"input": "Hi"}] * 32
    assert dagjudge.evaluate(rule, cases, task=slow).summary.failed == 32


def test_the_task_and_the_judge_share_the_deadline():
    async def after(value):
        return await asyncio.sleep(0.3, value)

    judge = ScriptedJudge({"b": lambda _: after(True)})
    run = dagjudge.evaluate(GOOD, [{"input": "Hi"}], task=after, judge=judge, deadline=0.5)
    assert "deadline of 0.5 s" in run.cases[0].results["m"].error.cause


def started(task, *more):
    return subprocess.Popen(
        [sys.executable, "-m", "dagjudge", *RUN, "-m", NO_INSULT, "--task", f"app:{task}", *more],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def ended(process):
    try:
        return process.communicate(timeout=60)[0]
    finally:
        process.kill()


@pytest.mark.parametrize("task", ["hangs", "hangs_on_a_thread"])
def test_the_deadline_covers_the_task(task):
    with started(task, "--deadline", "1") as process:
        assert ended(process).count("task: The deadline of 1 s passed before") >= 2
    assert process.returncode == 3


@pytest.mark.parametrize("task", ["hangs", "hangs_on_a_thread", "hangs_the_loop"])
def test_one_ctrl_c_ends_a_run_whose_task_hangs(task):
    with started(task, "--limit", "1") as process:
        assert process.stdout.readline() == "Waiting.\n"
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in ended(process)
    assert process.returncode == 130
