"""The guard as middleware of a LangChain agent."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage

from dagjudge.api.scorer import Scorer
from dagjudge.running.guard import Decision


class GuardMiddleware(AgentMiddleware):
    """Checks each tool call before it runs. The model gets the reason as a blocked call's result.

        create_agent(model, tools, middleware=[GuardMiddleware(scorer)])

    Put it last, so that it sees a call as other middleware leaves it. The `options` are those of
    `Scorer.guard`.
    """

    def __init__(self, scorer: Scorer, **options: Any) -> None:
        self._scorer, self._options = scorer, options

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        turns = request.state["messages"]
        decision = self._scorer.guard(turns, request.tool_call, **self._options)
        return handler(request) if decision else _refusal(request, decision)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        turns = request.state["messages"]
        decision = await self._scorer.aguard(turns, request.tool_call, **self._options)
        return await handler(request) if decision else _refusal(request, decision)


def _refusal(request: ToolCallRequest, decision: Decision) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(decision.message, tool_call_id=call["id"], name=call["name"], status="error")
