import random

import pytest
from scipy import stats

from dagjudge.analysis.stats import holm, mean_interval, paired_interval, sign_flip_p, wilson


@pytest.mark.parametrize(("successes", "n"), [(0, 1), (1, 1), (0, 20), (8, 10), (999, 1000)])
def test_rates_and_yes_or_no_scores_get_scipys_wilson_interval(successes, n):
    expected = pytest.approx(tuple(stats.binomtest(successes, n).proportion_ci(method="wilson")))
    assert wilson(successes, n) == expected
    assert mean_interval([1] * successes + [0] * (n - successes)) == expected


def test_there_is_no_interval_without_scores():
    assert wilson(0, 0) is mean_interval([]) is mean_interval([3, 4]) is None


def test_equal_scores_leave_doubt_that_shrinks_with_their_number():
    few, many = mean_interval([0.8] * 3), mean_interval([0.8] * 300)
    assert few[0] < 0.4 < 0.78 < many[0] < 0.8 < many[1] < few[1]


@pytest.mark.parametrize("n", [3, 10, 50])
@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda rng: rng.random(), 0.5),
        (lambda rng: rng.betavariate(5, 1), 5 / 6),
        (lambda rng: 0.9 * (rng.random() > 0.1), 0.81),
    ],
)
def test_the_mean_is_covered_in_small_samples(n, draw, mean):
    rng = random.Random(1)
    intervals = [mean_interval(draw(rng) for _ in range(n)) for _ in range(1000)]
    assert sum(low <= mean <= high for low, high in intervals) >= 920


@pytest.mark.parametrize("n", [5, 30, 200])
def test_a_change_is_covered_where_few_cases_flip(n):
    rng = random.Random(2)
    samples = [rng.choices([-1, 0, 1], [6, 93, 1], k=n) for _ in range(1000)]
    assert sum(low <= -0.05 <= high for low, high in map(paired_interval, samples)) >= 930


@pytest.mark.parametrize(("down", "up"), [(5, 0), (6, 0), (12, 4), (3, 3), (60, 90)])
def test_flips_get_mcnemars_exact_test(down, up):
    expected = stats.binomtest(down, down + up).pvalue
    assert sign_flip_p([-1] * down + [1] * up + [0] * 50) == pytest.approx(expected)


def test_scores_get_scipys_permutation_test():
    changes = [-0.5, -0.25, -1, 0.25, -0.75, -0.25, 0.5, -0.5, -0.25, -0.75]
    expected = stats.permutation_test([changes], sum, permutation_type="samples").pvalue
    assert sign_flip_p(changes) == pytest.approx(expected)


def test_many_flips_get_nearly_the_exact_value():
    expected = stats.binomtest(230, 400).pvalue
    assert sign_flip_p([-1] * 230 + [1] * 170) == pytest.approx(expected, abs=0.001)
    assert sign_flip_p([0, 0]) == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
