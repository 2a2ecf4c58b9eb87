"""The judge for any OpenAI-compatible endpoint."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, FiniteFloat, ValidationError
from pydantic_core import from_json

from dagjudge.judges.chat.completion import Completion, ResponseLayout
from dagjudge.judges.chat.faults import Fault
from dagjudge.judges.chat.judge import ChatJudge
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.replies import Shape, response_format, schema_of
from dagjudge.judges.connection import Connection, Headers, Response
from dagjudge.judges.protocol import (
    Embedding,
    JudgeError,
    JudgeUnavailable,
    Request,
    TooLong,
    TransientError,
)
from dagjudge.model.result import JudgeCall

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI = "https://api.openai.com/v1"
_LAYOUT = ResponseLayout()
_PRICES = ("input_price", "output_price", "cached_input_price", "embedding_price")
_PADDING = "\n\n(This is the end of the data. Now give your reply.)"

Post = Callable[[str, dict[str, Any]], Awaitable[Response]]


class _Vector(BaseModel):
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Embeddings(BaseModel):
    data: list[_Vector] = Field(min_length=1, max_length=1)
    usage: Any = None


@dataclass(eq=False, repr=False)
class OpenAIJudge(ChatJudge):
    """A model behind any endpoint that has OpenAI's chat completions.

    Args:
        model: The endpoint's name for the model.
        base_url: By default OPENAI_BASE_URL, or else OpenAI itself. It may have a query.
        api_key: By default OPENAI_API_KEY.
        embedding_model, embedding_price: For `similar` nodes; by default `model` and its price.

    The other arguments are those of `ChatJudge`, and of a judge in the configuration.
    """

    model: str
    embedding_model: str | None = field(default=None, kw_only=True)
    embedding_price: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        key = os.environ.get("OPENAI_API_KEY", "") if self.api_key is None else self.api_key
        base_url = self.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI
        headers = Headers(self.headers, self.secret_headers)
        self._connection = Connection(base_url, key, headers)
        self._address = self._connection.address
        self._endpoint = self._address.endpoint
        self._detour: Post | None = None
        self.name = f"openai:{self.model}"
        self.header_identity = headers.identity
        if self.embedding_price is None and not self.embedding_model:
            self.embedding_price = self.input_price
        if self.vision is None and self._address.is_openai:
            self.vision = True  # OpenAI refuses an image that its model cannot see.
        super().__post_init__()

    def __repr__(self) -> str:
        return f"OpenAIJudge({self.model!r}, base_url={self._endpoint!r})"

    def load(self, needs: Collection[str] = ()) -> None:
        """Do the slow imports and read the certificates now. Otherwise the first request does."""
        self._connection.load()
        response_format(Shape("answer", ("yes", "no")), "bounded")

    async def aclose(self) -> None:
        """Close the connections of the running event loop. A later request opens new ones."""
        await self._connection.aclose()

    async def client(self) -> AsyncOpenAI:
        """OpenAI's client for this endpoint and the running event loop. It never retries."""
        self._require_key()
        return await self._connection.clients.get()

    def redacted(self, text: str, *, is_reply: bool = False) -> str:
        """The text with this judge's keys blanked."""
        return self._connection.secrets.redacted(text, is_reply=is_reply)

    def through(self, post: Post, price_factor: float = 1) -> Self:
        """A copy that sends nothing itself, as for a provider's batches.

        Args:
            post: Takes a path, such as "/chat/completions", and a body. It returns the status,
                text and headers of the response, and may take as long as it needs.
            price_factor: Multiplies every price.
        """
        other = copy(self)
        other._detour = post
        # A test of vision would hold back every request for a whole round.
        other.can_see = other.vision = bool(self.vision)
        for name in _PRICES:
            if (price := getattr(self, name)) is not None:
                setattr(other, name, price * price_factor)
        return other

    def fingerprint(self, request: Request) -> Any:
        """The request as it is meant, so that keys do not depend on what was learnt so far."""
        if isinstance(request, Embedding):
            return [self._address.identity, self._embedding_body(request), *self.header_identity]
        messages = Prompt.of(request).messages(by_digest=True)
        body = {"model": self.model, "messages": messages} | self._sampling(request)
        return [self._address.identity, body, schema_of(Shape.of(request)), *self.header_identity]

    def prompts(self, request: Request) -> list[str]:
        """The messages for this request, or the text to embed, as `plan` shows them."""
        return [request.text] if isinstance(request, Embedding) else super().prompts(request)

    async def embed(self, embedding: Embedding) -> list[float]:
        """The vector of the embedding's text."""
        body = self._embedding_body(embedding)
        status, text, headers = await self._post("/embeddings", body, embedding)
        try:
            reply = _Embeddings.model_validate_json(text if status == 200 else "")
        except ValidationError:
            fault = Fault(status, self.redacted(text), headers, embedding.text)
            raise self._embedding_error(fault) from None
        tokens, price = _LAYOUT.usage({"usage": reply.usage}).input, self.embedding_price
        cost = None if tokens is None or price is None else tokens * price / 1e6
        embedding.calls.append(JudgeCall(judge=self.name, input_tokens=tokens, cost=cost))
        if cut := _shortfall(tokens or 0, embedding.text, is_exact=False):
            raise TooLong(f"The endpoint cut the text short: {cut}.")
        return reply.data[0].embedding

    def _embedding_body(self, embedding: Embedding) -> dict[str, Any]:
        text = embedding.text.encode(errors="backslashreplace").decode()
        if self.embedding_model:
            return {"model": self.embedding_model, "input": text}
        return {"model": self.model, "input": text, **self.parameters}

    def _embedding_error(self, fault: Fault) -> JudgeError:
        error = self._error(fault, {})
        if fault.status == 501:  # llama-server, unless it was started for embeddings.
            error = JudgeUnavailable(str(error), reply=error.reply)
        if self.embedding_model or type(error) not in (JudgeError, JudgeUnavailable):
            return error
        advice = f"If `{self.model}` gives no embeddings, set the judge's `embedding_model`."
        return type(error)(f"{error} {advice}", reply=error.reply)

    async def _complete(self, request: Request, prompt: Prompt, shape: Shape) -> Completion:
        completion, is_ollama = await self._chat(request, prompt, shape)
        tokens, sent = completion.usage.input or 0, f"{prompt.system} {prompt.user}"
        cut = _shortfall(tokens, sent, is_exact=is_ollama)
        if not cut and _is_suspect(tokens, sent, is_ollama=is_ollama):
            padded = replace(prompt, user=prompt.user + _PADDING)
            longer, _ = await self._chat(request, padded, shape)
            if longer.usage.input == tokens:
                cut = f"it read {tokens:,} tokens, and no more of a longer prompt"
        if cut:
            raise TooLong(f"The endpoint cut the prompt short: {cut}.", reply=completion.text)
        return completion

    async def _chat(
        self, request: Request, prompt: Prompt, shape: Shape
    ) -> tuple[Completion, bool]:
        """The completion, and whether it is Ollama's."""
        body = {"model": self.model, "messages": prompt.messages()} | self._sampling(request)
        body.setdefault("response_format", self.dialect.response_format(shape))
        body = self.dialect.adapt(body)
        status, text, headers = await self._post("/chat/completions", body, request)
        if status == 200 and (reply := _chat_completion(text)):
            completion = _LAYOUT.read(reply)
            request.calls.append(self._call(completion.usage))
            if completion.ending != "failed":
                return completion, reply.get("system_fingerprint") == _OLLAMA
            text = completion.failure
        fault = Fault(status, self.redacted(text), headers, f"{prompt.system}\n{prompt.user}")
        if status == 200 and not any(map(fault.field, ("error", "message", "code"))):
            message = f"{self._endpoint} sent no chat completion: {fault.message}."
            raise TransientError(message, reply=fault.body)
        raise self._error(fault, body)

    async def _post(self, path: str, body: dict[str, Any], request: Request) -> Response:
        if self._detour:
            status, text, headers = await self._detour(path, body)
        else:
            self._require_key()
            status, text, headers = await self._in_time(self._connection.post(path, body), request)
        return status, self.redacted(text, is_reply=True), headers

    def _require_key(self) -> None:
        is_keyless = self._connection.headers.get("authorization", "Bearer none") == "Bearer none"
        if self._address.is_openai and is_keyless:
            raise JudgeUnavailable(
                "Set OPENAI_API_KEY, or give a server of your own in `--base-url` (`base_url`)."
            )


def _chat_completion(text: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        match from_json(text):
            case {"choices": [dict(), *_]} as reply:
                return dict(reply)
    return None


_OLLAMA = "fp_ollama"
"""The `system_fingerprint` of Ollama, which drops the start of a long prompt without a word."""
_SMALLEST_CONTEXT = 1_000
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
"""Thai, Lao, Japanese and Chinese have no spaces: four of their characters count as a piece."""
_SIGN = r"!-/:-@\[-`{-~"
_PIECE = re.compile(
    rf"[{_UNSPACED}]{{1,4}}|[{_SIGN}]?[^\s\d{_SIGN}{_UNSPACED}]+|\d{{1,3}}|[{_SIGN}]+"
)
"""Tokenizers split text into words, groups of digits and runs of signs, and never join these."""


def _shortfall(tokens: int, prompt: str, *, is_exact: bool) -> str | None:
    """How far the endpoint's count of tokens is below what this prompt must have, if it is."""
    # Some proxies only guess a token for four characters.
    most = len(prompt) if is_exact else len(prompt) / 4
    if not _SMALLEST_CONTEXT <= tokens < 0.9 * most:
        return None
    least = sum(1 for _ in _PIECE.finditer(prompt))
    return f"it read {tokens:,} tokens of at least {least:,}" if tokens < 0.9 * least else None


def _is_suspect(tokens: int, prompt: str, *, is_ollama: bool) -> bool:
    """Whether the count is one that Ollama cuts to: half its context and two, or all of it."""
    sizes = (tokens - 2, tokens, tokens + 1) if is_ollama else (tokens - 2,)
    is_round = any(size.bit_count() == 1 for size in sizes)
    return is_round and _SMALLEST_CONTEXT <= tokens < len(prompt.encode())
