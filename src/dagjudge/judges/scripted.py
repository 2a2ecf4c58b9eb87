"""A judge that answers from a script. It proves a rule's logic, never its quality."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from dagjudge.errors import suggest
from dagjudge.judges.base import Judge
from dagjudge.judges.protocol import Choice, Embedding, Instruction, JudgeError, Question, Request


class ScriptedJudge(Judge):
    """Answers each node as the script says, and keeps what it was asked in `requests`.

    An answer is `True` or `False`, a label, a grade, a map from those to their probabilities, or
    a `Choice`; for a `qag`, one of these for all units or a list with one for each; for a `task`,
    text or a list of texts; for a `similar`, a vector. An exception is raised. A function, sync
    or async, gets the request and returns any of these. The node `"*"` stands for every other.
    """

    uses_examples = can_see = True

    def __init__(self, script: Mapping[str, Any], *, name: str = "scripted") -> None:
        self.script = script
        self.name = name
        self.requests: list[Request] = []

    async def choose(self, question: Question) -> Sequence[Choice]:
        answer = await self._answer(question)
        answers = answer if isinstance(answer, list) else [answer] * (len(question.units) or 1)
        return [_choice(answer) for answer in answers]

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        if instruction.shared:
            self.requests.append(instruction)
            return ["Apply the criteria."]
        written: str | Sequence[str] = await self._answer(instruction)
        return written

    async def embed(self, embedding: Embedding) -> Sequence[float]:
        vector: Sequence[float] = await self._answer(embedding)
        return vector

    async def _answer(self, request: Request) -> Any:
        self.requests.append(request)
        if (answer := self.script.get(request.node, self.script.get("*"))) is None:
            hint = suggest(request.node, self.script)
            raise JudgeError(f"The script has no answer for `{request.node}`. {hint}".strip())
        if callable(answer) and inspect.isawaitable(answer := answer(request)):
            answer = await answer
        if isinstance(answer, Exception):
            raise answer
        return answer


def _choice(answer: Any) -> Choice:
    if isinstance(answer, Choice):
        return answer
    if isinstance(answer, Mapping):
        probabilities = {_label(option): share for option, share in answer.items()}
        return Choice(max(probabilities, key=probabilities.__getitem__), "", probabilities)
    return Choice(_label(answer))


def _label(answer: Any) -> str:
    return ("yes" if answer else "no") if isinstance(answer, bool) else str(answer)
