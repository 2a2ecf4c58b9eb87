"""Sends a request within the limits, checks the reply, and retries what can be cured."""

import asyncio
import inspect
import math
import random
import traceback
from collections import Counter
from dataclasses import replace
from typing import Any

from dagjudge.blocking import is_fault
from dagjudge.errors import listed
from dagjudge.judges.base import Judge, ask
from dagjudge.judges.limits import Budget, Slots, estimate_tokens, memory_of
from dagjudge.judges.protocol import (
    Adapted,
    Asker,
    Choice,
    Embedding,
    Instruction,
    InvalidReply,
    JudgeError,
    JudgeUnavailable,
    Merged,
    PartlyAnswered,
    Question,
    Reply,
    Request,
    TransientError,
    asker,
)
from dagjudge.model.result import JudgeCall
from dagjudge.model.values import brief, counted, describe

ATTEMPTS = {
    "failed": 12,
    "overloaded": 12,
    "unreachable": 12,
    "hung": 3,
    "invalid": 3,
    "adapted": 10,
}
"""For each sort of trouble, how often one request may meet it."""
FIRST_WAIT = 0.2
LONGEST_WAIT = 8.0
LONGEST_RETRY_AFTER = 120.0
_ATTEMPTS_AT_FIRST_CONTACT = 3
_LOST_CASES_THAT_STOP_A_RUN = 3


class Sender:
    """The only layer that retries, so that attempts never multiply."""

    def __init__(self, judge: Judge, slots: Slots, budget: Budget) -> None:
        self.judge, self.slots, self.budget = judge, slots, budget
        memory = memory_of(judge.original)
        self.pause = memory.pause
        self.requests = memory.limiter("requests", judge.requests_per_minute)
        self.tokens = memory.limiter("tokens", judge.tokens_per_minute)
        self.has_made_contact = False
        self.replies = 0
        self.losers: set[Asker] = set()
        """The cases with a request that ran out of attempts while no other was answered."""

    async def send(self, request: Request) -> Reply:
        troubles: Counter[str] = Counter()
        replies = self.replies
        while True:
            try:
                return await self._attempt(request)
            except (Adapted, InvalidReply) as error:
                troubles[error.trouble] += 1
                if troubles[error.trouble] == ATTEMPTS[error.trouble]:
                    raise
                if isinstance(error, InvalidReply):
                    request = replace(request, correction=str(error))
            except TransientError as error:
                if self.judge.is_batched:  # Its reply is on file already.
                    raise
                troubles[error.trouble] += 1
                await self._recover(error, troubles[error.trouble], replies == self.replies)

    async def _attempt(self, request: Request) -> Reply:
        attempt = replace(request, calls=[])
        async with self.slots:
            await self.pause.wait()
            if self.requests:
                await self.requests.take(1)
            if self.tokens:
                await self.tokens.take(estimate := sum(estimate_tokens(request)))
            await self.pause.wait()
            self.budget.admit()
            reply = note = None
            try:
                reply = await _checked_reply(self.judge, attempt)
            except JudgeError as error:
                note = str(error)
                raise
            finally:
                # Each attempt is recorded, whether or not the judge keeps records.
                calls = attempt.calls or [JudgeCall(judge=self.judge.name)]
                calls[-1] = replace(calls[-1], note=note) if note else calls[-1]
                request.calls.extend(calls)
                self.budget.charge(calls, answered=reply is not None)
                if on_call := asker.get().on_call:
                    for call in calls:
                        on_call(call)
        used = sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)
        if self.tokens and used:
            self.tokens.correct(used - estimate)
        self.has_made_contact, self.pause.streak = True, 0
        self.replies += 1
        self.losers.clear()
        return reply

    async def _recover(self, error: TransientError, attempts: int, is_silent: bool) -> None:
        """Wait before the next attempt, or raise if there is to be none."""
        name, is_unreachable = self.judge.name, error.trouble == "unreachable"
        self.has_made_contact |= error.trouble in ("failed", "overloaded")
        if (error.retry_after or 0) > LONGEST_RETRY_AFTER:
            message = f"{error} {name} asks for a wait of {error.retry_after:.0f} seconds."
            raise JudgeUnavailable(message, reply=error.reply)
        is_dead = is_unreachable and not self.has_made_contact
        if attempts >= (_ATTEMPTS_AT_FIRST_CONTACT if is_dead else ATTEMPTS[error.trouble]):
            if is_silent and len(self.losers) < _LOST_CASES_THAT_STOP_A_RUN:
                self.losers.add(asker.get())
            is_down = is_unreachable or len(self.losers) >= _LOST_CASES_THAT_STOP_A_RUN
            message = f"{error} {name} was tried {attempts} times."
            raise (JudgeUnavailable if is_down else JudgeError)(message, reply=error.reply)
        if error.retry_after is not None:
            self.pause.begin(error.retry_after)
        elif error.trouble == "overloaded":
            self.pause.begin(_backoff(self.pause.streak + 1))
        await asyncio.sleep(_backoff(attempts))


def _backoff(attempts: int) -> float:
    return min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(attempts - 1, 20)) * random.uniform(0.5, 1)


async def _checked_reply(judge: Judge, request: Request) -> Reply:
    try:
        if inspect.isawaitable(reply := ask(judge, request)):
            reply = await reply
    except JudgeError:
        raise
    except BaseException as error:
        if not is_fault(error):
            raise
        message = f"The judge raised {type(error).__name__}: {error}"
        raise JudgeError(message, reply=traceback.format_exc()) from error
    try:
        if isinstance(request, Question):
            return _choices(request, reply)
        if isinstance(request, Merged):
            return _merged(request, reply)
        if isinstance(request, Embedding):
            return _vector(reply)
        assert isinstance(request, Instruction)
        return _writing(request, reply)
    except ValueError as error:
        raise InvalidReply(str(error), reply=repr(reply)) from None


def _choices(question: Question, reply: Any) -> list[Choice]:
    if not isinstance(reply, list | tuple) or not all(isinstance(c, Choice) for c in reply):
        raise ValueError(f"The judge must return a list of Choice, not {describe(reply)}.")
    if len(reply) != (wanted := len(question.units) or 1):
        raise ValueError(f"The judge gave {counted(len(reply), 'answer')} for {wanted}.")
    labels = [option.label for option in question.options]
    for choice in reply:
        for label in (choice.option, *(choice.probabilities or ())):
            if label not in labels:
                raise ValueError(f"The judge answered {brief(label)}, not {listed(labels, 'or')}.")
    return [Choice(c.option, str(c.reason or ""), _normalised(c, labels)) for c in reply]


def _merged(merged: Merged, reply: Any) -> list[Choice]:
    """The choices of all its questions in one list, so that it is cached like any reply."""
    if not isinstance(reply, list | tuple) or len(reply) != len(merged.questions):
        wanted = counted(len(merged.questions), "question")
        raise ValueError(f"The judge must return a list for {wanted}, not {describe(reply)}.")
    parts: list[list[Choice] | JudgeError] = []
    for question, part in zip(merged.questions, reply, strict=True):
        try:
            parts.append(part if isinstance(part, JudgeError) else _choices(question, part))
        except ValueError as error:
            parts.append(InvalidReply(str(error), reply=repr(part)))
    if any(isinstance(part, JudgeError) for part in parts):
        raise PartlyAnswered(parts)
    return [choice for part in parts if isinstance(part, list) for choice in part]


def _normalised(choice: Choice, labels: list[str]) -> dict[str, float] | None:
    if not choice.probabilities:
        return None
    weights = [choice.probabilities.get(label, 0) for label in labels]
    if not all(hasattr(w, "__float__") and 0 <= w < math.inf for w in weights) or not any(weights):
        raise ValueError(f"The judge gave impossible probabilities: {brief(choice.probabilities)}.")
    total = sum(weights)
    return {label: float(weight / total) for label, weight in zip(labels, weights, strict=True)}


def _vector(reply: Any) -> list[float]:
    numbers = reply.tolist() if hasattr(reply, "tolist") else reply
    items = numbers if isinstance(numbers, list | tuple) else ()
    if not (all(isinstance(n, int | float) and math.isfinite(n) for n in items) and any(items)):
        wanted = "a list of numbers that are not all 0"
        raise ValueError(f"An embedding is {wanted}, not {describe(numbers)}.")
    return list(map(float, numbers))


def _writing(instruction: Instruction, reply: Any) -> str | list[str]:
    if not instruction.as_list and isinstance(reply, str):
        return reply
    is_list = isinstance(reply, list | tuple) and all(isinstance(item, str) for item in reply)
    if not (instruction.as_list and is_list):
        wanted = "a list of texts" if instruction.as_list else "text"
        raise ValueError(f"The judge must write {wanted}, not {describe(reply)}.")
    items = [item for item in reply if item.strip()]
    if instruction.shared and not items:
        raise ValueError("The judge wrote no evaluation steps.")
    return items
