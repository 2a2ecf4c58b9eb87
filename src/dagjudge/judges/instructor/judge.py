"""Asks a model through its provider's own SDK. instructor lays out the request for it."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Collection, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from dagjudge.errors import DagjudgeError
from dagjudge.judges.chat.address import Address, Secrets, checked_headers, checked_key
from dagjudge.judges.chat.completion import Completion
from dagjudge.judges.chat.faults import Fault
from dagjudge.judges.chat.judge import ChatJudge
from dagjudge.judges.chat.patience import DEFAULT_TIMEOUT
from dagjudge.judges.chat.per_loop import PerLoop
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.shapes import Shape, model_of, schema_of
from dagjudge.judges.instructor.errors import response_in, without_response
from dagjudge.judges.instructor.layouts import Layout, layout_of
from dagjudge.judges.instructor.providers import Target
from dagjudge.judges.protocol import InvalidReply, JudgeError, Request

if TYPE_CHECKING:
    from dagjudge.judges.instructor.client import Client


class InstructorJudge(ChatJudge):
    """A model behind its provider's own SDK and credentials.

    Args:
        client: A text such as "anthropic/MODEL", or an instructor client, async or blocking.
        model: The model's name, if the instructor client holds none.
        base_url, api_key, headers: Only with a text. By default the SDK finds its own.
        parameters: Added to every call of the client's `create`. They win over ours.

    The other arguments are those of `OpenAIJudge`.
    """

    def __init__(
        self,
        client: Any,
        *,
        model: str | None = None,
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
    ) -> None:
        self._given: Client | None = None
        self._ready: list[Client] = []
        """What `load` made, until a loop takes it. A blocking client stays, and serves all."""
        self._clients: PerLoop[Client] = PerLoop(self._opened)
        if isinstance(client, str):
            key = api_key and checked_key(api_key)
            target = Target.of(client, base_url, key, checked_headers(headers))
            self._target = replace(target, model=model or target.model)
        elif base_url or api_key or headers:
            raise DagjudgeError("Give `base_url`, `api_key` and `headers` to the client's own SDK.")
        else:
            self._given = given = _wrapped(client)
            if not (model := model or given.model):
                raise DagjudgeError("The client names no model. Give InstructorJudge `model`.")
            self._target = Target(given.provider, model, given.base_url, None, {})
            parameters = given.defaults | dict(parameters or {})
        self.model = self._target.model
        self._address = Address(url) if (url := self._target.base_url) else None
        self._endpoint = self._address.endpoint if self._address else self._target.provider
        super().__init__(
            name=f"instructor:{self._target.provider}/{self.model}",
            timeout=timeout,
            parameters=dict(parameters or {}),
            batch_size=batch_size,
            concurrency=concurrency,
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
            input_price=input_price,
            output_price=output_price,
            cached_input_price=cached_input_price,
            vision=vision,
        )

    def __repr__(self) -> str:
        return f"InstructorJudge({self.name.partition(':')[2]!r})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": []}

    def load(self, needs: Collection[str] = ()) -> None:
        """Import the SDK and make its client now. Otherwise the first request does."""
        if self._given:
            self._given.load()
        elif not self._ready:
            self._ready.append(self._new_client())

    async def aclose(self) -> None:
        """Close the connections of the running event loop, unless the client is your own."""
        await self._clients.aclose()

    def fingerprint(self, request: Request) -> Any:
        """The request as it is meant. It needs neither the SDK nor credentials."""
        return [
            self.name,
            self._address.identity if self._address else None,
            self._given.mode if self._given else None,
            Prompt.of(request).messages(by_digest=True),
            self._sampling(request),
            schema_of(Shape.of(request)),
        ]

    async def _opened(self) -> AbstractAsyncContextManager[Client]:
        if self._given:
            return nullcontext(self._given)
        try:
            client = self._ready.pop()
        except IndexError:
            client = await asyncio.to_thread(self._new_client)
        if client.is_blocking:
            self._ready.append(client)
        return client

    def _new_client(self) -> Client:
        client = _wrapped(self._target.open())
        client.load()
        return client

    async def _complete(self, request: Request, prompt: Prompt, shape: Shape) -> Completion:
        client = await self._clients.get()
        layout = layout_of(client.provider, client.mode)
        wanted, taken = self._sampling(request), (*layout.settings, *self.parameters)
        settings = self._dialect.adapt({name: wanted[name] for name in wanted if name in taken})
        arguments = layout.arguments(prompt, deepcopy(settings))
        model = model_of(shape, layout.style)
        creating = client.create(model=self.model, response_model=model, **arguments)
        keys = [*client.keys, *(self._address.secrets if self._address else ())]
        secrets = Secrets(keys, self._target.headers)
        try:
            response, outcome = await self._in_time(creating, request, self._endpoint)
        except JudgeError:
            raise
        except Exception as error:
            if not (failure := response_in(error)):
                said = secrets.redacted(str(error))
                raise without_response(error, said, self._endpoint) from None
        else:
            completion = _read(layout, response, outcome, secrets)
            request.calls.append(self._call(completion.usage))
            if completion.ending != "failed":
                return completion
            failure = 200, completion.failure, {}
        status, body, headers = failure
        fault = Fault(status, secrets.redacted(body), headers, f"{prompt.system}\n{prompt.user}")
        raise self._error(fault, settings, self._endpoint)


def _wrapped(client: Any) -> Client:
    from dagjudge.judges.instructor.client import Client

    return Client(client)


def _read(layout: Layout, response: Any, outcome: Any, secrets: Secrets) -> Completion:
    """We read the response ourselves: instructor would take a quoted object for the answer."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        completion = layout.read(response)
        text = secrets.redacted(completion.text, is_reply=True)
        return replace(completion, text=text, refusal=secrets.redacted(completion.refusal or ""))
    if isinstance(outcome, BaseModel):  # Only instructor knows this provider's layout.
        return Completion(secrets.redacted(outcome.model_dump_json(), is_reply=True))
    kept = secrets.redacted(json.dumps(response, default=str) if response else str(outcome))
    raise InvalidReply("The reply is not in the form asked for.", reply=kept)
