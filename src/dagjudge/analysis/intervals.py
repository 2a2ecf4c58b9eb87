"""95% intervals for rates and scores, in closed form so that they need no extra."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean

Interval = tuple[float, float]
Z = NormalDist().inv_cdf(0.975)


def wilson(successes: float, n: float) -> Interval | None:
    """For a rate. None where nothing was counted."""
    if not n:
        return None
    rate = successes / n
    return _floor(rate, rate, n), 1 - _floor(1 - rate, 1 - rate, n)


def mean_interval(values: Iterable[float]) -> Interval | None:
    """For the mean of scores. None for no values, or for numbers that are not from 0 to 1.

    It is Wilson's interval where every score is 0 or 1, and nears the normal one as scores get
    many. Equal scores still give it a width, since the next case may score anything.
    """
    scores = list(values)
    if not scores or not all(0 <= score <= 1 for score in scores):
        return None
    mean, n = fmean(scores), len(scores)
    low = _floor(mean, fmean(score**2 for score in scores), n)
    return low, 1 - _floor(1 - mean, fmean((1 - score) ** 2 for score in scores), n)


def _floor(mean: float, mean_square: float, n: float) -> float:
    """The least true mean that a score test accepts, were the unseen cases all to score 0."""
    if mean <= 0:
        return 0.0
    # The lower root of n·(mean - m)² = Z²·(m·mean_square/mean - m²).
    a, b, c = n + Z**2, 2 * n * mean + Z**2 * mean_square / mean, n * mean**2
    return min(mean, 2 * c / (b + math.sqrt(max(0, b * b - 4 * a * c))))


def paired_interval(differences: Sequence[float]) -> Interval:
    """For the mean change of paired scores, with one imagined change of +1 and one of -1.

    Those keep it honest where few cases changed. For rates it is Bonett and Price's interval.
    """
    n = len(differences) + 2
    mean = math.fsum(differences) / n
    variance = (math.fsum(change**2 for change in differences) + 2) / n - mean**2
    margin = Z * math.sqrt(variance / n)
    return max(-1.0, mean - margin), min(1.0, mean + margin)
