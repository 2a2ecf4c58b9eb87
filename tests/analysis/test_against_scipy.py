"""Each test and interval that needs no extra, beside SciPy's on seeded random data."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from dagjudge.analysis.stats import sign_flip_p, student_t, two_sample_p, wilson
from dagjudge.tools.tuning.holdout import skill_p

CHANGES = {
    "flips": lambda random, n: random.choice([-1.0, 0, 1], n, p=[0.3, 0.5, 0.2]),
    "thirds": lambda random, n: (random.integers(-3, 3, n) / 3).round(9),
    "normal": lambda random, n: random.normal(-0.2 / n**0.5, 0.2, n),
    "one large": lambda random, n: np.append(-1, random.normal(-0.002 / n**0.5, 0.002, n - 1)),
    "a few large": lambda random, n: np.append([-1, -1, -1, 1], random.normal(-1e-3, 5e-3, n - 4)),
    "every scale": lambda random, n: random.choice([-1, 1], n) * 10 ** random.uniform(-6, 0, n),
}
SCORES = {
    "passes": lambda random, n: 1.0 * (random.random(n) < 0.7),
    "rare failures": lambda random, n: 1.0 * (random.random(n) < 0.95),
    "quarters": lambda random, n: random.integers(5, size=n) / 4,
    "skewed": lambda random, n: random.beta(5, 1, n),
}


def total(values, *_, axis):
    return values.sum(axis).round(7)


def permuted(*samples, kind):
    found = stats.permutation_test(
        samples, total, permutation_type=kind, n_resamples=20_000, batch=2000, rng=0
    )
    return found.pvalue


@pytest.mark.parametrize("n", [7, 14, 60, 160, 400])
@pytest.mark.parametrize("kind", CHANGES)
def test_the_paired_test_is_scipys(kind, n):
    for seed in range(3):
        changes = CHANGES[kind](np.random.default_rng(seed), n)
        expected = permuted(changes, kind="samples")
        assert sign_flip_p(changes.tolist()) == pytest.approx(expected, rel=0.1, abs=0.006)


@pytest.mark.parametrize("small", [140, 1000])
def test_one_large_change_does_not_round_the_others_away(small):
    assert sign_flip_p([-1] + [-0.008] * small) < 1e-30
    assert sign_flip_p([-1, 0.008] + [-0.008] * small) < 1e-30


@pytest.mark.parametrize("sizes", [(20, 20), (200, 10), (30, 300)])
@pytest.mark.parametrize("kind", SCORES)
def test_the_unpaired_test_is_near_scipys(kind, sizes):
    for seed in range(3):
        random = np.random.default_rng(seed)
        first, second = (SCORES[kind](random, n) for n in sizes)
        second[:2] = second.min()
        expected = permuted(first, second, kind="independent")
        found = two_sample_p(first.tolist(), second.tolist())
        assert found == pytest.approx(expected, rel=0.25, abs=0.01)


@pytest.mark.parametrize(("failed", "size"), [(1, 3), (2, 5), (3, 10), (5, 50)])
def test_a_small_window_with_rare_failures_raises_no_false_alarm(failed, size):
    before, window = [0] * 10 + [1] * 990, [0] * failed + [1] * (size - failed)
    exact = 2 * stats.fisher_exact([[failed, size - failed], [10, 990]], "greater").pvalue
    assert exact / 2 < two_sample_p(before, window) < exact * 30


def test_wilsons_interval_and_students_t_are_scipys():
    for n in np.random.default_rng(0).integers(1, 500, 30).tolist():
        expected = stats.binomtest(n // 3, n).proportion_ci(method="wilson")
        assert wilson(n // 3, n) == pytest.approx(tuple(expected))
    for degrees in range(1, 200):
        assert student_t(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_the_test_of_a_tuned_rule_is_fishers(seed):
    random = np.random.default_rng(seed)
    truths = random.random(60) < 0.6
    given = truths ^ (random.random(60) < 0.4)
    cases = [SimpleNamespace(truth=truth, group=n) for n, truth in enumerate(truths.tolist())]
    found = skill_p(cases, [SimpleNamespace(passed=passed) for passed in given.tolist()])
    expected = stats.fisher_exact(stats.contingency.crosstab(truths, given).count, "greater")
    assert found == pytest.approx(expected.pvalue, rel=0.15, abs=0.01)
