"""The evaluators of a Pydantic Evals dataset, as calls of standard metrics."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from dagjudge.errors import suggest
from dagjudge.model.case import MetricCall
from dagjudge.model.values import as_text, describe


class _Evaluator(NamedTuple):
    metric: str
    required: str = ""
    """Space-separated. The first is the one that the short form `Name: value` gives."""
    optional: str = ""


_PROVIDERS = {
    **dict.fromkeys(["openai", "openai-chat", "openai-responses"], "openai:"),
    "google-gla": "instructor:google/",
    "google-vertex": "instructor:vertexai/",
}
_JUDGED = "model model_settings include_input"
_EVALUATORS = {
    "EqualsExpected": _Evaluator("equals_expected"),
    "Equals": _Evaluator("equals", "value"),
    "Contains": _Evaluator("contains", "value", "case_sensitive as_strings"),
    "IsInstance": _Evaluator("is_instance", "type_name"),
    "MaxDuration": _Evaluator("max_duration", "seconds"),
    "HasMatchingSpan": _Evaluator("has_matching_span", "query"),
    "ToolCorrectness": _Evaluator("tools_match", "expected_tools", "allow_extra include_failed"),
    "TrajectoryMatch": _Evaluator(
        "trajectory_match", "expected_trajectory", "order include_failed"
    ),
    "ArgumentCorrectness": _Evaluator(
        "arguments_match", "tool_name expected_arguments", "match_mode occurrence include_failed"
    ),
    "MaxToolCalls": _Evaluator("max_tool_calls", "max_calls", "include_failed"),
    "MaxModelRequests": _Evaluator("max_model_requests", "max_requests"),
    "LLMJudge": _Evaluator(
        "llm_judge", "rubric", f"{_JUDGED} include_expected_output score assertion"
    ),
    "StructuredJudge": _Evaluator("llm_judge", "questions", f"{_JUDGED} include_expected_output"),
    "GEval": _Evaluator("geval", "criteria evaluation_steps", f"{_JUDGED} score_range"),
}


def result_name(key: str) -> str:
    """What the result that Pydantic Evals calls `key` is called here, as in `LLMJudge_score`."""
    evaluator, mark, rest = key.partition("_")
    if evaluator in _EVALUATORS and (rest in ("", "score", "pass") or rest.isdecimal()):
        return _EVALUATORS[evaluator].metric + mark + rest
    return key


def as_written(entry: Any) -> MetricCall:
    """An evaluator under its own name. Raises ValueError if the entry is none."""
    name, arguments = _parse(entry)
    return MetricCall(metric=name, arguments=arguments)


def metric_calls(entry: Any, warn: Callable[[str], None]) -> list[MetricCall]:
    """The calls that stand for one evaluator. Raises ValueError if it cannot be mapped."""
    kind, arguments = _parse(entry)
    name = arguments.pop("evaluation_name", None)
    try:
        if kind not in _EVALUATORS:
            return [MetricCall(metric=kind, arguments=arguments, name=_name(name))]
        _check_arguments(_EVALUATORS[kind], arguments)
        arguments = {k: v for k, v in arguments.items() if k not in ("model", "model_settings")}
        return [
            MetricCall(metric=_EVALUATORS[kind].metric, arguments=mapped, name=_name(called))
            for mapped, called in _translated(kind, arguments, name, warn)
        ]
    except ValueError as error:
        raise ValueError(f"`{kind}` cannot be mapped: {error}") from None


def judges_named(entries: Iterable[Any]) -> set[str]:
    """The `model` of each evaluator, as `--judge` spells it, and a remark if it has settings."""
    named = set()
    for entry in entries:
        with suppress(ValueError):  # `metric_calls` reports it.
            kind, arguments = _parse(entry)
            model, settings = arguments.get("model"), arguments.get("model_settings")
            if kind in _EVALUATORS and (model or settings):
                provider, _, name = as_text(model or "a model").partition(":")
                spec = _PROVIDERS.get(provider, f"instructor:{provider}/") + name
                named.add((spec if name else provider) + " with `model_settings`" * bool(settings))
    return named


def _name(name: Any) -> str | None:
    return None if name is None else as_text(name)


def _parse(entry: Any) -> tuple[str, dict[str, Any]]:
    match entry:
        case str() if entry:
            return entry, {}
        case {"name": str(name), "arguments": None | [] | [_] | {} as given} if len(entry) == 2:
            if isinstance(given, list):
                return name, {_first_argument(name): value for value in given}
            return name, dict(given or {})
        case Mapping() if len(entry) == 1 and isinstance(name := next(iter(entry)), str) and name:
            given = entry[name]
            if isinstance(given, Mapping) and all(isinstance(key, str) for key in given):
                return name, dict(given)
            bare = given is None and name != "Equals"
            return name, {} if bare else {_first_argument(name): given}
    raise ValueError(f"an evaluator is `Name` or `Name: arguments`, not {describe(entry)}")


def _first_argument(name: str) -> str:
    if name not in _EVALUATORS:
        return "value"
    return _EVALUATORS[name].required.partition(" ")[0] or "evaluation_name"


def _check_arguments(evaluator: _Evaluator, arguments: Mapping[str, Any]) -> None:
    known = f"{evaluator.required} {evaluator.optional} evaluation_name".split()
    for argument in arguments:
        if argument not in known:
            raise ValueError(f"it has no argument `{argument}`. {suggest(argument, known)}")
    for argument in evaluator.required.split():
        if argument not in arguments:
            raise ValueError(f"its argument `{argument}` is missing")


def _translated(
    kind: str, arguments: dict[str, Any], name: Any, warn: Callable[[str], None]
) -> Iterator[tuple[dict[str, Any], Any]]:
    """The arguments and the name of each call."""
    if kind == "LLMJudge":
        yield from _rubric_calls(arguments, name)
    elif kind == "StructuredJudge":
        questions = arguments.pop("questions")
        for key, rubric in questions.items() if type(questions) is dict else [(name, questions)]:
            yield {"rubric": rubric, **arguments}, key
    elif kind == "GEval":
        warn("`GEval` is scored from 0 to 1 here, not on its `score_range`.")
        yield _geval_arguments(arguments), name
    elif kind == "MaxDuration" and isinstance(arguments["seconds"], str):
        yield {"seconds": _seconds(arguments["seconds"])}, name
    else:
        yield arguments, name


def _rubric_calls(arguments: dict[str, Any], name: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    outputs = {"score": arguments.pop("score", False), "pass": arguments.pop("assertion", {})}
    wanted = {kind: output for kind, output in outputs.items() if output is not False}
    if not wanted or not all(isinstance(output, dict) for output in wanted.values()):
        raise ValueError("`score` and `assertion` must each be a map or false, and not both false")
    for kind, output in wanted.items():
        default = f"{name or 'llm_judge'}_{kind}" if len(wanted) == 2 else name
        graded = {"graded": True} if kind == "score" else {}
        yield arguments | graded, output.get("evaluation_name") or default


def _geval_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    steps = arguments["evaluation_steps"]
    if not isinstance(steps, list):
        raise ValueError(f"`evaluation_steps` must be a list, not {describe(steps)}")
    numbered = "\n".join(f"{number}. {as_text(step)}" for number, step in enumerate(steps, 1))
    return {
        "criteria": f"{as_text(arguments['criteria'])}\n\nFollow these steps:\n{numbered}",
        "fields": ["input", "output"] if arguments.get("include_input") else ["output"],
    }


def _seconds(text: str) -> float:
    """Pydantic writes a timedelta in ISO 8601, as in `PT2S`."""
    try:
        seconds: float | timedelta = TypeAdapter(float | timedelta).validate_python(text)
    except ValidationError:
        raise ValueError(f"`seconds` must be a duration, not {describe(text)}") from None
    return seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
