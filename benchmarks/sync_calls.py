"""CPU time of one synchronous judged call: on our own loops, and through AnyIO's portal.

python benchmarks/sync_calls.py
"""

import statistics
import time

from anyio.from_thread import start_blocking_portal

import dagjudge
from dagjudge.blocking import LoopPool
from dagjudge.judges import ScriptedJudge

CALLS, ROUNDS = 1500, 7


def microseconds(call):
    start = time.process_time()
    for _ in range(CALLS):
        call()
    return (time.process_time() - start) / CALLS * 1e6


if __name__ == "__main__":
    rules = dagjudge.compile('metric m { binary b: "Good?" { sees output } }')
    scorer, pool = dagjudge.Scorer(rules, judge=ScriptedJudge({"b": True})), LoopPool()

    def work():
        return scorer.ascore(output="a")

    with start_blocking_portal() as portal:
        calls = [lambda: pool.run(work()), lambda: portal.call(work)]
        rounds = [[microseconds(call) for call in calls] for _ in range(ROUNDS)]
    pool.close()
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"LoopPool {ours:.0f} µs, AnyIO's portal {theirs:.0f} µs: {theirs / ours:.2f} times")
