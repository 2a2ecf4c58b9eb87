"""A metric as a DeepEval metric, and DeepEval's metrics as functions for rules."""

import inspect
from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from deepeval.metrics import BaseConversationalMetric, BaseMetric
from deepeval.metrics.utils import copy_metrics
from deepeval.test_case import ConversationalTestCase, LLMTestCase, MLLMImage, ToolCall, Turn
from deepeval.test_case.llm_test_case import _MLLM_IMAGE_REGISTRY

from dagjudge.api.evaluate import scoring_of
from dagjudge.api.rules import Metric, rule_of
from dagjudge.blocking import block
from dagjudge.errors import DagjudgeError
from dagjudge.functions.interface import Explained, function
from dagjudge.integrations._peers import OF_A_CONVERSATION, version_of
from dagjudge.integrations.assertions import account_of, raise_if_error
from dagjudge.judges.base import Judge
from dagjudge.model import case as model
from dagjudge.model.media import Media, media_in
from dagjudge.model.result import Result, passes
from dagjudge.model.values import as_text, brief
from dagjudge.readers.case import Case, make_case
from dagjudge.readers.messages.frameworks import with_deepeval_images
from dagjudge.running.options import ScorerOptions

__all__ = ["as_function", "as_metric"]

_IN_METADATA = (*OF_A_CONVERSATION, "tags", "comments", "token_cost")


def as_metric(
    metric: Metric,
    *,
    judge: Judge | str | None = None,
    judges: Mapping[str, Judge | str] | None = None,
    conversational: bool | None = None,
) -> BaseMetric | BaseConversationalMetric:
    """The metric for DeepEval. Unless told, it is for conversations if it needs `turns`."""
    fields = rule_of(metric).definition.fields
    if conversational is None:
        conversational = "turns" in fields
    shape = _ConversationalMetric if conversational else _SingleTurnMetric
    return shape(metric, judge, judges, metric.threshold)


class _Adapter:
    """DeepEval copies a metric by passing its attributes to the parameters of the same names."""

    include_reason = True
    verbose_mode = False
    score: float | None
    error: str | None

    def __init__(
        self,
        metric: Metric,
        judge: Judge | str | None,
        judges: Mapping[str, Judge | str] | None,
        threshold: float | None,
    ) -> None:
        self.metric, self.judge, self.judges, self.threshold = metric, judge, judges, threshold
        rule = rule_of(metric)
        # DeepEval's cache tells metrics of one name apart by these two.
        self.criteria = version_of(rule)
        self.evaluation_model = None
        if rule.definition.judges:
            names = scoring_of(metric, ScorerOptions(judge=judge, judges=judges)).judges.names
            self.evaluation_model = ", ".join(names)

    @property
    def __name__(self) -> str:
        return self.metric.name

    def measure(self, test_case: Any, *_: Any, **__: Any) -> float | None:
        return block(self.a_measure(test_case))

    async def a_measure(self, test_case: Any, *_: Any, **__: Any) -> float | None:
        self.score = self.success = self.error = None
        self.reason = self.verbose_logs = ""
        try:
            case = _case_of(test_case)
            result = await self.metric.ameasure(case, judge=self.judge, judges=self.judges)
            raise_if_error(self.metric.name, result)
        except DagjudgeError as error:
            self.error, self.success = str(error), False
            raise
        self._record(result)
        return self.score

    def is_successful(self) -> bool | None:
        """None for a skip or a label alone, where DeepEval's own rule would say failed."""
        if self.error is not None:
            return False
        if self.score is None or self.threshold is None:
            return None
        return passes(self.score, self.threshold)

    def _record(self, result: Result) -> None:
        label = f"Label {brief(result.label)}. " if result.label else ""
        self.reason = ("Skipped. " if result.status == "skipped" else label) + result.reason
        self.score, self.verbose_logs = result.score, account_of(result)
        self.success = self.is_successful()
        sent = [call for call in result.calls if not call.cached]
        self.evaluation_cost = _total([call.cost for call in sent])
        self.input_tokens = _total([call.input_tokens for call in sent])
        self.output_tokens = _total([call.output_tokens for call in sent])


class _SingleTurnMetric(_Adapter, BaseMetric):  # type: ignore[misc]
    pass


class _ConversationalMetric(_Adapter, BaseConversationalMetric):  # type: ignore[misc]
    pass


def _total(amounts: Sequence[Any]) -> Any:
    return None if None in amounts else sum(amounts)


def _case_of(test_case: LLMTestCase | ConversationalTestCase) -> Case:
    others = {name: getattr(test_case, name, None) for name in _IN_METADATA}
    metadata = {name: value for name, value in others.items() if value is not None}
    metadata |= test_case.metadata or {}
    fields = {"id": test_case.name, "context": test_case.context, "metadata": metadata or None}
    if isinstance(test_case, ConversationalTestCase):
        turns = [
            {"role": turn.role, "content": turn.content, "metadata": turn.metadata} | _used(turn)
            for turn in test_case.turns
        ]
        return make_case(with_deepeval_images(fields | {"turns": turns}, _MLLM_IMAGE_REGISTRY))
    fields |= {
        "input": test_case.input,
        "output": test_case.actual_output,
        "expected_output": test_case.expected_output,
        "expected_tools": test_case.expected_tools,
        "duration": test_case.completion_time,
    }
    return make_case(with_deepeval_images(fields | _used(test_case), _MLLM_IMAGE_REGISTRY))


def _used(exchange: LLMTestCase | Turn) -> dict[str, Any]:
    chunks, calls = exchange.retrieval_context, exchange.tools_called
    if exchange.mcp_tools_called is not None:
        calls = [*(calls or ()), *exchange.mcp_tools_called]
    return {
        "retrieval_context": chunks and [getattr(chunk, "context", chunk) for chunk in chunks],
        "tools_called": calls,
    }


def as_function(
    metric: BaseMetric | BaseConversationalMetric,
) -> Callable[[Case], Awaitable[Explained[float]]]:
    """The metric as a function of `case`, which gives its score and its reason."""
    if not isinstance(metric, BaseMetric | BaseConversationalMetric):
        raise DagjudgeError(f"Expected a DeepEval metric, such as `BiasMetric()`, not {metric!r}.")
    convert = _single_turn if isinstance(metric, BaseMetric) else _conversation
    has_spinner = "_show_indicator" in inspect.signature(metric.a_measure).parameters
    quiet = {"_show_indicator": False} if has_spinner else {}

    @function
    async def measure(case: Case) -> Explained[float]:
        # A DeepEval metric keeps its result on itself, so cases must not share one.
        [own] = copy_metrics([metric])
        own.score = own.error = None
        await own.a_measure(convert(case), **quiet)
        if own.error is not None or own.score is None:
            raise DagjudgeError(own.error or f"{own.__name__} gave no score.")
        return Explained(own.score, f"{own.__name__}: {own.reason or as_text(own.score)}")

    return measure


def _single_turn(case: Case) -> LLMTestCase:
    if case.input is None:
        raise DagjudgeError("The case has no `input`, which DeepEval always needs.")
    return LLMTestCase(
        name=case.id,
        input=_text(case.input),
        actual_output=_text(case.output),
        expected_output=_text(case.expected_output),
        context=_texts(case.context),
        retrieval_context=_texts(case.retrieval_context),
        tools_called=_tool_calls(case.tools_called),
        expected_tools=_tool_calls(case.expected_tools),
        completion_time=case.duration,
        metadata=case.metadata,
    )


def _conversation(case: Case) -> ConversationalTestCase:
    if case.turns is None:
        raise DagjudgeError("The case has no `turns`.")
    turns = [
        Turn(
            role=turn.role,
            content=_text(turn.content),
            retrieval_context=_texts(turn.retrieval_context),
            tools_called=_tool_calls(turn.tools_called),
        )
        for turn in case.turns
        if turn.role not in ("system", "developer", "tool")
    ]
    setting = {name: (case.metadata or {}).get(name) for name in OF_A_CONVERSATION}
    setting |= {"name": case.id, "context": _texts(case.context), "metadata": case.metadata}
    return ConversationalTestCase(turns=turns, **setting)


def _texts(values: Sequence[str] | None) -> list[str | None] | None:
    return None if values is None else list(map(_text, values))


def _text(value: Any) -> str | None:
    """DeepEval finds an image by a marker in the text. Without one it would judge unseen."""
    if not (images := list(media_in(value))):
        return None if value is None else as_text(value)
    parts = value if isinstance(value, list) else [value]
    words = (as_text(part) for part in parts if not Media.recognise(part))
    return " ".join([*words, *map(_marker, images)])


def _marker(image: Media) -> str:
    if image.kind == "image" and image.data is not None:
        return str(MLLMImage(b64encode(image.data).decode(), image.media_type))
    # It would take any other address for a file on this machine, and send that.
    if image.kind != "image" or not str(image.url).startswith(("http://", "https://")):
        raise DagjudgeError("DeepEval can be shown only images, as data or by an http(s) address.")
    return str(MLLMImage(url=image.url))


def _tool_calls(calls: Sequence[model.ToolCall] | None) -> list[ToolCall] | None:
    if calls is None:
        return None
    return [
        ToolCall(
            name=call.name,
            input_parameters=call.arguments,
            output=call.output,
            description=getattr(call, "description", None),
            reasoning=getattr(call, "reasoning", None),
        )
        for call in calls
    ]
