import asyncio
import random
from functools import cache

import pytest
from support.graphs import RandomMetric, random_judge

import dagjudge
from dagjudge.api.evaluate import prepare
from dagjudge.judges import ScriptedJudge
from dagjudge.running.options import RunOptions
from dagjudge.running.planning import Plan

compiled = cache(dagjudge.compile)


def bounds(source, cases, **options):
    async def plan():
        evaluation = prepare(compiled(source), cases, RunOptions.of(options))
        plan = Plan(use_cache=False)
        for row in evaluation.rows():
            await plan.add(row, evaluation.scoring)
        return plan.total.least.requests, plan.total.most.requests

    options.setdefault("judge", ScriptedJudge({}))
    found = asyncio.run(plan())
    assert not options["judge"].requests
    return found


@pytest.mark.parametrize("seed", range(40))
def test_each_case_of_a_random_metric_falls_within_its_bounds(seed):
    draw = random.Random(seed)
    source = RandomMetric(draw).source()
    metric = compiled(source)["m"]
    for _ in range(6):
        case, judge = {"output": "".join(draw.sample("0123456789", 5))}, random_judge(fails=False)
        least, most = bounds(source, [case])
        metric.measure(case, judge=judge)
        assert least <= len(judge.requests) <= most


ASK = '"Good?" { sees output'
TWO = f'binary b: {ASK} }}; binary c: "Fine?" {{ sees output }}'


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (f'check a: "x" in output {{ yes -> b; no -> verdict 0 }}; binary b: {ASK} }}', (0, 0)),
        (f'binary a: "A?" {{ sees output; yes -> b; no -> c }}; {TWO}', (2, 2)),
        (f"verdict a: b and c; {TWO}", (1, 2)),
        (f"verdict a: mean(b, c); {TWO}", (2, 2)),
        (f"check a: true; report b, c; {TWO}", (2, 2)),
        (f"binary a: {ASK}; votes 5 }}", (3, 5)),
        (f"binary a: {ASK}; confidence 0.9; escalate big }}", (1, 2)),
        (f"geval a: {ASK} }}", (2, 2)),
        (f'geval a: {ASK}; step "Read."; votes 20 }}', (20, 20)),
        ('qag a: "Odd?" { each n in range(100) }', (3, 3)),
        ('qag a: "Odd?" { each n in []; empty -> b }; binary b: "B?" { sees output }', (1, 1)),
        ('qag a: "Odd?" { each n in [1]; empty -> b }; binary b: "B?" { sees output }', (1, 2)),
        (f'task t: {ASK}; gives list }}; qag a: "True?" {{ each claim in t }}', (1, 2)),
        ('arena a: "Best?" { among {"x": "1", "y": "2", "z": "3"} }', (6, 6)),
        ('use a: std.llm_judge("Kind") { each w in words(output); with output = w }', (2, 2)),
        (
            f"task t: {ASK}; gives list }}\n"
            'use a: std.llm_judge("Kind") { each w in t; with output = w }',
            (1, 21),
        ),
    ],
)
def test_worked_bounds(nodes, expected):
    judges = {"big": ScriptedJudge({}, name="big")}
    assert bounds(f"metric m {{ {nodes} }}", [{"output": "One two"}], judges=judges) == expected


def test_steps_are_paid_once_and_equal_cases_may_share_a_request():
    cases = [{"output": "a"}, {"output": "b"}, {"output": "b"}]
    assert bounds(f"metric m {{ geval a: {ASK} }} }}", cases) == (3, 4)


def test_a_graph_with_very_many_routes_is_still_bounded():
    nodes = [
        f'binary q{n}: "Q{n}?" {{ sees output; yes -> r{n}; no -> verdict 0 }}\n'
        f'binary r{n}: "R{n}?" {{ sees output }}'
        for n in range(30)
    ]
    total = f"verdict all: mean({', '.join(f'q{n}' for n in range(30))})"
    assert bounds("\n".join(["metric m {", total, *nodes, "}"]), [{"output": "a"}]) == (30, 60)
