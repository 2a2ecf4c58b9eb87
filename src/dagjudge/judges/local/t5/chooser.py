"""The likeliest option of a question, as a T5 model sees it."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dagjudge.errors import listed
from dagjudge.judges.local.answers import LARGER_JUDGE, Answer, gathered, likeliest
from dagjudge.judges.local.evidence import named_texts, prose
from dagjudge.judges.local.models import Models
from dagjudge.judges.local.t5.prompts import prompts
from dagjudge.judges.local.text import MAX_UNREADABLE_SHARE
from dagjudge.judges.protocol import JudgeError, Question, TooLong
from dagjudge.model.values import brief, counted

if TYPE_CHECKING:
    from dagjudge.judges.local.t5.reader import Reader

MAX_TOKENS = 1024


async def choose(question: Question, models: Models) -> list[Answer]:
    """An answer for each unit, or a single one where there are no units."""
    model = await asyncio.to_thread(models.t5)
    plan = await asyncio.to_thread(_plan, question, model.reader)
    scored = await gathered(model.submit(prompt, plan.replies) for prompt in plan.prompts)
    labels = [option.label for option in question.options]
    return [
        Answer(likeliest(dict(zip(labels, probabilities, strict=True)), *basis), len(prompt))
        for probabilities, basis, prompt in zip(scored, plan.bases, plan.prompts, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class _Plan:
    """A question in tokens, and what the reason of each choice will rest on."""

    prompts: list[list[str]]
    replies: list[list[str]]
    bases: list[list[str]]


def _plan(question: Question, reader: "Reader") -> _Plan:
    labels = [option.label for option in question.options]
    unread = sum(_unread_letters(reader, *named) for named in named_texts(question).items())
    unread_in_units = [
        _unread_letters(reader, f"{question.unit_name} {number}", prose(unit))
        for number, unit in enumerate(question.units, 1)
    ]
    replies = [reader.tokens(label) for label in labels]
    if alike := [label for label, r in zip(labels, replies, strict=True) if replies.count(r) > 1]:
        raise JudgeError(f"The options {listed(alike)} read the same to the local judge.")

    plan = _Plan([], replies, [])
    written = prompts(question, lambda text: len(reader.tokens(text)))
    for prompt, unread_here in zip(written, unread_in_units or [0], strict=True):
        tokens = reader.tokens(prompt.text)
        if len(tokens) > MAX_TOKENS:
            raise TooLong(
                f"The question and its evidence come to {len(tokens):,} tokens, and the local "
                f"judge reads at most {MAX_TOKENS:,}. {LARGER_JUDGE}"
            )
        missed = unread + unread_here
        caveat = f"could not read {counted(missed, 'letter')}" if missed else ""
        plan.prompts.append(tokens)
        plan.bases.append([remark for remark in (caveat, prompt.basis) if remark])
    return plan


def _unread_letters(reader: "Reader", what: str, text: str) -> int:
    """How many letters the model must pass over. A name or a symbol is borne; more is an error."""
    unread = reader.unreadable(text)
    if len(unread) > MAX_UNREADABLE_SHARE * sum(map(str.isalpha, text)):
        raise JudgeError(
            f"The local judge cannot read {what}: its model does not know the script of "
            f"{brief(''.join(unread), 12)}. {LARGER_JUDGE}"
        )
    return len(unread)
