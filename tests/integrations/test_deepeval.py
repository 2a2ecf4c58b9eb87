import asyncio
from types import SimpleNamespace

import pytest
from support.endpoint import refusal

import dagjudge

pytestmark = pytest.mark.peer

SORTED = """
metric sorted {
  check sort: input {
    "pass" -> verdict 0.75 "Good."
    "fail" -> verdict 0.25 "Bad."
    "label" -> verdict null { label "greeting" }
    "skip" -> skip "Not ours."
    else -> verdict error("Broken.")
  }
}
"""


def compiled(text, **functions):
    [metric] = dagjudge.compile(text, functions).values()
    return metric


@pytest.fixture
def peer(deepeval):
    from deepeval import metrics, test_case
    from deepeval.evaluate import configs

    from dagjudge.integrations.deepeval import as_function, as_metric

    def run(metric, cases, run_async=True, use_cache=False):
        done = deepeval.evaluate(
            cases,
            [metric],
            async_config=configs.AsyncConfig(run_async=run_async),
            display_config=configs.DisplayConfig(show_indicator=False),
            error_config=configs.ErrorConfig(ignore_errors=True),
            cache_config=configs.CacheConfig(use_cache=use_cache, write_cache=use_cache),
        )
        return [
            result.metrics_data[0] for result in sorted(done.test_results, key=lambda r: r.index)
        ]

    def rule(metric):
        return compiled("metric m { check c: theirs(case) }", theirs=as_function(metric))

    # DeepEval takes the thread's event loop, and never closes one that it has made.
    with asyncio.Runner():
        yield SimpleNamespace(
            run=run, rule=rule, as_metric=as_metric, **vars(test_case) | vars(metrics)
        )


@pytest.mark.parametrize("run_async", [True, False])
def test_each_status_keeps_its_meaning_in_the_report(peer, run_async):
    inputs = ("pass", "skip", "fail", "error", "label", "pass")
    cases = [peer.LLMTestCase(input=text, actual_output="") for text in inputs]
    data = peer.run(peer.as_metric(compiled(SORTED)), cases, run_async)
    assert [(d.score, d.success, bool(d.error)) for d in data] == [
        (0.75, True, False),
        (None, None, False),
        (0.25, False, False),
        (None, False, True),
        (None, None, False),
        (0.75, True, False),
    ]
    assert data[0].name == "sorted"
    assert data[1].reason.startswith("Skipped. Not ours.")
    assert "Broken." in data[3].error
    assert data[4].reason.startswith('Label "greeting".')


def test_assert_test_tells_a_failure_from_an_error(peer, deepeval):
    metrics = [peer.as_metric(compiled(SORTED))]
    deepeval.assert_test(peer.LLMTestCase(input="pass"), metrics)
    with pytest.raises(AssertionError, match=r"Bad\."):
        deepeval.assert_test(peer.LLMTestCase(input="fail"), metrics)
    with pytest.raises(dagjudge.DagjudgeError, match=r"Broken\."):
        deepeval.assert_test(peer.LLMTestCase(input="error"), metrics)


def test_their_cache_does_not_outlive_an_edit_of_the_rules(peer):
    cases = [peer.LLMTestCase(input="pass", actual_output="")]
    for score in (0.75, 0.9):
        metric = peer.as_metric(compiled(SORTED.replace("0.75", str(score))))
        assert peer.run(metric, cases, use_cache=True)[0].score == score


def test_a_judge_and_its_tokens_are_reported(peer, endpoint):
    metric = peer.as_metric(dagjudge.std["llm_judge"].bind(rubric="Kind?"), judge="openai:m")
    [data] = peer.run(metric, [peer.LLMTestCase(input="?", actual_output="Hi")])
    assert (data.evaluation_model, len(endpoint.requests)) == ("openai:m", 1)
    assert data.score in (0, 1)
    assert data.input_tokens > 0


def test_a_test_case_becomes_the_case(peer):
    metric = compiled("""metric m { check c: ([
      input, output, expected_output, context, retrieval_context, tools_called[0].arguments,
      expected_tools[0].name, duration, metadata
    ] == ["?", "a", "b", ["c"], ["d", "e"], {"id": 7}, "find", 2,
      {"plan": "pro", "tags": ["t"]}]) }""")
    case = peer.LLMTestCase(
        input="?",
        actual_output="a",
        expected_output="b",
        context=["c"],
        retrieval_context=["d", peer.RetrievedContextData(context="e", source="faq")],
        tools_called=[peer.ToolCall(name="find", input_parameters={"id": 7})],
        expected_tools=[peer.ToolCall(name="find")],
        completion_time=2,
        metadata={"plan": "pro"},
        tags=["t"],
    )
    assert peer.as_metric(metric).measure(case) == 1


def test_a_metric_that_reads_turns_is_for_conversations(peer):
    metric = compiled("""metric m { check c: (turns[1].content == "Hello"
      and tools_called[0].name == "greet" and metadata.chatbot_role == "host") }""")
    reply = peer.Turn(role="assistant", content="Hello", tools_called=[peer.ToolCall(name="greet")])
    turns = [peer.Turn(role="user", content="Hi"), reply]
    case = peer.ConversationalTestCase(turns=turns, chatbot_role="host")
    assert peer.run(peer.as_metric(metric), [case])[0].score == 1


def test_their_metric_is_a_function(peer):
    rule = peer.rule(peer.ToolCorrectnessMetric())
    case = {"input": "?", "output": "", "tools_called": ["a"], "expected_tools": ["a", "b"]}
    result = rule.measure(case)
    assert result.score == 0.5
    assert result.reason.startswith("Tool Correctness: ")


def test_concurrent_cases_do_not_share_their_metric(peer):
    class Echo(peer.BaseMetric):
        async def a_measure(self, test_case):
            self.score = float(test_case.input)
            await asyncio.sleep(0)

    run = dagjudge.evaluate(peer.rule(Echo()), [{"input": n / 10} for n in range(10)])
    assert [case.results["m"].score for case in run.cases] == [n / 10 for n in range(10)]


def test_their_judged_metrics_score_as_they_do_alone(peer):
    relevancy = peer.AnswerRelevancyMetric(model="gpt-4.1", async_mode=False)
    alone = relevancy.measure(peer.LLMTestCase(input="Why?", actual_output="Because."))
    assert peer.rule(relevancy).measure(input="Why?", output="Because.").score == pytest.approx(
        alone
    )

    said = [("system", "Be kind."), ("user", "Why?"), ("assistant", "Because.")]
    turns = [{"role": role, "content": content} for role, content in said]
    relevancy = peer.TurnRelevancyMetric(model="gpt-4.1", async_mode=False)
    alone = relevancy.measure(peer.ConversationalTestCase(turns=turns[1:]))
    assert peer.rule(relevancy).measure(turns=turns).score == pytest.approx(alone)


def test_their_error_is_an_error(peer, endpoint):
    result = peer.rule(peer.ExactMatchMetric()).measure(input="?", output="a")
    assert "expected_output" in result.error.cause
    endpoint.respond = lambda request: refusal(400, "No such model.")
    result = peer.rule(peer.AnswerRelevancyMetric(model="gpt-4.1")).measure(input="?", output="a")
    assert (result.score, "No such model." in result.error.cause) == (None, True)


def test_images_and_mcp_calls_are_kept(deepeval):
    from deepeval import test_case

    from dagjudge.integrations.deepeval import _case_of

    image = test_case.MLLMImage(dataBase64="iVBORw0KGgo=", mimeType="image/png")
    paid = [test_case.MCPToolCall(name="pay", args={"n": 1}, result="ok")]
    single = test_case.LLMTestCase(input=f"See {image}", context=[f"{image}"])
    turn = test_case.Turn(role="assistant", content=f"See {image}")
    single.mcp_tools_called = turn.mcp_tools_called = paid  # Validation needs the `mcp` package.
    first, second = _case_of(single), _case_of(test_case.ConversationalTestCase(turns=[turn]))
    for text in (first.input, first.context[0], second.turns[0].content):
        assert (text[-7:], text.media[0].data[:4]) == ("[image]", b"\x89PNG")
    for case in (first, second):
        assert [(call.name, call.arguments) for call in case.tools_called] == [("pay", {"n": 1})]


def test_a_deepeval_metric_is_shown_the_images_of_a_case(deepeval):
    from deepeval.test_case import MLLMImage

    from dagjudge.integrations.deepeval import _conversation, _single_turn
    from dagjudge.judges.chat.judge import filled

    def images(text):
        parts = MLLMImage.parse_multimodal_string(text)
        return [part.url or part.mimeType for part in parts if isinstance(part, MLLMImage)]

    def chat(url):
        content = [
            {"type": "text", "text": "See"},
            {"type": "image_url", "image_url": {"url": url}},
        ]
        return dagjudge.Case(turns=[{"role": "user", "content": content}])

    red, url = filled((255, 0, 0)), "https://example.com/a.png"
    single = _single_turn(dagjudge.Case(input=["See", red], output=red.address))
    assert images(single.input) == images(single.actual_output) == ["image/png"]
    assert images(_conversation(chat(url)).turns[0].content) == [url]
    with pytest.raises(dagjudge.DagjudgeError, match="http"):
        _conversation(chat("notes.png"))


def test_a_metric_with_on_judges_each_call(peer):
    rule = compiled('metric m { on "pay"; require small: call.arguments.sum < 9 "Too much." }')
    calls = [
        [peer.ToolCall(name="pay", input_parameters={"sum": n}) for n in ns]
        for ns in ([1], [1, 9], [])
    ]
    cases = [peer.LLMTestCase(input="", actual_output="", tools_called=own) for own in calls]
    data = peer.run(peer.as_metric(rule), cases)
    assert [(d.score, d.success) for d in data] == [(1, True), (0, False), (None, None)]
    assert "Too much." in data[1].reason
