"""Two runs, case by case: what changed, whether it is noise, and at which node."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from dagjudge.analysis.fields import left_out, main_metrics
from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.analysis.flips import (
    Direction,
    Flip,
    flips_by_case,
    flips_by_node,
    flips_of,
)
from dagjudge.analysis.label_file import Labels
from dagjudge.analysis.label_matching import LabelSet, agrees, truths_of
from dagjudge.analysis.pairing import (
    Pair,
    Scores,
    differences,
    may_hide_a_fall,
    note_on_tries,
    pair_cases,
    shared_metrics,
    unscored,
)
from dagjudge.analysis.sources import RunSource, as_run
from dagjudge.analysis.stats import LEVEL, Interval, holm, paired_interval, sign_flip_p
from dagjudge.analysis.totals import Sample
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.run import Run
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


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """True if it is complete and nothing got significantly worse."""

    changes: list[Change]
    flips: list[Flip]
    notes: list[str]
    """Which cases were left out, and how the rules or judges differ."""
    complete: bool
    """False if a regression could be hidden: the new run erred, was stopped, skipped far more, or
    lacks a metric or many cases; or the old run's errors leave a metric nothing to compare."""
    metrics: list[str]
    runs: tuple[Run, Run] = field(repr=False, compare=False)
    pairs: list[Pair] = field(repr=False, compare=False)
    """The positions of each case, or of its tries, in the two runs."""

    @property
    def regressed(self) -> bool:
        return any(change.verdict == "worse" for change in self.changes)

    def __bool__(self) -> bool:
        """So that `assert compare(old, new)` means what it seems to."""
        return self.complete and not self.regressed

    def __str__(self) -> str:
        by_labels = any(change.measure == "agreement" for change in self.changes)
        if worse := self._metrics("worse"):
            if by_labels:
                return f"The new rule agrees significantly worse with the labels in {worse}."
            return f"A significant regression in {worse}."
        if not self.complete:
            return "Undecided: what was not scored in both runs could hide a regression."
        if by_labels and (better := self._metrics("better")):
            return f"The new rule agrees significantly better with the labels in {better}."
        if by_labels:
            return "The labels do not show that either rule agrees better."
        return "No significant regression." if self.changes else "There are no scores to test."

    def findings(self) -> list[Finding]:
        """The comparison as tables, for a report."""
        columns = ["Pairs", "Errors", "Old", "New", "Change", "95% interval", "p", "Verdict"]
        rows = [
            [c.metric, c.measure, c.pairs, c.errors, *c.cells(), c.verdict] for c in self.changes
        ]
        found: list[Finding] = (
            [Table("Changes", ["Metric", "Measure", *columns], rows)] if rows else []
        )
        if self.flips:
            found += [flips_by_node(self.flips), flips_by_case(self.flips)]
        return [*found, Message("Notes", "\n".join(self.notes))] if self.notes else found

    def cases_of(self, flip: Flip) -> tuple[CaseResult, CaseResult]:
        """The flipped case in the old run and in the new."""
        return self.runs[0].cases[flip.positions[0]], self.runs[1].cases[flip.positions[1]]

    def results(self, metrics: Sequence[str]) -> dict[str, tuple[list[Result], list[Result]]]:
        """For each metric, the old and the new results of the cases that both runs have."""
        found: dict[str, tuple[list[Result], list[Result]]] = {name: ([], []) for name in metrics}
        for side, run in enumerate(self.runs if found else ()):
            paired = {position for pair in self.pairs for position in pair[side]}
            for position, case in enumerate(run.cases):
                for name in found.keys() & case.results.keys() if position in paired else ():
                    found[name][side].append(case.results[name])
        return found

    def _metrics(self, verdict: str) -> str:
        return ", ".join(dict.fromkeys(c.metric for c in self.changes if c.verdict == verdict))


def compare(
    old: RunSource,
    new: RunSource,
    *,
    metrics: Sequence[str] = (),
    group: str | None = None,
    labels: Labels | None = None,
    positive: Any = None,
) -> Comparison:
    """Pair the cases of two runs by id, and test whether each metric changed.

    Args:
        old: The run, or run file, to compare with.
        new: The one in question.
        metrics: Only these, in place of all that both runs have.
        group: The path that says which cases are tries of one. Groups are then paired and tested.
        labels: A labels file or its rows. The test is then which run's rule agrees better with
            them, and not which run has the higher scores.
        positive: The label that means a pass, if not yes.
    """
    runs = as_run(old), as_run(new)
    label_set = None if labels is None else LabelSet.of(labels)
    names = shared_metrics(runs, metrics, label_set)
    before, after = (Scores(run, names, group) for run in runs)
    pairs, notes, has_most = pair_cases(before, after, by_group=bool(group and not label_set))
    notes += [*note_on_tries(runs, group), *differences(*runs, names)]
    if not pairs or not names:
        lacking = "metric" if pairs else "group" if group else "case"
        raise DagjudgeError("\n".join([f"The runs have no {lacking} in common.", *notes]))

    changes: list[Change] = []
    directions: dict[str, dict[int, Direction]] = {}
    is_complete = has_most and bool(
        metrics or label_set or len(names) == len(main_metrics(runs[0]))
    )
    for name in names:
        is_complete &= not may_hide_a_fall(name, before, after, pairs)
        if label_set:
            found = compare_agreement(
                *(Labelled(s, name, label_set, positive) for s in (before, after))
            )
            changes.append(found.change)
            directions[name] = found.directions
            notes += found.notes
            continue
        if any(causes := [unscored(name, before, after, pair) for pair in pairs]):
            notes.append(f"`{name}` is compared on {left_out(causes)}")
        changes += score_changes(name, before, after, pairs)
    return Comparison(
        changes=with_verdicts(changes),
        flips=flips_of(names, before, after, pairs, directions),
        notes=notes,
        complete=is_complete,
        metrics=names,
        runs=runs,
        pairs=pairs,
    )


class Labelled:
    """One run's results for a metric, beside their labels."""

    def __init__(self, scores: Scores, metric: str, labels: LabelSet, positive: Any) -> None:
        self.scores, self.metric = scores, metric
        self.matches = labels.match(scores.run, metric)
        self.matches.require_some(metric)
        self.truths = truths_of(self.matches, metric, positive)
        self.outputs: dict[tuple[str, str], list[int]] = defaultdict(list)
        """The positions that each labelled output has, by id and digest."""
        for position in self.truths:
            match = self.matches.by_position[position]
            self.outputs[match.label.id, match.digest].append(position)

    def cause(self, output: tuple[str, str]) -> str | None:
        """Why this output does not count."""
        if not (own := self.outputs.get(output)):
            return "that only one run has with this output"
        aside = next(filter(None, (self.matches.by_position[n].aside for n in own)), None)
        return aside or self.scores.outcome(self.metric, tuple(own)).cause

    def share_right(self, output: tuple[str, str]) -> float | None:
        outcomes = [
            (self.truths[n], self.scores.outcomes[self.metric][n])
            for n in self.outputs.get(output, ())
        ]
        hits = [agrees(truth, one.passed, one.label) for truth, one in outcomes if not one.cause]
        return fmean(hits) if hits else None

    def agreement(self) -> float | None:
        """Over all the outputs that count."""
        sample, groups = Sample(), self.scores.groups or self.scores.ids
        for output, own in self.outputs.items():
            if not self.cause(output) and (share := self.share_right(output)) is not None:
                sample.add(share, groups[own[0]])
        return sample.mean()

    def mistakes(self, outputs: list[tuple[str, str]]) -> str:
        """Empty for classes."""
        own = [n for output in outputs for n in self.outputs[output]]
        if not isinstance(self.truths[own[0]], bool):
            return ""
        seen = [(self.truths[n], self.scores.outcomes[self.metric][n].passed) for n in own]
        return f"{seen.count((False, 1)):,} passed and {seen.count((True, 0)):,} failed"


@dataclass(frozen=True)
class Agreement:
    change: Change
    directions: dict[int, Direction]
    """For positions in the new run, whether it agrees with the label more or less than before."""
    notes: list[str]


def compare_agreement(old: Labelled, new: Labelled) -> Agreement:
    outputs = list(old.outputs | new.outputs)
    causes = [new.cause(output) or old.cause(output) for output in outputs]
    counts = f"`{new.metric}` is held to the labels of {left_out(causes)}"
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    directions: dict[int, Direction] = {}
    for output, cause in zip(outputs, causes, strict=True):
        was, now = old.share_right(output), new.share_right(output)
        if was is None or now is None:
            continue
        own = new.outputs[output]
        way: Direction = "better" if now > was else "worse" if now < was else "relabelled"
        directions |= dict.fromkeys(own, way)
        if not cause:
            groups[(new.scores.groups or new.scores.ids)[own[0]]].append((was, now))
    if not groups:
        raise DagjudgeError(
            f"{counts} Labels tell two rules apart only where both judged the same output."
        )
    change = change_of(
        new.metric,
        "agreement",
        [fmean(was for was, _ in own) for own in groups.values()],
        [fmean(now for _, now in own) for own in groups.values()],
        errors=causes.count("in error"),
        tries=max(map(len, groups.values())) * new.scores.run.repeat,
    )
    counted_outputs = [output for output, cause in zip(outputs, causes, strict=True) if not cause]
    was_wrong, is_wrong = old.mistakes(counted_outputs), new.mistakes(counted_outputs)
    notes = [
        counts,
        is_wrong
        and f"Against their labels, {was_wrong} by the old rule, and {is_wrong} by the new.",
        new.matches.note(with_aside=False),
    ]
    return Agreement(change, directions, list(filter(None, notes)))
