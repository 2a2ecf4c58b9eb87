import asyncio
import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.endpoint import HANG, refusal
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError, Scorer
from dagjudge.judges import JudgeUnavailable, ScriptedJudge, TransientError

EXAMPLES = Path(__file__).parents[2] / "examples"
BINARY = metric('binary b: "Good?" { sees output }')
SHORT = metric("check c: count(output) < 5").bind(name="short")


class Counting(ScriptedJudge):
    concurrency = 4

    def __init__(self):
        super().__init__({"*": self.answer})
        self.flying, self.peak, self.lock = 0, 0, threading.Lock()

    async def answer(self, _request):
        with self.lock:
            self.flying += 1
            self.peak = max(self.peak, self.flying)
        try:
            await asyncio.sleep(0.005)
        finally:
            with self.lock:
                self.flying -= 1
        return True


async def never(_request):
    await asyncio.Event().wait()


def test_a_case_scores_as_it_does_in_a_run():
    judge, case = ScriptedJudge({"b": True}), {"id": "a", "output": "Too long"}
    with Scorer([BINARY, SHORT], judge=judge) as scorer:
        assert (
            scorer.score(case) == dagjudge.evaluate([BINARY, SHORT], [case], judge=judge).cases[0]
        )
        assert asyncio.run(scorer.ascore(case, output="Hi")).passed
        with pytest.raises(DagjudgeError, match="no field `outptu`"):
            scorer.score(outptu="Hi")


def test_a_batch_keeps_its_order_and_names_a_bad_case():
    cases = [{"output": "a" * n} for n in range(3, 7)] + [{"output": "a", "duration": "soon"}]
    with Scorer([BINARY, SHORT], judge=Counting()) as scorer:
        results = scorer.score_many(iter(cases))
    assert [case.outcome for case in results] == ["passed", "passed", "failed", "failed", "error"]
    assert "duration" in results[-1].problem


def test_a_judges_limit_holds_across_callers_threads_and_loops():
    judge = Counting()

    async def gathered(first):
        asked = (BINARY.ameasure(output=first + n, judge=judge) for n in range(20))
        return all(await asyncio.gather(*asked))

    with Scorer(BINARY, judge=judge) as scorer, ThreadPoolExecutor(8) as threads:
        loops = [threads.submit(asyncio.run, gathered(first)) for first in (100, 200)]
        assert all(case.passed for case in threads.map(lambda n: scorer.score(output=n), range(30)))
        assert all(loop.result() for loop in loops)
    assert (judge.peak, len(judge.requests)) == (4, 70)


def test_a_sync_call_inside_a_busy_loop_does_not_wait_for_that_loop():
    judge = Counting()

    async def main():
        busy = asyncio.gather(*(BINARY.ameasure(output=n, judge=judge) for n in range(10)))
        await asyncio.sleep(0)
        return BINARY.measure(output="sync", judge=judge).passed and all(await busy)

    assert asyncio.run(main())


def test_sync_calls_share_a_connection_and_stay_on_the_callers_thread(endpoint):
    accepted, accept = [], endpoint.get_request
    endpoint.get_request = lambda: accepted.append(1) or accept()
    rules = dagjudge.compile(
        'metric m { binary b: "Good?" { sees output, thread = here() } }',
        functions={"here": threading.get_ident},
    )
    with Scorer(rules, judge="openai:x") as scorer:
        results = [scorer.score(output=number).results["m"] for number in range(5)]
    assert {result.steps[0].evidence["thread"] for result in results} == {threading.get_ident()}
    assert (len(endpoint.requests), len(accepted)) == (5, 1)


def test_a_deadline_cancels_the_request_and_spares_the_other_metrics():
    judge = Counting()
    judge.script = {"*": never}
    with Scorer([BINARY, SHORT], judge=judge, deadline=0.05) as scorer:
        for _ in range(judge.concurrency + 1):
            results = scorer.score(output="Hi").results
        assert (results["m"].score, results["short"].score) == (None, 1)
        assert results["m"].reason == "b: The deadline of 0.05 s has passed."
        assert (results["m"].steps[0].status, len(judge.requests)) == ("error", 5)


def test_a_deadline_covers_retries_and_says_what_went_wrong():
    judge = ScriptedJudge({"b": TransientError("HTTP 500.")})
    result = BINARY.measure(output="Hi", judge=judge, deadline=0.05)
    assert result.reason.endswith("has passed. Before that: HTTP 500.")


def test_code_that_cannot_be_cancelled_is_still_late():
    rules = dagjudge.compile("metric m { check c: slow() }", {"slow": lambda: not time.sleep(0.02)})
    assert "deadline" in rules["m"].measure(output="", deadline=0.01).error.cause


def test_requests_that_miss_their_deadline_give_back_their_allowance():
    judge = ScriptedJudge({"b": True})
    judge.requests_per_minute = 120

    async def main(scorer):
        await asyncio.gather(*(scorer.ascore(output=number) for number in range(100)))
        await asyncio.sleep(0.5)
        return await scorer.ascore(output="later")

    assert asyncio.run(main(Scorer(BINARY, judge=judge, deadline=0.2))).passed


def test_a_scorer_recovers_after_an_outage_but_not_from_a_spent_budget():
    judge = ScriptedJudge({"b": JudgeUnavailable("Down.")})
    with Scorer(BINARY, judge=judge, max_requests=2) as scorer:
        assert scorer.score(output=1).outcome == "error"
        judge.script = {"b": True}
        assert scorer.score(output=2).passed
        assert "limit of 2 requests" in scorer.score(output=3).results["m"].reason


def test_loading_happens_once_and_off_the_event_loop():
    judge, threads = ScriptedJudge({"b": True}), []
    judge.load = lambda: threads.append(threading.get_ident())

    async def main():
        async with Scorer(BINARY, judge=judge) as scorer:
            assert len(threads) == 1
            await scorer.ascore(output="Hi")

    asyncio.run(main())
    assert len(threads) == 1
    assert threads != [threading.get_ident()]


def test_steps_and_calls_are_told_as_they_happen():
    told = []
    Scorer(BINARY, judge=Counting(), on_step=told.append, on_call=told.append).score(output="Hi")
    assert [type(item).__name__ for item in told] == ["JudgeCall", "Step"]


@pytest.mark.parametrize("fault", [HANG, refusal(500, "Oops")])
def test_the_guardrail_keeps_its_deadline_through_an_outage(endpoint, monkeypatch, fault):
    from fastapi.testclient import TestClient

    monkeypatch.setenv("DAGJUDGE_JUDGE", "openai:x")
    example = runpy.run_path(str(EXAMPLES / "guardrail/app.py"))
    endpoint.respond = lambda request: fault
    with TestClient(example["app"]) as client:
        for number in range(4):
            reply = client.post("/chat", json={"text": f"Hi {number}"}).json()
            assert (reply["reply"], reply["outcome"]) == (example["HELD_BACK"], "error")
            assert "deadline of 0.3 s" in reply["reason"]
            # The first call reached the judge in time too, so nothing was left to load.
            assert any(f"Hi {number}" in str(request) for request in endpoint.requests)
        endpoint.respond = lambda request: None
        assert client.post("/chat", json={"text": "Hi"}).json()["outcome"] != "error"


def test_the_reward_function():
    reward = runpy.run_path(str(EXAMPLES / "reward/reward.py"))["reward"]
    completions = ["Answer: 4", "Answer: 5", "Four.", None]
    assert reward(["2 + 2?"] * 4, completions, solution=[4] * 4) == [1, 0.1, 0, None]


def test_a_cases_results_are_true_only_for_a_pass():
    cases = [{"output": "Hi"}, {"output": "Too long"}, {"input": "No output"}, "no case"]
    assert list(map(bool, Scorer(SHORT).score_many(cases))) == [True, False, False, False]


def test_each_case_of_a_bare_check_gets_its_own_verdict_and_reason():
    rule = dagjudge.compile("metric m(most) { check fits: count(output) <= most }")["m"]
    scorer = Scorer([rule.bind(most=2, name="two"), rule.bind(most=3, name="three")])
    results = [scorer.score(output=text).results for text in ("a", "abc", "b", "abcd")]
    assert [(each["two"].passed, each["three"].passed) for each in results] == [
        (True, True),
        (False, True),
        (True, True),
        (False, False),
    ]
    assert "is 3" in results[1]["two"].reason
    assert "is 4" in results[3]["two"].reason
