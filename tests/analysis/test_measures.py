import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from dagjudge.analysis import measures
from dagjudge.analysis.findings import roundest
from dagjudge.analysis.measures import best_threshold, thresholds


def test_measures_of_classes_are_scikit_learns():
    labels, given = np.random.default_rng(0).integers(3, size=(2, 80))
    found = measures.of_classes(metrics.confusion_matrix(labels, given))
    theirs = (metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.cohen_kappa_score)
    assert [m.value for m in found] == pytest.approx([f(labels, given) for f in theirs])


def test_measures_of_scores_are_scipys_also_with_ties():
    scores, grades = np.random.default_rng(0).integers(5, size=(2, 40)) * 1.0
    theirs = [f(scores, grades)[0] for f in (stats.spearmanr, stats.kendalltau, stats.pearsonr)]
    assert [m.value for m in measures.correlations(scores, grades)] == pytest.approx(theirs)
    labels = 1.0 * (grades > 2)
    assert measures.auc(scores, labels).value == pytest.approx(
        metrics.roc_auc_score(labels, scores)
    )


def test_the_intervals_of_classes_cover_the_truth():
    shares, random = np.array([[0.15, 0.05], [0.04, 0.76]]), np.random.default_rng(0)
    truths = [m.value for m in measures.of_classes(shares * 10_000)]
    samples = (random.multinomial(100, shares.ravel()).reshape(2, 2) for _ in range(400))
    covered = [
        [m.low <= truth <= m.high for m, truth in zip(measures.of_classes(s), truths, strict=True)]
        for s in samples
    ]
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.03)


def test_a_faultless_sample_is_no_certainty():
    assert all(m.low < 0.95 and m.high == 1 for m in measures.of_classes(np.diag([10, 10])))
    assert measures.auc([0, 0.1, 0.8, 1], [0, 0, 1, 1]) == ("AUC", 1, None, None)


def test_much_data_gets_an_interval_of_the_right_width():
    random, n = np.random.default_rng(0), 20_000
    labels = random.integers(2, size=n) * 1.0
    found = measures.auc(random.random(n), labels)
    assert found.high - found.low == pytest.approx(2 * 1.96 / np.sqrt(3 * n), rel=0.1)


def test_groups_that_do_not_vary_are_left_out():
    scores, labels = [1, 2, 3, 7, 8, 9, 5, 5], [7, 8, 9, 1, 3, 2, 1, 2]
    (spearman, *_), used = measures.within_groups(scores, labels, "aaabbbcc")
    assert (spearman.value, used) == (pytest.approx(0.75), 2)


@pytest.mark.parametrize(
    ("above", "at_most", "typed"),
    [(0.5, 0.666666667, 0.6), (0.75, 1, 1), (0.91, 0.9199, 0.919), (-3.5, -3.41, -3.41)],
)
def test_a_cutoff_is_short_and_moves_no_case(above, at_most, typed):
    assert roundest(above, at_most) == typed


def test_the_best_threshold_parts_the_labels():
    assert best_threshold(np.array([0.1, 0.62, 0.74, 0.9]), np.array([0, 0, 1, 1])) == 0.7


def test_a_threshold_fitted_to_noise_gets_no_credit():
    random = np.random.default_rng(0)
    tables = (thresholds(random.random(30), [0, 1] * 15, None) for _ in range(40))
    accuracies = [table.rows[0][2] for table in tables if hasattr(table, "rows")]
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.05)
