"""Report evaluators by name: those that a command asks for, a dataset's, and the usual ones."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from dagjudge.analysis.agreement.bias import bias_checks
from dagjudge.analysis.evaluators.arenas import has_arena, leaderboard
from dagjudge.analysis.evaluators.classes import confusion_matrix
from dagjudge.analysis.evaluators.separation import kolmogorov_smirnov, precision_recall, roc
from dagjudge.analysis.findings import Curve, Finding, Message, Scalar, Table
from dagjudge.analysis.pydantic_evals import dataset_findings
from dagjudge.analysis.totals import slices
from dagjudge.analysis.tries import tries_findings
from dagjudge.errors import DagjudgeError
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, describe

BUILT_IN: dict[str, Callable[..., list[Finding]]] = {
    "confusion_matrix": confusion_matrix,
    "kolmogorov_smirnov": kolmogorov_smirnov,
    "leaderboard": leaderboard,
    "precision_recall": precision_recall,
    "roc": roc,
    "slices": slices,
}
_TEXTS = ("label", "metric", "predicted", "score", "by", "title", "group")


def usual_findings(
    run: Run, metric: str | None = None, label: str | None = None, group: str | None = None
) -> list[Finding]:
    """What every report has. A part that cannot be computed says so, and spoils no other."""
    findings = tries_findings(run, group, metric) + dataset_findings(run, group)
    try:
        findings += leaderboard(run, group=group) if has_arena(run) else []
    except DagjudgeError as error:
        findings.append(Message("Leaderboard", str(error)))
    try:
        findings += bias_checks(run, metric, label, group)
    except DagjudgeError as error:
        findings.append(Message("Bias checks", str(error)))
    return findings


def evaluate_with(
    run: Run,
    function: Callable[..., Any],
    places: Sequence[Any],
    named: Mapping[str, Any],
    defaults: Mapping[str, Any],
) -> list[Finding]:
    """Call an evaluator, with each of the defaults that it takes and is not given."""
    name, signature = getattr(function, "__name__", "evaluator"), inspect.signature(function)
    try:
        given = signature.bind_partial(run, *places, **named).arguments
        if given.keys() & {"score", "predicted"}:
            defaults = {**defaults, "metric": None}
        wanted = signature.parameters.keys() - given.keys()
        named = {**named, **{k: v for k, v in defaults.items() if k in wanted and v is not None}}
        signature.bind(run, *places, **named)
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[1:]) or "no arguments"
        raise DagjudgeError(f"`{name}`: {error}. It takes {takes}.") from None
    for key in _TEXTS if function in BUILT_IN.values() else ():
        if not isinstance(given.get(key, ""), str):
            raise DagjudgeError(f"`{name}`: `{key}` must be text, not {describe(given[key])}.")
    try:
        return as_findings(function(run, *places, **named), name)
    except DagjudgeError:
        raise
    except Exception as error:
        raise DagjudgeError(f"`{name}` raised {type(error).__name__}: {error}") from error


def as_findings(given: Any, name: str) -> list[Finding]:
    """What an evaluator gave, made safe to show: plain numbers, and never a NaN."""
    if isinstance(given, Real):
        given = Scalar(name, given)  # type: ignore[arg-type]
    is_several = isinstance(given, list | tuple | Iterator)
    findings = list(given) if is_several else [given]
    for item in findings:
        if not isinstance(item, Finding):
            wanted = "a number, a Scalar, Table, Curve or Message, or a list of those"
            raise DagjudgeError(f"`{name}` must give {wanted}, not {describe(item)}.")
    try:
        return [_plain(replace(f, title=str(f.title), note=str(f.note))) for f in findings]
    except (TypeError, ValueError, AttributeError) as error:
        raise DagjudgeError(f"`{name}` gave a finding that cannot be shown: {error}.") from None


def _plain(finding: Finding) -> Finding:
    match finding:
        case Scalar():
            if isinstance(value := _cell(finding.value), str | None):
                return Message(finding.title, f"It has no value: {finding.value}. {finding.note}")
            interval = _finite([finding.interval]) if finding.interval is not None else []
            return replace(finding, value=value, interval=interval[0] if interval else None)
        case Table():
            rows = [[_cell(cell) for cell in row] for row in finding.rows]
            if any(len(row) != len(finding.columns) for row in rows):
                raise ValueError(f"each row of `{finding.title}` needs one cell for each column")
            return replace(finding, columns=list(map(str, finding.columns)), rows=rows)
        case Curve():
            return replace(finding, lines={str(k): _finite(v) for k, v in finding.lines.items()})
    return finding


def _cell(value: Any) -> str | float | None:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    return None if value is None else as_text(value)


def _finite(pairs: Iterable[Any]) -> list[tuple[float, float]]:
    return [(float(x), float(y)) for x, y in pairs if math.isfinite(x) and math.isfinite(y)]
