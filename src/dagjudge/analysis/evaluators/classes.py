"""True classes against predicted ones."""

from collections import Counter
from typing import Any

from dagjudge.analysis.fields import (
    absence,
    choose_metric,
    left_out,
    read_classes,
    read_labels,
    result_of,
    values_at,
)
from dagjudge.analysis.findings import Finding, Message, Scalar, Table
from dagjudge.analysis.groups import groups_of
from dagjudge.analysis.intervals import Interval, rate_interval
from dagjudge.errors import DagjudgeError, listed
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run

_MOST_CLASSES = 100


def confusion_matrix(
    run: Run,
    label: str,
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


def _refuse_strangers(pairs: Counter[tuple[str, str]], label: str) -> None:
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
    run: Run, metric: str, truths: list[Any], label: str, positive: Any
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
