"""Results against true classes: the confusion matrix, and how well scores tell two apart."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from dagjudge.analysis.fields import (
    LabelColumn,
    absence,
    choose_metric,
    groups_of,
    left_out,
    number_of,
    read_classes,
    read_labels,
    read_numbers,
    result_of,
    values_at,
)
from dagjudge.analysis.findings import Curve, Finding, Message, Scalar, Table
from dagjudge.analysis.stats import Interval, Z, case_worth, rate_interval, require_stats
from dagjudge.errors import DagjudgeError, listed
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run

_MOST_CLASSES = 100
_MOST_POINTS = 400


def confusion_matrix(
    run: Run,
    label: str | LabelColumn,
    *,
    metric: str | None = None,
    predicted: str | None = None,
    positive: Any = None,
    title: str | None = None,
    group: str | None = None,
) -> list[Finding]:
    """The labels at the path `label` against a metric's verdicts, or against the path `predicted`.

    A metric that gives labels is compared by them, unless the true labels say yes or no.
    `positive` is the label that means a pass. `group` is the path that says which cases are tries
    of one.
    """
    truths = values_at(run, label)
    if predicted is not None:
        if metric is not None:
            raise DagjudgeError("Give `metric` or `predicted`, not both.")
        guesses = values_at(run, predicted)
        causes = [*map(_unpredicted, run.cases, guesses)]
        if positive is not None:
            both = read_labels([*truths, *guesses], label, positive)
            truths, guesses = both[: len(truths)], both[len(truths) :]
    else:
        metric = choose_metric(run, metric)
        causes = [absence(case, metric) for case in run.cases]
        truths, guesses = _verdicts(run, metric, truths, label, positive)

    classes = read_classes([*truths, *guesses])
    pairs: Counter[tuple[str, str]] = Counter()
    groups, hits, counted = groups_of(run, group), [], []
    for position, (truth, guess) in enumerate(zip(classes, classes[len(truths) :], strict=False)):
        if truth is not None and guess is not None:
            pairs[truth, guess] += 1
            hits.append(truth == guess)
            counted.append(position)
        elif not causes[position]:
            causes[position] = "without a label" if truth is None else "without a prediction"
    if pairs:
        _refuse_strangers(pairs, label)
    title = title or f"Confusion matrix of {predicted or metric}"
    interval = rate_interval(hits, groups and [groups[position] for position in counted])
    return _findings(pairs, interval, title, f"Against `{label}`. {left_out(causes)}")


def _refuse_strangers(pairs: Counter[tuple[str, str]], label: str | LabelColumn) -> None:
    """An accuracy of 0 would only say that the two speak different languages."""
    truths, guesses = (sorted(set(side)) for side in zip(*pairs, strict=True))
    if len(truths) > 1 and set(truths).isdisjoint(guesses):
        raise DagjudgeError(
            f"`{label}` has {listed(truths[:5])}, and the predictions have {listed(guesses[:5])}: "
            "no class in common. If a label means a pass, name it with `--positive`."
        )


def _unpredicted(case: CaseResult, guess: Any) -> str | None:
    return "in error" if guess is None and not case.is_complete else None


def _verdicts(
    run: Run, metric: str, truths: list[Any], label: str | LabelColumn, positive: Any
) -> tuple[list[Any], list[Any]]:
    summary, results = run.summary.metrics[metric], (result_of(case, metric) for case in run.cases)
    is_yes_or_no = positive is not None or set(read_classes(truths)) <= {"yes", "no", None}
    if summary.pass_rate is not None and (is_yes_or_no or not summary.labels):
        passes = [None if result is None else result.passed for result in results]
        return read_labels(truths, label, positive), passes
    guesses = [None if result is None else result.label or result.value for result in results]
    if is_yes_or_no and any(isinstance(guess, float) and guess % 1 for guess in guesses):
        raise DagjudgeError(
            f"`{metric}` gives numbers and has no pass mark, so it predicts no class. "
            "Use `roc`, or `agree` with a threshold."
        )
    if positive is None:
        return truths, guesses
    both = read_labels([*truths, *guesses], label, positive)
    return both[: len(truths)], both[len(truths) :]


def _findings(
    pairs: Counter[tuple[str, str]], interval: Interval | None, title: str, note: str
) -> list[Finding]:
    names = sorted({name for pair in pairs for name in pair})
    if not names:
        return [Message(title, f"No case has both a label and a prediction. {note}")]
    if len(names) > _MOST_CLASSES:
        return [Message(title, f"{len(names):,} different values are too many for classes. {note}")]
    rows: list[list[str | float]] = [
        [truth, *(pairs[truth, guess] for guess in names)] for truth in names
    ]
    right, total = sum(pairs[name, name] for name in names), pairs.total()
    return [
        Table(title, ["True ↓ predicted →", *names], rows, note=note),
        Scalar(f"{title}, accuracy", right / total, interval=interval),
    ]


@dataclass(frozen=True)
class _Sample:
    name: str
    labels: list[bool]
    scores: list[float]
    note: str
    positions: list[int]
    """Of these cases in the run."""

    @classmethod
    def of(
        cls,
        run: Run,
        label: str | LabelColumn,
        metric: str | None,
        score: str | None,
        positive: Any,
    ) -> "_Sample":
        if score is not None and metric is not None:
            raise DagjudgeError("Give `metric` or `score`, not both.")
        name = score or choose_metric(run, metric)
        labels = read_labels(values_at(run, label), label, positive)
        if score:
            values = values_at(run, score)
            absent = [None if case.is_complete else "in error" for case in run.cases]
        else:
            values = [number_of(result_of(case, name)) for case in run.cases]
            absent = [absence(case, name) for case in run.cases]
        rows = list(zip(labels, read_numbers(values, name), absent, strict=True))
        causes = [
            (why or "without a score") if x is None else "without a label" if y is None else None
            for y, x, why in rows
        ]
        kept = [(y, x) for y, x, _ in rows if y is not None and x is not None]
        positions = [position for position, cause in enumerate(causes) if not cause]
        note = f"Against `{label}`, {sum(y for y, _ in kept):,} positive. {left_out(causes)}"
        return cls(name, [y for y, _ in kept], [x for _, x in kept], note, positions)

    def lack(self, title: str) -> list[Finding]:
        """A message if there are not two classes to tell apart."""
        if len(set(self.labels)) == 2:
            return []
        if not self.labels:
            return [Message(title, f"No case has both a label and a score. {self.note}")]
        only = "positive" if self.labels[0] else "negative"
        return [Message(title, f"Every case is {only}, and this needs both. {self.note}")]


def roc(
    run: Run,
    label: str | LabelColumn,
    *,
    metric: str | None = None,
    score: str | None = None,
    positive: Any = None,
    title: str | None = None,
    group: str | None = None,
) -> list[Finding]:
    """The ROC curve and its area, for a metric's scores or for the numbers at the path `score`.

    `label` is the path of the true labels, and `positive` the one that means yes. `group` is the
    path that says which cases are tries of one.
    """
    sample = _Sample.of(run, label, metric, score, positive)
    if lack := sample.lack(title := title or f"ROC of {sample.name}"):
        return lack
    require_stats("An ROC curve")
    from sklearn.metrics import roc_auc_score, roc_curve

    false, true, _ = roc_curve(sample.labels, sample.scores)
    area = float(roc_auc_score(sample.labels, sample.scores))
    interval = _area_interval(area, *_class_sizes(sample, groups_of(run, group)))
    lines = {sample.name: _points(false, true)}
    return [
        Scalar(f"{title}, AUC", area, interval=interval, note=sample.note),
        Curve(title, lines, x="False positive rate", y="True positive rate"),
    ]


def _class_sizes(sample: _Sample, groups: list[str] | None) -> Iterator[float]:
    """How many independent positive cases, and then negative ones, the sample is worth."""
    for wanted in (True, False):
        own = [n for n, label in enumerate(sample.labels) if label is wanted]
        others = sorted(x for x, y in zip(sample.scores, sample.labels, strict=True) if y != wanted)
        # The area is the mean share of the other class that a case's score beats.
        beaten = [bisect(others, sample.scores[n]) for n in own]
        yield len(own) * case_worth(beaten, groups and [groups[sample.positions[n]] for n in own])


def _area_interval(area: float, positives: float, negatives: float) -> Interval:
    """Newcombe's score interval, which unlike DeLong's keeps a width at an area of 1."""
    from scipy.optimize import brentq

    def excess(true: float) -> float:
        pairing = ((positives + negatives) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        variance = true * (1 - true) * (1 + pairing) / (positives * negatives)
        return (area - true) ** 2 - Z**2 * variance

    inside = min(max(area, 1e-12), 1 - 1e-12)
    return float(brentq(excess, 0, inside)), float(brentq(excess, inside, 1))


def precision_recall(
    run: Run,
    label: str | LabelColumn,
    *,
    metric: str | None = None,
    score: str | None = None,
    positive: Any = None,
    title: str | None = None,
) -> list[Finding]:
    """The precision-recall curve and the average precision. Arguments as for `roc`."""
    sample = _Sample.of(run, label, metric, score, positive)
    if lack := sample.lack(title := title or f"Precision-recall of {sample.name}"):
        return lack
    require_stats("A precision-recall curve")
    from sklearn.metrics import average_precision_score, precision_recall_curve

    precision, recall, _ = precision_recall_curve(sample.labels, sample.scores)
    average = float(average_precision_score(sample.labels, sample.scores))
    # In steps, whose area is that average. A slope between two points would promise too much.
    steps = _points(recall.repeat(2)[1:-1], precision[:-1].repeat(2))[::-1]
    return [
        Scalar(f"{title}, average precision", average, note=sample.note),
        Curve(title, {sample.name: steps}, x="Recall", y="Precision"),
    ]


def kolmogorov_smirnov(
    run: Run,
    label: str | LabelColumn,
    *,
    metric: str | None = None,
    score: str | None = None,
    positive: Any = None,
    title: str | None = None,
) -> list[Finding]:
    """The distribution of each class's scores, and their widest gap. Arguments as for `roc`."""
    sample = _Sample.of(run, label, metric, score, positive)
    if lack := sample.lack(title := title or f"Kolmogorov-Smirnov of {sample.name}"):
        return lack
    require_stats("The Kolmogorov-Smirnov statistic")
    from scipy.stats import ecdf

    scores, shares = sorted(set(sample.scores)), {}
    for name, wanted in (("Positive", True), ("Negative", False)):
        own = [x for x, y in zip(sample.scores, sample.labels, strict=True) if y is wanted]
        shares[name] = ecdf(own).cdf.evaluate(scores)
    gap = float(abs(shares["Positive"] - shares["Negative"]).max())
    # Each score twice, for the foot and the top of its step.
    steps = [x for x in scores for _ in range(2)]
    lines = {name: _points(steps, [0, *share.repeat(2)[:-1]]) for name, share in shares.items()}
    return [
        Scalar(f"{title}, statistic", gap, note=sample.note),
        Curve(title, lines, x="Score", y="Share of cases at or below"),
    ]


def _points(xs: Iterable[float], ys: Iterable[float]) -> list[tuple[float, float]]:
    """Enough to draw. The figures come from all of them."""
    points = [(float(x), float(y)) for x, y in zip(xs, ys, strict=True)]
    return [*points[: -1 : 1 + len(points) // _MOST_POINTS], points[-1]]
