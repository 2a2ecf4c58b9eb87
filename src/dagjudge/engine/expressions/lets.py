"""Reading a `let`, or calling one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.engine.expressions.core import MAX_ITERATIONS, VARIES, Expression
from dagjudge.engine.expressions.paths import Missing, steps_of
from dagjudge.engine.origins import Located
from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Failed, Stop


@dataclass(frozen=True)
class LetRead(Expression):
    body: Expression
    is_remembered: bool
    """It is worked out once for a walk. One that reads a node is not, so that `plan` sees each
    reader's need of that node."""
    parameters: tuple[str, ...] = ()
    arguments: tuple[Expression, ...] = ()

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        if self.is_remembered:
            found, notes = await scope.walk.once(id(self.body), self._work_out, scope, ())
        else:
            found, notes = await self._work_out(scope, await scope.child().locate(self.arguments))
        if isinstance(found, Missing) and any(found.path is s for s in steps_of(self.body)):
            raise Missing(self, found.cause)  # So that `exists` sees through the name.
        if isinstance(found, Stop):
            raise found.with_traceback(None)
        scope.notes += notes
        return found

    def constant(self) -> Any:
        return VARIES if self.arguments else self.body.constant()

    def bounds(self) -> tuple[float, float] | None:
        return self.body.bounds()

    async def _work_out(
        self, outer: Scope, arguments: Sequence[Located]
    ) -> tuple[Located | Stop, list[str]]:
        variables = dict(zip(self.parameters, arguments, strict=True))
        # A remembered value must not depend on how much work its first reader had left.
        scope = Scope(outer.walk, variables, None if self.is_remembered else outer.work)
        try:
            if next(scope.work) >= MAX_ITERATIONS:
                raise Failed(f"`{self.text}` takes more than {MAX_ITERATIONS:,} steps.")
            return await self.body.locate(scope), scope.notes
        except Exception as error:
            return error if isinstance(error, Stop) else Failed.of(error), []
