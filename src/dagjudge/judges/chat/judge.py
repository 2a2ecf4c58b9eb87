"""A judge that asks a chat model. Each call is one attempt: retrying is the engine's job."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from dagjudge.judges.base import Judge
from dagjudge.judges.chat.completion import Completion, Usage
from dagjudge.judges.chat.dialect import Dialect
from dagjudge.judges.chat.faults import Fault
from dagjudge.judges.chat.patience import AdaptiveTimeout
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.replies import read_merged, read_reply
from dagjudge.judges.chat.shapes import Shape
from dagjudge.judges.chat.sight import VisionProbe
from dagjudge.judges.limits import estimate_tokens
from dagjudge.judges.protocol import (
    Adapted,
    Call,
    Choice,
    Instruction,
    JudgeError,
    JudgeUnavailable,
    Merged,
    Question,
    Request,
    TransientError,
)

Value = TypeVar("Value")


@dataclass(kw_only=True, eq=False, repr=False)
class ChatJudge(Judge, ABC):
    """A subclass sends the prompt, and gives back what the model wrote."""

    name: str
    timeout: float
    parameters: dict[str, Any] = field(default_factory=dict)
    batch_size: int
    concurrency: int | None
    requests_per_minute: float | None
    tokens_per_minute: float | None
    input_price: float | None
    output_price: float | None
    cached_input_price: float | None
    vision: bool | None

    uses_examples = True

    def __post_init__(self) -> None:
        self._dialect = Dialect()
        self._timeout = AdaptiveTimeout(self.timeout)
        self._vision = VisionProbe(self.vision)
        self._longest_output = 0
        self.can_see = self.vision is not False

    def prompts(self, request: Request) -> list[str]:
        """The messages for this request, as `plan` shows them."""
        return [str(Prompt.of(request))]

    async def choose(self, question: Question) -> Sequence[Choice]:
        """One choice for each unit of the question, or a single one where it has no units."""
        return cast(Sequence[Choice], read_reply(*await self._ask(question)))

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        """Text, or a list of texts if the instruction asks for one."""
        return cast(str | Sequence[str], read_reply(*await self._ask(instruction)))

    async def choose_many(self, merged: Merged) -> list[Sequence[Choice] | JudgeError]:
        """In one request: for each of the merged questions its choices, or its own error."""
        return read_merged(*await self._ask(merged))

    @abstractmethod
    async def _complete(self, request: Request, prompt: Prompt, shape: Shape) -> Completion:
        """Send the request, and append its Call."""

    async def _ask(self, request: Request) -> tuple[Completion, Shape, str]:
        if request.images:
            await self._vision.require(request, self.name, self._choose_untested)
        return await self._ask_untested(request)

    async def _ask_untested(self, request: Request) -> tuple[Completion, Shape, str]:
        prompt, shape = Prompt.of(request), Shape.of(request)
        return await self._complete(request, prompt, shape), shape, prompt.data

    async def _choose_untested(self, question: Question) -> Sequence[Choice]:
        return cast(Sequence[Choice], read_reply(*await self._ask_untested(question)))

    def _sampling(self, request: Request) -> dict[str, Any]:
        """In the words of chat completions. Released cache keys depend on the order."""
        settings: dict[str, Any] = {"temperature": 0}
        if questions := _questions_in(request):
            is_graded = any(question.graded for question in questions)
            settings |= {"logprobs": True, "top_logprobs": 20 if is_graded else 5}
            if (vote := questions[0].vote) is not None:
                return settings | {"temperature": 1} | self.parameters | {"seed": vote}
        return settings | self.parameters

    async def _in_time(self, reply: Awaitable[Value], request: Request, endpoint: str) -> Value:
        try:
            async with self._timeout.waiting():
                return await reply
        except TimeoutError as error:
            message = f"No reply from {endpoint} within the timeout of {error.args[0]:g} s."
            # The provider may bill the work, so a cost limit must count it.
            read, written = estimate_tokens(request)
            cost = self._cost(Usage(read, max(written, self._longest_output)))
            request.calls.append(Call(judge=self.name, cost=cost))
            message += " Its cost is an estimate." if cost else ""
            raise TransientError(message, trouble="hung") from None

    def _error(self, fault: Fault, sent: Mapping[str, Any], endpoint: str) -> JudgeError:
        error = fault.classify(endpoint)
        if type(error) is not JudgeError:
            return error
        if feature := self._dialect.learn(fault, sent):
            return Adapted(f"The endpoint refuses {feature}. {error}", reply=fault.body)
        blamed = (fault.says(rf"\b{re.escape(name)}\b") for name in self.parameters)
        is_for_every_case = fault.status == 403 or any(blamed)
        return JudgeUnavailable(str(error), reply=fault.body) if is_for_every_case else error

    def _call(self, usage: Usage) -> Call:
        self._longest_output = max(self._longest_output, usage.output or 0)
        refused = self._dialect.refused
        return Call(
            judge=self.name,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cost=self._cost(usage),
            note=f"Asked without {', '.join(sorted(refused))}." if refused else None,
        )

    def _cost(self, usage: Usage) -> float | None:
        if usage.input is None or self.input_price is None:
            return None
        cached = 0 if self.cached_input_price is None else min(usage.cached, usage.input)
        read = (usage.input - cached) * self.input_price + cached * (self.cached_input_price or 0)
        return (read + (usage.output or 0) * (self.output_price or 0)) / 1e6


def _questions_in(request: Request) -> Sequence[Question]:
    return [request] if isinstance(request, Question) else getattr(request, "questions", ())
