"""Measures of agreement with their 95% intervals, a fitted threshold and a corrected pass rate.

The same data always gives the same figures. This module needs the `stats` extra.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from dagjudge.analysis.findings import Finding, Message, Table, roundest
from dagjudge.analysis.ratings import Rating, Ratings
from dagjudge.analysis.stats import (
    Groups,
    Interval,
    Z,
    mean_interval,
    rate_interval,
    student_t,
    wilson,
)
from dagjudge.analysis.totals import Sample
from dagjudge.model.result import passes

_DRAWS = 1000
_FOLDS = 5
_FEWEST_LABELS = 30
_LARGEST_RESAMPLE = 2000


class Measure(NamedTuple):
    """None stands for what the data cannot give."""

    name: str
    value: float | None = None
    low: float | None = None
    high: float | None = None


def rate(name: str, hits: Sequence[bool], groups: Groups = None) -> Measure:
    if not (interval := rate_interval(hits, groups)):
        return Measure(name)
    return Measure(name, sum(hits) / len(hits), *interval)


def of_classes(counts: np.ndarray, worth: float = 1) -> list[Measure]:
    """From a square confusion matrix with a row for each label.

    Where cases come in groups, each is `worth` less than one independent case.
    """
    right, total, used = int(counts.trace()), int(counts.sum()), counts.sum(axis=1) > 0
    accuracy = Measure("Accuracy", right / total, *(wilson(right * worth, total * worth) or ()))
    if used.sum() < 2:
        return [accuracy, Measure("Balanced accuracy"), Measure("Kappa")]

    def balanced(cells: np.ndarray) -> Any:
        return (cells.diagonal(0, -2, -1)[..., used] / cells.sum(-1)[..., used]).mean(-1)

    def kappa(cells: np.ndarray) -> Any:
        shares = cells / cells.sum((-2, -1), keepdims=True)
        chance = (shares.sum(-1) * shares.sum(-2)).sum(-1)
        return (shares.diagonal(0, -2, -1).sum(-1) - chance) / (1 - chance)

    # Jeffreys' prior for two classes. A bootstrap would call 20 right answers of 20 a certainty.
    shape = counts * worth + 2 / counts.size
    tables = np.random.default_rng(0).gamma(shape, size=(_DRAWS, *counts.shape))
    return [
        accuracy,
        _spanning("Balanced accuracy", balanced(counts), balanced(tables)),
        _spanning("Kappa", kappa(counts), kappa(tables)),
    ]


def _pearson(scores: np.ndarray, labels: np.ndarray) -> float:
    # Scaled first, since the squares of a recorded score could overflow.
    return float(np.corrcoef(scores / np.ptp(scores), labels / np.ptp(labels))[0, 1])


_CORRELATIONS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
    "Spearman": lambda x, y: float(stats.spearmanr(x, y).statistic),
    "Kendall": lambda x, y: float(stats.kendalltau(x, y).statistic),
    "Pearson": _pearson,
}


def _auc(scores: np.ndarray, labels: np.ndarray) -> float:
    # scikit-learn's gives the same, and takes four times as long for each resample.
    yes, no = scores[labels == 1], scores[labels == 0]
    return float(stats.mannwhitneyu(yes, no, method="asymptotic").statistic / len(yes) / len(no))


def auc(scores: Sequence[float], labels: Sequence[float], groups: Groups = None) -> Measure:
    return _bootstrapped({"AUC": _auc}, np.array(scores), np.array(labels), groups)[0]


def correlations(
    scores: Sequence[float], labels: Sequence[float], groups: Groups = None
) -> list[Measure]:
    return _bootstrapped(_CORRELATIONS, np.array(scores), np.array(labels), groups)


def within_groups(
    scores: Sequence[float], labels: Sequence[float], groups: Sequence[Hashable]
) -> tuple[list[Measure], int]:
    """The mean of each correlation over the groups that have one, and how many those are."""
    x, y = np.array(scores), np.array(labels)
    usable = [own for own in _members(groups) if _both_vary(x[own], y[own])]
    found = [
        _mean(f"{name} within groups", [measure(x[own], y[own]) for own in usable])
        for name, measure in _CORRELATIONS.items()
    ]
    return found, len(usable)


def _members(groups: Sequence[Hashable]) -> list[list[int]]:
    members = defaultdict(list)
    for position, group in enumerate(groups):
        members[group].append(position)
    return list(members.values())


def _mean(name: str, values: list[float]) -> Measure:
    if len(set(values)) < 2:
        return Measure(name, *values[:1])
    mean, margin = fmean(values), student_t(len(values) - 1) * stdev(values) / len(values) ** 0.5
    return Measure(name, mean, max(-1.0, mean - margin), min(1.0, mean + margin))


def _both_vary(scores: np.ndarray, labels: np.ndarray) -> bool:
    return len(scores) > 1 and scores.min() < scores.max() and labels.min() < labels.max()


def _bootstrapped(
    measures: dict[str, Callable[[np.ndarray, np.ndarray], float]],
    scores: np.ndarray,
    labels: np.ndarray,
    groups: Groups,
) -> list[Measure]:
    """Whole groups are resampled. A resample that happens to hold a single class is passed over."""
    if not _both_vary(scores, labels):
        return [Measure(name) for name in measures]
    members = _members(groups) if groups else None
    n = len(members or scores)
    size = min(n, max(2, _LARGEST_RESAMPLE * n // len(scores)))
    resamples = ((scores[picks], labels[picks]) for picks in _resamples(n, size, members))
    draws = [[f(*pair) for f in measures.values()] for pair in resamples if _both_vary(*pair)]
    # Resamples that are smaller than the data spread wider, and few groups spread too little.
    scale = math.sqrt(size / n)
    if members and n > 1:
        scale *= student_t(n - 1) / Z * math.sqrt(n / (n - 1))
    found = []
    for column, (name, measure) in enumerate(measures.items()):
        value = measure(scores, labels)
        spread = [value + (draw[column] - value) * scale for draw in draws] or [value]
        found.append(_spanning(name, value, np.clip(spread, 0 if name == "AUC" else -1, 1)))
    return found


def _resamples(n: int, size: int, members: list[list[int]] | None) -> Iterator[Any]:
    random = np.random.default_rng(0)
    for _ in range(_DRAWS):
        picks = random.integers(n, size=size)
        yield np.array([m for pick in picks.tolist() for m in members[pick]]) if members else picks


def _spanning(name: str, value: float, draws: Any) -> Measure:
    low, high = np.quantile(draws, [0.025, 0.975])
    if np.isclose(low, high):  # Resamples that never differ say nothing of the next case.
        return Measure(name, float(value))
    return Measure(name, float(value), float(min(low, value)), float(max(high, value)))


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The one with most right answers. It is infinite if failing every case is best."""
    values, codes = np.unique(scores, return_inverse=True)
    cuts = np.append(np.inf, values[::-1])
    gains = np.append(0, np.bincount(codes, 2.0 * labels - 1)[::-1].cumsum())
    if (best := int(gains.argmax())) in (0, len(cuts) - 1):
        return float(cuts[best])
    return roundest(cuts[best + 1], cuts[best])


def thresholds(
    given: Sequence[float], labelled: Sequence[float], current: float | None, groups: Groups = None
) -> Finding:
    scores, labels = np.array(given), np.array(labelled)
    if min(labels.sum(), (1 - labels).sum()) < _FOLDS:
        return Message("Threshold", f"Fitting one needs at least {_FOLDS} labels of each kind.")
    best = best_threshold(scores, labels)
    if math.isinf(best) or best == scores.min():
        return Message("Threshold", "None does better than giving every case the commoner label.")
    folds, passed = _folds(labels, groups), np.zeros(len(scores), dtype=bool)
    if folds.max() < _FOLDS - 1:
        return Message("Threshold", f"Fitting one needs at least {_FOLDS} groups.")
    for held in (folds == fold for fold in range(_FOLDS)):
        passed[held] = scores[held] >= best_threshold(scores[~held], labels[~held])
    rows = [("Best fit", _typed(best), *rate("", (passed == labels).tolist(), groups)[1:])]
    if current is not None:
        hits = [passes(x, current) == y for x, y in zip(given, labelled, strict=True)]
        rows.insert(0, ("In use", _typed(current), *rate("", hits, groups)[1:]))
    note = f"The best fit's accuracy is from {_FOLDS} folds, each judged by a fit to the others."
    return Table("Threshold", ("Which", "Threshold", "Accuracy", "95% from", "to"), rows, note=note)


def _folds(labels: np.ndarray, groups: Groups) -> np.ndarray:
    """Each case's fold. A group stays together, and each fold gets its share of either label."""
    codes: dict[object, int] = {}
    own = np.array(
        [codes.setdefault(g, len(codes)) for g in groups] if groups else range(len(labels))
    )
    means = np.bincount(own, labels) / np.bincount(own)
    order = np.lexsort((np.random.default_rng(0).random(len(means)), means))
    folds: np.ndarray = order.argsort()[own] % _FOLDS
    return folds


def _typed(threshold: float) -> str:
    """As text, so that no renderer rounds it."""
    return repr(float(threshold)).removesuffix(".0")


def corrected_rate(
    labels: Sequence[float], scores: Sequence[float], other_scores: Sequence[float]
) -> tuple[float, Interval]:
    """The pass rate that the labels would give on every case, by prediction-powered inference.

    This is PPI++ (Angelopoulos, Duchi and Zrnic, 2023) for a mean, with two changes for the hundred
    or so labels that people have: Wilson's interval in place of the normal one, and a pseudo-count
    of one mistake. `scores` are those of the labelled cases, and may be on any scale.
    """
    n, others = len(labels), len(other_scores)
    every = np.concatenate([scores, other_scores])
    every = (every - every.min()) / (np.ptp(every) or 1)
    spread = every.var(ddof=1)
    # How far to lean on the judge: not at all where its scores say nothing of the labels.
    slope = np.cov(labels, every[:n])[0, 1] / spread if spread else 0
    weight = max(0, slope) * others / (n + others)
    rate = float(np.clip(np.mean(labels) + weight * (every[n:].mean() - every[:n].mean()), 0, 1))
    # Without the pseudo-count, a judge that happened to make none would seem perfect.
    squares = n * np.var(labels - weight * every[:n]) + min(weight, 1) ** 2
    variance = squares / (n - 1) / n + weight**2 * spread / others
    worth = float(np.clip(rate * (1 - rate) / variance if variance else n, n, n + others))
    interval = wilson(rate * worth, worth)
    assert interval
    return rate, interval


def pass_rates(ratings: Ratings) -> list[Finding]:
    """Nothing unless the labels say yes or no, and some cases have none."""
    if ratings.kind != "yes or no" or not ratings.unlabelled:
        return []
    labelled = {rating.group for rating in ratings.labelled} - {None}
    others = [rating for rating in ratings.unlabelled if rating.group not in labelled]
    labels = _values(ratings.labelled, lambda rating: rating.label)
    if len(labels) < _FEWEST_LABELS:
        what = "labelled groups" if labelled else "labels"
        return [Message("Pass rate", f"A corrected rate needs at least {_FEWEST_LABELS} {what}.")]
    if not others:
        return []
    scores = [_values(cases, lambda rating: rating.given) for cases in (ratings.labelled, others)]
    rate, interval = corrected_rate(labels, *scores)
    rows = [_row("Labels alone", labels), ("Corrected", sum(map(len, scores)), rate, *interval)]
    if (threshold := ratings.threshold) is not None:
        passed = _values(
            ratings.labelled + ratings.unlabelled, lambda r: passes(r.given, threshold)
        )
        rows.insert(0, _row("Judge alone", passed))
    unit = "groups" if labelled else "cases"
    note = (
        "The corrected rate (PPI++) is the one that the labels would give on cases like these. It "
        "assumes that the labelled cases were drawn at random, that the metric was not tuned on "
        f"them, and that {unit} are independent. It says nothing of cases without a score."
    )
    return [
        Table("Pass rate", ("From", unit.capitalize(), "Rate", "95% from", "to"), rows, note=note)
    ]


def _values(cases: Sequence[Rating], value: Callable[[Rating], float]) -> Sequence[float]:
    sample = Sample()
    for rating in cases:
        sample.add(value(rating), rating.group)
    return sample.values()


def _row(source: str, passed: Sequence[float]) -> tuple[str, int, float, float, float]:
    interval = mean_interval(passed)
    assert interval
    return source, len(passed), fmean(passed), *interval
