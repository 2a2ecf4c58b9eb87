import numpy as np
import pytest

from dagjudge.analysis import calibration

TRIALS = 600


def simulate(wrong, labels, guarantee):
    """How often the confidence found breaks the promise of 90%, and the mean share accepted."""
    random, grid = np.random.default_rng(0), np.linspace(0, 1, 2001)
    broken = accepted = 0
    for _ in range(TRIALS):
        confidences = random.random(labels)
        agreed = random.random(labels) >= wrong(confidences)
        levels = calibration.tested_levels(confidences, agreed, 0.9, guarantee)
        if passed := [level for level in levels if level.bound >= 0.9]:
            broken += wrong(grid[grid >= passed[-1].confidence]).mean() > 0.1
            accepted += 1 - passed[-1].confidence
    return broken / TRIALS, accepted / TRIALS


JUDGES = {
    "better when sure": lambda confidence: 0.01 + 0.45 * (1 - confidence) ** 2,
    "just short everywhere": lambda confidence: np.full_like(confidence, 0.101),
    "worst when surest": lambda confidence: np.where(confidence > 0.9, 0.3, 0.03),
}


@pytest.mark.parametrize("guarantee", [0.8, 0.95])
@pytest.mark.parametrize("judge", JUDGES)
def test_the_guarantee_holds(judge, guarantee):
    broken, _ = simulate(JUDGES[judge], 300, guarantee)
    assert broken <= 1 - guarantee


def test_more_labels_settle_more_although_some_labels_are_wrong():
    def wrong(confidence):
        return 0.04 + 0.4 * (1 - confidence) ** 3

    few, many = (simulate(wrong, labels, 0.95)[1] for labels in (100, 1000))
    assert few < 0.6 < many


@pytest.mark.parametrize(("agreement", "guarantee", "fewest"), [(0.9, 0.95, 29), (0.5, 0.75, 2)])
def test_the_fewest_labels_can_pass_and_fewer_cannot(agreement, guarantee, fewest):
    assert calibration.fewest_labels(agreement, guarantee) == fewest
    [level] = calibration.tested_levels([1] * fewest, [True] * fewest, agreement, guarantee)
    assert level.bound == pytest.approx((1 - guarantee) ** (1 / fewest))
    assert not calibration.tested_levels(
        [1] * (fewest - 1), [True] * (fewest - 1), agreement, guarantee
    )
