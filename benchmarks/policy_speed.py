"""A policy's cost beside the same rules in plain Python and in Invariant Guardrails.

    python benchmarks/policy_speed.py TAU_AIRLINE.jsonl [PART ...]

The parts are python, guard, invariant and growth. The file holds tau-bench's airline
conversations, with OpenAI messages under `turns`. `invariant` needs `pip install invariant-ai`;
INVARIANT_PYTHON may name another interpreter that has it.
"""

import json
import os
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import airline_by_hand

import dagjudge

POLICY = Path(__file__).parents[1] / "examples" / "tau_bench" / "policy.dag"
ROUNDS = 15

ORDER_RULE = """
metric no_booking_after_cancelling {
  on "book_reservation"
  require not_cancelled: is_empty(earlier(call, "cancel_reservation"))
}
"""
INVARIANT = '''
import json, os, sys, time
os.environ["INVARIANT_MAX_ITERATIONS"] = "100000"  # Its default of 100 stops on long chats.
from invariant.analyzer import LocalPolicy
policy = LocalPolicy.from_string("""
raise "A booking follows a cancellation." if:
    (first: ToolCall) -> (second: ToolCall)
    first is tool:cancel_reservation
    second is tool:book_reservation
""")
lines, times = open(sys.argv[1], encoding="utf-8").readlines(), []
for _ in range(5):
    start = time.process_time()
    failed = sum(bool(policy.analyze(json.loads(line)["turns"]).errors) for line in lines)
    times.append(time.process_time() - start)
print(json.dumps([min(times), failed]))
'''


def fastest(*works, rounds=ROUNDS):
    """The least CPU time of each work. They take turns, so that all meet the same noise."""
    times = [[] for _ in works]
    for _ in range(rounds):
        for work, own in zip(works, times, strict=True):
            start = time.process_time()
            work()
            own.append(time.process_time() - start)
    return [min(own) for own in times]


def row(name, own, other):
    print(f"{name}: {own * 1000:.1f} ms beside {other * 1000:.1f} ms, ratio {own / other:.2f}")


def python(path):
    """Reading the file and judging it, reasons included."""
    scorer = dagjudge.Scorer(POLICY)

    def ours():
        return [scorer.score(case) for case in dagjudge.read_cases(path)]

    def by_hand():
        with path.open(encoding="utf-8") as lines:
            return [airline_by_hand.judge(json.loads(line)["turns"]) for line in lines]

    found = [
        {
            (c.places[0].path.partition(".")[0], c.node)
            for r in case.results.values()
            for c in r.causes
        }
        for case in ours()
    ]
    for own, breaches in zip(found, by_hand(), strict=True):
        named = {(f"turns[{turn}]", rule) for turn, rule in breaches}
        assert own <= named, (own, named)
        assert {turn for turn, _ in own} == {turn for turn, _ in named}
    turns = sum(len({turn for turn, _ in own}) for own in found)
    print(f"Both fail {sum(map(bool, found))} conversations, at {turns} turns.")
    row("The airline policy; plain Python", *fastest(ours, by_hand))


def proposals(path):
    """For each turn that calls a tool, the conversation up to it as JSON."""
    for line in path.read_text("utf-8").splitlines():
        turns = json.loads(line)["turns"]
        for position, turn in enumerate(turns):
            if turn.get("tool_calls"):
                yield json.dumps(turns[: position + 1])


def guard(path):
    scorer, bodies = dagjudge.Scorer(POLICY), list(proposals(path))

    def ours():
        return [not scorer.guard(json.loads(body)) for body in bodies]

    def by_hand():
        every = ((turns, airline_by_hand.judge(turns)) for turns in map(json.loads, bodies))
        return [any(at == len(turns) - 1 for at, _ in found) for turns, found in every]

    assert ours() == by_hand()
    print(f"Both block {sum(ours())} of {len(bodies)} turns.")
    row("The guard's decisions; plain Python", *fastest(ours, by_hand))


def invariant(path):
    scorer = dagjudge.Scorer(dagjudge.compile(ORDER_RULE)["no_booking_after_cancelling"])
    lines = path.read_text("utf-8").splitlines()

    def ours():
        return sum(scorer.score(turns=json.loads(line)["turns"]).passed is False for line in lines)

    command = [os.environ.get("INVARIANT_PYTHON", sys.executable), "-c", INVARIANT, str(path)]
    theirs, failed = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert failed == ours()
    row(f"Invariant, which also fails {failed}; dagjudge", theirs, *fastest(ours, rounds=5))


def conversation(turns):
    """Look-ups of many reservations, and then one cancellation."""

    def asks(number, name):
        function = {"name": name, "arguments": json.dumps({"reservation_id": f"R{number}"})}
        call = {"id": f"{name}{number}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    messages = []
    for number in range(turns // 4):
        trip = {"reservation_id": f"R{number}", "created_at": "2024-05-15", "flights": []}
        call = asks(number, "get_reservation_details")
        result = {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"]}
        messages += [{"role": "user", "content": f"And R{number}?"}, call]
        messages += [result | {"content": json.dumps(trip)}]
        messages += [{"role": "assistant", "content": "It is booked."}]
    return [*messages, asks(0, "cancel_reservation")]


def growth(_):
    neighbours = """metric m {
      check c: count(dialogue(before(call))[-2:]) + count(after(call)[:2]) > 9 {
        each call in tools_called
      }
    }"""
    scorers = {"The policy on one call": POLICY, "before and after": dagjudge.compile(neighbours)}
    for name, rules in scorers.items():
        scorer, sizes = dagjudge.Scorer(rules), [conversation(12_000), conversation(1_200)]
        works = [lambda turns=turns, scorer=scorer: scorer.score(turns=turns) for turns in sizes]
        row(f"{name}, 12,000 turns; 1,200", *fastest(*works, rounds=3))
        peaks = []
        for work in works:
            tracemalloc.start()
            work()
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        print(f"  Memory: {peaks[0]:.1f} MB beside {peaks[1]:.1f}, ratio {peaks[0] / peaks[1]:.1f}")


if __name__ == "__main__":
    for part in sys.argv[2:] or ["python", "guard", "invariant", "growth"]:
        globals()[part](Path(sys.argv[1]))
