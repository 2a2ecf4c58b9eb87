"""The labels that are held back, and the one test that they are used for."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from operator import eq
from statistics import NormalDist

from dagjudge.analysis.fields import meaning
from dagjudge.analysis.intervals import Interval, rate_interval
from dagjudge.analysis.significance import LEVEL, sign_flip_p
from dagjudge.model.result import Result
from dagjudge.tools.tuning.candidates import LabelledCase

_SHUFFLES = 1999
FEWEST_GROUPS = math.ceil(-math.log2(LEVEL))
"""With fewer, not even mending them all would be significant."""


def is_held_back(group: str) -> bool:
    """For half of all names. A group never changes sides, whatever labels are added later."""
    return blake2b(group.encode(errors="backslashreplace"), digest_size=1).digest()[0] % 2 == 1


@dataclass(frozen=True, kw_only=True)
class Errors:
    """How many of some labelled cases a rule gets wrong."""

    wrong: int
    cases: int
    interval: Interval | None

    @classmethod
    def of(cls, cases: Sequence[LabelledCase], results: Sequence[Result]) -> "Errors":
        misses = [not one.is_met_by(result) for one, result in zip(cases, results, strict=True)]
        interval = rate_interval(misses, [one.group for one in cases])
        return cls(wrong=sum(misses), cases=len(cases), interval=interval)

    @property
    def rate(self) -> float | None:
        return self.wrong / self.cases if self.cases else None


def gain_p(cases: Sequence[LabelledCase], old: Sequence[Result], new: Sequence[Result]) -> float:
    """The one-sided p-value that the new rule makes fewer mistakes."""
    trio = zip(cases, old, new, strict=True)
    gains = _by_group(cases, (one.is_met_by(now) - one.is_met_by(was) for one, was, now in trio))
    return sign_flip_p(gains) / 2 if sum(gains) > 0 else 1.0


def skill_p(cases: Sequence[LabelledCase], results: Sequence[Result]) -> float:
    """The one-sided p-value that the results follow the labels at all.

    A rule can make fewer mistakes just by giving the commoner label more often, even where the
    labels are random. This tests the agreement beyond chance, which is the numerator of kappa.
    """
    truths = [one.truth for one in cases]
    given = [r.passed if isinstance(truths[0], bool) else meaning(r.label) for r in results]
    if len({one.group for one in cases}) == len(cases):
        return _shuffled_p(given, truths)
    n, labelled, judged = len(cases), Counter[object](truths), Counter[object](given)
    chance = sum(count * judged[truth] for truth, count in labelled.items()) / n**2
    pairs = zip(given, truths, strict=True)
    beyond = ((a == b) - labelled[a] / n - judged[b] / n + chance for a, b in pairs)
    sums = _by_group(cases, beyond)
    spread = math.sqrt(math.fsum(part**2 for part in sums))
    return NormalDist().cdf(-math.fsum(sums) / spread) if spread > 1e-9 else 1.0


def _shuffled_p(given: Sequence[object], truths: Sequence[object]) -> float:
    """A permutation test, which needs fewer cases of the rarer label, but independent ones."""
    hits, draw = sum(map(eq, given, truths)), random.Random(0)
    shuffles = (draw.sample(truths, len(truths)) for _ in range(_SHUFFLES))
    return (1 + sum(sum(map(eq, given, other)) >= hits for other in shuffles)) / (1 + _SHUFFLES)


def _by_group(cases: Sequence[LabelledCase], values: Iterable[float]) -> list[float]:
    sums: dict[str, float] = defaultdict(float)
    for one, value in zip(cases, values, strict=True):
        sums[one.group] += value
    return list(sums.values())
