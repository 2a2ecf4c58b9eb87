import asyncio
from functools import partial

import pytest

from dagjudge.running.stream import Abandon, score_stream


async def after(steps, value):
    for _ in range(steps):
        await asyncio.sleep(0)
    if isinstance(value, Exception):
        raise value
    return value


def stream(jobs, at_once=3, **options):
    results = []
    return asyncio.run(score_stream(jobs, results.append, at_once, **options)), results


def test_results_keep_their_order_unless_that_is_waived():
    jobs = [partial(after, 9, "slow"), "known", partial(after, 0, None), partial(after, 1, "quick")]
    assert stream(jobs) == (True, ["slow", "known", "quick"])
    assert stream(jobs, in_order=False) == (True, ["known", "quick", "slow"])


def test_a_job_is_taken_only_when_there_is_room():
    running = []

    async def job():
        await after(3, None)
        running.pop()

    def jobs():
        for _ in range(20):
            running.append(1)
            assert len(running) <= 3
            yield job

    assert stream(jobs()) == (True, [])


def test_abandoning_cancels_the_others_and_keeps_what_is_finished():
    jobs = [partial(after, 99, "lost"), partial(after, 0, "kept"), partial(after, 5, Abandon())]
    assert stream(jobs) == (False, ["kept"])


def test_an_error_is_raised_as_itself():
    with pytest.raises(KeyError):
        stream([partial(after, 0, KeyError())])
