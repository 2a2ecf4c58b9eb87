"""How well a metric, or any recorded score, agrees with labels."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import Any

from dagjudge.analysis import fields
from dagjudge.analysis.agreement.bias import checks_of
from dagjudge.analysis.agreement.nodes import node_agreement
from dagjudge.analysis.agreement.ratings import SYSTEM, Ratings, groups_in, read_ratings
from dagjudge.analysis.extra import require_stats
from dagjudge.analysis.findings import Finding, Message, Table
from dagjudge.analysis.intervals import case_worth
from dagjudge.analysis.labels.file import Labels
from dagjudge.analysis.labels.matching import LabelSet
from dagjudge.analysis.sources import run_or_cases
from dagjudge.errors import DagjudgeError
from dagjudge.model.values import brief, counted

_MOST_CLASSES = 100
_CLASSES_SHOWN = 12


def agree(
    run: Any,
    label: str | None,
    *,
    labels: Labels | None = None,
    metric: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    positive: Any = None,
    group: str | None = None,
    system: str | None = None,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> list[Finding]:
    """Measure how well a run agrees with labels, and list the cases on which it does not.

    Args:
        run: A run or a run file. With `score`, any cases will do.
        label: The path of the field that holds each case's label. None goes with `labels`.
        labels: A labels file or its rows, in place of `label`.
        metric: The metric to rate, if the run has several.
        score: The path of a field to rate in place of a metric.
        threshold: The score that passes, if not the metric's own.
        positive: The label that means a pass, if not yes.
        group: The path that says which cases belong together. Intervals then take the group as
            their unit, and correlations are also given within groups.
        system: The path that says what wrote each output, if not `metadata.system`.
        mapping: For a file of cases, the column of each field.
        encoding: For a file of cases that is not UTF-8.
    """
    require_stats("`agree`")
    from dagjudge.analysis.agreement.corrected import pass_rates
    from dagjudge.analysis.agreement.cutoffs import thresholds
    from dagjudge.analysis.agreement.disagreements import disagreements

    _check_arguments(label, labels, metric, score, threshold)
    run = run_or_cases(run, mapping=mapping, encoding=encoding)
    if score is None and not run.started and not run.summary.metrics:
        raise DagjudgeError(
            "These are cases, not a run. Name a recorded score with `--score PATH`, "
            "or judge them first with `dagjudge run … --out FILE`."
        )
    if system:
        fields.require_path(run, system)
    matches, of_nodes = None, []
    if labels is None:
        name = score or fields.choose_metric(run, metric)
    else:
        label_set = LabelSet.of(labels)
        name = score or label_set.choose_metric(run, metric)
        matches, of_nodes = label_set.match(run, name), node_agreement(run, label_set, name, group)
        if of_nodes and not matches.by_position and not matches.unused:
            return of_nodes
        matches.require_some(name)
        run, label = matches.labelled_run(with_aside=True), matches.path
    assert label
    ratings = read_ratings(
        run,
        label,
        metric=name,
        score=score,
        threshold=threshold,
        positive=positive,
        group=group,
        system=system or SYSTEM,
        aside=matches.aside if matches else None,
    )
    if not ratings.labelled:
        raise DagjudgeError(f"No case has both `{name}` and `{label}`. {ratings.counts}")
    if ratings.kind == "classes":
        _check_classes(ratings, name, label)
    elif ratings.kind == "yes or no" and threshold is None and _marks_differ(ratings):
        raise DagjudgeError(
            f"The cases give `{name}` different thresholds. Give one `--threshold`."
        )

    findings = [_agreement(ratings, f"`{name}` against `{label}`", group), *_confusion(ratings)]
    if matches and (unused := matches.note(with_aside=False)):
        findings.append(Message("Labels", unused))
    if run.stopped:
        findings.append(Message("The run is not whole", run.stopped))
    findings += pass_rates(ratings)
    if ratings.kind == "yes or no":
        scores, truths = _columns(ratings)
        findings.append(thresholds(scores, truths, ratings.threshold, groups_in(ratings.labelled)))
    findings += checks_of(ratings, name, system or SYSTEM) + of_nodes
    return findings + disagreements(ratings, matches.by_position if matches else {})


def _check_arguments(
    label: str | None, labels: Any, metric: str | None, score: str | None, threshold: float | None
) -> None:
    if (not label) == (labels is None):
        raise DagjudgeError(
            "Give the labels either as a field of the cases (`label`, `--label PATH`) "
            "or as a file (`labels`, `--labels FILE`)."
        )
    if score is not None and metric is not None:
        raise DagjudgeError(
            "Give a metric (`metric`, `-m`) or a field (`score`, `--score`), not both."
        )
    if threshold is not None and not math.isfinite(threshold):
        raise DagjudgeError(f"The threshold must be a number, not {threshold}.")
    if threshold is not None and score is None and not 0 <= threshold <= 1:
        raise DagjudgeError(
            f"A metric's threshold runs from 0 to 1, so it cannot be {threshold:g}."
        )


def _columns(ratings: Ratings) -> tuple[list[Any], list[Any]]:
    return [r.given for r in ratings.labelled], [r.label for r in ratings.labelled]


def _marks_differ(ratings: Ratings) -> bool:
    return ratings.threshold is not None and any(
        r.passed not in (None, r.given >= ratings.threshold)
        for r in ratings.labelled + ratings.unlabelled
    )


def _check_classes(ratings: Ratings, name: str, label: str) -> None:
    given, labels = map(set, _columns(ratings))
    if not labels & (given | {rating.given for rating in ratings.unlabelled}):
        raise DagjudgeError(
            f"`{name}` and `{label}` have no class in common: "
            f"one says {brief(min(given))}, the other {brief(min(labels))}."
        )
    if len(given | labels) > _MOST_CLASSES:
        raise DagjudgeError(
            f"`{name}` and `{label}` hold {len(given | labels):,} different texts, "
            "too many for classes."
        )


def _agreement(ratings: Ratings, subject: str, group: str | None) -> Table:
    from dagjudge.analysis.agreement import measures

    scores, labels = _columns(ratings)
    rows, notes = [], [f"{subject}: {ratings.counts}"]
    groups = groups_in(ratings.labelled)
    if verdicts := ratings.verdicts(ratings.labelled):
        hits = [given == label for given, label in zip(*verdicts, strict=True)]
        rows += measures.of_classes(_counts(*verdicts)[1], case_worth(hits, groups))
    if ratings.kind == "classes":
        given = {rating.given for rating in ratings.labelled + ratings.unlabelled}
        if unused := sorted(set(labels) - given):
            notes.append(f"The judge never says {', '.join(map(brief, unused[:_CLASSES_SHOWN]))}.")
    elif ratings.kind == "yes or no":
        if verdicts:
            for name, kind in (("Sensitivity", 1), ("Specificity", 0)):
                own = [label == kind for label in labels]
                rows.append(
                    measures.rate(name, [*compress(hits, own)], [*compress(groups or (), own)])
                )
            notes.append(f"A score of {brief(ratings.threshold)} or more counts as yes.")
        else:
            notes.append("For accuracy, say with `--threshold` which score counts as yes.")
        rows.append(measures.auc(scores, labels, groups))
    if ratings.kind != "classes":
        rows += measures.correlations(scores, labels, groups)
    if groups:
        notes.append(f"The intervals take {counted(len(set(groups)), 'group')} as their units.")
    if group and groups and ratings.kind != "classes":
        within, used = measures.within_groups(scores, labels, groups)
        rows += within
        total = counted(len(set(groups)), "group")
        notes.append(f"Score and label both vary in {used:,} of {total}, and only those count.")
    if any(row.value is None for row in rows):
        notes.append("A measure is missing where the scores or the labels are all the same.")
    return Table("Agreement", ("Measure", "Value", "95% from", "to"), rows, note=" ".join(notes))


def _counts(given: list[str], labels: list[str]) -> tuple[list[str], Any]:
    import numpy as np

    pairs, classes = Counter(zip(labels, given, strict=True)), sorted({*labels, *given})
    return classes, np.array([[pairs[label, one] for one in classes] for label in classes])


def _confusion(ratings: Ratings) -> list[Finding]:
    if not (verdicts := ratings.verdicts(ratings.labelled)):
        return []
    classes, counts = _counts(*verdicts)
    if len(classes) > _CLASSES_SHOWN:
        return []
    rows = [(name, *row) for name, row in zip(classes, counts.tolist(), strict=True) if any(row)]
    return [Table("Cases", ("Label", *(f"Judged {name}" for name in classes)), rows)]
