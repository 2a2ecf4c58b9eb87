"""The `report_evaluators` of a Pydantic Evals dataset, as ours."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dagjudge.analysis.evaluators.classes import confusion_matrix
from dagjudge.analysis.evaluators.separation import kolmogorov_smirnov, precision_recall, roc
from dagjudge.analysis.findings import Finding, Message
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.model.case import MetricCall
from dagjudge.model.run import Run
from dagjudge.model.values import as_text
from dagjudge.readers.peers.pydantic_evals import result_name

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
