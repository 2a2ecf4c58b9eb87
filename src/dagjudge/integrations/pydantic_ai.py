"""The guard as a capability of a Pydantic AI agent."""

from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from dagjudge.api.scorer import Scorer
from dagjudge.model.values import plain


class GuardCapability(AbstractCapability[Any]):
    """Checks each tool call before it runs. The model gets the reason as a blocked call's result.

        Agent(model, tools=tools, capabilities=[GuardCapability(scorer)])

    The `options` are those of `Scorer.guard`.
    """

    def __init__(self, scorer: Scorer, **options: Any) -> None:
        super().__init__()
        self._scorer, self._options = scorer, options

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent's spec file cannot hold a Scorer."""

    async def before_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
    ) -> dict[str, Any]:
        proposed = {"id": call.tool_call_id, "name": call.tool_name, "arguments": plain(args)}
        decision = await self._scorer.aguard(ctx.messages, proposed, **self._options)
        if not decision:
            # `ModelRetry` would end the run when a second call of the tool is blocked.
            raise ToolFailed(decision.message)
        return args
