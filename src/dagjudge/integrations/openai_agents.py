"""The guard as a tool guardrail of the OpenAI Agents SDK."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, finalize

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)
from agents.tool_context import ToolContext

from dagjudge.api.scorer import Scorer
from dagjudge.running.guard import undecided

_OTHER_HOOKS = ("on_start", "on_end", "on_handoff", "on_tool_start", "on_tool_end")
_UNSEEN = "The guard has not seen the conversation, as in a run that another process began."


def add_guard(agent: Agent[Any], scorer: Scorer, **options: Any) -> Agent[Any]:
    """Checks each tool call before it runs. The model gets the reason as a blocked call's result.

        agent = add_guard(Agent(name="Support", tools=tools), scorer)

    It changes the agent, and those that it hands off to, so call it once they have their tools.
    The `options` are those of `Scorer.guard`.
    """
    _Guard(scorer, options).add_to(agent)
    return agent


class _Guard:
    """A guardrail is given only the run's first input, so hooks keep the conversation for it."""

    def __init__(self, scorer: Scorer, options: Mapping[str, Any]) -> None:
        self._scorer, self._options = scorer, options
        self._guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(self._check, "dagjudge")
        self._by_run = WeakKeyDictionary[RunContextWrapper[Any], list[Any]]()
        self._by_call: dict[int, tuple[object, list[Any]]] = {}
        """By the identity of the call's object, since two runs may use the same call id."""

    def add_to(self, agent: Agent[Any]) -> None:
        if isinstance(agent.hooks, _Hooks) and self in agent.hooks.guards:
            return
        agent.hooks = _Hooks(self, agent.hooks or AgentHooks())
        # Copies, because an agent without the guard may have the same tools.
        agent.tools = [copy(t) if isinstance(t, FunctionTool) else t for t in agent.tools]
        for each in (*(t for t in agent.tools if isinstance(t, FunctionTool)), *agent.mcp_servers):
            if self._guardrail not in (guardrails := each.tool_input_guardrails or []):
                each.tool_input_guardrails = [*guardrails, self._guardrail]
        agent.handoffs = [self._guarded(target) for target in agent.handoffs]

    def _guarded(self, target: Agent[Any] | Handoff[Any, Any]) -> Agent[Any] | Handoff[Any, Any]:
        if isinstance(target, Agent):
            self.add_to(target)
            return target

        async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Any:
            self.add_to(agent := await target.on_invoke_handoff(context, arguments))
            return agent

        return replace(target, on_invoke_handoff=hand_off)

    def note_request(self, run: RunContextWrapper[Any], system: Any, items: list[Any]) -> None:
        calls = {item.get("call_id") for item in items if item.get("type") == "function_call"}
        results = {i.get("call_id") for i in items if i.get("type") == "function_call_output"}
        if results - calls and run in self._by_run:
            # The provider keeps the conversation, and is sent only what is new.
            earlier = self._by_run[run]
        else:
            earlier = [{"role": "system", "content": system}] if system else []
        self._by_run[run] = [*earlier, *items]

    def note_response(self, run: RunContextWrapper[Any], response: ModelResponse) -> None:
        conversation = self._by_run[run]
        conversation += response.to_input_items()
        for item in response.output:
            if item.type == "function_call":
                self._by_call[id(item)] = _likeness(run, item), conversation
                finalize(item, self._by_call.pop, id(item), None)

    def _conversation_of(self, context: ToolContext[Any]) -> list[Any] | None:
        if known := self._by_call.get(id(context.tool_call)):
            return known[1]
        # A run that is resumed after an approval has a copy of the call.
        likeness = context.tool_call and _likeness(context, context.tool_call)
        found = [items for other, items in list(self._by_call.values()) if other == likeness]
        return found[0] if len(found) == 1 else None

    async def _check(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        call = {
            "id": context.tool_call_id,
            "name": context.tool_name,
            "arguments": context.tool_arguments or {},
        }
        if seen := self._conversation_of(context):
            decision = await self._scorer.aguard(seen, call, **self._options)
        else:
            decision = undecided(_UNSEEN, self._options.get("on_error", "block"))
        if decision:
            return ToolGuardrailFunctionOutput.allow(decision)
        return ToolGuardrailFunctionOutput.reject_content(decision.message, decision)


def _likeness(run: RunContextWrapper[Any], call: Any) -> object:
    return call.call_id, call.name, call.arguments, run.turn_input


class _Hooks(AgentHooks[Any]):
    """Tells the guard of each request and response, and calls the hooks that the agent had."""

    def __init__(self, guard: _Guard, own: Any) -> None:
        self._guard, self._own = guard, own
        self.guards: list[_Guard] = [guard, *(own.guards if isinstance(own, _Hooks) else ())]
        for name in _OTHER_HOOKS:
            setattr(self, name, getattr(own, name))

    async def on_llm_start(
        self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        self._guard.note_request(context, system_prompt, input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        self._guard.note_response(context, response)
        await self._own.on_llm_end(context, agent, response)
