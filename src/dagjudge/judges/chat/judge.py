"""A judge that asks a chat model. Each call is one attempt: retrying is the engine's job."""

import asyncio
import re
import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, TypeVar, cast

from dagjudge.blocking import PerLoop
from dagjudge.errors import DagjudgeError
from dagjudge.judges.base import Judge
from dagjudge.judges.chat.completion import Completion, Usage
from dagjudge.judges.chat.faults import Blind, Dialect, Fault
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.replies import Shape, read_merged, read_reply
from dagjudge.judges.limits import estimate_tokens
from dagjudge.judges.protocol import (
    Adapted,
    Choice,
    Instruction,
    InvalidReply,
    JudgeError,
    JudgeUnavailable,
    Merged,
    Option,
    Question,
    Request,
    TransientError,
    questions_in,
)
from dagjudge.model.media import Media
from dagjudge.model.result import JudgeCall

Value = TypeVar("Value")
Answer = tuple[Completion, Shape, str]
"""What the model wrote, the shape that it must have, and the case as the model saw it."""

DEFAULT_TIMEOUT = 60.0
LONGEST_TIMEOUT = 600.0
_MARGIN = 3


class AdaptiveTimeout:
    """How long to wait for a reply. Time in the queue of a server that is answering is no hang.

    A given timeout stands. The default one grows to three times the longest wait so far.
    """

    def __init__(self, given: float | None) -> None:
        self._given, self.timeout = given, given or DEFAULT_TIMEOUT
        self._waiting = self._most_waiting = self._replies = 0
        self._last_reply = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return AdaptiveTimeout, (self._given,)

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Raises TimeoutError, with the seconds allowed, once the request counts as hung."""
        loop, start, allowed = asyncio.get_running_loop(), monotonic(), self.timeout
        replies_before, timer = self._replies, loop.call_later(allowed, lambda: check())

        def check() -> None:
            nonlocal timer
            left = self._last_reply + allowed - monotonic()
            # A queue is no longer than the number in flight. A request passed by more is lost.
            if left > 0 and self._replies - replies_before <= 2 * self._most_waiting:
                timer = loop.call_later(left, check)
            else:
                deadline.reschedule(loop.time())

        self._waiting += 1
        self._most_waiting = max(self._most_waiting, self._waiting)
        try:
            async with asyncio.timeout(None) as deadline:
                yield
        except TimeoutError:
            self._learn(allowed)
            raise TimeoutError(allowed) from None
        else:
            self._replies, self._last_reply = self._replies + 1, monotonic()
            self._learn(self._last_reply - start)
        finally:
            self._waiting -= 1
            timer.cancel()

    def _learn(self, waited: float) -> None:
        if not self._given:
            self.timeout = min(LONGEST_TIMEOUT, max(self.timeout, round(_MARGIN * waited, 2)))


PROBE_QUESTION = "Which color fills the image?"
PROBE_COLORS = {"green": (0, 170, 0), "yellow": (255, 235, 0)}
_COLORS = ("red", "blue", "green", "white", "yellow", "black", "purple", "gray")
_SIDE = 128
_NOTE = "This request tested whether the judge sees images."


async def _sees_images(request: Request, ask: Callable[[Question], Awaitable[Answer]]) -> bool:
    """Some endpoints drop images without a word, and then answer alike about two of them.

    The test's calls are charged to `request`.
    """
    for color, rgb in PROBE_COLORS.items():
        question = Question(
            text=PROBE_QUESTION,
            evidence={"image": "[image 1]"},
            options=tuple(map(Option, _COLORS)),
            images=(filled(rgb),),
            correction=request.correction,
        )
        try:
            if cast(Sequence[Choice], read_reply(*await ask(question)))[0].option != color:
                return False
        except InvalidReply as error:
            raise InvalidReply(f"In a test with an image: {error}", reply=error.reply) from None
        finally:
            request.calls.extend(replace(call, note=_NOTE) for call in question.calls)
    return True


async def _new_lock() -> "nullcontext[asyncio.Lock]":
    return nullcontext(asyncio.Lock())


def filled(rgb: tuple[int, int, int]) -> Media:
    """A PNG of one color."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + bytes(rgb) * _SIDE) * _SIDE),
        b"IEND",
    )
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return Media.of_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@dataclass(kw_only=True, eq=False, repr=False)
class ChatJudge(Judge, ABC):
    """A subclass sends the prompt, and gives back what the model wrote.

    Args:
        headers: Added to every request. Those that hold no secret are part of the cache key.
        secret_headers: The same, but always secret, whatever their names.
        timeout: Seconds for one request, not counting time in the queue of a server that is
            answering others. By default 60, growing for a slow model, up to ten minutes.
        parameters: Added to every request. They win over ours.
        batch_size: The most units in one request.
        concurrency: The most requests at once.
        requests_per_minute, tokens_per_minute: Limits, spread evenly over the minute.
        input_price, output_price: For a million tokens, in any currency. Give both or neither.
        cached_input_price: For a million tokens that the provider had cached.
        vision: Whether the model sees images. By default this is tested before the first image.
    """

    base_url: str | None = None
    api_key: str | None = None
    headers: Mapping[str, str] | None = None
    secret_headers: Mapping[str, str] | None = None
    timeout: float | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    batch_size: int = 40
    concurrency: int | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    input_price: float | None = None
    output_price: float | None = None
    cached_input_price: float | None = None
    vision: bool | None = None

    _endpoint: str = field(init=False)
    """Where requests go, as messages name it."""
    uses_examples = True

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise DagjudgeError("`input_price` and `output_price` go together. Give both.")
        self.parameters = dict(self.parameters or {})
        self.can_see = self.vision is not False
        self.dialect = Dialect()
        self._timeout = AdaptiveTimeout(self.timeout)
        self._vision_test: PerLoop[asyncio.Lock] = PerLoop(_new_lock)
        self._longest_output = 0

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
        """Send the request, and append its JudgeCall."""

    async def _ask(self, request: Request) -> Answer:
        if request.images and self.vision is None:
            async with await self._vision_test.get():
                if self.vision is None:
                    self.vision = await _sees_images(request, self._ask_untested)
        if request.images and not self.vision:
            raise Blind(
                f"{self.name} cannot see images: it is set to `vision = false`, or it did not name "
                "the colors of two test images. Choose a vision model. If this is one, set "
                "`vision = true` in its configuration, or `vision=True` in Python."
            )
        return await self._ask_untested(request)

    async def _ask_untested(self, request: Request) -> Answer:
        prompt, shape = Prompt.of(request), Shape.of(request)
        return await self._complete(request, prompt, shape), shape, prompt.data

    def _sampling(self, request: Request) -> dict[str, Any]:
        """In the words of chat completions. The order is part of the cache key."""
        settings: dict[str, Any] = {"temperature": 0}
        if questions := questions_in(request):
            is_graded = any(question.graded for question in questions)
            settings |= {"logprobs": True, "top_logprobs": 20 if is_graded else 5}
            if (vote := questions[0].vote) is not None:
                return {**settings, "temperature": 1, **self.parameters, "seed": vote}
        return {**settings, **self.parameters}

    async def _in_time(self, reply: Awaitable[Value], request: Request) -> Value:
        try:
            async with self._timeout.waiting():
                return await reply
        except TimeoutError as error:
            message = f"No reply from {self._endpoint} within the timeout of {error.args[0]:g} s."
            # The provider may bill the work, so a cost limit must count it.
            read, written = estimate_tokens(request)
            cost = self._cost(Usage(read, max(written, self._longest_output)))
            request.calls.append(JudgeCall(judge=self.name, cost=cost))
            message += " Its cost is an estimate." if cost else ""
            raise TransientError(message, trouble="hung") from None

    def _error(self, fault: Fault, sent: Mapping[str, Any]) -> JudgeError:
        error = fault.classify(self._endpoint)
        if type(error) is not JudgeError:
            return error
        if feature := self.dialect.learn(fault, sent):
            return Adapted(f"The endpoint refuses {feature}. {error}", reply=fault.body)
        blamed = (fault.says(rf"\b{re.escape(name)}\b") for name in self.parameters)
        is_for_every_case = fault.status == 403 or any(blamed)
        return JudgeUnavailable(str(error), reply=fault.body) if is_for_every_case else error

    def _call(self, usage: Usage) -> JudgeCall:
        self._longest_output = max(self._longest_output, usage.output or 0)
        refused = self.dialect.refused
        return JudgeCall(
            judge=self.name,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cost=self._cost(usage),
            note=f"Asked without {', '.join(sorted(refused))}." if refused else None,
        )

    def _cost(self, usage: Usage) -> float | None:
        if usage.input is None or self.input_price is None or self.output_price is None:
            return None
        cached = 0 if self.cached_input_price is None else min(usage.cached, usage.input)
        read = (usage.input - cached) * self.input_price + cached * (self.cached_input_price or 0)
        return (read + (usage.output or 0) * self.output_price) / 1e6
