import random
from collections import Counter

import pytest
from support.graphs import RandomMetric, random_judge

import dagjudge


@pytest.mark.parametrize("seed", range(60))
def test_a_walk_means_what_the_language_says_whatever_the_order_and_timing(seed):
    draw = random.Random(seed)
    model = RandomMetric(draw)
    orders = [dagjudge.compile(model.source(draw))["m"] for _ in range(2)]
    for _ in range(3):
        output = "".join(draw.sample("0123456789", 5))
        status, score, ran = model.expect(output)
        results = []
        for metric in orders * 2:
            judge = random_judge(timing=draw)
            results.append(result := metric.measure(output=output, judge=judge))
            assert (result.status, result.score) == (status, pytest.approx(score))
            assert sorted(step.node for step in result.steps) == sorted(ran)
            judged = {name for name in ran if metric.graph.nodes[name]["judged"]}
            assert Counter(request.node for request in judge.requests) == Counter(judged)
        assert all(result == results[0] for result in results)


def test_the_random_graphs_reach_every_status_and_leave_nodes_out():
    models = [RandomMetric(random.Random(seed)) for seed in range(100)]
    expected = [(model.size, *model.expect("13579")) for model in models]
    assert {status for _, status, _, _ in expected} == {"scored", "skipped", "error"}
    assert sum(2 < len(ran) < size for size, _, _, ran in expected) > 20
