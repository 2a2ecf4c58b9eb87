import numpy as np
import pytest

from dagjudge.analysis.measures import corrected_rate
from dagjudge.analysis.stats import wilson

TRIALS = 1000


def simulate(truth, judge, labelled=100, cases=1000):
    """How often the interval covers the truth, and its width over that from the labels alone."""
    random, covered, widths = np.random.default_rng(0), 0, np.zeros(2)
    for _ in range(TRIALS):
        good = random.random(cases) < truth
        scores, labels = judge(good, random), good[:labelled] * 1.0
        _, (low, high) = corrected_rate(labels, scores[:labelled], scores[labelled:])
        covered += low <= truth <= high
        widths += high - low, np.ptp(wilson(labels.sum(), labelled))
    return covered / TRIALS, widths[0] / widths[1]


def passing(of_good, of_bad):
    return lambda good, random: 1.0 * (random.random(len(good)) < np.where(good, of_good, of_bad))


@pytest.mark.parametrize(
    ("truth", "judge", "labelled", "widest"),
    [
        pytest.param(0.6, passing(0.95, 0.3), 100, 0.8, id="lenient"),
        pytest.param(0.8, passing(0.8, 0.02), 100, 0.85, id="harsh"),
        pytest.param(0.9, passing(0.97, 0.4), 100, 0.9, id="few failures"),
        pytest.param(0.7, passing(1, 0.1), 30, 0.7, id="often faultless on the labels"),
        pytest.param(0.6, lambda good, r: 50 + r.normal(20 * good, 9), 100, 0.8, id="any scale"),
        pytest.param(0.5, passing(0.5, 0.5), 100, 1.01, id="useless"),
    ],
)
def test_the_interval_covers_the_truth_and_is_narrower(truth, judge, labelled, widest):
    coverage, width = simulate(truth, judge, labelled)
    assert 0.93 <= coverage <= 0.98
    assert width < widest


def test_the_judges_lean_is_taken_off():
    labels, scores = [1] * 50 + [0] * 50, [1] * 70 + [0] * 30
    assert corrected_rate(labels, scores, scores * 9)[0] == pytest.approx(0.5)
    # Five in seven of its passes are right, and it passes 60% of the others.
    rate, _ = corrected_rate(labels, scores, [1] * 540 + [0] * 360)
    assert rate == pytest.approx(5 / 7 * 0.61, abs=0.01)


@pytest.mark.parametrize("labels", [[1] * 40, [0] * 40, [0, 1] * 20])
def test_a_judge_that_never_varies_adds_nothing(labels):
    rate, interval = corrected_rate(labels, [1] * 40, [1] * 400)
    assert (rate, interval) == (sum(labels) / 40, pytest.approx(wilson(sum(labels), 40)))
