import random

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
            asked = {
                (r.text, r.evidence["output"], r.units or (None,), r.vote) for r in judge.requests
            }
            assert asked == model.asked
            own = [request for request in judge.requests if request.text != "Inner?"]
            assert len(own) == len([key for key in asked if key[0] != "Inner?"])
        # Which of two equal requests in flight is the one that was sent depends on timing.
        assert len({(r.reason, *r.path, *r.places) for r in results}) == 1


def test_the_random_graphs_reach_every_status_and_leave_nodes_out():
    models = [RandomMetric(random.Random(seed)) for seed in range(100)]
    expected = [(model.size, *model.expect("13579")) for model in models]
    assert {status for _, status, _, _ in expected} == {"scored", "skipped", "error"}
    assert sum(2 < len(ran) < size for size, _, _, ran in expected) > 20
