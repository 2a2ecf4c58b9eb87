"""Asks any judge once, and lets through only a reply that answers the request."""

import inspect
import math
import traceback
from dataclasses import replace
from typing import Any

from dagjudge.blocking import is_fault
from dagjudge.errors import listed
from dagjudge.judges.protocol import (
    Call,
    Choice,
    Embedding,
    Instruction,
    InvalidReply,
    Judge,
    JudgeError,
    Merged,
    PartlyAnswered,
    Question,
    Reply,
    Request,
)
from dagjudge.model.values import brief, counted, describe

_VERBS = (
    (Question, "choose"),
    (Instruction, "write"),
    (Embedding, "embed"),
    (Merged, "choose_many"),
)


def name_of(judge: Judge) -> str:
    return str(getattr(judge, "name", type(judge).__name__))


async def ask_checked(judge: Judge, request: Request) -> Reply:
    """Leaves at least one Call in the request, whether or not the judge keeps records."""
    note = None
    try:
        return await _ask(judge, request)
    except JudgeError as error:
        note = str(error)
        raise
    finally:
        if not request.calls:
            request.calls.append(Call(judge=name_of(judge)))
        if note:
            request.calls[-1] = replace(request.calls[-1], note=note)


async def _ask(judge: Judge, request: Request) -> Reply:
    verb: Any = getattr(judge, next(v for kind, v in _VERBS if isinstance(request, kind)))
    try:
        if inspect.isawaitable(reply := verb(request)):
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
    is_list = isinstance(numbers, list | tuple)
    if not (
        is_list
        and all(isinstance(n, int | float) and math.isfinite(n) for n in numbers)
        and any(numbers)
    ):
        raise ValueError(
            f"An embedding is a list of numbers that are not all 0, not {describe(numbers)}."
        )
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
