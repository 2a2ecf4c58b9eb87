"""Each fault, from a real server, ends in the right result or in an error that names it."""

import json
import random
import socket
import time

import pytest
from support.endpoint import HANG, RESET, Response, completion, prompt_of, refusal
from support.rules import metric

import dagjudge
from dagjudge.judges import OpenAIJudge

BINARY = metric('binary b: "Good?" { sees output }')
GEVAL = metric('geval g: "Good?" { sees output; step "Read." }')
QAG = metric('qag q: "True?" { each word in words(output) }')
YES = {"reason": "Fine.", "answer": "yes"}
NO = {"reason": "Poor.", "answer": "no"}
CASES = [{"output": f"case {number}"} for number in range(50)]


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("dagjudge.judges.sender.FIRST_WAIT", 0.001)
    monkeypatch.setattr("dagjudge.judges.sender.LONGEST_WAIT", 0.004)


def measure(rule, **options):
    return rule.measure(output="one two three", judge=OpenAIJudge("x", **options))


@pytest.mark.parametrize(
    "faults",
    [
        [refusal(500, "Oops"), Response("<html>Bad gateway", 502), refusal(503, "Busy")] * 2,
        [refusal(429, "Slow down")] * 8,
        [RESET, RESET],
        [Response("<html>Welcome")],
        [Response({"choices": []})],
        [completion("I think so."), completion("")],
        [completion({"reason": "Hm.", "answer": "maybe"})],
    ],
)
def test_a_passing_fault_is_cured_and_recorded(endpoint, faults):
    endpoint.script = [*faults, completion(YES)]
    result = measure(BINARY)
    assert (result.score, result.reason) == (1, "Fine.")
    assert len(endpoint.requests) == len(result.calls) == len(faults) + 1
    assert all(call.note for call in result.calls[:-1])


def test_a_hung_request_is_sent_again_after_the_timeout(endpoint):
    endpoint.script = [HANG, completion(YES)]
    assert measure(BINARY, timeout=1).score == 1
    endpoint.respond = lambda request: HANG
    assert "within the timeout of 0.05 s" in measure(BINARY, timeout=0.05).error.cause


@pytest.mark.parametrize("header", [{"Retry-After": "0.3"}, {"retry-after-ms": "300"}])
def test_retry_after_holds_back_every_request(endpoint, header):
    times = []

    def respond(request):
        times.append(time.monotonic())
        return refusal(429, "Slow down", header) if len(times) == 1 else None

    endpoint.respond = respond
    run = dagjudge.evaluate(BINARY, CASES[:4], judge="openai:x", concurrency=1)
    assert run.summary.errors == 0
    assert min(times[1:]) - times[0] >= 0.3


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{json.dumps(YES)}\n```",
        f"<think>Perhaps {json.dumps(NO)}?</think>\n{json.dumps(YES)}",
        f"Perhaps {json.dumps(NO)}</think>{json.dumps(YES)}",
        f'Here it is: {json.dumps(YES)} The data held {{"name": "x"}}.',
        '{"reason": "It says </think>.", "answer": "Yes"}',
        '{"answer": true, "reason": "Fine."}',
    ],
)
def test_the_answer_is_found_among_thinking_fences_and_prose(endpoint, text):
    endpoint.script = [completion(text)]
    assert (measure(BINARY).score, len(endpoint.requests)) == (1, 1)


REPEATED = '{"1": %s, "2": %s, "2": %s, "3": %s}' % ((json.dumps(YES),) * 4)


@pytest.mark.parametrize(
    ("rule", "response", "cause", "kept"),
    [
        (BINARY, completion('{"reason": "Well', "length"), "cut off", '"Well'),
        (BINARY, completion(None, refusal="I cannot help."), "refused", "I cannot help."),
        (BINARY, completion("Par", "content_filter"), "content filter", "Par"),
        (BINARY, refusal(400, "Blocked", code="content_filter"), "content filter", "Blocked"),
        (BINARY, completion("Sorry, no."), "not JSON", "Sorry, no."),
        (BINARY, completion(f"<think>{json.dumps(YES)}"), "never stops thinking", "<think>"),
        (BINARY, completion(json.dumps(YES) + json.dumps(NO)), "several JSON objects", "Poor."),
        (BINARY, completion({"reason": "", "answer": "partly"}), '"partly"', "partly"),
        (BINARY, completion({"reason": "Fine."}), "no `answer`", "Fine."),
        (BINARY, refusal(500, "Oops"), "tried 12 times", "Oops"),
        (BINARY, refusal(400, "Big", type="exceed_context_size_error"), "too long", "Big"),
        (GEVAL, completion({"score": 85, "reason": ""}), "no whole number from 1 to 5", "85"),
        (GEVAL, completion({"score": 4.5, "reason": ""}), "no whole number", "4.5"),
        (GEVAL, completion({"score": True, "reason": ""}), "no whole number", "true"),
        (QAG, completion({"1": YES}), "no answer for unit 2 of 3", "Fine."),
        (QAG, completion(dict.fromkeys("1234", YES)), "the units are 1 to 3", "Fine."),
        (QAG, completion(REPEATED), "`2` more than once", "Fine."),
    ],
)
def test_a_lasting_fault_is_an_error_with_its_cause_and_the_reply(
    endpoint, rule, response, cause, kept
):
    endpoint.respond = lambda request: response
    result = measure(rule)
    assert (result.status, result.score, result.passed) == ("error", None, None)
    assert cause in result.error.cause
    assert kept in result.error.detail


def test_a_bad_reply_is_asked_again_with_what_was_wrong(endpoint):
    endpoint.script = [completion({"1": YES}), completion({"3": NO, "1": YES, "2": YES})]
    assert [unit.answer for unit in measure(QAG).steps[0].units] == [True, True, False]
    assert "no answer for unit 2" in prompt_of(endpoint.requests[1])


@pytest.mark.parametrize(
    ("is_refused", "message", "note"),
    [
        (lambda r: "temperature" in r, "Unsupported value: 'temperature'", "temperature"),
        (lambda r: "logprobs" in r, 'Unknown name "logprobs"', "logprobs"),
        (lambda r: r["top_logprobs"] > 5, "top_logprobs must be at most 5", "more than 5"),
        (lambda r: "json_schema" in r["response_format"], "json_schema unknown", "json_schema"),
        (lambda r: "response_format" in r, "response_format unavailable", "response_format"),
        (lambda r: len(r["messages"]) > 1, "System role not supported", "system role"),
    ],
)
def test_what_an_endpoint_refuses_is_left_out_from_then_on(endpoint, is_refused, message, note):
    refused = Response([{"error": {"message": message}}], 400)
    endpoint.respond = lambda r: (
        refused if is_refused(r) else completion({"score": 4, "reason": ""})
    )
    judge = OpenAIJudge("x")
    assert GEVAL.measure(output="first", judge=judge).score == 0.75
    (call,) = GEVAL.measure(output="second", judge=judge).calls
    assert note in call.note


@pytest.mark.parametrize(
    "response", [refusal(400, "maximum context length is 8"), completion("{", "length")]
)
def test_a_batch_that_does_not_fit_is_split(endpoint, response):
    def respond(request):
        prompt = prompt_of(request)
        if prompt.count("<unit ") > 1:
            return response
        return completion({"1": NO if "\ntwo\n" in prompt else YES})

    endpoint.respond = respond
    assert [unit.answer for unit in measure(QAG).steps[0].units] == [True, False, True]


def test_a_prompt_that_the_endpoint_silently_cuts_is_an_error(endpoint):
    endpoint.script = [Response(completion(YES).body | {"usage": {"prompt_tokens": 2048}})]
    result = BINARY.measure(output="word " * 5000, judge="openai:x")
    assert "cut the prompt short" in result.error.cause
    assert BINARY.measure(output="a " * 5000, judge="openai:x").status == "scored"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (refusal(401, "Incorrect API key"), "The API key is missing or wrong"),
        (refusal(404, "The model `x` does not exist"), "The model or the base URL is unknown"),
        (refusal(429, "Pay up", code="insufficient_quota"), "The quota is spent"),
        (refusal(429, "Tomorrow", {"Retry-After": "86400"}), "a wait of 86400 seconds"),
    ],
)
def test_a_hopeless_fault_stops_the_run_at_once(endpoint, response, message):
    endpoint.respond = lambda request: response
    with pytest.raises(dagjudge.RunStopped, match=message) as stopped:
        dagjudge.evaluate(BINARY, CASES, judge="openai:x", concurrency=2)
    assert (len(endpoint.requests) <= 2, stopped.value.run.cases) == (True, [])


def test_a_dead_endpoint_stops_the_run():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(dagjudge.RunStopped, match=r"connection to .* failed.* tried 3 times"):
            dagjudge.evaluate(BINARY, CASES, judge="openai:x", base_url=url)


def test_with_three_requests_in_ten_failing_the_scores_are_those_of_a_clean_run(endpoint):
    def scores():
        cases = [{"output": f"case {number}"} for number in range(1000)]
        run = dagjudge.evaluate(GEVAL, cases, judge="openai:x")
        return [case.results["m"].score for case in run.cases]

    clean, attempts = scores(), {}
    faults = [refusal(429, "Slow down"), refusal(500, "Oops"), refusal(503, "Busy"), RESET]

    def respond(request):
        prompt = prompt_of(request)
        draw = attempts.setdefault(prompt, random.Random(prompt + "fault"))
        return draw.choice(faults) if draw.random() < 0.3 else None

    endpoint.respond = respond
    assert scores() == clean
    assert set(clean) == {0, 0.25, 0.5, 0.75, 1}
    assert len(endpoint.requests) > 2350


def test_a_placeholder_key_is_still_a_word(endpoint):
    endpoint.script = [completion({"reason": "It says anything.", "answer": "yes"})]
    assert measure(BINARY, api_key="anything").reason == "It says anything."


def test_false_is_no_grade(endpoint):
    endpoint.respond = lambda request: completion({"score": False, "reason": ""})
    rule = metric('geval g: "Good?" { sees output; step "Read."; scale 0 to 10 }')
    assert "no whole number from 0 to 10" in measure(rule).error.cause


def test_a_cut_prompt_is_noticed_in_text_without_spaces(endpoint):
    reply = completion(YES)
    reply.body["usage"] = {"prompt_tokens": 2048}
    endpoint.script = [reply]
    result = BINARY.measure(output="这是一个句子。" * 5_000, judge=OpenAIJudge("x"))
    assert "cut the prompt short" in result.error.cause


def test_an_error_that_quotes_the_case_blames_no_parameter(endpoint):
    judge, text = OpenAIJudge("x"), "Set the oven temperature to high."
    endpoint.script = [refusal(400, f"Flagged: {text}")]
    assert BINARY.measure(output=text, judge=judge).status == "error"
    BINARY.measure(output="Fine.", judge=judge)
    assert [request["temperature"] for request in endpoint.requests] == [0, 0]
