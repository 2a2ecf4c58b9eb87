"""Which cases of two runs are the same case, and what else differs between the runs."""

import json
from array import array
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from dagjudge.analysis.fields import absence, choose_metric, grouping, main_metrics
from dagjudge.analysis.gates import flaw_of
from dagjudge.analysis.label_matching import LabelSet
from dagjudge.analysis.stats import sign_flip_p
from dagjudge.errors import DagjudgeError, listed
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run
from dagjudge.model.values import brief, composed, counted, plain

NO_INPUT, NO_CASE = 0, -1
Positions = tuple[int, ...]
"""Of one case, or of the tries of one, in their run."""
Pair = tuple[Positions, Positions]
_LEAST_PAIRED = 0.8
_LEVEL_OF_LOSS = 0.01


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


class Pairing(NamedTuple):
    pairs: list[Pair]
    """In the new run's order."""
    notes: list[str]
    """A sentence for each thing that is left out or odd."""
    has_most: bool
    """Few of the old run's cases are without a pair."""


def shared_metrics(
    runs: Sequence[Run], wanted: Sequence[str], labels: LabelSet | None
) -> list[str]:
    """Those that are wanted, or else that the labels are for, or else that all the runs have."""
    last = runs[-1]
    in_all = set.intersection(*(set(main_metrics(run)) for run in runs))
    shared = [name for name in main_metrics(last) if name in in_all]
    wanted = [wanted] if isinstance(wanted, str) else wanted
    if not wanted and labels and len(shared) > 1:
        return labels.metrics(shared) or [choose_metric(last)]
    names = list(dict.fromkeys(choose_metric(run, name) for name in wanted for run in runs))
    if reported := [name for name in names if name not in in_all]:
        raise DagjudgeError(f"`{reported[0]}` is a reported node. Only metrics are compared.")
    return names or shared


def note_on_tries(runs: Sequence[Run], group: str | None) -> list[str]:
    has_tries = bool(group) or any(run.repeat > 1 for run in runs)
    return ["The tries of a case count as one in the tests and intervals."] * has_tries


def pair_cases(old: Scores, new: Scores, *, by_group: bool = False) -> Pairing:
    if by_group:
        before, after = _positions(old.groups), _positions(new.groups)
        pairs = [(before[key], own) for key, own in after.items() if key in before]
        notes = _lone(before, after, "group")
    else:
        pairs, notes = _pair_by_id(old, new)
    has_most = covers_most(old, (own for own, _ in pairs))
    return Pairing(pairs, list(filter(None, notes)), has_most)


def covers_most(scores: Scores, paired: Iterable[Positions]) -> bool:
    return sum(map(len, paired)) >= _LEAST_PAIRED * len(scores.ids)


def _pair_by_id(old: Scores, new: Scores) -> tuple[list[Pair], list[str]]:
    before, after = _positions(old.ids), _positions(new.ids)
    sides = (old, before), (new, after)
    repeated = dict.fromkeys(
        id for scores, ids in sides for id, own in ids.items() if len(own) > scores.run.repeat
    )
    is_numbered = not repeated and all(
        id == str(number) for _, ids in sides for number, id in enumerate(ids, 1)
    )
    # `--where` keeps the row numbers, so two parts of one file share none.
    are_parts = before.keys().isdisjoint(after) and all(map(str.isdigit, (*before, *after)))
    if (is_numbered or are_parts) and (by_input := _pair_by_input(old, before, new, after)):
        note = "The ids are row numbers, so the cases are paired by their inputs."
        if lone := len(before) + len(after) - 2 * len(by_input):
            note += f" Left out, since only one run has them: {counted(lone, 'input')}."
        return by_input, [note]
    shared = [id for id in after if id in before and id not in repeated]
    edited = [id for id in shared if _differ(old.inputs[before[id][0]], new.inputs[after[id][0]])]
    notes = [_ids("Left out, since several cases share the id", list(repeated))]
    if repeated:
        notes.append("If those are tries of one case, say so with `--group id`.")
    notes += _lone(before, after, "id")
    if shared and is_numbered:
        notes.append("The ids are row numbers, so the cases are paired by their place.")
        notes.append(_ids("Left out, since the inputs at that place differ", edited))
        for id in edited:
            del before[id]
    else:
        notes.append(_ids("Paired although their inputs differ", edited))
    return [(before[id], after[id]) for id in shared if id in before], notes


def _positions(keys: Iterable[str]) -> dict[str, Positions]:
    found: dict[str, Any] = {}
    for position, key in enumerate(keys):
        found.setdefault(key, []).append(position)
    for key, own in found.items():
        found[key] = tuple(own)
    return found


def _pair_by_input(
    old: Scores, before: dict[str, Positions], new: Scores, after: dict[str, Positions]
) -> list[Pair]:
    """So that an inserted row shifts nothing. There are none unless inputs tell the cases apart."""
    was, now = (
        {scores.inputs[own[0]]: own for own in ids.values()}
        for scores, ids in ((old, before), (new, after))
    )
    is_lacking = any(key in inputs for key in (NO_CASE, NO_INPUT) for inputs in (was, now))
    if is_lacking or (len(was), len(now)) != (len(before), len(after)):
        return []
    return [(was[key], own) for key, own in now.items() if key in was]


def _differ(old_input: int, new_input: int) -> bool:
    return old_input != new_input and NO_CASE not in (old_input, new_input)


def _lone(before: dict[str, Positions], after: dict[str, Positions], noun: str) -> list[str]:
    return [
        _ids(
            f"Left out, since only the {side} run has them",
            [k for k in own if k not in other],
            noun,
        )
        for side, own, other in (("old", before, after), ("new", after, before))
    ]


def _ids(what: str, ids: Sequence[str], noun: str = "id") -> str:
    shown = ", ".join(brief(id, 40) for id in ids[:5]) + ", …" * (len(ids) > 5)
    return f"{what}: {counted(len(ids), noun)} ({shown})." if ids else ""


def unscored(metric: str, old: Scores, new: Scores, pair: Pair) -> str | None:
    """Why a pair has nothing to compare."""
    was, now = old.outcome(metric, pair[0]).cause, new.outcome(metric, pair[1]).cause
    if was == now:
        return was and f"{was} in both runs"
    return f"{now} in the new run" if now else f"{was} in the old run"


def may_hide_a_fall(metric: str, old: Scores, new: Scores, pairs: Sequence[Pair]) -> bool:
    """The new run is not whole, errors leave no pair, or clearly fewer cases are scored.

    The last happens when an application's outputs go empty.
    """
    if new.run.stopped or new.run.summary.unreadable or new.run.summary.metrics[metric].errors:
        return True
    if all(unscored(metric, old, new, pair) for pair in pairs) and any(
        old.causes(metric, own).count(cause) for own, _ in pairs for cause in (None, "in error")
    ):
        return True
    moves = [
        new.causes(metric, after).count(None) / len(after)
        - old.causes(metric, before).count(None) / len(before)
        for before, after in pairs
    ]
    return sum(moves) < 0 and sign_flip_p(moves) < _LEVEL_OF_LOSS


def judges_of(run: Run) -> list[str]:
    return sorted({*run.judges, *run.summary.judges})


def differences(
    old: Run, new: Run, metrics: Sequence[str], *, with_flaws: bool = True
) -> Iterator[str]:
    """What may have moved the scores, besides the application."""
    for side, run, other in (("old", old, new), ("new", new, old)):
        if with_flaws and (flaw := flaw_of(run)):
            yield f"In the {side} run, not every case was judged: {flaw}."
        if alone := [name for name in main_metrics(run) if name not in other.summary.metrics]:
            yield f"Only the {side} run has {listed(alone)}."
    for name in metrics:
        if not (before := old.metrics.get(name)) or not (after := new.metrics.get(name)):
            continue
        if before.digest != after.digest:
            yield f"The rules of `{name}` differ."
        if before.arguments != after.arguments:
            was, now = brief(before.arguments), brief(after.arguments)
            yield f"The arguments of `{name}` differ: {was}, then {now}."
        if before.threshold != after.threshold:
            was, now = brief(before.threshold), brief(after.threshold)
            yield f"The threshold of `{name}` differs: {was}, then {now}."
    judges = [judges_of(old), judges_of(new)]
    if judges[0] != judges[1]:
        was, now = (listed(names) if names else "none" for names in judges)
        yield f"The judges differ: {was}, then {now}."
