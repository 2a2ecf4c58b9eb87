"""Which `confidence` a node needs, and how much would then go to a stronger judge."""

from __future__ import annotations

import json
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dagjudge.analysis import fields
from dagjudge.analysis.fields import LabelColumn, groups_of
from dagjudge.analysis.findings import Finding, Message, Scalar, Table, roundest
from dagjudge.analysis.label_file import Labels
from dagjudge.analysis.label_matching import LabelSet
from dagjudge.analysis.sources import RunSource
from dagjudge.analysis.stats import rate_interval, require_stats
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.model.result import Answer, Step, named_steps, passes
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, brief, composed, counted
from dagjudge.running.store.run_file import load_run

_TITLE = "Confidence"
_MOST_ROUNDING = 0.01
_TESTS_SHOWN = 12
_KINDS = ("binary", "nonbinary", "qag")
_FIRST_SHARE = 0.2
"""The first test takes at least this share of the answers. Were it always the smallest that can
pass, one wrong label among the surest would end the search, however many labels there are."""


def calibrate(
    run: RunSource,
    label: str | None = None,
    *,
    labels: Labels | None = None,
    reference: RunSource | None = None,
    metric: str | None = None,
    node: str | None = None,
    agreement: float = 0.9,
    guarantee: float = 0.95,
    threshold: float = 1,
    positive: Any = None,
) -> list[Finding]:
    """Find the lowest confidence at which a node's accepted answers reach `agreement`.

    The right answers are in the field `label`, in the labels file `labels`, or are those of a
    stronger judge's run, `reference`. `metric` and `node` choose the node if there are several.
    `guarantee` is how sure that must be. Where a `qag` has one label for a whole case, its score
    counts as yes from `threshold`. The first finding is the confidence as a Scalar, or a Message
    that says why there is none.
    """
    require_stats("`calibrate`")

    for name, share in (("agreement", agreement), ("guarantee", guarantee)):
        if not 0.5 <= share < 1:
            raise DagjudgeError(
                f"`{name}` is a share from 0.5 to below 1, such as 0.9, not {share:g}."
            )
    if not 0 < threshold <= 1:
        raise DagjudgeError(f"`threshold` is a score above 0 and up to 1, not {threshold:g}.")
    if [label, labels, reference].count(None) != 2:
        raise DagjudgeError(
            "Give the right answers with either `--label PATH`, `--labels FILE` or "
            "`--reference RUN`. In Python these are `label`, `labels` and `reference`."
        )
    run, label_set = _loaded(run), None if labels is None else LabelSet.of(labels)
    metric = (
        label_set.choose_metric(run, metric) if label_set else fields.choose_metric(run, metric)
    )
    if label_set and node is None and len(labelled := label_set.nodes(metric)) == 1:
        node = labelled[0]
    answers = NodeAnswers.of(run, metric, node)
    answers.check_confidences()
    if label_set:
        trials = _against_labels(answers, label_set, metric, positive, threshold)
    elif reference is None:
        trials = answers.against_field(label or "", positive, threshold)
    else:
        trials = answers.against_run(_reference(_loaded(reference), metric, answers.name))

    promise = f"{_percent(agreement)} agreement with a {_percent(guarantee)} guarantee"
    if len(trials.agreed) < (needed := fewest_labels(agreement, guarantee)):
        why = f"Too few labels: {promise} takes at least {needed:,}, even if all agree."
        return [Message(_TITLE, f"{why} {trials.counts}")]
    tested = tested_levels(trials.confidences, trials.agreed, agreement, guarantee)
    findings: list[Finding]
    if passed := [level for level in tested if level.bound >= agreement]:
        findings = _found(answers, trials, passed[-1], promise)
    else:
        why = (
            f"None gives {promise}: of the {tested[0].accepted:,} surest answers, "
            f"{tested[0].agreed:,} agree. Try a lower agreement, more labels or a stronger judge."
        )
        findings = [Message(_TITLE, why)]
    if run.stopped:
        findings.append(Message("The run is not whole", run.stopped))
    return [*findings, _tests(tested, agreement, trials.counts)]


def _loaded(source: RunSource) -> Run:
    return source if isinstance(source, Run) else load_run(source)


def _against_labels(
    answers: NodeAnswers, labels: LabelSet, metric: str, positive: Any, threshold: float
) -> Trials:
    has_own = answers.name in labels.nodes(metric)
    matches = labels.match(answers.run, metric, answers.name if has_own else None)
    matches.require_some(metric)
    trials = answers.against_field(matches.column(), positive, threshold)
    stand_in = "" if has_own else "No label names the node, so the metric's are taken for its own."
    return replace(trials, counts=" ".join(filter(None, (trials.counts, stand_in, matches.note()))))


def _reference(run: Run, metric: str, node: str) -> NodeAnswers:
    try:
        return NodeAnswers.of(run, fields.choose_metric(run, metric), node)
    except DagjudgeError as error:
        raise DagjudgeError(f"In the reference: {error}") from None


def _found(answers: NodeAnswers, trials: Trials, level: Level, promise: str) -> list[Finding]:
    below = [confidence for confidence in trials.confidences if confidence < level.confidence]
    confidence = roundest(max([*below, level.confidence - _MOST_ROUNDING]), level.confidence)
    note = (
        f"Write `confidence {as_text(confidence)}` in `{answers.name}`, with `escalate` or "
        f"`unsure`. It gives {promise}, if the labelled cases are a random sample of those to "
        "come, and the question and the judge stay the same."
    )
    if any(answer.probabilities is None for answer in answers.everything()):
        note += (
            " Voting stopped at a majority in this run. With `confidence` it goes on for longer, "
            "so more may be escalated than shown."
        )
    answered = [place for place in range(len(answers.steps)) if answers.answers(place)]
    doubts = [[(a.confidence or 0) < confidence for a in answers.answers(n)] for n in answered]
    groups = groups_of(answers.run, None)
    interval = rate_interval([*map(any, doubts)], groups and [groups[n] for n in answered])
    cases, escalated, units = len(doubts), sum(map(any, doubts)), sum(map(len, doubts))
    share = f"{escalated:,} of the {counted(cases, 'case')} that the node answered"
    if units > cases:
        share += f", for {sum(map(sum, doubts)):,} of their {units:,} units"
    return [
        Scalar(_TITLE, confidence, note=note),
        Scalar("Escalated", escalated / cases, interval=interval, note=f"{share}."),
    ]


def _tests(tested: list[Level], agreement: float, counts: str) -> Table:
    rows = [
        (*level[:3], level.bound, "passed" if level.bound >= agreement else "failed")
        for level in tested[-_TESTS_SHOWN:]
    ]
    title = (
        "Tests" if len(rows) == len(tested) else f"The last {len(rows)} of {len(tested):,} tests"
    )
    columns = ("Confidence", "Accepted", "Agree", "Agreement at least", "Test")
    return Table(title, columns, rows, note=counts)


def _percent(share: float) -> str:
    return f"{as_text(share * 100.0)}%"


@dataclass(frozen=True)
class Trials:
    """At most one for each case, since the answers of one case are not independent."""

    confidences: list[float]
    agreed: list[bool]
    counts: str
    """What was compared, and which cases were left out."""


@dataclass(frozen=True)
class NodeAnswers:
    run: Run
    name: str
    steps: list[list[Step]]
    """For each case, every time that the node ran."""

    @classmethod
    def of(cls, run: Run, metric: str, node: str | None) -> NodeAnswers:
        """The named node, or the only one that has a confidence. In a `use` it is `outer.inner`."""
        found: dict[str, list[list[Step]]] = defaultdict(lambda: [[] for _ in run.cases])
        for place, case in enumerate(run.cases):
            result = fields.result_of(case, metric)
            for name, step in named_steps(() if result is None else result.steps):
                if step.kind in _KINDS:
                    found[name][place].append(step)
        if not found:
            raise DagjudgeError(f"`{metric}` ran no {listed(_KINDS, 'or')} node.")
        if node is None and len(found) > 1:
            raise DagjudgeError(f"Name a node with `--node`: {listed(sorted(found), 'or')}.")
        node = next(iter(found)) if node is None else composed(node)
        if node not in found:
            kinds = listed(_KINDS, "or")
            raise DagjudgeError(f"`{metric}` ran no {kinds} node `{node}`. {suggest(node, found)}")
        return cls(run, node, found[node])

    def answers(self, place: int) -> list[Answer]:
        return [answer for _, answer in self._asked(place)]

    def everything(self) -> list[Answer]:
        return [answer for place in range(len(self.steps)) for answer in self.answers(place)]

    def check_confidences(self) -> None:
        """Refuse a run that does not hold the first judge's every answer and confidence."""
        steps = [step for steps in self.steps for step in steps]
        if any(s.branch == "unsure" or any(a.escalated for a in (s, *s.units)) for s in steps):
            raise DagjudgeError(
                f"`{self.name}` already has a `confidence`, so the run lacks the answers below it. "
                "Calibrate on a run without `confidence`, `escalate` and `unsure`."
            )
        if any(answer.confidence is None for answer in self.everything()):
            raise DagjudgeError(
                f"The judge of `{self.name}` gave no probabilities, so there is no confidence. "
                "Add `votes 5`, or use a judge that gives log-probabilities."
            )

    def against_field(self, path: str | LabelColumn, positive: Any, threshold: float) -> Trials:
        """A case's label is the right answer, or a list of one for each unit."""
        values = [fields.unpacked(value) for value in fields.values_at(self.run, path)]
        flat = [
            item for value in values for item in (value if isinstance(value, list) else [value])
        ]
        read = iter(self._read(flat, path, positive))
        labels = [[next(read) for _ in v] if isinstance(v, list) else next(read) for v in values]
        if len({isinstance(label, list) for label in labels if label not in (None, [])}) > 1:
            raise DagjudgeError(f"`{path}` is a list in some cases and one label in others.")
        judged: list[list[tuple[Answer, Any, Any]]] = []
        is_whole = False
        for place, label in enumerate(labels):
            answers, step = self.answers(place), next(iter(self.steps[place]), None)
            if label in (None, []) or not answers or step is None:
                judged.append([])
            elif not isinstance(label, list) and step.units and len(self.steps[place]) == 1:
                is_whole = True
                judged.append([(step, passes(step.answer, threshold), label)])
            elif len(each := label if isinstance(label, list) else [label]) == len(answers):
                judged.append([(a, a.answer, one) for a, one in zip(answers, each, strict=True)])
            else:
                raise DagjudgeError(
                    f"Case `{self.run.cases[place].id}` has {counted(len(each), 'label')} in "
                    f"`{path}`, but `{self.name}` gave {counted(len(answers), 'answer')}."
                )
        whole = (
            f" A case counts as yes from a score of {brief(threshold)}, and is accepted "
            "when all its units are."
        )
        return self._trials(judged, f"`{path}`", whole if is_whole else "")

    def against_run(self, reference: NodeAnswers) -> Trials:
        """The other run's answer is the label where case, evidence and unit are all the same."""
        known = {
            key: answer.answer
            for place in range(len(reference.steps))
            for key, answer in reference._asked(place)
        }
        judged = [
            [(answer, answer.answer, known.get(key)) for key, answer in self._asked(place)]
            for place in range(len(self.steps))
        ]
        return self._trials(judged, "the reference run", "")

    def _asked(self, place: int) -> Iterator[tuple[str, Answer]]:
        for step in self.steps[place]:
            answers: Sequence[Answer] = step.units or (step,)
            for answer in answers if step.status == "answered" else ():
                key = [self.run.cases[place].id, step.evidence, getattr(answer, "unit", None)]
                yield json.dumps(key, sort_keys=True), answer

    def _read(self, values: list[Any], path: object, positive: Any) -> Sequence[Any]:
        """The labels as the node would have answered them."""
        options = {
            option
            for answer in self.everything()
            if isinstance(answer.answer, str)
            for option in (answer.answer, *(answer.probabilities or answer.votes or ()))
        }
        if not options:
            return fields.read_labels(values, str(path), positive)
        if positive is not None:
            raise DagjudgeError(f"`positive` is for yes or no, but `{self.name}` has options.")
        names = fields.read_classes([*options, *values])
        spelt = dict(zip(names, options, strict=False))
        labels = names[len(options) :]
        if not set(filter(None, labels)) & set(spelt):
            raise DagjudgeError(f"`{path}` holds none of the answers {listed(sorted(options))}.")
        return [label and spelt.get(label, label) for label in labels]

    def _trials(
        self, judged: list[list[tuple[Answer, Any, Any]]], source: str, more: str
    ) -> Trials:
        draw = random.Random(0).choice
        labelled = [[trial for trial in case if trial[2] is not None] for case in judged]
        causes = [None if case else self._absence(place) for place, case in enumerate(labelled)]
        if groups := groups_of(self.run, None):
            tries: dict[str, list[tuple[Answer, Any, Any]]] = defaultdict(list)
            for group, case in zip(groups, labelled, strict=True):
                tries[group] += case
            labelled = list(tries.values())
        if any(len(case) > 1 for case in labelled):
            more += " One answer is drawn from each case, since its answers are not independent."
        drawn = [draw(case) for case in labelled if case]
        return Trials(
            [answer.confidence or 0 for answer, _, _ in drawn],
            [given == label for _, given, label in drawn],
            f"`{self.name}` against {source}: {fields.left_out(causes)}{more}",
        )

    def _absence(self, place: int) -> str:
        if self.answers(place):
            return "without a label"
        if not (steps := self.steps[place]):
            return "unreadable" if self.run.cases[place].problem else "that never reached the node"
        return "in error" if any(step.status == "error" for step in steps) else "skipped"


class Level(NamedTuple):
    confidence: float
    accepted: int
    agreed: int
    bound: float
    """The true agreement is at least this, as surely as the guarantee says."""


def fewest_labels(agreement: float, guarantee: float) -> int:
    """With fewer, not even answers that all agree can pass the test."""
    return math.ceil(math.log(1 - guarantee) / math.log(agreement))


def tested_levels(
    confidences: Sequence[float], agreed: Sequence[bool], agreement: float, guarantee: float
) -> list[Level]:
    """The tests that were made. All passed, but for perhaps the last.

    This is fixed-sequence testing. Confidences are tried from the highest down, each with an exact
    binomial test, and the first failure ends the search. So no correction for many tests is needed.
    """
    import numpy as np
    from scipy.stats import beta, binom

    levels, places = np.unique(-np.array(confidences), return_inverse=True)
    accepted, right = np.bincount(places).cumsum(), np.bincount(places, agreed).cumsum()
    # Test only where one more mistake becomes bearable, and at the end. A test in between could
    # end the search on a mistake that the next would bear. No label has a say in this choice.
    borne = binom.ppf(1 - guarantee + 1e-12, accepted, 1 - agreement) - 1
    planned = np.diff(borne, prepend=-1) > 0
    planned &= accepted >= _FIRST_SHARE * len(confidences)
    planned[-1:] = borne[-1:] >= 0
    bounds = np.nan_to_num(beta.ppf(1 - guarantee, right, accepted - right + 1))
    tested = []
    for n in np.flatnonzero(planned):
        tested.append(Level(float(-levels[n]), int(accepted[n]), int(right[n]), float(bounds[n])))
        if bounds[n] < agreement:
            break
    return tested
