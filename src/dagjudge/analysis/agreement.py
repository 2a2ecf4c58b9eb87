"""How well a metric, or any recorded score, agrees with labels, and where it does not."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from statistics import fmean
from typing import Any

from dagjudge.analysis import fields
from dagjudge.analysis.bias import checks_of
from dagjudge.analysis.fields import grouping, name_of, result_of
from dagjudge.analysis.findings import Finding, Listing, Message, Table
from dagjudge.analysis.label_file import Labels
from dagjudge.analysis.label_matching import LabelSet, Match
from dagjudge.analysis.ratings import SYSTEM, Rating, Ratings, groups_in, read_ratings
from dagjudge.analysis.sources import run_or_cases
from dagjudge.analysis.stats import case_worth, rate_interval, require_stats
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Step, Unit, named_steps, passes
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, brief, counted

_MOST_CLASSES = 100
_CLASSES_SHOWN = 12
_WORST_GRADES = 5
_LONGEST_TEXT = 400


def agree(
    run: Any,
    label: str | None = None,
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
        label: The path of the field that holds each case's label.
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
    from dagjudge.analysis.measures import pass_rates, thresholds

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
    column = matches.column(with_aside=True) if matches else label
    ratings = read_ratings(
        run,
        column,
        metric=name,
        score=score,
        threshold=threshold,
        positive=positive,
        group=group,
        system=system or SYSTEM,
        aside=matches.aside if matches else None,
    )
    if not ratings.labelled:
        raise DagjudgeError(f"No case has both `{name}` and `{column}`. {ratings.counts}")
    if ratings.kind == "classes":
        _check_classes(ratings, name, str(column))
    elif ratings.kind == "yes or no" and threshold is None and _marks_differ(ratings):
        raise DagjudgeError(
            f"The cases give `{name}` different thresholds. Give one `--threshold`."
        )

    findings = [_agreement(ratings, f"`{name}` against `{column}`", group), *_confusion(ratings)]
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
        r.passed not in (None, passes(r.given, ratings.threshold))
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
    from dagjudge.analysis import measures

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


def node_agreement(run: Run, labels: LabelSet, metric: str, group: str | None) -> list[Finding]:
    """One row for each node that has labels of its own. Nothing if none has."""
    group_of, rows, notes = grouping(run, group), [], []
    for node in labels.nodes(metric):
        matches = labels.match(run, metric, node)
        hits, groups, ran = [], [], set[str]()
        for position, match in matches.by_position.items():
            case = run.cases[position]
            result = fields.result_of(case, metric)
            steps = steps_by_node(() if result is None else result.steps)
            ran.update(steps)
            if not match.aside and node in steps and steps[node].status == "answered":
                for given, right in answers_and_labels(steps[node], match.label.label, case.id):
                    hits.append(given == right)
                    groups.append(group_of(case) if group_of else position)
        low, high = rate_interval(hits, groups) or (None, None)
        rows.append((node, len(hits), sum(hits) / len(hits) if hits else None, low, high))
        if ran and node not in ran:
            notes.append(f"No labelled case ran `{node}`. {suggest(node, ran)}".strip())
        if note := matches.note():
            notes.append(f"`{node}`: {note}")
    columns = ("Node", "Answers", "Accuracy", "95% from", "to")
    return [Table("Nodes against their own labels", columns, rows, note=" ".join(notes))] * bool(
        rows
    )


def steps_by_node(steps: Sequence[Step]) -> dict[str, Step]:
    """A node that answered several times, as under `on`, gets one step with a unit for each."""
    found = defaultdict(list)
    for name, step in named_steps(steps):
        found[name].append(step)
    for own in found.values():
        if len(answered := [step for step in own if step.status == "answered"]) > 1:
            units = [Unit(unit=None, answer=step.answer) for step in answered]
            share = fmean(unit.answer == 1 for unit in units)
            answered = [replace(answered[0], answer=share, units=units)]
        own[:] = answered or own
    return {name: own[0] for name, own in found.items()}


def answers_and_labels(step: Step, label: Any, id: str) -> Iterator[tuple[Any, Any]]:
    """A step's answer, or each of its units', beside its label in the same spelling."""
    label = fields.unpacked(label)
    if not isinstance(label, list):
        # One yes or no for many units says whether all of them deserve a yes.
        pairs = [(step.answer == 1 if step.units else step.answer, label)]
    elif len(label) == len(step.units):
        pairs = [(unit.answer, one) for unit, one in zip(step.units, label, strict=True)]
    else:
        raise DagjudgeError(
            f"Case `{id}` has {counted(len(label), 'label')} for `{step.node}`, "
            f"which gave {counted(len(step.units) or 1, 'answer')}."
        )
    for answer, one in pairs:
        given, right = fields.meaning(answer), fields.meaning(one)
        if right is None:
            continue
        if isinstance(answer, bool) and right not in ("yes", "no"):
            raise DagjudgeError(f"`{step.node}` says yes or no, but `{id}` has {brief(one)}.")
        yield given, right


def disagreements(ratings: Ratings, matches: Mapping[int, Match]) -> list[Finding]:
    """Cases that stay out of the estimates are listed too, and count for no node."""
    cases = ratings.labelled + ratings.aside
    if verdicts := ratings.verdicts(cases):
        gaps = [float(given != label) for given, label in zip(*verdicts, strict=True)]
    elif len({rating.label for rating in cases}) < 2:
        return []
    else:
        # Ranks, since a score and a grade share no scale.
        from scipy.stats import rankdata

        apart = rankdata([r.given for r in cases]) - rankdata([r.label for r in cases])
        gaps = (abs(apart) / len(cases)).tolist()
    if not any(gaps):
        return []

    def badness(n: int) -> tuple[float, float, float]:
        miss = abs(cases[n].given - cases[n].label) if ratings.kind == "yes or no" else 0
        return gaps[n], miss, cases[n].confidence

    worst = sorted((n for n, gap in enumerate(gaps) if gap), key=badness, reverse=True)
    if verdicts:
        shown = [(cases[n], verdicts[1][n]) for n in worst]
        note = f"{counted(len(worst), 'disagreement')}, the worst first."
    else:
        shown = [(cases[n], brief(round(cases[n].label, 3))) for n in worst[:_WORST_GRADES]]
        note = "The cases that the score and the label rank furthest apart."
    rows = [_row(ratings, rating, label, matches.get(rating.position)) for rating, label in shown]
    texts = ("Reason" if ratings.metric else "Text", "Input", "Output", "Note")
    return [
        *_places(ratings.labelled, gaps, are_counts=bool(verdicts)),
        Listing("Worst cases", ("Case", "Judge", "Label", *texts), rows, heads=3, note=note),
    ]


def _places(cases: Sequence[Rating], gaps: Sequence[float], *, are_counts: bool) -> list[Finding]:
    through = defaultdict(list)
    for rating, gap in zip(cases, gaps, strict=False):
        for place in rating.visited:
            through[place].append(gap)
    if len(through) < 2:
        return []
    ranked = sorted(through.items(), key=lambda item: (-fmean(item[1]), item[0]))
    title = "Where the disagreements pass"
    if are_counts:
        rows = [(*place, len(met), int(sum(met)), fmean(met)) for place, met in ranked]
        return [Table(title, ("Place", "Kind", "Cases", "Disagreements", "Share"), rows)]
    means = [(*place, len(met), fmean(met)) for place, met in ranked]
    note = "A gap is how far apart score and label rank a case, as a share of all cases."
    return [Table(title, ("Place", "Kind", "Cases", "Mean gap"), means, note=note)]


def _row(ratings: Ratings, rating: Rating, label: str, match: Match | None) -> tuple[Any, ...]:
    case = ratings.run.cases[rating.position]
    asked, answered = _texts(case)
    result = result_of(case, ratings.metric) if ratings.metric else None
    # Without a reason the text stands in its place, and is not repeated.
    if result is not None:
        texts = [result.reason, asked, answered]
    else:
        texts = [answered, asked, None] if answered else [asked or "", None, None]
    notes = [match.label.note, match.aside and f"({match.aside})"] if match else []
    return name_of(case), rating.given, label, *texts, " ".join(filter(None, notes)) or None


def _texts(judged: CaseResult) -> tuple[str | None, str | None]:
    """The input and the output. Of a conversation, the last that each side said."""
    assert judged.case
    said = {turn.role: turn.content for turn in judged.case.turns or () if turn.content}
    asked, answered = (
        _cut(said.get(role) if value is None else value)
        for value, role in ((judged.case.input, "user"), (judged.case.output, "assistant"))
    )
    return asked, answered


def _cut(value: Any) -> str | None:
    if value is None:
        return None
    text = as_text(value)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
