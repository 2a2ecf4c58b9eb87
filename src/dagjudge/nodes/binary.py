from dataclasses import dataclass
from typing import Any, Self

from dagjudge.engine.operators import as_truth
from dagjudge.engine.scope import Scope
from dagjudge.engine.types import TRUTH, Type
from dagjudge.judges.protocol import YES_NO
from dagjudge.model.result import Step
from dagjudge.nodes.asking import Asking, Chooser
from dagjudge.nodes.polling import Poll
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Binary(Chooser):
    keyword = "binary"
    summary = "The judge answers a question with yes or no."
    exits = ("unsure",)

    @classmethod
    def build(cls, context: NodeContext) -> Self:
        return cls(
            Asking.build(context).with_examples(context, ("yes", "no")),
            Poll.build(context, can_exit=True),
        )

    @property
    def gives(self) -> Type:
        return TRUTH

    async def answer(self, scope: Scope, step: Step) -> bool:
        return await self.choose_one(YES_NO, scope, step) == "yes"

    async def assume(self, answer: Any, scope: Scope, step: Step) -> bool:
        return as_truth(answer, "the assumed answer")


KIND = Binary
