"""Asks an OpenAI-compatible endpoint. Each call is one request: retrying is the engine's job."""

import os
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, cast

from pydantic import ValidationError

from dagjudge.judges.openai.connection import Connection
from dagjudge.judges.openai.dialect import Dialect
from dagjudge.judges.openai.faults import classify, message_of
from dagjudge.judges.openai.prompts import messages
from dagjudge.judges.openai.replies import Completion, read_reply
from dagjudge.judges.openai.shapes import Shape, prepared, schema_of
from dagjudge.judges.protocol import (
    Adapted,
    Call,
    Choice,
    Instruction,
    JudgeError,
    JudgeUnavailable,
    Question,
    Reply,
    Request,
    TooLong,
    TransientError,
)

OPENAI = "https://api.openai.com/v1"
_SMALLEST_CONTEXT = 1_000
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,4}}|[^\s{_UNSPACED}]+")
"""Thai, Lao, Japanese and Chinese have no spaces: four of their characters count as a word."""


class OpenAIJudge:
    """`base_url` and `api_key` default to OPENAI_BASE_URL and OPENAI_API_KEY.

    Prices are for a million tokens. `parameters` go into every request, and win over ours.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 60,
        parameters: Mapping[str, Any] | None = None,
        batch_size: int = 40,
        concurrency: int | None = None,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
    ) -> None:
        self.model = model
        self.name = f"openai:{model}"
        self.parameters = dict(parameters or {})
        self.batch_size = batch_size
        self.concurrency = concurrency
        self.requests_per_minute = requests_per_minute
        self.tokens_per_minute = tokens_per_minute
        self.input_price = input_price
        self.output_price = output_price
        key = os.environ.get("OPENAI_API_KEY", "") if api_key is None else api_key
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI
        self._connection = Connection(base_url, key.strip(), timeout)
        self._dialect = Dialect()

    def __repr__(self) -> str:
        return f"OpenAIJudge({self.model!r}, base_url={self._connection.endpoint!r})"

    def load(self) -> None:
        """Import the clients now, which takes a second. Otherwise the first request does."""
        import_module("aiohttp")
        prepared(Shape("text"), bounded=True)

    def fingerprint(self, request: Request) -> Any:
        """The request as it is meant, so that keys do not depend on what was learnt so far."""
        return [self._connection.endpoint, self._body(request), schema_of(Shape.of(request))]

    def prompts(self, request: Request) -> list[str]:
        return ["\n".join(f"[{part['role']}]\n{part['content']}" for part in messages(request))]

    async def choose(self, question: Question) -> Sequence[Choice]:
        return cast(Sequence[Choice], await self._ask(question))

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        return cast(str | Sequence[str], await self._ask(instruction))

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.model,
            "messages": messages(request),
            "temperature": 0,
        }
        if isinstance(request, Question):
            body |= {"logprobs": True, "top_logprobs": 20 if request.graded else 5}
            if request.vote is not None:
                return body | {"temperature": 1} | self.parameters | {"seed": request.vote}
        return body | self.parameters

    async def _ask(self, request: Request) -> Reply:
        endpoint, shape = self._connection.endpoint, Shape.of(request)
        if endpoint == OPENAI and not self._connection.api_key:
            raise JudgeUnavailable(
                "Set OPENAI_API_KEY, or give a server of your own in `--base-url`."
            )
        body = self._dialect.adapt(self._body(request), shape)
        status, text, headers = await self._connection.post(body)
        if status != 200:
            raise self._refusal(status, text, headers, body)
        try:
            completion = Completion.model_validate_json(text)
        except ValidationError:
            message = f"{endpoint} sent no chat completion: {message_of(text)}."
            raise TransientError(message, reply=text) from None
        call = self._record(completion)
        request.calls.append(call)
        if cut := _cut(call.input_tokens or 0, body):
            raise TooLong(f"The endpoint cut the prompt short: {cut}.", reply=completion.text)
        return read_reply(completion, shape)

    def _refusal(
        self, status: int, text: str, headers: Mapping[str, str], body: Mapping[str, Any]
    ) -> JudgeError:
        error = classify(status, text, headers, self._connection.endpoint)
        if type(error) is not JudgeError:
            return error
        if feature := self._dialect.learn(text, body):
            return Adapted(f"The endpoint refuses {feature}. {error}", reply=text)
        is_for_every_case = status == 403 or any(name in text for name in self.parameters)
        return JudgeUnavailable(str(error), reply=text) if is_for_every_case else error

    def _record(self, completion: Completion) -> Call:
        usage, refused = completion.usage, sorted(self._dialect.refused)
        read, written = (usage.prompt_tokens, usage.completion_tokens) if usage else (None, None)
        cost = None
        if read is not None and self.input_price is not None:
            cost = (read * self.input_price + (written or 0) * (self.output_price or 0)) / 1e6
        note = f"Asked without {', '.join(refused)}." if refused else None
        return Call(judge=self.name, input_tokens=read, output_tokens=written, cost=cost, note=note)


def _cut(tokens: int, body: Mapping[str, Any]) -> str | None:
    """Ollama drops the start of a long prompt, and only its count of tokens tells."""
    if tokens < _SMALLEST_CONTEXT:
        return None
    prompt = " ".join(message["content"] for message in body["messages"])
    words = len(_WORD.findall(prompt))
    # No word is less than a token, but some proxies only guess a token for four characters.
    is_cut = tokens < 0.9 * min(words, len(prompt) / 4)
    return f"it read {tokens:,} tokens of {words:,} words" if is_cut else None
