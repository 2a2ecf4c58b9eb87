"""The guard inside each real framework, driven by that framework's scripted model."""

import asyncio
import gc
import json

import pytest

import dagjudge

pytestmark = pytest.mark.sdk

RULES = dagjudge.compile("""
# An order is refunded once, after a look-up, and for no more than was paid.
metric refunds {
  on "refund"
  let orders = [c.result for c in answered(call, "find") if c.result.order == call.arguments.order]
  require looked_up: count(orders) > 0 "Look it up first."
  require at_most_paid: all(call.arguments.amount <= o.paid for o in orders) "It is too much."
  require once: all(c.failed or c.arguments != call.arguments for c in earlier(call, "refund"))
}
""")
FIND = ("find", {"order": 7})


def refund(amount, order=7):
    return "refund", {"order": order, "amount": amount}


class Shop:
    def __init__(self):
        self.paid_out = []

        def find(order: int) -> str:
            """Looks an order up."""
            if order != 7:
                raise LookupError(order)
            return json.dumps({"order": order, "paid": 40})

        def refund(order: int, amount: int) -> str:
            """Refunds an order."""
            self.paid_out.append(amount)
            return "Done."

        self.tools = [find, refund]


@pytest.fixture(autouse=True)
def _nothing_is_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


@pytest.fixture
def agents():
    agents = pytest.importorskip("agents", reason="needs the `ci` extra")
    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)
    return agents


def numbered(script):
    return [[(f"c{i}{j}", *call) for j, call in enumerate(step)] for i, step in enumerate(script)]


def openai_model(script):
    from agents.testing import ScriptedModel, assistant_message, function_call

    steps = [[function_call(n, a, call_id=id) for id, n, a in step] for step in numbered(script)]
    return ScriptedModel([*steps, [assistant_message("Bye.")]])


def openai_agent(agents, shop, script, **more):
    tools = list(map(agents.function_tool, shop.tools))
    return agents.Agent(
        "Shop", instructions="Help.", model=openai_model(script), tools=tools, **more
    )


def add_guard(agent, **options):
    from dagjudge.integrations.openai_agents import add_guard

    return add_guard(agent, dagjudge.Scorer(RULES), **options)


def openai_results(agent):
    given = agent.model.calls[-1].input
    return {item["call_id"]: item["output"] for item in given if "output" in item}


def run_openai(request, shop, script, streams=False):
    agents = request.getfixturevalue("agents")
    agent = add_guard(openai_agent(agents, shop, script))

    async def stream():
        async for _ in agents.Runner.run_streamed(agent, "Refund me.").stream_events():
            pass

    asyncio.run(stream() if streams else agents.Runner.run(agent, "Refund me."))
    return openai_results(agent)


def run_langchain(_, shop, script, is_async=False):
    create_agent = pytest.importorskip("langchain.agents").create_agent
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage

    from dagjudge.integrations.langchain import GuardMiddleware

    given = []

    class Model(FakeMessagesListChatModel):
        def bind_tools(self, *_, **__):
            return self

        def _generate(self, messages, *more, **named):
            given[:] = messages
            return super()._generate(messages, *more, **named)

    steps = [[{"id": id, "name": n, "args": a} for id, n, a in step] for step in numbered(script)]
    model = Model(responses=[*(AIMessage("", tool_calls=s) for s in steps), AIMessage("Bye.")])
    agent = create_agent(model, shop.tools, middleware=[GuardMiddleware(dagjudge.Scorer(RULES))])
    start = {"messages": [{"role": "user", "content": "Refund me."}]}
    asyncio.run(agent.ainvoke(start)) if is_async else agent.invoke(start)
    return {message.tool_call_id: message.content for message in given if message.type == "tool"}


def run_pydantic(_, shop, script):
    ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.function import FunctionModel

    from dagjudge.integrations.pydantic_ai import GuardCapability

    steps = [[ai.ToolCallPart(n, a, id) for id, n, a in step] for step in numbered(script)]
    replies, given = iter([*steps, [ai.TextPart("Bye.")]]), []

    def model(messages, _):
        given[:] = [part for message in messages for part in message.parts]
        return ai.ModelResponse(next(replies))

    guard = GuardCapability(dagjudge.Scorer(RULES))
    asyncio.run(ai.Agent(FunctionModel(model), tools=shop.tools, capabilities=[guard]).run("Hi."))
    return {part.tool_call_id: part.content for part in given if part.part_kind == "tool-return"}


RUNNERS = {
    "openai": run_openai,
    "openai-streamed": lambda *given: run_openai(*given, streams=True),
    "langchain": run_langchain,
    "langchain-async": lambda *given: run_langchain(*given, is_async=True),
    "pydantic": run_pydantic,
}


@pytest.fixture(params=RUNNERS)
def play(request):
    """Plays the model's steps. Gives the refunds that ran, and the results that the model got."""

    def run(*script):
        results = RUNNERS[request.param](request, shop := Shop(), script)
        return sorted(shop.paid_out), results

    return run


def test_the_model_is_told_why_and_its_mended_call_goes_through(play):
    paid_out, results = play([refund(40)], [FIND], [refund(70)], [refund(60)], [refund(40)])
    assert paid_out == [40]
    assert results["c00"].startswith("Error: `refund` was not run, because of this rule: An order")
    assert "Look it up first." in results["c00"]
    assert "It is too much." in results["c20"]
    assert results["c40"] == "Done."


def test_each_of_parallel_calls_has_its_own_decision(play):
    paid_out, results = play([FIND], [refund(70), refund(10), refund(5, order=8), refund(20)])
    assert paid_out == [10, 20]
    assert "too much" in results["c10"]
    assert "Look it up" in results["c12"]


def test_of_two_equal_calls_the_first_runs(play):
    paid_out, results = play([FIND], [refund(10), refund(10)])
    assert (paid_out, results["c10"], results["c11"][:6]) == ([10], "Done.", "Error:")


def test_a_look_up_beside_the_change_is_too_late(play):
    paid_out, results = play([FIND, refund(10)])
    assert paid_out == []
    assert "Look it up" in results["c01"]


def test_a_look_up_that_raised_is_no_answer(request):
    results = run_openai(request, shop := Shop(), [[("find", {"order": 8})], [FIND], [refund(9)]])
    assert (shop.paid_out, results["c20"]) == ([9], "Done.")


@pytest.mark.parametrize("wraps", [False, True])
def test_an_agent_that_is_handed_the_run_is_guarded(agents, wraps):
    inner = openai_agent(agents, shop := Shop(), [[], [FIND], [refund(70)], [refund(9)]])
    inner.model._steps.pop(0)  # Its calls' ids then differ from that of the hand-off.
    target = agents.handoff(inner) if wraps else inner
    outer = agents.Agent(
        "Desk", model=openai_model([[("transfer_to_shop", {})]]), handoffs=[target]
    )
    inner.handoffs.append(outer)
    asyncio.run(agents.Runner.run(add_guard(outer), "Refund me."))
    assert shop.paid_out == [9]


def test_the_agents_own_hooks_run_and_shared_tools_stay_as_they_were(agents):
    heard = []

    class Hooks(agents.AgentHooks):
        async def on_llm_start(self, *_):
            heard.append("request")

        async def on_tool_start(self, _context, _agent, tool):
            heard.append(tool.name)

    agent = openai_agent(agents, Shop(), [[FIND]], hooks=Hooks())
    tools = agent.tools
    asyncio.run(agents.Runner.run(add_guard(agent), "Hi."))
    assert heard == ["request", "find", "request"]
    assert not any(tool.tool_input_guardrails for tool in tools)


def test_runs_at_once_keep_their_own_conversations(agents):
    agent = add_guard(openai_agent(agents, shop := Shop(), []))
    scripts = [[FIND], [refund(1)]], [[refund(2)], [refund(3)]]

    async def both():
        configs = [agents.RunConfig(model=openai_model(script)) for script in scripts]
        await asyncio.gather(*(agents.Runner.run(agent, "Hi.", run_config=c) for c in configs))

    asyncio.run(both())
    assert shop.paid_out == [1]
    gc.collect()
    assert not agent.hooks.guards[0]._by_run


def test_a_conversation_that_the_provider_keeps_is_joined(agents):
    agent = add_guard(openai_agent(agents, shop := Shop(), [[FIND], [refund(70)], [refund(9)]]))
    asyncio.run(agents.Runner.run(agent, "Hi.", conversation_id="one"))
    assert len(agent.model.calls[-1].input) == 1
    assert shop.paid_out == [9]


@pytest.mark.parametrize(("is_stored", "paid_out"), [(False, [9]), (True, [])])
def test_an_approved_call_is_checked_or_else_blocked(agents, is_stored, paid_out):
    agent = openai_agent(agents, shop := Shop(), [[FIND], [refund(9)]])
    agent.tools[1].needs_approval = True
    unguarded = agent.tools
    add_guard(agent)

    async def approve():
        state = (await agents.Runner.run(agent, "Hi.")).to_state()
        if is_stored:
            restarted = agent.clone(hooks=None, tools=unguarded)
            state = await agents.RunState.from_json(add_guard(restarted), state.to_json())
        gc.collect()
        state.approve(*state.get_interruptions())
        await agents.Runner.run(restarted if is_stored else agent, state)

    asyncio.run(approve())
    assert shop.paid_out == paid_out
    assert is_stored == ("has not seen the conversation" in openai_results(agent)["c10"])
