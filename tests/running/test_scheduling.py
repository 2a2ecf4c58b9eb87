import asyncio
import time

import pytest
from support.rules import metric

import dagjudge
from dagjudge.api.evaluate import prepare
from dagjudge.engine.stops import finish
from dagjudge.judges import OpenAIJudge, ScriptedJudge
from dagjudge.running.options import RunOptions

BINARY = metric('binary b: "Good?" { sees output }')
CASES = [{"output": f"case {number}"} for number in range(30)]


def test_concurrency_limits_requests_not_cases_and_order_is_kept():
    flying, peak = set(), []

    async def slow(request):
        flying.add(id(request))
        peak.append(len(flying))
        await asyncio.sleep(0.002 * (len(peak) % 3))
        flying.remove(id(request))
        return True

    rule = metric(
        "verdict v: mean(a, b)\n" + "\n".join(f'binary {n}: "{n}?" {{ sees output }}' for n in "ab")
    )
    run = dagjudge.evaluate(rule, CASES, judge=ScriptedJudge({"*": slow}), concurrency=5)
    assert (max(peak), len(peak)) == (5, 60)
    assert [case.case.output for case in run.cases] == [case["output"] for case in CASES]


def test_identical_requests_in_flight_are_made_once():
    async def slow(request):
        await asyncio.sleep(0.01)
        return True

    judge = ScriptedJudge({"b": slow})
    run = dagjudge.evaluate(BINARY, [{"output": "same"}] * 10, judge=judge)
    assert (len(judge.requests), run.summary.requests, run.summary.passed) == (1, 1, 10)


def test_cases_are_read_only_as_they_are_needed():
    read, lead = [], []
    cases = (read.append(number) or {"output": str(number)} for number in range(4_000))
    evaluation = prepare(BINARY, cases, RunOptions(judge=ScriptedJudge({"b": True})))
    asyncio.run(evaluation.go(lambda case: lead.append(len(read) - case.index)))
    assert (len(lead), evaluation.run.cases) == (4_000, [])
    assert max(lead) <= 1_100


def test_a_graph_without_a_judge_needs_no_event_loop():
    assert finish(metric('check c: "a" in output').ameasure(output="a")).score == 1


@pytest.mark.parametrize("limit", [{"requests_per_minute": 3_000}, {"tokens_per_minute": 600_000}])
def test_rate_limits_spread_the_requests(limit):
    judge = ScriptedJudge({"b": True})
    vars(judge).update(limit)
    started = time.monotonic()
    dagjudge.evaluate(BINARY, CASES[:11], judge=judge)
    assert time.monotonic() - started >= 0.18


def test_a_request_limit_is_exact_and_loses_no_finished_case():
    judge = ScriptedJudge({"b": True})
    with pytest.raises(dagjudge.RunStopped, match="limit of 7 requests") as stopped:
        dagjudge.evaluate(BINARY, CASES, judge=judge, max_requests=7)
    run = stopped.value.run
    assert (len(judge.requests), len(run.cases), run.summary.errors, run.passed) == (7, 7, 0, False)
    assert dagjudge.evaluate(BINARY, CASES, judge=judge, max_requests=30).passed


def test_a_cost_limit(endpoint):
    judge = OpenAIJudge("x", input_price=0, output_price=50_000)
    with pytest.raises(dagjudge.RunStopped, match="cost limit of 3") as stopped:
        dagjudge.evaluate(BINARY, CASES, judge=judge, max_cost=3, concurrency=1)
    assert stopped.value.run.summary.judges["openai:x"].cost == len(endpoint.requests) == 3
    with pytest.raises(dagjudge.DagjudgeError, match="needs the prices"):
        dagjudge.evaluate(BINARY, CASES, judge="openai:x", max_cost=3)
