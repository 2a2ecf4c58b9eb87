"""The judge for providers' own SDKs. instructor lays out each request for its provider."""

import asyncio
import json
import logging
import os
import re
from collections.abc import Collection, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from importlib import import_module
from typing import Any

from pydantic import BaseModel

from dagjudge.blocking import PerLoop, block, in_daemon_thread
from dagjudge.errors import DagjudgeError
from dagjudge.judges.chat.completion import Completion
from dagjudge.judges.chat.faults import FORCED_TOOL, Fault
from dagjudge.judges.chat.judge import ChatJudge
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.chat.replies import Shape, model_of, schema_of
from dagjudge.judges.connection import Address, Headers, Secrets, checked_key
from dagjudge.judges.protocol import JudgeError, JudgeUnavailable, Request, TransientError
from dagjudge.judges.providers import ALIASES, PROVIDERS, Data, Layout, Target, layout_of

# It logs each failed attempt, which Python would print if nothing handled it.
logging.getLogger("instructor").addHandler(logging.NullHandler())

_TURNED_OFF = ("cache", "autodetect_images")
"""With these, a client would keep replies of its own, and fetch the URLs in a case."""
_KEY_VARIABLE = re.compile(r"_API_KEY$|^(AWS|AZURE|DATABRICKS)_.*(SECRET|TOKEN)")
_SDK_HEADER = re.compile(
    r"(?i)accept|content-type|user-agent|x-stainless|x-goog-api-client|anthropic-version|openai-"
)
"""An SDK adds these by itself. Many hold its version, which must not outdate the cache."""
_UNREACHED = re.compile(r"Connect(Error|Timeout)|ClientConnector|(Endpoint|Proxy)Connection")
_BROKEN = re.compile(r"Connection|Transport|Disconnected|ClientError|ClientOSError|HTTPClientError")
_UNUSABLE = re.compile(
    r"Credential|RefreshError|TokenRetrieval|SSO|Configuration|ParamValidation|TypeError|Import"
)


@dataclass(eq=False, repr=False)
class InstructorJudge(ChatJudge):
    """A model behind its provider's own SDK and credentials.

    Args:
        client: A text such as "anthropic/MODEL", or an instructor client, async or blocking.
        model: The model's name, if `client` is an instructor client.
        base_url, api_key, headers: Only with a text. By default the SDK finds its own.

    The other arguments are those of `ChatJudge`, and of a judge in the configuration.
    """

    client: Any
    model: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self._headers = Headers(self.headers, self.secret_headers)
        self._is_own = not isinstance(self.client, str)
        self._target = self._own_target() if self._is_own else self._named_target()
        self._address = Address(url) if (url := self._target.base_url) else None
        self._endpoint = self._address.endpoint if self._address else self._target.provider
        self._ready: list[Any] = []
        """The client that `load` made, until a loop takes it."""
        self._clients: PerLoop[Any] = PerLoop(self._opened)
        self.model = self._target.model
        self.name = f"instructor:{self._target.provider}/{self.model}"
        super().__post_init__()

    def _named_target(self) -> Target:
        provider, _, model = self.client.partition("/")
        if not (provider and model):
            example = "`instructor:anthropic/MODEL`"
            raise DagjudgeError(
                f"`instructor:{self.client}` needs a provider and a model, as in {example}."
            )
        known = PROVIDERS.get(provider := ALIASES.get(provider.lower(), provider.lower()))
        base_url = self.base_url or (os.environ.get(known.address_variable) if known else None)
        # An empty key means none, but an SDK would then send the one in its variable.
        key = None if self.api_key is None else checked_key(self.api_key) or "none"
        return Target(provider, self.model or model, base_url, key, self._headers.all)

    def _own_target(self) -> Target:
        if not isinstance(client := self.client, import_module("instructor").Instructor):
            raise DagjudgeError(
                "`client` is a text such as `anthropic/MODEL`, or an instructor client such as "
                f"`instructor.from_anthropic(…)`, not {type(client).__name__}."
            )
        if self.base_url or self.api_key or self._headers.all:
            raise DagjudgeError("Give `base_url`, `api_key` and `headers` to the client's own SDK.")
        if not (model := self.model or client.kwargs.get("model")):
            raise DagjudgeError('Name the model too: `InstructorJudge(client, model="MODEL")`.')
        ours = ("model", "max_retries", *_TURNED_OFF)
        defaults = {name: value for name, value in client.kwargs.items() if name not in ours}
        self.parameters = defaults | dict(self.parameters or {})
        layout = layout_of(provider := client.provider.value, client.mode.name)
        url, headers = (_at(client.client, path) for path in (layout.base_url, layout.headers))
        sent = (header for header in (headers or {}).items() if isinstance(header[1], str))
        self._headers = Headers({h: value for h, value in sent if not _SDK_HEADER.match(h)}, None)
        return Target(provider, model, str(url) if url else None, None, {})

    def __repr__(self) -> str:
        return f"InstructorJudge({self.name.partition(':')[2]!r})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": [], "_secrets": None}

    def load(self, needs: Collection[str] = ()) -> None:
        """Import the SDK and make its client now. Otherwise the first request does."""
        if not (self._is_own or self._ready):
            self._ready.append(self._target.open())

    async def aclose(self) -> None:
        """Close the connections of the running event loop, unless the client is your own."""
        await self._clients.aclose()

    def fingerprint(self, request: Request) -> Any:
        """The request as it is meant. It needs neither the SDK nor credentials."""
        return [
            self.name,
            self._address.identity if self._address else None,
            self.client.mode.name if self._is_own else None,
            Prompt.of(request).messages(by_digest=True),
            self._sampling(request),
            schema_of(Shape.of(request)),
            *self._headers.identity,
        ]

    async def _opened(self) -> AbstractAsyncContextManager[Any]:
        try:
            client = self.client if self._is_own else self._ready.pop()
        except IndexError:
            client = await asyncio.to_thread(self._target.open)
        keys = [getattr(client.client, name, None) for name in ("api_key", "auth_token")]
        keys += [value for name, value in os.environ.items() if _KEY_VARIABLE.search(name)]
        keys += [self.api_key, *self._headers.secrets]
        keys += self._address.secrets if self._address else ()
        self._secrets = Secrets((key for key in keys if isinstance(key, str)), self._headers.all)
        return nullcontext(client) if self._is_own else _Closing(client)

    async def _complete(self, request: Request, prompt: Prompt, shape: Shape) -> Completion:
        client, secrets = await self._clients.get(), self._secrets
        layout = layout_of(provider := client.provider.value, client.mode.name)
        wanted, taken = self._sampling(request), (*layout.settings, *self.parameters)
        settings = {name: wanted[name] for name in wanted if name in taken}
        settings = self.dialect.adapt(settings | ({FORCED_TOOL: True} if layout.unforced else {}))
        model = model_of(shape, "gemini" if provider == "genai" else "plain")
        arguments = _arguments(provider, layout, prompt, settings)
        creating = _create(client, model=self.model, response_model=model, **arguments)
        try:
            response, parsed = await self._in_time(creating, request)
        except JudgeError:
            raise
        except Exception as error:
            if not (failure := _response_in(error)):
                raise _unanswered(error, secrets.redacted(str(error)), self._endpoint) from None
        else:
            # instructor takes the last object in a text, which may be quoted from the case.
            completion = layout.read(response)
            text = completion.text or (parsed.model_dump_json() if parsed else "")
            request.calls.append(self._call(completion.usage))
            if completion.ending != "failed":
                text, refusal = secrets.redacted(text, is_reply=True), completion.refusal or ""
                return replace(completion, text=text, refusal=secrets.redacted(refusal))
            failure = 200, completion.failure, {}
        status, body, headers = failure
        fault = Fault(status, secrets.redacted(body), headers, f"{prompt.system}\n{prompt.user}")
        raise self._error(fault, settings)


@dataclass
class _Closing:
    """Closes the SDK under an instructor client."""

    client: Any

    async def __aenter__(self) -> Any:
        return self.client

    async def __aexit__(self, *_: object) -> None:
        sdk = self.client.client
        if hasattr(opened := getattr(sdk, "aio", sdk), "__aexit__"):
            await opened.__aexit__(None, None, None)
        elif self.client.provider.value == "bedrock":
            sdk.close()


def _at(sdk: Any, path: str) -> Any:
    return reduce(lambda owner, name: getattr(owner, name, None), path.split("."), sdk)


def _arguments(provider: str, layout: Layout, prompt: Prompt, settings: Data) -> Data:
    arguments = deepcopy({**layout.defaults, **settings})
    if not arguments.pop(FORCED_TOOL, False):
        arguments |= layout.unforced
    messages: list[Any] = prompt.messages()
    if layout.text_part:
        messages[1]["content"] = prompt.parts(layout.text_part, layout.image_part)
    if provider == "anthropic" and "temperature" in arguments:
        # The SDK has no such argument, though older models take it.
        temperature = {"temperature": arguments.pop("temperature")}
        arguments["extra_body"] = temperature | arguments.get("extra_body", {})
    if provider == "genai":  # In a system message, instructor refuses text such as "{{ name }}".
        content = import_module("google.genai.types").Content
        arguments["system"] = prompt.system
        messages = [content(role="user", parts=messages[1]["content"])]
    return arguments | {"messages": messages}


async def _create(client: Any, **arguments: Any) -> tuple[Data, BaseModel | None]:
    """One attempt: the provider's response as data, and what instructor made of it, if anything."""
    from instructor import AsyncInstructor
    from instructor.core import Hooks, InstructorRetryException

    responses: list[Data] = []
    hooks = Hooks()
    hooks.on("completion:response", lambda response: responses.append(_as_data(response)))
    arguments |= {name: None for name in _TURNED_OFF if name in client.kwargs}

    def create() -> Any:
        return client.create(max_retries=0, hooks=hooks, **arguments)

    try:
        if not isinstance(client, AsyncInstructor):
            parsed = await in_daemon_thread(create)
        elif client.provider.value == "bedrock":  # Its async client only hides a blocking call.
            parsed = await in_daemon_thread(lambda: block(create()))
        else:
            parsed = await create()
    except Exception as error:
        if responses:
            return responses[0], None
        cause = (isinstance(error, InstructorRetryException) and error.__cause__) or error
        raise cause from cause.__cause__
    return responses[0] if responses else {}, parsed


def _as_data(response: Any) -> Data:
    if isinstance(response, BaseModel):
        return response.model_dump(mode="json", exclude={"parsed"}, warnings=False)
    return response if isinstance(response, dict) else {}


def _response_in(error: Any) -> tuple[int, str, Mapping[str, str]] | None:
    """The status, body and headers that an SDK's exception reports. It is known by its shape."""
    response = getattr(error, "response", None)
    if isinstance(response, dict) and (metadata := response.get("ResponseMetadata")):  # botocore
        found = {name.lower(): value for name, value in response.get("Error", {}).items()}
        return metadata["HTTPStatusCode"], json.dumps({"error": found}), metadata["HTTPHeaders"]
    headers = getattr(response, "headers", None) or getattr(error, "headers", None) or {}
    if hasattr(error, "details") and isinstance(getattr(error, "code", None), int):  # Google
        return error.code, json.dumps(error.details, default=str), headers
    if not isinstance(getattr(error, "status_code", None), int):
        return None
    body = getattr(response, "text", None) or getattr(error, "body", None) or str(error)
    text = body if isinstance(body, str) else json.dumps(body, default=str)
    return error.status_code, text, headers


def _unanswered(error: Exception, said: str, endpoint: str) -> JudgeError:
    """What an exception means that came before any response. `said` is its text."""
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    own, *behind = (" ".join(kind.__name__ for kind in type(e).__mro__) for e in causes)
    kinds = " ".join([own, *behind])
    said = " ".join(said.split())[:300].rstrip(".") or type(error).__name__
    if _UNUSABLE.search(own):
        return JudgeUnavailable(f"No request can be sent to {endpoint}: {said}.")
    message = f"The connection to {endpoint} failed: {said}."
    if _UNREACHED.search(kinds):
        return TransientError(message, trouble="unreachable")
    if "Timeout" in kinds:
        return TransientError(message, trouble="hung")
    if _BROKEN.search(kinds):
        return TransientError(message)
    return JudgeError(f"The client of {endpoint} raised {type(error).__name__}: {said}.")
