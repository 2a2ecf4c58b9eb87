"""What a judge and the labels each say of the cases, side by side."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dagjudge.analysis import fields
from dagjudge.analysis.fields import LabelColumn, grouping
from dagjudge.analysis.stats import Groups
from dagjudge.engine.outline import leaf_name
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result, named_steps, own_steps, passes
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, brief

SYSTEM = "metadata.system"
_USUAL_THRESHOLD = 0.5


@dataclass(slots=True)
class Rating:
    """The little that is kept of a case. `given` and `label` are both numbers, or both classes."""

    position: int
    given: Any = None
    label: Any = None
    group: str | None = None
    system: Any = None
    length: int | None = None
    """Of the output, in characters."""
    passed: bool | None = None
    confidence: float = 0
    """That of the least sure node."""
    visited: tuple[tuple[str, str], ...] = ()
    """The name and kind of each node that ran, and of each branch that it took."""
    orders: tuple[str, ...] = ()
    """For each pair of an arena: "same", or which one won both times, "first" or "second"."""


@dataclass
class Ratings:
    run: Run
    metric: str | None
    """None where a field is rated."""
    threshold: float | None
    """The score that passes. None where nothing says so."""
    kind: Literal["yes or no", "grades", "classes"] = "classes"
    """What the labels are. Yes is 1 and no is 0."""
    labelled: list[Rating] = field(default_factory=list)
    unlabelled: list[Rating] = field(default_factory=list)
    aside: list[Rating] = field(default_factory=list)
    """Those of the unlabelled that have a label which stays out of the estimates."""
    counts: str = ""
    """How many cases have both a rating and a label, and why the others do not."""

    def verdicts(self, cases: Sequence[Rating]) -> tuple[list[str], list[str]] | None:
        """The judge's classes and the labels', where there are such."""
        if self.kind == "classes":
            return [r.given for r in cases], [r.label for r in cases]
        if self.kind == "grades" or self.threshold is None:
            return None
        given = ["yes" if passes(r.given, self.threshold) else "no" for r in cases]
        return given, ["yes" if r.label else "no" for r in cases]


def groups_in(cases: Sequence[Rating]) -> Groups:
    return [rating.group for rating in cases] if cases and cases[0].group is not None else None


def read_ratings(
    run: Run,
    label: str | LabelColumn | None,
    *,
    metric: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    positive: Any = None,
    group: str | None = None,
    system: str = SYSTEM,
    aside: Mapping[int, str] | None = None,
) -> Ratings:
    """Those of the field `score`, or else of a metric, in one pass over the run.

    With no `label`, all are unlabelled. `aside` gives, by position, why a label does not count.
    """
    for path in (label, score):
        if isinstance(path, str):
            fields.require_path(run, path)
    metric = None if score is not None else fields.choose_metric(run, metric)
    if threshold is None and metric in run.metrics:
        threshold = run.metrics[metric].threshold
    group_of, shared = grouping(run, group), _Shared()
    cases, causes, classes = [], [], []
    for position, case in enumerate(run.cases):
        result = fields.result_of(case, metric) if metric else None
        cases.append(rating := _rating(position, case, result, shared))
        rating.group = shared[group_of(case)] if group_of else None
        if isinstance(label, LabelColumn):
            rating.label = label.values.get(position)
        elif label:
            rating.label = shared.text(fields.value_at(case, label))
        if rating.label is not None:
            rating.system = shared.text(fields.value_at(case, system))
        if metric:
            causes.append(fields.absence(case, metric))
            value = fields.number_of(result)
            rating.given = value if isinstance(value, int | float) else None
            name = result.label if result is not None else None
            classes.append(shared.text(name or (value if isinstance(value, str) else None)))
        else:
            causes.append("unreadable" if case.problem else None)
            rating.given = fields.value_at(case, score or "")

    ratings = Ratings(run, metric, threshold)
    _interpret(ratings, cases, classes, score or metric or "", str(label), positive)
    for place, rating in enumerate(cases):
        if causes[place] or rating.given is None:
            causes[place] = causes[place] or "without a score"
        elif rating.label is None:
            causes[place] = "without a label" if label else None
            ratings.unlabelled.append(rating)
        elif aside and place in aside:
            causes[place] = aside[place]
            ratings.unlabelled.append(rating)
            ratings.aside.append(rating)
        else:
            ratings.labelled.append(rating)
    ratings.counts = fields.left_out(causes)
    return ratings


class _Shared(dict[Any, Any]):
    """Gives one object for all equal values, which many cases have."""

    def __missing__(self, value: Any) -> Any:
        return self.setdefault(value, value)

    def text(self, value: Any) -> Any:
        return self[value] if isinstance(value, str) else value


def _rating(position: int, case: CaseResult, result: Result | None, shared: _Shared) -> Rating:
    rating = Rating(position)
    if case.case and case.case.output is not None:
        rating.length = shared[len(as_text(case.case.output))]
    if result is not None:
        sure = (step.confidence for step in own_steps(result.steps) if step.confidence is not None)
        rating.passed, rating.confidence = result.passed, min(sure, default=0)
        rating.visited = shared[tuple(dict.fromkeys(_visited(result)))]
        rating.orders = shared[tuple(_orders(result))]
    return rating


def _visited(result: Result) -> Iterator[tuple[str, str]]:
    """The branch that ends the path is a leaf."""
    for step in own_steps(result.steps):
        yield step.node, step.kind
        if step.branch:
            is_leaf = result.path[-1:] == [step.node]
            yield leaf_name(step.node, step.branch), "leaf" if is_leaf else "branch"


def _orders(result: Result) -> Iterator[str]:
    arenas = (step for _, step in named_steps(result.steps) if step.kind == "arena")
    for pair in (unit for step in arenas for unit in step.units if unit.votes):
        # A pair's votes hold the winner as it was listed, then the winner of the swapped order.
        winners, shown = list(pair.votes or ()), list(pair.unit)
        sides = {"same": winners[:1], "first": shown, "second": shown[::-1]}
        yield next((side for side, order in sides.items() if order == winners), "other")


def _interpret(
    ratings: Ratings,
    cases: list[Rating],
    classes: list[str | None],
    name: str,
    label: str,
    positive: Any,
) -> None:
    """Read what was given and the labels as numbers or as classes, and say which in `kind`."""
    given, labels = [r.given for r in cases], [r.label for r in cases]
    if ratings.metric is None:
        are_classes = _are_words(given)
    else:
        # A result may have both a score and a label. People's labels say which is meant.
        has_numbers = any(number is not None for number in given)
        are_classes = any(classes) and (
            not has_numbers or (positive is None and _are_words(labels))
        )
        given = classes if are_classes else given
    if are_classes:
        if positive is not None:
            raise DagjudgeError(f"`positive` goes with scores, but `{name}` has classes.")
        names = fields.read_classes([*given, *labels])
        given, labels = names[: len(given)], names[len(given) :]
    else:
        given = fields.read_numbers(given, name)
        labels = _numeric_labels(labels, label, positive)
        ratings.kind = "yes or no" if set(labels) <= {0, 1, None} else "grades"
        if ratings.threshold is None and all(0 <= n <= 1 for n in given if n is not None):
            ratings.threshold = _USUAL_THRESHOLD
    for rating, one, other in zip(cases, given, labels, strict=True):
        rating.given, rating.label = one, other


def _are_words(values: Sequence[Any]) -> bool:
    """By the majority, so that one slip among numbers is reported and does not become a class."""
    kinds = Counter(map(_kind, values))
    return kinds["word"] > kinds["number"] + kinds["figure"]


def _kind(value: Any) -> Literal["blank", "number", "figure", "word"]:
    """A figure, such as 1,500 or 80% or 4/5, is no class although it cannot be read as a number."""
    try:
        return "blank" if fields.read_numbers([value], "") == [None] else "number"
    except DagjudgeError:
        return "figure" if re.fullmatch(r"[-+]?\d[\d\s.,/%]*", as_text(value).strip()) else "word"


def _numeric_labels(values: list[Any], path: str, positive: Any) -> list[float | None]:
    if positive is not None or _are_words(values):
        return [
            None if yes is None else float(yes)
            for yes in fields.read_labels(values, path, positive)
        ]
    try:
        return fields.read_numbers(values, path)
    except DagjudgeError:
        slip = next(value for value in values if _kind(value) in ("figure", "word"))
        raise DagjudgeError(
            f"`{path}` holds {brief(slip)}, which is not yes, no or a number."
        ) from None
