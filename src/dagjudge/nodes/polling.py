"""From a question to an answer that stands: votes, confidence and escalation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

from dagjudge.engine.stops import Failed, settle, values_of
from dagjudge.judges.protocol import Choice, Question
from dagjudge.model.result import Answer
from dagjudge.model.values import DECIMALS
from dagjudge.resolver.settings import NodeContext

if TYPE_CHECKING:
    from dagjudge.engine.scope import WalkState

MAX_VOTES = 99


def read_votes(context: NodeContext) -> int:
    clause = context.settings.clause("votes")
    return (clause and context.settings.whole(clause.value, 1, MAX_VOTES)) or 1


@dataclass(frozen=True)
class Poll:
    votes: int
    confidence: float | None
    escalate: str | None
    has_exit: bool
    """The node has an `unsure` exit."""

    @classmethod
    def build(cls, context: NodeContext, *, can_exit: bool) -> Poll:
        settings, report = context.settings, context.reporter.error
        escalate, unsure = settings.word("escalate"), context.exit("unsure") if can_exit else None
        if (where := settings.span("confidence")) and not settings.span("escalate") and not unsure:
            hint = "Add `escalate JUDGE`" + (", `unsure -> TARGET` or both." if can_exit else ".")
            report(
                "missing-setting", where, "Nothing says what happens below this confidence.", hint
            )
        elif not where and (needy := escalate or (unsure and unsure.pattern)):
            message = "This never applies, because the node has no `confidence`."
            report("missing-setting", needy.span, message, "For example: `confidence 0.9`.")
        name = escalate.text if escalate else None
        return cls(read_votes(context), settings.share("confidence"), name, bool(unsure))

    async def decide(
        self, question: Question, walk: WalkState, judge: str | None, answers: Sequence[Answer]
    ) -> None:
        """Fill in one answer for each unit, or the only one. It stays None where votes tie."""
        await self._vote(question, walk, judge, answers)
        if self.escalate and (doubted := [n for n, a in enumerate(answers) if self.doubts(a)]):
            answers = [answers[n] for n in doubted]
            for answer in answers:
                answer.escalated = True
            await self._vote(_only(question, doubted), walk, self.escalate, answers)
        for answer in answers:
            if answer.answer is None and not self.has_exit:
                tally = ", ".join(f"{n} for {label}" for label, n in (answer.votes or {}).items())
                raise Failed(f"The votes tied: {tally}. Use more `votes`, and an odd number.")

    def doubts(self, answer: Answer) -> bool:
        if answer.confidence is None:
            raise Failed(
                f"`confidence` needs to know how sure the judge is, but {answer.judge} gave no "
                "probabilities. Add `votes 5`, or use a judge that gives log-probabilities."
            )
        return answer.answer is None or answer.confidence < (self.confidence or 0)

    async def _vote(
        self, question: Question, walk: WalkState, name: str | None, answers: Sequence[Answer]
    ) -> None:
        judge = walk.judge(name)
        ballots: list[list[Choice]] = [[] for _ in answers]
        if self.votes == 1:
            ballots = [[choice] for choice in await walk.asked(judge.choose(question))]
        else:
            undecided, cast = list(range(len(answers))), 0
            while undecided:
                # No majority can be settled before more than half have voted.
                wave = range(cast, max(cast + 1, self.votes // 2 + 1))
                asked = (_ballot(_only(question, undecided), vote) for vote in wave)
                for choices in values_of(await settle(walk.asked(judge.choose(q)) for q in asked)):
                    for position, choice in zip(undecided, choices, strict=True):
                        ballots[position].append(choice)
                cast = wave.stop
                undecided = [n for n in undecided if not self._is_settled(ballots[n])]
        for answer, choices in zip(answers, ballots, strict=True):
            answer.judge = judge.name
            _count(choices, answer)

    def _is_settled(self, choices: Sequence[Choice]) -> bool:
        """Whether the votes still to come could change neither the winner nor the doubt."""
        (winner, lead), *others = Counter(c.option for c in choices).most_common()
        left = self.votes - len(choices)
        if left and lead <= (others[0][1] if others else 0) + left:
            return False
        if self.confidence is None:
            return True
        known = [choice.probabilities[winner] for choice in choices if choice.probabilities]
        support = round(sum(known), DECIMALS) if len(known) == len(choices) else lead
        needed = round(self.confidence * self.votes, DECIMALS)
        return support >= needed or support + left < needed


def _only(question: Question, positions: Sequence[int]) -> Question:
    units = tuple(question.units[n] for n in positions) if question.units else ()
    return replace(question, units=units)


def _ballot(question: Question, vote: int) -> Question:
    """Rotated, so that a judge's liking for the first option cancels out."""
    turn = vote % len(question.options)
    return replace(question, vote=vote, options=question.options[turn:] + question.options[:turn])


def _count(choices: Sequence[Choice], answer: Answer) -> None:
    tally = Counter(choice.option for choice in choices)
    (winner, lead), *others = tally.most_common()
    tied = bool(others) and others[0][1] == lead
    answer.answer = None if tied else winner
    answer.reason = next(choice.reason for choice in choices if choice.option == winner)
    answer.votes = dict(tally) if len(choices) > 1 else None
    answer.probabilities = answer.confidence = None
    known = [choice.probabilities for choice in choices if choice.probabilities]
    if len(known) == len(choices):
        answer.probabilities = {label: fmean(p[label] for p in known) for label in known[0]}
        answer.confidence = round(answer.probabilities[winner], DECIMALS)
    elif len(choices) > 1:
        answer.confidence = round(lead / len(choices), DECIMALS)
