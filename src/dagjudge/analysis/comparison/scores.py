"""What a comparison keeps of a run: a few numbers for each case, read in one pass."""

import json
from array import array
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from dagjudge.analysis.fields import absence
from dagjudge.analysis.groups import grouping
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run
from dagjudge.model.values import composed, plain

NO_INPUT, NO_CASE = 0, -1
Positions = tuple[int, ...]
"""Of one case, or of the tries of one, in their run."""


class Outcome(NamedTuple):
    cause: str | None
    """Why there is no result to count."""
    score: float | None = None
    passed: float | None = None
    """Of several tries, the share that passed."""
    label: str | None = None


class Scores:
    """Each case's id, input and group, and its outcome for each of these metrics."""

    def __init__(self, run: Run, metrics: Sequence[str], group: str | None = None) -> None:
        self.run = run
        self.ids: list[str] = []
        self.inputs = array("q")
        """A hash of each."""
        self.groups: list[str] = []
        """Empty without `group`. The tries of a run with repeats are known by their id."""
        self.outcomes: dict[str, list[Outcome]] = {name: [] for name in metrics}
        group_of = grouping(run, group) if group else None
        known: dict[Outcome, Outcome] = {}
        for case in run.cases:
            self.ids.append(composed(case.id))
            self.inputs.append(_input_hash(case))
            if group_of:
                self.groups.append(group_of(case))
            for name, outcomes in self.outcomes.items():
                outcome = _outcome(case, name)
                outcomes.append(known.setdefault(outcome, outcome))

    def outcome(self, metric: str, positions: Positions) -> Outcome:
        """Of several tries, the mean of those that were scored, and their commonest label."""
        outcomes = self.outcomes[metric]
        if len(positions) == 1:
            return outcomes[positions[0]]
        if not (scored := [outcomes[n] for n in positions if not outcomes[n].cause]):
            return outcomes[positions[0]]
        scores = [one.score for one in scored if one.score is not None]
        passes = [one.passed for one in scored if one.passed is not None]
        labels = [one.label for one in scored]
        label = max(sorted(set(labels), key=str), key=labels.count)
        score, passed = (fmean(values) if values else None for values in (scores, passes))
        return Outcome(None, score, passed, label)

    def causes(self, metric: str, positions: Positions) -> list[str | None]:
        return [self.outcomes[metric][position].cause for position in positions]


def _outcome(case: CaseResult, metric: str) -> Outcome:
    if cause := absence(case, metric):
        return Outcome(cause)
    result = case.results[metric]
    passed = None if result.passed is None else float(result.passed)
    return Outcome(None, result.score, passed, result.label)


def _input_hash(case: CaseResult) -> int:
    if case.case is None:
        return NO_CASE
    if (given := case.case.input) is None:
        return NO_INPUT
    return hash((given if isinstance(given, str) else json.dumps(plain(given), sort_keys=True),))
