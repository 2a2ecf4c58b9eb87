from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import dagjudge
from dagjudge.blocking import block
from dagjudge.judges import OpenAIJudge

pytestmark = pytest.mark.peer

SORTED = dagjudge.compile("""
metric sorted {
  start sort
  report length, plan
  check length: count(output)
  check plan: metadata.plan
  check sort: input {
    "pass" -> verdict 0.75 "Good."
    "fail" -> verdict 0.25 "Bad." { label "rude" }
    "label" -> verdict null { label "greeting" }
    "skip" -> skip "Not ours."
    else -> verdict error("Broken.")
  }
}
""")["sorted"]


@pytest.fixture
def peer(folder, peer_endpoint):
    package = pytest.importorskip("pydantic_evals", reason="needs the `ci` extra")
    from pydantic_evals import evaluators

    from dagjudge.integrations.pydantic_evals import as_evaluator, as_function

    def run(evaluators, cases, task=str.upper):
        dataset = package.Dataset(
            name="cases", cases=[package.Case(**case) for case in cases], evaluators=evaluators
        )
        return block(dataset.evaluate(task, progress=False))

    def measure(evaluator, rule="theirs(case)", **fields):
        functions = {"theirs": as_function(evaluator)}
        rules = dagjudge.compile(f"metric m {{ check c: {rule} }}", functions)
        return rules["m"].measure(**fields)

    return SimpleNamespace(run=run, measure=measure, as_evaluator=as_evaluator, their=evaluators)


def values(results):
    return {name: result.value for name, result in results.items()}


def test_each_status_keeps_its_meaning_in_the_report(peer):
    inputs = ("pass", "fail", "label", "skip", "error")
    report = peer.run([peer.as_evaluator(SORTED)], [{"inputs": text} for text in inputs])
    passed, failed, labelled, skipped, broken = report.cases
    assert values(passed.scores) == {"sorted": 0.75, "sorted.length": 4}
    assert values(passed.assertions) == {"sorted_pass": True}
    assert values(passed.labels) == {"sorted.plan_error": "plan: The case has no `metadata`."}
    assert values(failed.assertions) == {"sorted_pass": False}
    assert failed.scores["sorted"].reason.startswith("Bad.")
    assert failed.labels["sorted_label"].value == "rude"
    assert labelled.labels["sorted_label"].value == "greeting"
    assert skipped.labels["sorted_skipped"].value.startswith("Not ours.")
    for case in (labelled, skipped, broken):
        assert "sorted" not in case.scores
        assert not case.assertions
    [failure] = broken.evaluator_failures
    assert (failure.name, "Broken." in failure.error_message) == ("sorted", True)
    assert report.averages().scores["sorted"] == 0.5


def test_the_context_becomes_the_case(peer):
    from pydantic_evals import increment_eval_metric, set_eval_attribute

    @dataclass
    class Customer:
        plan: str

    def task(question):
        set_eval_attribute("route", "faq")
        increment_eval_metric("tokens", 7)
        return {"text": "Yes", "chunks": ["a", "b"]}

    metric = dagjudge.compile("""metric m { check c: ([
      input, output, expected_output, retrieval_context, metadata.plan, attributes.route,
      usage.tokens, duration >= 0] == ["?", "Yes", "Y", ["a", "b"], "pro", "faq", 7, true]) }""")
    evaluator = peer.as_evaluator(
        metric["m"],
        fields=lambda ctx: {
            "output": ctx.output["text"],
            "retrieval_context": ctx.output["chunks"],
        },
    )
    case = {"inputs": "?", "expected_output": "Y", "metadata": Customer("pro")}
    assert values(peer.run([evaluator], [case], task).cases[0].assertions) == {"m_pass": True}


def test_a_rule_reads_the_spans_of_the_task(peer):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider

    trace.set_tracer_provider(TracerProvider())
    tracer = trace.get_tracer("app")

    async def agent(tool):
        call = {"gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": '{"id": 7}'}
        with tracer.start_as_current_span("agent"):
            tracer.start_span("call", attributes=call).end()

    metric = dagjudge.compile("""metric m { check c: (spans[0].children[0].name == "call"
      and arguments_match(tools_called, "refund", {"id": 7})) }""")["m"]
    report = peer.run([peer.as_evaluator(metric)], [{"inputs": "refund"}, {"inputs": "x"}], agent)
    assert [case.scores["m"].value for case in report.cases] == [1, 0]


def test_a_judge_is_asked_and_its_key_stays_out_of_the_report(peer, endpoint):
    from pydantic_evals.reporting import EvaluationReportAdapter

    judge = OpenAIJudge("m", api_key="sk-0123456789")
    evaluator = peer.as_evaluator(dagjudge.std["geval"].bind(criteria="Kind?"), judge=judge)
    report = peer.run([evaluator], [{"inputs": text} for text in "abc"])
    assert all(0 <= case.scores["geval"].value <= 1 for case in report.cases)
    assert len(endpoint.requests) == 1 + 3
    assert b"sk-0123" not in EvaluationReportAdapter.dump_json(report)


def test_their_evaluator_is_a_function_with_its_reason(peer):
    contains = peer.their.Contains("refund")
    assert peer.measure(contains, output="Your refund").score == 1
    result = peer.measure(contains, output="No")
    assert (result.score, "does not contain" in result.reason) == (0, True)


def test_their_judge_runs_from_a_rule(peer, endpoint):
    result = peer.measure(peer.their.LLMJudge("Kind?", model="openai-chat:m"), output="Hi")
    assert (result.status, len(endpoint.requests)) == ("scored", 1)


def test_several_values_are_a_map_and_none_is_null(peer):
    several = peer.their.FunctionEvaluator(lambda ctx: {"a": 0.25, "b": "x"})
    assert peer.measure(several, "theirs(case).a", output="").score == 0.25
    assert peer.measure(peer.their.EqualsExpected(), output="a").status == "error"


def test_their_evaluators_read_a_cases_spans(peer):
    tool = {"name": "execute_tool find", "attributes": {"gen_ai.tool.name": "find"}}
    run = {"gen_ai.operation.name": "invoke_agent"}
    spans = [{"name": "agent", "duration": 2, "attributes": run, "children": [tool]}]
    query = {"min_duration": 1.5, "some_child_has": {"name_contains": "find"}}
    assert peer.measure(peer.their.HasMatchingSpan(query), spans=spans).score == 1
    assert peer.measure(peer.their.ToolCorrectness(["find"]), spans=spans).score == 1
    assert peer.measure(peer.their.ToolCorrectness(["other"]), spans=spans).score == 0
    untimed = peer.measure(peer.their.HasMatchingSpan({"max_duration": 1}), spans=spans)
    assert "has no `duration`" in untimed.error.cause


@pytest.mark.parametrize(
    ("name", "argument", "field"),
    [("MaxDuration", 1, "duration"), ("MaxToolCalls", 1, "spans"), ("Contains", "a", "output")],
)
def test_a_missing_field_is_an_error_and_no_score(peer, name, argument, field):
    result = peer.measure(getattr(peer.their, name)(argument), input="?")
    assert f"The case has no `{field}`." in result.error.cause


def test_mistakes_are_refused_at_once(peer):
    with pytest.raises(dagjudge.DagjudgeError, match="needs `criteria`"):
        peer.as_evaluator(dagjudge.std["geval"])
    with pytest.raises(dagjudge.DagjudgeError, match="Expected an evaluator"):
        peer.measure(peer.their.EqualsExpected)


def test_a_requirement_is_the_label_of_its_metric_with_each(peer):
    rules = dagjudge.compile(
        "metric m { each word in words(output); require short: count(word) < 4 }"
    )
    report = peer.run([peer.as_evaluator(rules["m"])], [{"inputs": "a b"}, {"inputs": "a long"}])
    assert [values(case.assertions) for case in report.cases] == [
        {"m_pass": True},
        {"m_pass": False},
    ]
    assert report.cases[1].labels["m_label"].value == "short"
