"""The providers' real SDKs, pointed at a loopback server that replays their documented replies."""

import asyncio
import inspect
import json
import os
import pickle
import socket
import sys
import threading
from base64 import b64encode, urlsafe_b64encode
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pytest
from support.endpoint import HANG, RESET, Response, completion
from support.rules import metric

import dagjudge
from dagjudge.judges import InstructorJudge, JudgeError, JudgeUnavailable, Option, Question
from dagjudge.judges.chat.judge import filled
from dagjudge.judges.protocol import YES_NO, Merged
from dagjudge.model.media import Media

pytestmark = [
    pytest.mark.sdk,
    # Google's SDK causes this warning of aiohttp's.
    pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession"),
]

BINARY = metric('binary b: "Good?" { sees output }')
YES = {"reason": "Fine.", "answer": "yes"}
NO = {"reason": "Poor.", "answer": "no"}
KEY = "dummy-key-0123456789"
PRICES = {"input_price": 10, "cached_input_price": 1, "output_price": 100}
# Each reply has read 100 tokens, 60 of them cached, and written 30, thinking included.
COST = (40 * 10 + 60 * 1 + 30 * 100) / 1e6


def anthropic_reply(value, end=None):
    block = {"type": "tool_use", "id": "toolu_1", "name": "Verdict", "input": value}
    usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 30}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "usage": usage,
        "content": [{"type": "text", "text": value} if isinstance(value, str) else block],
        "stop_reason": {None: "tool_use", "cut": "max_tokens", "filter": "refusal"}[end],
    }


def gemini_reply(value, end=None):
    parts = [{"text": json.dumps(NO), "thought": True}, {"text": as_text(value)}]
    reason = {None: "STOP", "cut": "MAX_TOKENS", "filter": "PROHIBITED_CONTENT"}[end]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 60}
        | {"candidatesTokenCount": 10, "thoughtsTokenCount": 20, "totalTokenCount": 130},
    }


def bedrock_reply(value, end=None):
    block = {"toolUse": {"toolUseId": "t1", "name": "Verdict", "input": value}}
    content = [{"text": value} if isinstance(value, str) else block]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": {None: "tool_use", "cut": "max_tokens", "filter": "guardrail_intervened"}[
            end
        ],
        "usage": {"inputTokens": 40, "cacheReadInputTokens": 60, "outputTokens": 30},
        "metrics": {"latencyMs": 1},
    }


def responses_reply(value, end=None):
    call = {
        "type": "function_call",
        "call_id": "c1",
        "name": "Verdict",
        "arguments": as_text(value),
    }
    said = {"type": "message", "content": [{"type": "output_text", "text": value}]}
    reason = {None: None, "cut": "max_output_tokens", "filter": "content_filter"}[end]
    return {
        "id": "resp_1",
        "object": "response",
        "status": "incomplete" if end else "completed",
        "incomplete_details": end and {"reason": reason},
        "output": [{"type": "reasoning", "summary": []}, said if isinstance(value, str) else call],
        "usage": {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130}
        | {"input_tokens_details": {"cached_tokens": 60}},
    }


def chat_reply(value, end=None):
    reason = {None: "stop", "cut": "length", "filter": "content_filter"}[end]
    usage = {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130}
    cached = {"prompt_tokens_details": {"cached_tokens": 60}}
    return completion(value, reason).body | {"usage": usage | cached}


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


@dataclass
class Provider:
    spec: str
    module: str
    reply: object
    path: str

    def error(self, status, message, headers=None):
        if self.module == "boto3":
            kind = {400: "Validation", 403: "AccessDenied", 429: "Throttling"}.get(
                status, "Internal"
            )
            return Response({"message": message}, status, {"x-amzn-ErrorType": f"{kind}Exception"})
        return Response({"error": {"code": status, "message": message}}, status, headers or {})

    def judge(self, **options):
        return InstructorJudge(self.spec, **options)


PROVIDERS = {
    "anthropic": Provider("anthropic/m", "anthropic", anthropic_reply, "/v1/messages"),
    "google": Provider("google/m", "google.genai", gemini_reply, "/models/m:generateContent"),
    "vertexai": Provider(
        "vertexai/m", "google.genai", gemini_reply, "/publishers/google/models/m:"
    ),
    "bedrock": Provider("bedrock/claude", "boto3", bedrock_reply, "/model/claude/converse"),
    "azure": Provider(
        "azure/m", "openai", chat_reply, "/deployments/m/chat/completions?api-version"
    ),
    "openai": Provider("openai/m", "openai", responses_reply, "/v1/responses"),
}


@pytest.fixture(autouse=True)
def _dummy_accounts(monkeypatch, endpoint, folder):
    """Every SDK finds a dummy key and the loopback address, and looks nowhere else."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "AWS_", "AZURE_", "GEMINI_", "GOOGLE_")):
            monkeypatch.delenv(name)
    addresses = "ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL "
    addresses += "AWS_ENDPOINT_URL_BEDROCK_RUNTIME AZURE_OPENAI_ENDPOINT"
    keys = "ANTHROPIC_API_KEY GOOGLE_API_KEY AZURE_OPENAI_API_KEY OPENAI_API_KEY "
    keys += "AWS_SECRET_ACCESS_KEY"
    variables = {
        **dict.fromkeys(addresses.split(), endpoint.url.removesuffix("/v1")),
        **dict.fromkeys(keys.split(), KEY),
        **dict.fromkeys(["AWS_EC2_METADATA_DISABLED", "NO_GCE_CHECK"], "true"),
        **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], str(folder / "none")),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_REGION": "eu-west-1",
        "HOME": str(folder),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("dagjudge.judges.sender.FIRST_WAIT", 0.001)
    monkeypatch.setattr("dagjudge.judges.sender.LONGEST_WAIT", 0.004)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    pytest.importorskip(PROVIDERS[request.param].module, reason="needs the `ci` extra")
    return PROVIDERS[request.param]


def only(*names):
    return pytest.mark.parametrize("provider", names, indirect=True)


def test_a_case_is_scored_charged_and_cached(provider, endpoint):
    endpoint.respond = lambda request: Response(provider.reply(YES))
    rule = metric('binary b: "Is it good?" { sees output }')
    judge, text = provider.judge(headers={"X-Team": "evals"}, **PRICES), "배송 {{ 7 * 7 }} {%"
    for _ in range(2):
        run = dagjudge.evaluate(rule, [{"output": text}], judge=judge, cache="cache.sqlite")
        result = run.cases[0].results["m"]
        assert (result.score, result.reason) == (1, "Fine."), result.error
        if not (call := result.calls[0]).cached:
            assert (call.input_tokens, call.output_tokens) == (100, 30)
            assert call.cost == pytest.approx(COST)
    (sent,) = (json.dumps(request, ensure_ascii=False) for request in endpoint.requests)
    assert provider.path in endpoint.paths[0]
    assert endpoint.headers[0]["X-Team"] == "evals"
    assert all(part in sent for part in (text, "Is it good?", '"temperature": 0'))


def test_every_shape_of_reply(provider, endpoint):
    rule = metric(
        'task t: "List the topics." { sees output; gives list }\n'
        'qag q: "True?" { each topic in t }\n'
        'geval g: "Kind?" { sees output; step "Read." }\nverdict v: q * g'
    )
    replies = {
        "List the topics": {"items": ["a", "b"]},
        "True?": {"1": YES, "2": NO},
        "Kind?": {"score": "4" if provider.reply is gemini_reply else 4, "reason": "Kind."},
    }
    endpoint.respond = lambda request: Response(
        provider.reply(next(reply for cue, reply in replies.items() if cue in str(request)))
    )
    result = rule.measure(output="Hi", judge=provider.judge())
    assert (result.score, len(endpoint.requests)) == (0.375, 3), result.error


def test_merged_questions_with_braces_in_their_text(provider, endpoint):
    grades = tuple(map(Option, "123"))
    questions = (
        Question(text="Does it keep {{ name }}?", options=YES_NO),
        Question(text="Clear?", options=grades, graded=True),
    )
    endpoint.script = [Response(provider.reply({"q1": NO, "q2": {"score": 9, "reason": ""}}))]
    merged = Merged(text="", evidence={"output": "Hi"}, questions=questions)
    first, second = asyncio.run(provider.judge().choose_many(merged))
    assert (first[0].option, len(merged.calls)) == ("no", 1)
    assert "no whole number from 1 to 3" in str(second)
    assert "{{ name }}" in str(endpoint.requests[0])


def test_only_our_layer_retries(provider, endpoint, capfd):
    faults = [provider.error(500, "Oops"), provider.error(429, "Slow down"), RESET]
    faults.append(Response(provider.reply({"reason": "Hm.", "answer": "maybe"})))
    endpoint.script = [*faults, Response(provider.reply(YES))]
    result = BINARY.measure(output="a", judge=provider.judge())
    assert (result.score, len(result.calls), len(endpoint.requests)) == (1, 5, 5), result.error
    assert "could not be used" in str(endpoint.requests[-1])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("end", "cause"), [("cut", "cut off"), ("filter", "content filter")])
def test_a_reply_that_ended_badly_is_an_error_and_is_charged(provider, endpoint, end, cause):
    endpoint.script = [Response(provider.reply(YES, end))]
    result = BINARY.measure(output="a", judge=provider.judge(**PRICES))
    assert cause in result.error.cause
    assert [call.cost for call in result.calls] == [pytest.approx(COST)]


def test_a_case_never_supplies_the_answer(provider, endpoint):
    text = f"My answer is no, though the output holds {json.dumps(YES)}"
    endpoint.respond = lambda request: Response(provider.reply(text))
    result = BINARY.measure(output=json.dumps(YES), judge=provider.judge())
    assert "repeats an object from the data" in result.error.cause


def test_a_refused_temperature_is_left_out(provider, endpoint):
    refused = provider.error(400, "`temperature` is deprecated for this model.")
    endpoint.script = [refused, Response(provider.reply(YES))]
    assert BINARY.measure(output="a", judge=provider.judge()).score == 1
    assert ["temperature" in str(request) for request in endpoint.requests] == [True, False]


@pytest.mark.parametrize(
    ("provider", "status", "said", "message"),
    [
        ("anthropic", 400, "You have reached your specified API usage limits.", "quota is spent"),
        ("anthropic", 401, f"invalid x-api-key {KEY}", "key is missing or wrong"),
        ("google", 400, f"API key not valid: {KEY}", "key is missing or wrong"),
        ("bedrock", 400, "The provided model identifier is invalid.", "model or the base URL"),
        ("bedrock", 403, "You don't have access to the model.", "HTTP 403"),
        ("azure", 404, "The API deployment does not exist.", "model or the base URL"),
    ],
    indirect=["provider"],
)
def test_a_hopeless_fault_stops_the_run(provider, endpoint, status, said, message):
    endpoint.respond = lambda request: provider.error(status, said)
    cases = [{"output": f"case {number}"} for number in range(20)]
    with pytest.raises(dagjudge.RunStopped, match=message) as stopped:
        dagjudge.evaluate(BINARY, cases, judge=provider.judge(), concurrency=1)
    assert (len(endpoint.requests), KEY in str(stopped.value)) == (1, False)


def test_a_dead_endpoint_stops_the_run(provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        judge = provider.judge(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(dagjudge.RunStopped, match=r"connection to .* failed.* tried 3 times"):
            dagjudge.evaluate(BINARY, [{"output": "a"}], judge=judge)


@only("anthropic", "google", "bedrock")
def test_a_hung_request_times_out(provider, endpoint):
    endpoint.respond = lambda request: HANG
    result = BINARY.measure(output="a", judge=provider.judge(timeout=0.1))
    assert "within the timeout of 0.1 s" in result.error.cause


@only("google")
def test_gemini_blocks_a_prompt_without_a_candidate(provider, endpoint):
    endpoint.script = [Response({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})]
    assert "content filter" in BINARY.measure(output="a", judge=provider.judge()).error.cause


def test_an_image_is_sent_and_its_url_is_never_fetched(provider, endpoint):
    def ask(image):
        question = Question(text="Red?", options=YES_NO, images=(image,))
        return asyncio.run(provider.judge(vision=True).choose(question))[0].option

    endpoint.respond = lambda request: Response(provider.reply(YES))
    red, url = filled((255, 0, 0)), f"{endpoint.url}/red.png"
    assert ask(red) == "yes"
    sent = str(endpoint.requests[0])
    assert any(encode(red.data).decode() in sent for encode in (b64encode, urlsafe_b64encode))
    # The server has no GET, so fetching the URL would fail.
    if provider.module == "boto3":
        with pytest.raises(JudgeError, match="no other URL"):
            ask(Media.of_url(url))
    else:
        assert (ask(Media.of_url(url)), url in str(endpoint.requests[1])) == ("yes", True)


async def close(sdk):
    for part in (getattr(sdk, "aio", None), sdk):
        shut = getattr(part, "aclose", None) or getattr(part, "close", None)
        if shut and inspect.isawaitable(closed := shut()):
            await closed


def own_client(name, is_async, url):
    instructor = import_module("instructor")
    if name == "anthropic":
        return instructor.from_provider("anthropic/m", async_client=is_async, max_tokens=77)
    if name == "google":
        return instructor.from_provider("google/m", async_client=is_async)
    if name == "openai":
        return instructor.from_provider("openai/m", async_client=is_async, base_url=url)
    sdk = import_module("boto3").Session(region_name="eu-west-1").client("bedrock-runtime")
    return instructor.from_bedrock(sdk, async_client=is_async, model="m")


@pytest.mark.parametrize("is_async", [False, True])
@only("anthropic", "google", "bedrock", "openai")
def test_your_own_client_is_used_as_it_is_and_never_blocks_the_loop(provider, endpoint, is_async):
    name, together = provider.spec.partition("/")[0], threading.Barrier(4, timeout=20)
    client = own_client(name, is_async, endpoint.url)
    call = {"id": "c", "type": "function", "function": {"name": "V", "arguments": json.dumps(YES)}}
    good = (
        completion(None, tool_calls=[call]) if name == "openai" else Response(provider.reply(YES))
    )

    def respond(request):
        together.wait()
        return good

    async def scores():
        judge = InstructorJudge(client, model="m")
        endpoint.script, endpoint.respond = (
            [completion({}) if name == "openai" else Response(provider.reply({}))],
            respond,
        )
        results = await asyncio.gather(
            *(BINARY.ameasure(output=f"case {n}", judge=judge) for n in range(4))
        )
        await close(client.client)
        return results

    results = asyncio.run(scores())
    assert [result.score for result in results] == [1] * 4
    assert sum(len(result.calls) for result in results) == len(endpoint.requests) == 5
    assert results[0].calls[0].judge.endswith("/m")
    if name == "anthropic":
        assert (client.client.max_retries, endpoint.requests[0]["max_tokens"]) == (2, 77)


def test_a_loaded_judge_can_be_pickled_and_serves_several_loops(provider, endpoint, caplog):
    endpoint.respond = lambda request: Response(provider.reply(YES))
    judge = provider.judge()
    judge.load()
    for one in (pickle.loads(pickle.dumps(judge)), judge, judge):
        (choice,) = asyncio.run(one.choose(Question(text="Good?", options=YES_NO)))
        assert choice.option == "yes"
    assert [record.message for record in caplog.records if record.name == "asyncio"] == []


@only("anthropic")
def test_the_command_line_and_the_configuration(provider, endpoint, cli, monkeypatch):
    endpoint.respond = lambda request: Response(provider.reply(YES))
    Path("rules.dag").write_text('metric m { binary b: "Good?" { sees output } }')
    Path("cases.jsonl").write_text('{"output": "a"}')
    Path("dagjudge.toml").write_text(
        f'[judges.own]\nmodel = "instructor:anthropic/m"\nbase_url = "{endpoint.url}"'
    )
    run = ["run", "rules.dag", "cases.jsonl", "--judge"]
    assert [cli(*run, judge).status for judge in ("instructor:anthropic/m", "own")] == [0, 0]
    assert [KEY in str(headers) for headers in endpoint.headers] == [True, False]
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "anthropic", None)
        without.delenv("ANTHROPIC_API_KEY")
        assert cli(*run, "instructor:anthropic/m", "--offline").status == 0
        failed = cli(*run, "instructor:anthropic/other")
    assert 'pip install ".[anthropic]"' in " ".join(failed.err.split())
    assert "Traceback" not in failed.err


@only("anthropic", "google", "bedrock", "azure", "openai")
def test_missing_credentials_are_named(provider, endpoint, monkeypatch):
    for name, value in list(os.environ.items()):
        if value == KEY or name == "AWS_ACCESS_KEY_ID":
            monkeypatch.delenv(name)
    with pytest.raises(JudgeUnavailable, match=r"(?i)credentials|key"):
        asyncio.run(provider.judge().choose(Question(text="Good?", options=YES_NO)))
    assert endpoint.requests == []


@pytest.mark.parametrize(
    ("client", "message"),
    [
        ("claude", "needs a provider and a model"),
        ("antropic/m", "Did you mean `anthropic`"),
        (object(), "an instructor client"),
    ],
)
def test_a_wrong_client_is_explained(client, message):
    with pytest.raises(dagjudge.DagjudgeError, match=message):
        InstructorJudge(client).load()


@pytest.mark.parametrize("cap", ["enforced", "contract", "linked_organization"])
@only("anthropic")
def test_a_spend_cap_stops_the_run_at_once(provider, endpoint, cap):
    details = {"error_code": f"{cap}_spend_limit_reached"}
    error = {"type": "rate_limit_error", "message": "The month's cap.", "details": details}
    endpoint.respond = lambda request: Response({"type": "error", "error": error}, 429)
    with pytest.raises(dagjudge.RunStopped, match="quota is spent"):
        dagjudge.evaluate(BINARY, [{"output": "a"}], judge=provider.judge())
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("reply", [YES, f"I find: {json.dumps(YES)}"], ids=["call", "text"])
@only("anthropic", "bedrock", "openai")
def test_a_refused_forced_tool_is_learnt_once(provider, endpoint, reply):
    def is_forced(request):
        return "auto" not in str(request.get("tool_choice") or request["toolConfig"]["toolChoice"])

    said = 'tool_choice: type "tool" and "any" are not supported for this model.'
    endpoint.respond = lambda request: (
        provider.error(400, said) if is_forced(request) else Response(provider.reply(reply))
    )
    judge = provider.judge()
    run = dagjudge.evaluate(BINARY, [{"output": f"case {n}"} for n in range(4)], judge=judge)
    assert [case.results["m"].score for case in run.cases] == [1] * 4
    (call,) = BINARY.measure(output="later", judge=judge).calls
    assert call.note == "Asked without a forced tool."


@only("bedrock")
def test_bedrock_is_sent_no_image_above_its_limit(provider, endpoint):
    image = Media.of_bytes(filled((0, 0, 0)).data + bytes(3_750_000))
    question = Question(text="Red?", options=YES_NO, images=(image,))
    with pytest.raises(JudgeError, match=r"up to 3\.75 MB"):
        asyncio.run(provider.judge(vision=True).choose(question))
    assert endpoint.requests == []


def other_reply(name):
    if name == "cohere":
        content = [{"type": "text", "text": json.dumps(YES)}]
        usage = {"billed_units": {"input_tokens": 100, "output_tokens": 30}}
        message = {"role": "assistant", "content": content}
        return {"id": "c", "finish_reason": "COMPLETE", "message": message, "usage": usage}
    call = {"id": "c", "type": "function", "function": {"name": "V", "arguments": json.dumps(YES)}}
    message = {"role": "assistant", "content": "", "tool_calls": [call]}
    return {
        "id": "c",
        "object": "chat.completion",
        "model": "m",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130},
    }


@pytest.fixture
def only_loopback(monkeypatch):
    """A request to the vendor would fail here, before any name is looked up."""
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **named):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"A request went to {host}."
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


OTHERS = {"groq": "groq", "mistral": "mistralai", "cohere": "cohere"} | dict.fromkeys(
    ["deepseek", "openrouter", "perplexity", "ollama", "together", "databricks"], "openai"
)


@pytest.mark.parametrize("name", OTHERS)
def test_a_gateway_gets_the_case_the_key_and_the_headers(
    name, endpoint, only_loopback, monkeypatch
):
    pytest.importorskip(OTHERS[name], reason="needs the provider's SDK")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    busy = Response({"message": "Slow down"}, 429, {"Retry-After": "500"})
    endpoint.script = [Response(other_reply(name)), busy]
    judge = InstructorJudge(
        f"{name}/m", base_url=endpoint.url, api_key=KEY, headers={"X-Team": "evals"}
    )
    result = BINARY.measure(output="a", judge=judge)
    assert result.score == 1, result.error
    assert [(call.input_tokens, call.output_tokens) for call in result.calls] == [(100, 30)]
    sent = [endpoint.headers[0][h] for h in ("Authorization", "X-Team", "OpenAI-Organization")]
    assert sent == [f"Bearer {KEY}", "evals", None]
    assert "a wait of 500 seconds" in BINARY.measure(output="b", judge=judge).error.cause
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize("option", [{"base_url": "http://127.0.0.1:1"}, {"headers": {"a": "b"}}])
def test_an_sdk_that_cannot_be_pointed_at_a_gateway_is_refused(option, monkeypatch):
    instructor = import_module("instructor")
    made = instructor.AsyncInstructor(client=object(), create=None)
    monkeypatch.setattr(instructor, "from_provider", lambda *_, **__: made)
    with pytest.raises(JudgeUnavailable, match="cannot take `base_url` or `headers`"):
        InstructorJudge("xai/m", **option).load()


def test_a_client_that_hides_its_model_needs_the_name():
    pytest.importorskip("anthropic", reason="needs the `ci` extra")
    client = own_client("anthropic", False, None)
    with client.client, pytest.raises(dagjudge.DagjudgeError, match="Name the model"):
        InstructorJudge(client)


@only("anthropic")
def test_a_base_url_that_the_judge_would_ignore_is_refused(provider, endpoint):
    Path("dagjudge.toml").write_text('[judges.own]\nmodel = "instructor:anthropic/m"')
    rules = dagjudge.compile('metric m { binary b: "Good?" { sees output } }')
    for judge in ("own", provider.judge()):
        with pytest.raises(dagjudge.DagjudgeError, match="would not be used"):
            dagjudge.evaluate(rules, [{"output": "a"}], judge=judge, base_url=endpoint.url)
    assert endpoint.requests == []


def client_at(name, url, headers=None):
    instructor = import_module("instructor")
    if name == "google":
        sdk = import_module("google.genai").Client(
            http_options={"base_url": url, "headers": headers}
        )
        return instructor.from_genai(sdk)
    if name == "mistral":
        sdk = import_module("mistralai.client").Mistral(api_key=KEY, server_url=url)
        return instructor.from_mistral(sdk)
    if name == "cohere":
        return instructor.from_cohere(import_module("cohere").ClientV2(KEY, base_url=url))
    return instructor.from_openai(
        import_module("openai").OpenAI(base_url=url, default_headers=headers)
    )


@pytest.mark.parametrize("name", ["google", "mistral", "cohere", "openai"])
def test_your_own_clients_share_replies_only_with_one_address_and_headers(name, endpoint):
    pytest.importorskip(OTHERS.get(name) or PROVIDERS[name].module, reason="needs the SDK")

    def fingerprint(*settings):
        judge = InstructorJudge(client_at(name, *settings), model="m")
        return judge.fingerprint(Question(text="Good?", options=YES_NO))

    assert fingerprint(endpoint.url) == fingerprint(endpoint.url)
    assert fingerprint(endpoint.url) != fingerprint(f"{endpoint.url}/other")
    if name in ("google", "openai"):
        assert fingerprint(endpoint.url) != fingerprint(endpoint.url, {"x-provider": "b"})
        assert fingerprint(endpoint.url) == fingerprint(endpoint.url, {"x-api-key": KEY})


@only("anthropic")
def test_anthropics_headers_from_the_environment_go_to_no_other_address(
    provider, endpoint, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway-Key: another-gateways-key")
    endpoint.respond = lambda request: Response(provider.reply(YES))
    for judge in (provider.judge(), provider.judge(base_url=endpoint.url, api_key="")):
        assert BINARY.measure(output="a", judge=judge).score == 1
    assert [sent["X-Gateway-Key"] for sent in endpoint.headers] == ["another-gateways-key", None]
