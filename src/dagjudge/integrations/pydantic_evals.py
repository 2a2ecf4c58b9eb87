"""A metric as an evaluator of Pydantic Evals, and its evaluators as functions for rules."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields as dataclass_fields
from dataclasses import is_dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic_evals.evaluators import (
    EvaluationReason,
    Evaluator,
    EvaluatorContext,
    FunctionEvaluator,
)
from pydantic_evals.otel._errors import SpanTreeRecordingError
from pydantic_evals.otel.span_tree import SpanNode, SpanTree

from dagjudge.api.rules import Metric, rule_of
from dagjudge.errors import DagjudgeError
from dagjudge.functions.interface import Explained, function
from dagjudge.integrations._peers import version_of
from dagjudge.integrations.assertions import raise_if_error
from dagjudge.judges.base import Judge
from dagjudge.model.result import Result
from dagjudge.model.spans import Span, parent_positions
from dagjudge.model.values import as_text
from dagjudge.readers.case import Case
from dagjudge.readers.traces.exports import from_maps

__all__ = ["as_evaluator", "as_function"]

_EPOCH = datetime.fromtimestamp(0, UTC)


def as_evaluator(
    metric: Metric,
    *,
    judge: Judge | str | None = None,
    judges: Mapping[str, Judge | str] | None = None,
    fields: Callable[[EvaluatorContext], Mapping[str, Any]] | None = None,
) -> Evaluator:
    """The metric as an evaluator. `fields` gives case fields in place of the context's own."""
    version = version_of(rule_of(metric))

    async def evaluate(context: EvaluatorContext) -> dict[str, EvaluationReason]:
        row = {**_row_of(context), **(fields(context) if fields else {})}
        result = await metric.ameasure(row, judge=judge, judges=judges)
        raise_if_error(metric.name, result)
        return dict(_outputs(metric.name, result))

    return FunctionEvaluator(evaluate, evaluation_name=metric.name, version=version)


def _row_of(context: EvaluatorContext) -> dict[str, Any]:
    metadata = context.metadata
    if is_dataclass(metadata):
        metadata = {f.name: getattr(metadata, f.name) for f in dataclass_fields(metadata)}
    row = {
        "id": context.name,
        "input": context.inputs,
        "output": context.output,
        "expected_output": context.expected_output,
        "metadata": metadata,
        "duration": context.duration,
        "attributes": context.attributes,
        "usage": context.metrics,
    }
    with suppress(SpanTreeRecordingError):
        row["spans"] = from_maps(_spans_of(context.span_tree), own=True)
    return row


def _spans_of(tree: SpanTree) -> list[dict[str, Any]]:
    position = {node.node_key: index for index, node in enumerate(tree)}
    return [
        {
            "name": node.name,
            "attributes": {
                key: list(value) if isinstance(value, tuple) else value
                for key, value in node.attributes.items()
            },
            "status": node.status,
            "duration": node.duration.total_seconds(),
            "parent": position.get(node.parent_node_key),
        }
        for node in tree
    ]


def _outputs(name: str, result: Result) -> Iterator[tuple[str, EvaluationReason]]:
    """Pydantic Evals files a number as a score, a bool as an assertion and text as a label."""
    if result.status != "scored":
        yield f"{name}_{result.status}", EvaluationReason(result.reason or result.status)
    elif result.score is None and result.label is None:
        is_number = type(result.value) in (int, float)
        yield name, EvaluationReason(result.value if is_number else as_text(result.value))
    for suffix, value in (("", result.score), ("_pass", result.passed), ("_label", result.label)):
        if value is not None:
            yield name + suffix, EvaluationReason(value, result.reason)
    for node, reported in result.reported.items():
        yield from _outputs(f"{name}.{node}", reported)


def as_function(evaluator: Evaluator) -> Callable[[Case], Awaitable[Explained[Any]]]:
    """The evaluator as a function of `case`: its one value, a map of several, or null for none."""
    if not isinstance(evaluator, Evaluator):
        raise DagjudgeError(f"Expected an evaluator, such as `Contains('a')`, not {evaluator!r}.")
    name = evaluator.get_default_evaluation_name()

    @function
    async def evaluate(case: Case) -> Explained[Any]:
        output = await evaluator.evaluate_async(_CaseContext(case))
        values, reasons = {}, []
        for key, item in (output if isinstance(output, Mapping) else {name: output}).items():
            values[key] = item.value if isinstance(item, EvaluationReason) else item
            reasons.append(f"{key}: {getattr(item, 'reason', None) or as_text(values[key])}")
        value = values if len(values) > 1 else next(iter(values.values()), None)
        return Explained(value, "\n".join(reasons) or f"{name} does not apply to the case.")

    return evaluate


class _CaseContext(EvaluatorContext):  # type: ignore[misc]
    """Reading what the case lacks raises: their evaluators would score it as a failure."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self.name, self.inputs, self.metadata = case.id, case.as_read("input"), case.metadata
        self.expected_output = case.as_read("expected_output")
        self.attributes, self.metrics = case.attributes or {}, case.usage or {}

    def _required(self, field: str) -> Any:
        if (value := getattr(self._case, field)) is None:
            raise DagjudgeError(f"The case has no `{field}`.")
        return value

    output = property(lambda self: self._required("output"))
    duration = property(lambda self: self._required("duration"))
    _span_tree = property(lambda self: _tree_of(self._required("spans")))


class _UntimedNode(SpanNode):  # type: ignore[misc]
    @property
    def duration(self) -> timedelta:
        raise DagjudgeError(f"The span `{self.name}` has no `duration`.")


def _tree_of(spans: Sequence[Span]) -> SpanTree:
    """A case keeps the spans' order and durations, but not their times."""
    nodes = []
    for index, (span, parent) in enumerate(zip(spans, parent_positions(spans), strict=True)):
        start = _EPOCH + timedelta(microseconds=index)
        node = (_UntimedNode if span.duration is None else SpanNode)(
            name=span.name,
            trace_id=1,
            span_id=index + 1,
            parent_span_id=None if parent is None else parent + 1,
            start_timestamp=start,
            end_timestamp=start + timedelta(seconds=span.duration or 0),
            attributes=span.attributes,
            status=span.status,
        )
        nodes.append(node)
    tree = SpanTree()
    tree.add_spans(nodes)
    return tree
