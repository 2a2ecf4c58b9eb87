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


def test_the_datasets_retrieval_is_not_taken_for_the_tasks():
    rule = metric('check c: not exists(retrieval_context) or "Old." in retrieval_context')
    cases = [{"input": "a", "retrieval_context": ["Old."]}]
    first, second = dagjudge.evaluate([rule, PRESENT], cases, task=str).cases[0].results.values()
    assert "`str` gave no `retrieval_context`" in first.error.cause
    assert second.passed


@pytest.mark.parametrize("form", [dict, Case])
def test_a_map_of_a_cases_fields_gives_those_fields(form):
    rule = metric('check c: output == "a" and retrieval_context == ["New."]')
    cases = [{"input": "a", "retrieval_context": ["Old."]}]
    assert dagjudge.evaluate(rule, cases, task=lambda q: form(output=q, retrieval_context=["New."]))
