"""What an analysis reads of a run: a metric's results, a field of each case, its group."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, brief, composed, counted, plain
from dagjudge.readers.case import Case
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.lists import looks_structured, structure, with_decimal_point
from dagjudge.readers.names import fold

_YES = frozenset({"1", "true", "yes", "y", "pass", "passed"})
_NO = frozenset({"0", "false", "no", "n", "fail", "failed"})
_BLANK = frozenset({"", "n/a", "#n/a", "<na>", "nan", "null", "-", "?"})
_ALSO_BLANK = frozenset({"na", "none"})
"""Beside yes, no or numbers. Among other words they may be classes: North America, no harm."""
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_CASES_FOR_A_HINT = 200
Grouping = Callable[[CaseResult], str]
"""Gives the name of a case's group."""


def main_metrics(run: Run) -> list[str]:
    """The names of the results that decide a case, which reported nodes do not."""
    return [name for name, metric in run.summary.metrics.items() if not metric.reported]


def choose_metric(run: Run, name: str | None = None) -> str:
    """The named result, which may be a reported `metric.node`, or else the run's only metric."""
    if name is not None:
        if (name := composed(name)) not in run.summary.metrics:
            hint = suggest(name, run.summary.metrics)
            raise DagjudgeError(f"The run has no metric `{name}`. {hint}".strip())
        return name
    names = main_metrics(run)
    if not names:
        raise DagjudgeError("The run has no results.")
    if len(names) > 1:
        raise DagjudgeError(
            f"The run has several metrics. Name one with `metric` or `-m`: {listed(names, 'or')}."
        )
    return names[0]


def nodes_of(run: Run, metric: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The name and outline of each node of a metric, and as `outer.inner` of those it uses."""
    names = accumulate(metric.split("."), "{}.{}".format)
    graphs = [("", run.metrics[name].graph) for name in names if name in run.metrics]
    for outer, graph in graphs:
        for name, node in graph.nodes(data=True):
            graphs += [(f"{outer}{name}.", node["uses"])] if node["uses"] else []
            yield outer + name, node


def asks_a_judge(run: Run, metric: str) -> bool:
    return metric in run.metrics and any(node["judged"] for _, node in nodes_of(run, metric))


def name_of(case: CaseResult) -> str:
    """Its id and, in a run with repeats, which try it is."""
    return f"{case.id}, try {case.attempt}" if case.attempt else case.id


def result_of(case: CaseResult, metric: str) -> Result | None:
    """None for a row that could not be read, and for a case that the metric did not run on."""
    if metric in case.results:
        return case.results[metric]
    return next((result for name, result in case.all_results() if name == metric), None)


def number_of(result: Result | None) -> Any:
    """Its score or else, for a reported node, its value."""
    return None if result is None else result.value if result.score is None else result.score


def absence(case: CaseResult, metric: str) -> str | None:
    """Why the case has no result of this metric to count, in the words that `left_out` uses."""
    if (result := result_of(case, metric)) is None:
        return "unreadable" if case.problem else "without this metric"
    return {"error": "in error", "skipped": "skipped"}.get(result.status)


def left_out(causes: Iterable[str | None]) -> str:
    """`8 of 10 cases; left out: 1 in error, 1 skipped.` None stands for a case that counts."""
    counts = Counter(causes)
    total, used = counts.total(), counts.pop(None, 0)
    if not counts:
        return f"{counted(total, 'case')}."
    why = ", ".join(f"{count:,} {cause}" for cause, count in counts.most_common())
    return f"{used:,} of {counted(total, 'case')}; left out: {why}."


def value_at(case: CaseResult, path: str) -> Any:
    """The JSON value at a dotted path, or None.

    It starts with a field of the case, or with `results` as in `results.topic.label`. Any other
    path is looked for in `metadata`.
    """
    if case.case is None:
        return None
    path = composed(path.strip())
    field, _, rest = path.partition(".")
    if field == "results" and rest:
        return _below(_results(case), rest)
    if field not in Case.model_fields:
        field, rest = "metadata", path
    value = plain(getattr(case.case, field))
    return _below(value, rest) if rest else value


def _results(case: CaseResult) -> dict[str, Any]:
    parts = ("status", "score", "passed", "label", "value")
    return {f"{name}.{p}": getattr(result, p) for name, result in case.all_results() for p in parts}


def unpacked(value: Any) -> Any:
    """The list or map that a table's cell holds as text. Any other value as it is."""
    if isinstance(value, str) and looks_structured(value):
        with suppress(ValueError):
            return plain(structure(value))
    return value


def _below(value: Any, path: str) -> Any:
    value = unpacked(value)
    # Folding drops a minus sign, which would make the place -1 into 1.
    if isinstance(value, list) and path[:1].isdecimal():
        value = {str(position): item for position, item in enumerate(value)}
    if not isinstance(value, Mapping):
        return None
    # A key may have dots of its own, as a flattened table's columns do.
    items, steps = {composed(key).strip(): item for key, item in value.items()}, path.split(".")
    for cut in range(len(steps), 0, -1):
        head, rest = ".".join(steps[:cut]), ".".join(steps[cut:])
        keys = [head] if head in items else [k for k in items if fold(k) == fold(head)]
        if len(keys) == 1:
            found = _below(items[keys[0]], rest) if rest else items[keys[0]]
            if found is not None:
                return found
    return None


@dataclass(frozen=True)
class LabelColumn:
    """The labels of a labels file, by the position of their case. It stands in for a path."""

    name: str
    values: Mapping[int, Any]

    def __str__(self) -> str:
        return self.name


def values_at(run: Run, path: str | LabelColumn) -> list[Any]:
    """One for each case of the run, None where it has none. Some case must have one."""
    if isinstance(path, LabelColumn):
        return [path.values.get(position) for position in range(len(run.cases))]
    require_path(run, path)
    return [value_at(case, path) for case in run.cases]


def require_path(run: Run, path: str) -> None:
    """Refuse a path at which no case has a value."""
    if any(value_at(case, path) is not None for case in run.cases):
        return
    column, dot, rest = path.partition(".")
    if field := FIELDS.get(fold(column)):
        renamed = field + dot + rest
        if any(value_at(case, renamed) is not None for case in run.cases):
            raise DagjudgeError(f"A column `{column}` is read as `{field}`, so name `{renamed}`.")
    known: set[str] = set()
    for case in run.cases[:_CASES_FOR_A_HINT]:
        results = {"results": _results(case)} if path.startswith("results.") else None
        known.update(_paths(results or plain(dict(case.case or {}))))
    if column not in Case.model_fields:
        known = {found.removeprefix("metadata.") for found in known}
    raise DagjudgeError(f"No case of the run has `{path}`. {suggest(path, known)}".strip())


def _paths(data: Mapping[str, Any]) -> Iterator[str]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from (f"{key}.{path}" for path in _paths(value))
        elif value is not None:
            yield key


def folded(text: str) -> str:
    """Without letter case, full-width forms, odd spacing or a closing full stop."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text.removesuffix(".")


def spelling(value: Any) -> str | None:
    """A label folded, and without a whole number's `.0`. None if blank."""
    text = "" if value is None else folded(as_text(value))
    if text in _BLANK:
        return None
    return whole[1] if (whole := re.fullmatch(r"\+?(-?\d+)(\.0+)?", text)) else text


def read_classes(values: Iterable[Any]) -> list[str | None]:
    """One name for each class, as it was first written. Yes and no may each have many names.

    Read the true and the predicted labels in one call, so that they get the same names.
    """
    values = list(values)
    spellings = [spelling(value) for value in values]
    sure = set(filter(None, spellings)) - _ALSO_BLANK
    if sure and sure <= _YES | _NO:
        return ["yes" if text in _YES else "no" if text in _NO else None for text in spellings]
    if sure and all(map(_NUMBER.fullmatch, sure)):
        return [text if text in sure else None for text in spellings]
    names: dict[str, str] = {}
    return [
        text and names.setdefault(text, " ".join(as_text(value).split()))
        for text, value in zip(spellings, values, strict=True)
    ]


def read_labels(
    values: Iterable[Any], path: str | LabelColumn, positive: Any = None
) -> list[bool | None]:
    """Whether each label is the positive one, or None if it is blank. `path` is for messages."""
    classes = read_classes(values)
    found = set(filter(None, classes))
    if positive is None:
        if found - {"yes", "no"}:
            raise DagjudgeError(
                f"`{path}` holds {_some(found)}, so it does not say yes or no. "
                "Name the positive label with `positive`."
            )
        return [None if name is None else name == "yes" for name in classes]
    wanted = meaning(positive)
    known = {"yes", "no"} if found <= {"yes", "no"} else set(map(meaning, found))
    if wanted not in known:
        raise DagjudgeError(f"No case has {brief(positive)} in `{path}`, only {_some(found)}.")
    return [None if name is None else meaning(name) == wanted for name in classes]


def meaning(label: Any) -> str | None:
    """Its spelling, with one word for every way to say yes and one for no."""
    text = spelling(label)
    return "yes" if text in _YES else "no" if text in _NO else text


def read_numbers(values: Iterable[Any], path: str) -> list[float | None]:
    """Ratings as numbers, also those that are text. Yes is 1, no is 0 and a blank is None."""
    numbers: list[float | None] = []
    for value in values:
        text = spelling(with_decimal_point(value) if isinstance(value, str) else value)
        if isinstance(value, float) and math.isfinite(value):
            numbers.append(value)  # Its spelling is rounded, which would tie small probabilities.
        elif text is None or text in _ALSO_BLANK:
            numbers.append(None)
        elif text in _YES | _NO:
            numbers.append(1.0 if text in _YES else 0.0)
        elif _NUMBER.fullmatch(text) and math.isfinite(float(text)):
            numbers.append(float(text))
        else:
            raise DagjudgeError(f"`{path}` holds {brief(value)}, which is not a number.")
    return numbers


def _some(names: Iterable[str]) -> str:
    shown = sorted(names)
    return ", ".join(map(brief, shown[:6])) + ", …" * (len(shown) > 6) if shown else "blanks"


def grouping(run: Run, path: str | None) -> Grouping | None:
    """By the value at `path`, or else by id if the run repeats its cases. None if neither holds.

    A case without a value at the path is a group of its own.
    """
    if path:
        require_path(run, path)
        return lambda case: spelling(value_at(case, path)) or f"Case {composed(case.id)}"
    return (lambda case: composed(case.id)) if run.repeat > 1 else None


def groups_of(run: Run, path: str | None) -> list[str] | None:
    """The group of each case, or None if the run has no groups."""
    group_of = grouping(run, path)
    return list(map(group_of, run.cases)) if group_of else None
