from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Failed
from dagjudge.engine.types import TEXT, Type, list_of, type_of
from dagjudge.judges.protocol import Instruction, JudgeNeed
from dagjudge.model.result import Step
from dagjudge.model.values import describe
from dagjudge.nodes.asking import Asking
from dagjudge.nodes.base import Kind
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Task(Kind):
    asking: Asking
    as_list: bool

    keyword = "task"
    summary = "The judge follows an instruction and writes text, or with `gives list` a list."
    settings = ("sees", "gives", "judge")
    scores = False

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        gives = context.settings.word("gives")
        if gives and gives.text not in ("list", "text"):
            context.settings.misshapen("gives", gives.span)
        return cls(Asking.build(context), as_list=gives is not None and gives.text != "text")

    @property
    def gives(self) -> Type:
        return list_of(TEXT) if self.as_list else TEXT

    def judges(self) -> Iterator[JudgeNeed]:
        yield JudgeNeed(self.asking.judge, verb="write")

    async def answer(self, scope: Scope, step: Step) -> Any:
        instruction = await self.asking.request(Instruction, scope, step, as_list=self.as_list)
        self.asking.refuse_blindness(instruction)
        judge = scope.walk.judge(self.asking.judge)
        step.judge = judge.name
        return await scope.walk.asked(judge.write(instruction))

    async def assume(self, answer: Any, scope: Scope, step: Step) -> Any:
        if not type_of(answer).may_be(self.gives):
            raise Failed(f"This task gives {self.gives}, not {describe(answer)}.")
        return answer


KIND = Task
