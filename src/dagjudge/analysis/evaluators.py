"""Report evaluators by name: those that a command asks for, a dataset's, and the usual ones."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

from dagjudge.analysis.arenas import has_arena, leaderboard
from dagjudge.analysis.bias import bias_checks
from dagjudge.analysis.classification import (
    confusion_matrix,
    kolmogorov_smirnov,
    precision_recall,
    roc,
)
from dagjudge.analysis.fields import LabelColumn
from dagjudge.analysis.findings import Curve, Finding, Message, Scalar, Table
from dagjudge.analysis.totals import slices, tries_findings
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.model.case import MetricCall
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, describe
from dagjudge.readers.peers.pydantic_evals import result_name

BUILT_IN: dict[str, Callable[..., list[Finding]]] = {
    "confusion_matrix": confusion_matrix,
    "kolmogorov_smirnov": kolmogorov_smirnov,
    "leaderboard": leaderboard,
    "precision_recall": precision_recall,
    "roc": roc,
    "slices": slices,
}
_TEXTS = ("label", "metric", "predicted", "score", "by", "title", "group")
_MATRIX = "ConfusionMatrixEvaluator"
_CURVES: dict[str, Callable[..., list[Finding]]] = {
    "KolmogorovSmirnovEvaluator": kolmogorov_smirnov,
    "PrecisionRecallEvaluator": precision_recall,
    "ROCAUCEvaluator": roc,
}
_MATRIX_ARGUMENTS = ("predicted_from", "predicted_key", "expected_from", "expected_key", "title")
_CURVE_ARGUMENTS = (
    "score_key",
    "score_from",
    "positive_from",
    "positive_key",
    "title",
    "n_thresholds",
)


def usual_findings(
    run: Run,
    metric: str | None = None,
    label: str | LabelColumn | None = None,
    group: str | None = None,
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


def dataset_findings(run: Run, group: str | None = None) -> list[Finding]:
    """One that cannot be mapped or computed is there as a message, never left out."""
    findings: list[Finding] = []
    for call in run.report_evaluators:
        try:
            findings += _evaluated(call, run, group)
        except DagjudgeError as error:
            findings.append(Message(call.metric, f"Not computed. {error}"))
    return findings


def _evaluated(call: MetricCall, run: Run, group: str | None) -> list[Finding]:
    if call.metric != _MATRIX and call.metric not in _CURVES:
        raise DagjudgeError(
            f"Only {listed([_MATRIX, *_CURVES])} are mapped. Write it as a function of the run, "
            "and give it to `dagjudge report` as `-e MODULE:FUNCTION`."
        )
    known = _MATRIX_ARGUMENTS if call.metric == _MATRIX else _CURVE_ARGUMENTS
    # `Name: value` gives the first argument.
    given = {
        known[0] if key == "value" else key: as_text(value)
        for key, value in call.arguments.items()
        if value is not None
    }
    for key in given.keys() - known:
        raise DagjudgeError(f"It has no argument `{key}`. {suggest(key, known)}")
    if call.metric == _MATRIX:
        label = _path(run, given, "expected", "expected_output")
        predicted = _path(run, given, "predicted", "output")
        return confusion_matrix(
            run, label, predicted=predicted, title=given.get("title"), group=group
        )
    key, source = _required(given, "score_key"), given.get("score_from", "scores")
    if source not in ("scores", "metrics"):
        raise DagjudgeError(f"`score_from` cannot be `{source}`.")
    scores = {"metric": _result(run, key)} if source == "scores" else {"score": f"usage.{key}"}
    label = _path(run, given, "positive", _required(given, "positive_from"))
    curve = _CURVES[call.metric]
    return (partial(roc, group=group) if curve is roc else curve)(
        run, label, **scores, title=given.get("title")
    )


def _path(run: Run, given: dict[str, str], role: str, default: str) -> str:
    match source := given.get(f"{role}_from", default):
        case "output" | "expected_output":
            return source
        case "metadata":
            return f"metadata.{key}" if (key := given.get(f"{role}_key")) else source
        case "labels" | "assertions":
            name = _result(run, _required(given, f"{role}_key"))
            return f"results.{name}.{'label' if source == 'labels' else 'passed'}"
    raise DagjudgeError(f"`{role}_from` cannot be `{source}`.")


def _result(run: Run, key: str) -> str:
    return key if key in run.summary.metrics else result_name(key)


def _required(given: dict[str, Any], key: str) -> str:
    if key not in given:
        raise DagjudgeError(f"Its argument `{key}` is missing.")
    return str(given[key])
