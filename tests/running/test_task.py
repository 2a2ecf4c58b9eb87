import asyncio
import time

import pytest
from opentelemetry import trace
from support.rules import metric

import dagjudge
from dagjudge import Case

ECHOED = metric("check c: output == input")
CASES = [{"input": str(number), "output": "stale", "duration": 99} for number in range(20)]
tracer = trace.get_tracer("test")


def record(text):
    with tracer.start_as_current_span("tool", attributes={"gen_ai.tool.name": f"tool {text}"}):
        dagjudge.set_attribute("seen", text)
        dagjudge.add_usage("tokens", 2)
        dagjudge.add_usage("tokens", 3)
    return text


def sync_app(text):
    with tracer.start_as_current_span(f"app {text}"):
        time.sleep(0.01)
        return record(text)


async def async_app(text):
    with tracer.start_as_current_span(f"app {text}"):
        await asyncio.sleep(0.011)
        return record(text)


@pytest.mark.parametrize("app", [sync_app, async_app, lambda text: async_app(text)])
def test_each_case_gets_its_own_output_spans_attributes_and_usage(app):
    run = dagjudge.evaluate(ECHOED, CASES, task=app)
    assert run.summary.passed == 20
    for case in (result.case for result in run.cases):
        assert [span.name for span in case.spans] == [f"app {case.input}", "tool"]
        assert [call.name for call in case.tools_called] == [f"tool {case.input}"]
        assert (case.attributes, case.usage) == ({"seen": case.input}, {"tokens": 5})
        assert 0.01 <= case.duration < 99


def test_a_busy_event_loop_adds_nothing_to_a_sync_tasks_duration(monkeypatch):
    clock = [0]
    monkeypatch.setattr("dagjudge.running.task.perf_counter", lambda: clock[0])
    start = asyncio.BaseEventLoop.run_in_executor

    def slow_to_start(*arguments):
        clock[0] += 5
        return start(*arguments)

    monkeypatch.setattr(asyncio.BaseEventLoop, "run_in_executor", slow_to_start)
    assert dagjudge.evaluate(ECHOED, CASES[:1], task=str).cases[0].case.duration == 0


def test_a_task_may_return_more_fields():
    def app(text):
        return Case(output=text, retrieval_context=["found"])

    (result,) = dagjudge.evaluate(ECHOED, CASES[:1], task=app).cases
    assert (result.passed, list(result.case.retrieval_context)) == (True, ["found"])


@pytest.mark.parametrize("error", [KeyError("x"), StopIteration(), SystemExit(1)])
def test_an_exception_is_that_cases_error(error):
    def app(text):
        if text == "1":
            raise error
        return text

    run = dagjudge.evaluate(ECHOED, CASES[:3], task=app)
    assert [case.outcome for case in run.cases] == ["passed", "error", "passed"]
    assert "raise error" in run.cases[1].results["m"].error.detail


def test_retries():
    failures = [OSError("Once.")]

    def app(text):
        if failures:
            raise failures.pop()
        return text

    assert dagjudge.evaluate(ECHOED, CASES[:1], task=app, retries=1).passed
