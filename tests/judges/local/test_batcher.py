import threading

import pytest

from dagjudge.judges.local.batcher import Batcher


def run_together(jobs, cancelled=()):
    """Submit jobs while the one worker is busy. Gives their futures and the batches it then ran."""
    release, batches = threading.Event(), []

    def run(batch):
        release.wait(10)
        batches.append(list(batch))
        if "no" in batch:
            raise ValueError("bad job")
        return [job.upper() for job in batch]

    batcher = Batcher(run, workers=1, capacity=6)
    batcher.submit("blocker", size=7)
    futures = {job: batcher.submit(job, size=len(job)) for job in jobs}
    for job in cancelled:
        futures.pop(job).cancel()
    release.set()
    for future in futures.values():
        future.exception(10)
    return futures, batches[1:]


def test_only_jobs_of_one_size_share_a_batch_up_to_its_capacity():
    futures, batches = run_together(["aa", "b", "cc", "dd", "ee", "f"])
    assert batches == [["aa", "cc", "dd"], ["b", "f"], ["ee"]]
    assert all(future.result() == job.upper() for job, future in futures.items())


def test_a_bad_job_fails_alone():
    futures, _ = run_together(["aa", "no", "cc"])
    assert (futures["aa"].result(), futures["cc"].result()) == ("AA", "CC")
    with pytest.raises(ValueError, match="bad job"):
        futures["no"].result()


def test_a_cancelled_job_is_not_run():
    _, batches = run_together(["aa", "bb", "cc"], cancelled=["bb"])
    assert batches == [["aa", "cc"]]
