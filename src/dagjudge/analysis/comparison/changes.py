"""How far a figure moved between two runs, and whether that is more than noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from dagjudge.analysis.comparison.pairing import Pair
from dagjudge.analysis.comparison.scores import Scores
from dagjudge.analysis.findings import span
from dagjudge.analysis.intervals import Interval, paired_interval
from dagjudge.analysis.significance import LEVEL, holm, sign_flip_p
from dagjudge.model.values import DECIMALS

Measure = Literal["mean score", "pass rate", "agreement"]
_FEWEST_CHANGED = 6
"""With fewer changed cases a figure cannot be significant, so it need not be counted as a test."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """One figure of one metric, over the cases that both runs scored."""

    metric: str
    measure: Measure
    pairs: int
    """Of cases or, where cases are tried several times, of groups."""
    changed: int
    errors: int
    """Pairs with an error in either run."""
    old: float
    new: float
    difference: float
    interval: Interval
    p_value: float
    """Two-sided, and adjusted for the number of changes tested."""
    verdict: Literal["worse", "better", "within noise"] = "within noise"

    def cells(self) -> list[str | float | None]:
        return [self.old, self.new, self.difference, span(self.interval), self.p_value]


def score_changes(metric: str, old: Scores, new: Scores, pairs: Sequence[Pair]) -> Iterator[Change]:
    scores: tuple[list[float], list[float]] = [], []
    passes: tuple[list[float], list[float]] = [], []
    errors, tries = 0, 1
    for before, after in pairs:
        errors += "in error" in old.causes(metric, before) + new.causes(metric, after)
        tries = max(tries, min(len(before), len(after)))
        a, b = old.outcome(metric, before), new.outcome(metric, after)
        for (olds, news), was, now in ((scores, a.score, b.score), (passes, a.passed, b.passed)):
            if was is not None and now is not None:
                olds.append(was)
                news.append(now)
    # A yes-or-no metric has one figure, and testing it twice would only cost power.
    if scores != passes:
        yield change_of(metric, "mean score", *scores, errors=errors, tries=tries)
    if passes[0]:
        yield change_of(metric, "pass rate", *passes, errors=errors, tries=tries)


def change_of(
    metric: str,
    measure: Measure,
    old: Sequence[float],
    new: Sequence[float],
    *,
    errors: int,
    tries: int,
) -> Change:
    """From paired values, each the mean of up to so many `tries`. It has no verdict yet."""
    moves = [round(b - a, DECIMALS) or 0.0 for a, b in zip(old, new, strict=True)]
    changed = sum(map(bool, moves))
    # A group seldom moves all the way, so its pseudo-count is a usual move, or one try's flip.
    usual = math.sqrt(math.fsum(move**2 for move in moves) / changed) if changed else 1
    return Change(
        metric=metric,
        measure=measure,
        pairs=len(moves),
        changed=changed,
        errors=errors,
        old=round(fmean(old), DECIMALS),
        new=round(fmean(new), DECIMALS),
        difference=round(fmean(moves), DECIMALS) + 0.0,
        interval=paired_interval(moves, max(usual, 1 / tries)),
        p_value=sign_flip_p(moves),
    )


def with_verdicts(changes: Sequence[Change]) -> list[Change]:
    """Tested together, so that the chance of any false alarm among them is that of one test."""
    judged = list(changes)
    tested = [n for n, change in enumerate(changes) if change.changed >= _FEWEST_CHANGED]
    for n, p in zip(tested, holm([changes[n].p_value for n in tested]), strict=True):
        judged[n] = replace(changes[n], p_value=p)
        if p < LEVEL:
            judged[n] = replace(
                judged[n], verdict="worse" if judged[n].difference < 0 else "better"
            )
    return judged
