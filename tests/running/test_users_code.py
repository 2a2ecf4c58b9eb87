"""Whatever a task, a function or a judge does, its case is accounted for."""

import asyncio
import sys

import pytest
from support.rules import metric

import dagjudge
from dagjudge import Case
from dagjudge.judges import ScriptedJudge

CASES = [{"input": text, "output": text} for text in "abc"]
PRESENT = metric("check c: exists(output)")
REFUND = {"role": "assistant", "tool_calls": [{"name": "refund"}]}


async def awaits_something_cancelled(text):
    if text == "b":
        future = asyncio.get_running_loop().create_future()
        future.cancel()
        await future
    return True


async def exits(text):
    return text != "b" or sys.exit()


@pytest.mark.parametrize("fault", [awaits_something_cancelled, exits])
@pytest.mark.parametrize("place", ["task", "function", "judge"])
def test_a_fault_that_is_no_exception_is_that_cases_error(fault, place):
    class Judge(ScriptedJudge):
        async def choose(self, question):
            await fault(question.evidence["output"])
            return await super().choose(question)

    rule, options = {
        "task": (PRESENT, {"task": fault}),
        "function": (metric("check c: fault(input)", functions={"fault": fault}), {}),
        "judge": (metric('binary b: "Good?" { sees output }'), {"judge": Judge({"b": True})}),
    }[place]
    run = dagjudge.evaluate(rule, CASES, **options)
    assert [case.outcome for case in run.cases] == ["passed", "error", "passed"]


def test_a_run_is_not_whole_if_a_case_cancels_itself():
    async def app(text):
        if text == "b":
            asyncio.current_task().cancel()
        return await asyncio.sleep(0, text)

    with pytest.raises(dagjudge.RunStopped, match="A case was cancelled"):
        dagjudge.evaluate(PRESENT, CASES, task=app)


def test_a_streamed_output_is_refused():
    run = dagjudge.evaluate(PRESENT, CASES, task=iter)
    assert "is a stream" in run.cases[0].results["m"].error.cause


def test_an_output_that_holds_itself_is_stored(folder):
    def app(text):
        output = {"text": text}
        output["self"] = output
        return output

    dagjudge.evaluate(metric("report v; check v: output; check c: true"), CASES, task=app, out="r")
    assert dagjudge.load_run("r").cases[0].case.output == {"text": "a", "self": "…"}


def test_a_task_may_change_its_input():
    def app(messages):
        messages.append("reply")
        return "reply"

    assert dagjudge.evaluate(metric("check c: count(input) == 1"), [{"input": ["Hi"]}], task=app)


def test_recorded_tool_calls_are_not_taken_for_the_tasks():
    rule, cases = metric("check c: count(tools_called) == 1"), [{"input": "a", "turns": [REFUND]}]
    assert dagjudge.evaluate(rule, cases, task=str).cases[0].outcome == "error"
    assert dagjudge.evaluate(rule, cases, task=lambda _: Case(turns=[REFUND]))


@pytest.mark.parametrize(
    ("app", "warning"),
    [
        (str, "`retrieval_context` comes from the dataset"),
        (lambda text: {"output": text, "context": []}, "The whole map|comes from the dataset"),
    ],
)
def test_fields_that_a_task_seems_to_mean_are_warned_of(app, warning):
    cases = [{"input": "a", "retrieval_context": ["Old."]}] * 2
    with pytest.warns(UserWarning, match=warning) as said:
        dagjudge.evaluate(metric("check c: count(retrieval_context) > 0"), cases, task=app)
    assert len(said) == warning.count("|") + 1
