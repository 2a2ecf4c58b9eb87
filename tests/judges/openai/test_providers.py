"""What providers are documented or reported to send, replayed from a loopback server."""

import json
import random
import threading
import time
from pathlib import Path

import pytest
from support.endpoint import HANG, Response, completion, prompt_of, refusal
from support.rules import metric

import dagjudge
from dagjudge.judges import OpenAIJudge, Question
from dagjudge.judges.connection import Connection, Headers
from dagjudge.judges.protocol import YES_NO

BINARY = metric('binary b: "Good?" { sees output }')
GEVAL = metric('geval g: "Good?" { sees output; step "Read." }')
YES = {"reason": "Fine.", "answer": "yes"}
CASES = [{"output": f"case {number}"} for number in range(20)]
NUMBERS = random.Random(0).choices(range(10**5), k=1500)


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("dagjudge.judges.sender.FIRST_WAIT", 0.001)
    monkeypatch.setattr("dagjudge.judges.sender.LONGEST_WAIT", 0.004)


def measure(output="a", rule=BINARY, **options):
    return rule.measure(output=output, judge=OpenAIJudge("x", **options))


def counted(usage, **more):
    return Response(completion(YES).body | {"usage": usage} | more)


def ollama(tokens):
    return counted({"prompt_tokens": tokens}, system_fingerprint="fp_ollama")


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"id": n, "ok": True} for n in NUMBERS[:500]], separators=(",", ":")),
        "\n".join(f"{n % 7},{n % 10},{n % 3}" for n in NUMBERS[:900]),
        "".join(f"x{n}=f(a[{n}],b.c);" for n in NUMBERS[:400]),
        "".join(chr(97 + n % 26) + chr(65 + n % 25) * (n % 5) for n in NUMBERS * 2),
    ],
    ids=["json", "csv", "code", "letters"],
)
def test_ollama_cuts_a_prompt_that_is_not_prose(endpoint, text, is_named):
    endpoint.respond = lambda _: ollama(2050) if is_named else counted({"prompt_tokens": 2050})
    assert "cut the prompt short" in measure(text).error.cause


def test_a_whole_prompt_that_has_ollamas_count_by_chance_is_scored(endpoint):
    endpoint.script = [ollama(2050), ollama(2063)]
    result = measure("information " * 1000)
    assert (result.score, [call.input_tokens for call in result.calls]) == (1, [2050, 2063])


def test_a_proxy_that_guesses_its_count_cuts_nothing(endpoint):
    assert measure(json.dumps(NUMBERS)).status == "scored"


def test_time_in_the_queue_of_a_server_that_answers_one_at_a_time_is_no_hang(endpoint):
    one_at_a_time = threading.Lock()

    def respond(request):
        with one_at_a_time:
            time.sleep(0.07)

    endpoint.respond = respond
    run = dagjudge.evaluate(BINARY, CASES[:16], judge=OpenAIJudge("x", timeout=0.6))
    assert (run.summary.errors, len(endpoint.requests)) == (0, 16)


def test_a_request_that_all_others_pass_is_hung(endpoint):
    endpoint.script, endpoint.respond = [HANG], lambda request: time.sleep(0.03)
    judge = OpenAIJudge("x", timeout=0.25, concurrency=2)
    assert dagjudge.evaluate(BINARY, CASES, judge=judge).summary.errors == 0
    prompts = list(map(prompt_of, endpoint.requests))
    assert (len(prompts), prompts.count(prompts[0])) == (21, 2)


def test_the_default_timeout_grows_for_a_slow_model_and_lost_attempts_are_charged(endpoint):
    endpoint.respond = lambda request: time.sleep(0.25)
    judge = OpenAIJudge("x", timeout=None, input_price=1, output_price=1)
    judge._timeout.timeout = 0.15
    first, second = (BINARY.measure(output=text, judge=judge) for text in "ab")
    assert (first.status, len(second.calls)) == ("scored", 1)
    assert (first.calls[0].cost > 0, "cost is an estimate" in first.calls[0].note) == (True, True)


def test_azure_keeps_its_query_and_gets_its_header(endpoint, folder, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "header-secret-1")
    url = f"{endpoint.url}/deployments/d?api-version=2024-10-21&subscription-key=query-secret-1"
    Path("dagjudge.toml").write_text(
        f'judge = "azure"\n[judges.azure]\nmodel = "openai:x"\nbase_url = "{url}"\n'
        'headers = { X-Team = "evals" }\nheaders_env = { api-key = "GATEWAY_KEY" }'
    )
    endpoint.script = [refusal(400, "Odd: header-secret-1, query-secret-1")]
    result = metric('binary b: "Good?" { sees output }').measure(output="a")
    assert endpoint.paths == [f"/v1/deployments/d/chat/completions?{url.partition('?')[2]}"]
    sent = [endpoint.headers[0][name] for name in ("api-key", "X-Team", "Authorization")]
    assert sent == ["header-secret-1", "evals", None]
    assert "Odd: [key], [key]" in result.error.cause
    assert "secret" not in repr(result)


def test_a_query_is_in_the_cache_key_without_its_secrets():
    def key(query):
        judge = OpenAIJudge("x", base_url=f"http://127.0.0.1/v1?{query}")
        return judge.fingerprint(Question(text="Good?", options=YES_NO))

    assert key("api-version=1&key=old") == key("key=new&api-version=1") != key("api-version=2")


@pytest.mark.parametrize(
    ("usage", "written", "cost"),
    [
        ({"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}, 74, 350 + 7400),
        ({"prompt_tokens": 35, "prompt_tokens_details": {"cached_tokens": 30}}, None, 50 + 30),
        ({"prompt_tokens": 35, "completion_tokens": 1, "prompt_cache_hit_tokens": 30}, 1, 180),
    ],
    ids=["gemini thinks", "openai caches", "deepseek caches"],
)
def test_every_billed_token_is_charged_at_its_price(endpoint, usage, written, cost):
    endpoint.script = [counted(usage)]
    (call,) = measure(input_price=10, cached_input_price=1, output_price=100).calls
    assert (call.output_tokens, call.cost) == (written, pytest.approx(cost / 1e6))


GEMINI_WAIT = {
    "code": 429,
    "message": "You exceeded your current quota, please check your plan and billing details.",
    "status": "RESOURCE_EXHAUSTED",
    "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.2s"}],
}


@pytest.mark.parametrize(
    "response",
    [
        Response([{"error": GEMINI_WAIT}], 429),
        refusal(402, "Insufficient credits in flight", {"Retry-After": "0.2"}, code=402),
    ],
    ids=["gemini", "openrouter"],
)
def test_a_wait_that_is_asked_for_is_kept(endpoint, response):
    times, replies = [], [completion(YES), response]
    endpoint.respond = lambda request: times.append(time.monotonic()) or replies.pop()
    assert measure().score == 1
    assert times[1] - times[0] >= 0.2


def behind_openrouter(status, code, raw):
    metadata = {"raw": json.dumps({"error": {"message": raw}}), "provider_name": "P"}
    return refusal(status, "Provider returned error", code=code, metadata=metadata)


FLAGGED = {"reasons": ["violence"], "flagged_input": "insufficient funds, invalid api key"}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (completion(None, "content_filter: PROHIBITED_CONTENT"), "content filter"),
        (completion('{"reason": "Well', "model_length"), "cut off"),
        (refusal(403, "Your input was flagged", code=403, metadata=FLAGGED), "moderation"),
        (behind_openrouter(200, 400, "Odd character"), "HTTP 400"),
        (behind_openrouter(400, 400, "Odd character"), "Provider returned error: Odd character"),
        (behind_openrouter(400, 400, "prompt is too long"), "too long for the judge"),
        (refusal(200, "Blocked", code="content_filter"), "content filter"),
    ],
)
def test_one_cases_refusal_is_asked_once_and_the_run_goes_on(endpoint, response, cause):
    endpoint.respond = lambda request: response if "case 1\n" in prompt_of(request) else None
    run = dagjudge.evaluate(BINARY, CASES[:4], judge=OpenAIJudge("x"), concurrency=1)
    assert (run.summary.errors, len(endpoint.requests)) == (1, 4)
    assert cause in run.cases[1].results["m"].error.cause


def test_openrouters_failure_in_the_middle_of_a_reply_is_named_and_tried_again(endpoint):
    failed = completion(YES, "error")
    failed.body["choices"][0]["error"] = {"code": 502, "message": "Provider disconnected"}
    endpoint.script = [failed, completion("", "error"), behind_openrouter(200, 503, "Busy")]
    causes = ["Provider disconnected", "failed while it replied", "Busy"]
    result = measure()
    assert result.status == "scored"
    assert all(cause in call.note for cause, call in zip(causes, result.calls[:3], strict=True))


@pytest.mark.parametrize("written", ["The temperature is fine", "He has insufficient funds"])
@pytest.mark.parametrize("through_gateway", [False, True])
def test_groqs_bad_generation_is_asked_again_whatever_it_says(endpoint, written, through_gateway):
    bad = refusal(400, "Failed to generate JSON.", code="json_validate_failed")
    bad.body["error"]["failed_generation"] = written
    endpoint.script = [refusal(400, f"Groq: {json.dumps(bad.body)}") if through_gateway else bad]
    assert measure().status == "scored"
    assert endpoint.requests[1]["temperature"] == 0
    assert "could not be used" in prompt_of(endpoint.requests[1])


@pytest.mark.parametrize("text", ["insufficient funds", "Invalid API key", "unknown model"])
def test_an_error_that_quotes_the_case_stops_no_run(endpoint, text):
    refused = refusal(400, f"Cannot process: {text}")
    endpoint.respond = lambda request: refused if text in prompt_of(request) else None
    run = dagjudge.evaluate(BINARY, [{"output": text}, *CASES[:1]], judge="openai:x", concurrency=1)
    assert (run.summary.errors, len(run.cases)) == (1, 2)


def test_deepseeks_placeholder_probabilities_are_no_confidence(endpoint):
    def token(text, *rivals):
        top = [{"token": text, "logprob": 0}, *({"token": r, "logprob": -9999} for r in rivals)]
        return top[0] | {"top_logprobs": top}

    stream = [token('{"score": '), token("4", "3", "5"), token(', "reason": ""}')]
    endpoint.script = [completion({"score": 4, "reason": ""}, logprobs={"content": stream})]
    step = measure(rule=GEVAL).steps[0]
    assert (step.answer, step.method, step.confidence) == (0.75, "single", None)


def test_an_endpoint_that_ignores_the_format_and_logprobs_gives_an_unweighted_grade(endpoint):
    endpoint.script = [completion('Here it is:\n```json\n{"score": 4, "reason": ""}\n```')]
    assert measure(rule=GEVAL).steps[0].method == "single"


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (refusal(422, "Key over its cap", type="budget_exceeded"), "quota is spent"),
        (refusal(429, "Key over its cap", type="budget_exceeded"), "quota is spent"),
        (refusal(400, "You have reached your specified API usage limits."), "quota is spent"),
        (refusal(402, "Insufficient credits", code=402), "quota is spent"),
        (refusal(200, "No credits", code=402), "quota is spent"),
        (Response({"message": "The provided model identifier is invalid."}, 400), "model or the"),
        (refusal(403, "Not in your country"), "HTTP 403"),
    ],
)
def test_a_refusal_of_the_whole_run_stops_it(endpoint, response, message):
    endpoint.respond = lambda request: response
    with pytest.raises(dagjudge.RunStopped, match=message):
        dagjudge.evaluate(BINARY, CASES, judge=OpenAIJudge("x"), concurrency=1)
    assert len(endpoint.requests) == 1


ACCOUNT = {"openai-organization": "org-1", "openai-project": "proj-1", "x-billing": "team"}


def test_the_openai_account_is_told_only_to_openai(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Billing: team")
    measure()
    assert not any(name in endpoint.headers[0] for name in ACCOUNT)
    assert (
        ACCOUNT.items()
        <= Connection("https://api.openai.com/v1", "", Headers({}, {})).headers.items()
    )
