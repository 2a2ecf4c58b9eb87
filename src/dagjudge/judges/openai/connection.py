"""One HTTP request to a chat-completions endpoint, through the openai client."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic_core import to_json

from dagjudge.errors import DagjudgeError
from dagjudge.judges.protocol import TransientError

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_CONNECT_TIMEOUT = 10
_SHORTEST_KEY = 16


@dataclass
class Connection:
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    timeout: float

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.base_url)
            is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise DagjudgeError("A base URL looks like http://127.0.0.1:8080/v1.")
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise DagjudgeError("The API key holds a character that no key has.")
        self.endpoint = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        """The address without any credentials, for messages and cache keys."""
        # A short key is a placeholder, such as "none", and would be found in ordinary words.
        self._secrets = [s for s in (self.api_key, url.password, url.query) if s and len(s) >= 8]
        self._clients: dict[asyncio.AbstractEventLoop, tuple[AsyncOpenAI, object]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.base_url, self.api_key, self.timeout)

    async def post(self, body: Mapping[str, Any]) -> tuple[int, str, Mapping[str, str]]:
        """Status, text and headers. Whatever the endpoint echoes of the key is blanked."""
        import openai

        # The client's own encoder first walks the whole schema in Python.
        client, content = await self._client(), to_json(body)
        try:
            async with asyncio.timeout(self.timeout):
                text = await client.post("/chat/completions", content=content, cast_to=str)
            return 200, self._redacted(text, is_reply=True), {}
        except openai.APIStatusError as error:
            return error.status_code, self._redacted(error.response.text), error.response.headers
        except TimeoutError:
            message = f"No reply from {self.endpoint} within the timeout of {self.timeout:g} s."
            raise TransientError(message, trouble="hung") from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            never_connected = type(cause).__name__ in ("ConnectError", "ConnectTimeout")
            message = f"The connection to {self.endpoint} failed: {cause or type(cause).__name__}"
            trouble: Any = "unreachable" if never_connected else "failed"
            raise TransientError(
                self._redacted(message).rstrip(".") + ".", trouble=trouble
            ) from None

    def _redacted(self, text: str, *, is_reply: bool = False) -> str:
        for secret in self._secrets:
            # A placeholder such as "anything" is also a word, which a judge is free to write.
            if not (is_reply and secret.isalpha() and len(secret) < _SHORTEST_KEY):
                text = text.replace(secret, "[key]")
        return text

    async def _client(self) -> AsyncOpenAI:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            lifetime = self._lifetime(loop)
            self._clients[loop] = await anext(lifetime), lifetime
        return self._clients[loop][0]

    async def _lifetime(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[AsyncOpenAI]:
        """Connections belong to one event loop, which closes its generators when it ends."""
        import openai

        client = openai.AsyncOpenAI(
            base_url=self.base_url,
            api_key=self.api_key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_TIMEOUT),
            http_client=openai.DefaultAioHttpClient(),
        )
        try:
            yield client
        finally:
            del self._clients[loop]
            await client.close()
