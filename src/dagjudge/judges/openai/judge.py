"""Asks an OpenAI-compatible endpoint."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Collection, Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from dagjudge.judges.chat.completion import ChatCompletion, ChatUsage, Completion
from dagjudge.judges.chat.faults import Fault
from dagjudge.judges.chat.judge import ChatJudge
from dagjudge.judges.chat.patience import DEFAULT_TIMEOUT
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.shapes import Shape, response_format, schema_of
from dagjudge.judges.chat.sight import VisionProbe
from dagjudge.judges.openai.connection import Connection, Response
from dagjudge.judges.openai.truncation import OLLAMA, is_suspect, shortfall
from dagjudge.judges.protocol import (
    Call,
    Embedding,
    JudgeError,
    JudgeUnavailable,
    Request,
    TooLong,
    TransientError,
)

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI = "https://api.openai.com/v1"
_PRICES = ("input_price", "output_price", "cached_input_price", "embedding_price")
_PADDING = "\n\n(This is the end of the data. Now give your reply.)"

Post = Callable[[str, dict[str, Any]], Awaitable[Response]]


class _Vector(BaseModel):
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Embeddings(BaseModel):
    data: list[_Vector] = Field(min_length=1, max_length=1)
    usage: ChatUsage | None = None


class OpenAIJudge(ChatJudge):
    """A model behind any endpoint that has OpenAI's chat completions.

    Args:
        model: The endpoint's name for the model.
        base_url: By default OPENAI_BASE_URL, or else OpenAI itself. It may have a query.
        api_key: By default OPENAI_API_KEY.
        headers: Added to every request.
        timeout: Seconds for one request, not counting time in the queue of a server that is
            answering others. If it is not given, it grows for a slow model, up to ten minutes.
        parameters: Added to the body of every request. They win over ours.
        batch_size: The most units in one request.
        concurrency: The most requests at once.
        requests_per_minute, tokens_per_minute: Limits, spread evenly over the minute.
        input_price, output_price: For a million tokens, in any currency.
        cached_input_price: For a million tokens that the provider had cached.
        vision: Whether the model sees images. By default this is tested before the first image.
        embedding_model, embedding_price: For `similar` nodes; by default `model` and its price.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        parameters: Mapping[str, Any] | None = None,
        batch_size: int = 40,
        concurrency: int | None = None,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
        input_price: float | None = None,
        output_price: float | None = None,
        cached_input_price: float | None = None,
        vision: bool | None = None,
        embedding_model: str | None = None,
        embedding_price: float | None = None,
    ) -> None:
        key = os.environ.get("OPENAI_API_KEY", "") if api_key is None else api_key
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI
        self._connection = Connection(base_url, key, headers)
        self._address = self._connection.address
        self._detour: Post | None = None
        self.model, self.embedding_model = model, embedding_model
        is_same_price = embedding_price is None and not embedding_model
        self.embedding_price = input_price if is_same_price else embedding_price
        super().__init__(
            name=f"openai:{model}",
            timeout=timeout,
            parameters=dict(parameters or {}),
            batch_size=batch_size,
            concurrency=concurrency,
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
            input_price=input_price,
            output_price=output_price,
            cached_input_price=cached_input_price,
            # OpenAI refuses an image that its model cannot see.
            vision=True if vision is None and self._address.is_openai else vision,
        )

    def __repr__(self) -> str:
        return f"OpenAIJudge({self.model!r}, base_url={self._address.endpoint!r})"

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

    def redacted(self, text: str) -> str:
        """The text with this judge's keys blanked."""
        return self._connection.secrets.redacted(text)

    def through(self, post: Post, price_factor: float = 1) -> Self:
        """A copy that sends nothing itself, as for a provider's batches.

        Args:
            post: Takes a path, such as "/chat/completions", and a body. It returns the status,
                text and headers of the response, and may take as long as it needs.
            price_factor: Multiplies every price.
        """
        other = copy(self)
        other._detour = post
        # A test of sight would hold back every request for a whole round.
        other.can_see = other.vision = bool(self._vision.sees)
        other._vision = VisionProbe(other.vision)
        for name in _PRICES:
            if (price := getattr(self, name)) is not None:
                setattr(other, name, price * price_factor)
        return other

    def fingerprint(self, request: Request) -> Any:
        """The request as it is meant, so that keys do not depend on what was learnt so far."""
        if isinstance(request, Embedding):
            return [self._address.identity, self._embedding_body(request)]
        messages = Prompt.of(request).messages(by_digest=True)
        body = {"model": self.model, "messages": messages} | self._sampling(request)
        return [self._address.identity, body, schema_of(Shape.of(request))]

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
        tokens, price = (reply.usage or ChatUsage()).prompt_tokens, self.embedding_price
        cost = None if tokens is None or price is None else tokens * price / 1e6
        embedding.calls.append(Call(judge=self.name, input_tokens=tokens, cost=cost))
        if cut := shortfall(tokens or 0, embedding.text, is_exact=False):
            raise TooLong(f"The endpoint cut the text short: {cut}.")
        return reply.data[0].embedding

    def _embedding_body(self, embedding: Embedding) -> dict[str, Any]:
        text = embedding.text.encode(errors="backslashreplace").decode()
        if self.embedding_model:
            return {"model": self.embedding_model, "input": text}
        return {"model": self.model, "input": text} | self.parameters

    def _embedding_error(self, fault: Fault) -> JudgeError:
        error = self._error(fault, {}, self._address.endpoint)
        if fault.status == 501:  # llama-server, unless it was started for embeddings.
            error = JudgeUnavailable(str(error), reply=error.reply)
        if self.embedding_model or type(error) not in (JudgeError, JudgeUnavailable):
            return error
        advice = f"If `{self.model}` gives no embeddings, set the judge's `embedding_model`."
        return type(error)(f"{error} {advice}", reply=error.reply)

    async def _complete(self, request: Request, prompt: Prompt, shape: Shape) -> Completion:
        completion, is_ollama = await self._chat(request, prompt, shape)
        tokens, sent = completion.usage.input or 0, f"{prompt.system} {prompt.user}"
        cut = shortfall(tokens, sent, is_exact=is_ollama)
        if not cut and is_suspect(tokens, sent, is_ollama=is_ollama):
            longer, _ = await self._chat(
                request, replace(prompt, user=prompt.user + _PADDING), shape
            )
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
        body = self._dialect.adapt(body | self._dialect.response_format(shape))
        status, text, headers = await self._post("/chat/completions", body, request)
        try:
            reply = ChatCompletion.model_validate_json(text if status == 200 else "")
        except ValidationError:
            pass
        else:
            completion = reply.read()
            request.calls.append(self._call(completion.usage))
            if completion.ending != "failed":
                return completion, reply.system_fingerprint == OLLAMA
            text = completion.failure
        fault = Fault(status, self.redacted(text), headers, f"{prompt.system}\n{prompt.user}")
        if status == 200 and not any(map(fault.field, ("error", "message", "code"))):
            message = f"{self._address.endpoint} sent no chat completion: {fault.message}."
            raise TransientError(message, reply=fault.body)
        raise self._error(fault, body, self._address.endpoint)

    async def _post(self, path: str, body: dict[str, Any], request: Request) -> Response:
        if self._detour:
            status, text, headers = await self._detour(path, body)
        else:
            self._require_key()
            posting = self._connection.post(path, body)
            status, text, headers = await self._in_time(posting, request, self._address.endpoint)
        return status, self._connection.secrets.redacted(text, is_reply=True), headers

    def _require_key(self) -> None:
        is_keyless = self._connection.headers.get("authorization", "Bearer none") == "Bearer none"
        if self._address.is_openai and is_keyless:
            raise JudgeUnavailable(
                "Set OPENAI_API_KEY, or give a server of your own in `--base-url` (`base_url`)."
            )
