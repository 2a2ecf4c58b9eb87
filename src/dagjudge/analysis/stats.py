"""95% intervals and tests of significance. They need no extra, since every run uses them."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from importlib.util import find_spec
from statistics import NormalDist, fmean

from dagjudge.errors import DagjudgeError, lacks_extra

Interval = tuple[float, float]
Groups = Sequence[Hashable] | None
"""The group of each case, or None if the cases are independent."""
Z = NormalDist().inv_cdf(0.975)
LEVEL = 0.05
_MOST_EXACT = 150
_MOST_STEPS = 2000
_FRACTIONS = 277_200
"""A common denominator of the usual scores: hundredths, sixteenths, and shares of up to 12."""


def require_stats(what: str) -> None:
    if not all(map(find_spec, ("numpy", "scipy", "sklearn"))):
        raise DagjudgeError(lacks_extra(what, "stats"))


def wilson(successes: float, n: float) -> Interval | None:
    """For a rate. None where nothing was counted."""
    if not n:
        return None
    rate = successes / n
    return _floor(rate, rate, n), 1 - _floor(1 - rate, 1 - rate, n)


def rate_interval(hits: Sequence[float], groups: Groups = None) -> Interval | None:
    """Wilson's, for as many independent cases as these are worth."""
    worth = case_worth(hits, groups)
    return wilson(math.fsum(hits) * worth, len(hits) * worth)


def case_worth(values: Sequence[float], groups: Groups) -> float:
    """What one case is worth for the mean of these values: 1 over the design effect.

    It is 1 for independent cases, and at least what it would be if a group's cases were copies.
    """
    if not groups:
        return 1
    mean, sizes = fmean(values), Counter(groups)
    sums: dict[Hashable, float] = defaultdict(float)
    for value, group in zip(values, groups, strict=True):
        sums[group] += value - mean
    least = len(values) / sum(size**2 for size in sizes.values())
    alone = math.fsum((value - mean) ** 2 for value in values)
    if not alone or (n := len(sizes)) < 2:
        return least
    # The spread between groups is itself an estimate, and a poor one where they are few.
    together = math.fsum(s**2 for s in sums.values()) * n / (n - 1) * (student_t(n - 1) / Z) ** 2
    return max(least, alone / max(alone, together))


def student_t(degrees: float) -> float:
    """What stands for `Z` where the spread is estimated, by Fisher's expansion."""
    if degrees < 3:
        return 12.706 if degrees < 2 else 4.303
    return Z + sum(term / degrees**n for n, term in enumerate((2.3723, 2.8225, 2.5558, 1.5895), 1))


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


def paired_interval(differences: Sequence[float], pseudo: float = 1) -> Interval:
    """For the mean change of paired scores, with two pseudo-counts: a rise and a fall by `pseudo`.

    Those keep it honest where few cases changed. For rates it is Bonett and Price's interval.
    """
    n = len(differences) + 2
    mean = math.fsum(differences) / n
    variance = (math.fsum(change**2 for change in differences) + 2 * pseudo**2) / n - mean**2
    margin = Z * math.sqrt(variance / n)
    return max(-1.0, mean - margin), min(1.0, mean + margin)


def sign_flip_p(differences: Sequence[float]) -> float:
    """The two-sided p-value of the paired permutation test. For passes it is McNemar's test.

    If two systems are equal, each difference is as likely to have the other sign. Every choice of
    signs is counted for the 150 largest changes. The sum of any others is taken to be normal.
    """
    sign = -1 if math.fsum(differences) > 0 else 1
    changes = sorted((sign * change for change in differences if change), key=abs, reverse=True)
    large, small = changes[:_MOST_EXACT], changes[_MOST_EXACT:]
    # The question is how often the rises add up to no more than they do here. Sizes are rounded
    # on the scale of that sum, so that one large change cannot round the others away.
    if not (rises := math.fsum(change for change in changes if change > 0)):
        return min(1.0, math.ldexp(2, -len(changes)))
    step = max(_spacing(changes), min(rises, math.fsum(map(abs, large))) / _MOST_STEPS)
    sizes = [max(1, round(abs(change) / step)) for change in large]
    limit = sum(size for size, change in zip(sizes, large, strict=True) if change > 0)
    limit += round(math.fsum(change for change in small if change > 0) / step)
    chances = [1.0] + [0.0] * min(limit, sum(sizes))
    for size in sizes:
        chances[size:] = [a + b for a, b in zip(chances[size:], chances, strict=False)]
    if small:
        mean, spread = math.fsum(map(abs, small)) / step / 2, math.hypot(*small) / step / 2
        chances = [c * _below((limit + 0.5 - n - mean) / spread) for n, c in enumerate(chances)]
    return min(1.0, math.ldexp(2 * math.fsum(chances), -len(sizes)))


def two_sample_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p-value of the permutation test for scores that cannot be paired.

    It fits three moments of the test's distribution. The normal approximation would raise false
    alarms where one sample is small and failures are rare.
    """
    counts, n, total = Counter([*first, *second]), len(first), len(first) + len(second)
    mean = math.fsum(value * count for value, count in counts.items()) / total
    variance, third = (
        math.fsum((value - mean) ** power * count for value, count in counts.items()) / total
        for power in (2, 3)
    )
    gap, least = math.fsum(first) - n * mean, min(counts)
    beyond = abs(gap) - _spacing([value - least for value in counts]) / 2
    if beyond < 1e-9 or total < 3:
        return 1.0
    share = n * (total - n) / (total - 1)
    z = beyond / math.sqrt(variance * share)
    skew = math.copysign(1, gap) * third / variance**1.5 * (total - 2 * n) / (total - 2)
    if (skew := skew / math.sqrt(share)) > 1e-6:  # Wilson and Hilferty's cube root.
        z = 6 / skew * (math.cbrt(1 + skew * z / 2) - 1) + skew / 6
    return min(1.0, 2 * max(_below(-z), math.exp(-_log_choices(total, n))))


def _log_choices(total: int, n: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(n + 1) - math.lgamma(total - n + 1)


def _spacing(values: Sequence[float]) -> float:
    """The largest step of which all the values are multiples, or 0 if they lie on no usual grid."""
    multiples = {value * _FRACTIONS for value in values if value}
    if any(abs(m - round(m)) > 1e-3 or not round(m) for m in multiples):
        return 0.0
    return math.gcd(*map(round, multiples)) / _FRACTIONS


def _below(z: float) -> float:
    """The normal distribution's share below `z`, also where it is tiny."""
    return math.erfc(-z / math.sqrt(2)) / 2


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among them stays at the level of one."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[position]))
        adjusted[position] = floor
    return adjusted
