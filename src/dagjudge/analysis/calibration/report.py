"""Which `confidence` a node needs, and how much would then go to a stronger judge."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dagjudge.analysis import fields
from dagjudge.analysis.calibration.node_answers import NodeAnswers, Trials
from dagjudge.analysis.extra import require_stats
from dagjudge.analysis.findings import Finding, Message, Scalar, Table, roundest
from dagjudge.analysis.groups import groups_of
from dagjudge.analysis.intervals import rate_interval
from dagjudge.analysis.labels.file import Labels
from dagjudge.analysis.labels.matching import LabelSet
from dagjudge.analysis.sources import RunSource
from dagjudge.errors import DagjudgeError
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, counted
from dagjudge.running.store.run_file import load_run

if TYPE_CHECKING:
    from dagjudge.analysis.calibration.search import Level

_TITLE = "Confidence"
_MOST_ROUNDING = 0.01
_TESTS_SHOWN = 12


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
    from dagjudge.analysis.calibration.search import fewest_labels, tested_levels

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
    answers = replace(answers, run=matches.labelled_run())
    trials = answers.against_field(matches.path, positive, threshold)
    stand_in = "" if has_own else "No label names the node, so the metric's are taken for its own."
    return replace(trials, counts=" ".join(filter(None, (trials.counts, stand_in, matches.note()))))


def _reference(run: Run, metric: str, node: str) -> NodeAnswers:
    try:
        return NodeAnswers.of(run, fields.choose_metric(run, metric), node)
    except DagjudgeError as error:
        raise DagjudgeError(f"In the reference: {error}") from None


def _found(answers: NodeAnswers, trials: Trials, level: "Level", promise: str) -> list[Finding]:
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


def _tests(tested: list["Level"], agreement: float, counts: str) -> Table:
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
