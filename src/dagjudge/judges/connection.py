"""Where a judge sends its requests, and the secrets that must go nowhere else."""

from __future__ import annotations

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlencode, urljoin, urlsplit

from pydantic_core import to_json

from dagjudge.blocking import PerLoop
from dagjudge.errors import DagjudgeError
from dagjudge.judges.protocol import JudgeUnavailable, TransientError
from dagjudge.model.redaction import add_secrets

if TYPE_CHECKING:
    from ssl import SSLContext

    from aiohttp import ClientSession
    from openai import AsyncOpenAI

Response = tuple[int, str, Mapping[str, str]]
"""Status, text and headers."""

_CONNECT_TIMEOUT = 10
_MOST_REDIRECTS = 3
_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_SECRET_NAME = re.compile(r"key|token|secret|sig|code|pass|auth|credential|cookie", re.IGNORECASE)
_SECRET_HEADER = re.compile(r"\b((api)?key|token|secret|password|auth\w*|credentials?|cookie)$")
"""Narrower, or `x-portkey-provider` would count as a key, and two judges would share replies."""
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SHORTEST_SECRET = 8
"""A shorter key is a placeholder, such as "none", and would be found in ordinary words."""
_SHORTEST_WORDLIKE_SECRET = 16


class Address:
    """A base URL, which may hold a password and a query."""

    def __init__(self, base_url: str) -> None:
        try:
            self.url = url = urlsplit(base_url.strip())
            is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise DagjudgeError("A base URL looks like http://127.0.0.1:8080/v1.")
        self.endpoint = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        """Without password and query, for messages."""
        query = parse_qsl(url.query, keep_blank_values=True)
        public = urlencode(sorted(pair for pair in query if not _SECRET_NAME.search(pair[0])))
        self.identity = f"{self.endpoint}?{public}" if public else self.endpoint
        """With the query but not its secrets, for cache keys."""
        hidden = [part for part in url.query.split("&") if _SECRET_NAME.search(part.split("=")[0])]
        spelt = [url.password or "", *(part.partition("=")[2] for part in hidden)]
        self.secrets = [url.query, *spelt, *map(unquote, spelt)]

    @property
    def is_openai(self) -> bool:
        return f".{self.url.hostname}".endswith(".api.openai.com")


class Headers:
    """A judge's own headers. `secret` ones hold a key, whatever their names."""

    def __init__(self, plain: Mapping[str, str] | None, secret: Mapping[str, str] | None) -> None:
        hidden = checked_headers(secret)
        self.all = checked_headers(plain) | hidden
        self.secrets = [value.rpartition(" ")[2] for value in hidden.values()]
        shown = (name for name in self.all if not (name in hidden or _SECRET_HEADER.search(name)))
        self.identity = sorted(f"{name}: {self.all[name]}" for name in shown)
        """Those without a secret, for cache keys: a gateway may choose the model by one."""


class Secrets:
    """Blanks keys in whatever an endpoint sends back."""

    def __init__(self, keys: Iterable[str | None], headers: Mapping[str, str]) -> None:
        tokens = {name: value.rpartition(" ")[2] for name, value in headers.items()}
        named = (token for name, token in tokens.items() if _SECRET_NAME.search(name))
        keys = [key for key in (*keys, *named) if key and len(key) >= _SHORTEST_SECRET]
        add_secrets(key for key in keys if "=" not in key.rstrip("="))  # Not a whole query.
        self._in_errors = [*keys, *(t for t in tokens.values() if len(t) >= _SHORTEST_SECRET)]
        # A placeholder such as "anything" is also a word, which a judge is free to write.
        self._in_replies = [
            key for key in keys if not key.isalpha() or len(key) >= _SHORTEST_WORDLIKE_SECRET
        ]

    def redacted(self, text: str, *, is_reply: bool = False) -> str:
        for secret in self._in_replies if is_reply else self._in_errors:
            text = text.replace(secret, "[key]")
        return text


def checked_key(key: str) -> str:
    if not ((key := key.strip()).isascii() and key.isprintable()):
        raise DagjudgeError("The API key holds a character that no key has.")
    return key


def checked_headers(headers: Mapping[str, str] | None) -> dict[str, str]:
    """With names in lower case, so that one of them replaces ours however it is spelt."""
    for name, value in (headers or {}).items():
        is_sendable = isinstance(value, str) and value.strip().isprintable() and value.isascii()
        if not (_HEADER_NAME.fullmatch(name) and is_sendable):
            raise DagjudgeError(f"The header `{name}` must be one line of ASCII text.")
    return {name.lower(): value.strip() for name, value in (headers or {}).items()}


class Connection:
    """HTTP to an OpenAI-compatible endpoint. aiohttp takes far less CPU than the SDK."""

    def __init__(self, base_url: str, api_key: str, headers: Headers) -> None:
        self._settings = base_url, api_key, headers
        self.address = address = Address(base_url)
        self.api_key, own = checked_key(api_key), headers.all
        self.headers = checked_headers(_account_headers()) if address.is_openai else {}
        if address.url.username or address.url.password:
            pair = unquote(f"{address.url.username or ''}:{address.url.password or ''}")
            self.headers["authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        elif self.api_key or not own:
            self.headers.setdefault("authorization", f"Bearer {self.api_key or 'none'}")
        self.headers |= own
        self.secrets = Secrets([self.api_key, *address.secrets, *headers.secrets], self.headers)
        self._sessions: PerLoop[ClientSession] = PerLoop(self._session)
        self.clients: PerLoop[AsyncOpenAI] = PerLoop(self._client)

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, self._settings

    def load(self) -> None:
        import_module("aiohttp")
        self._proxy()
        self._certificates()

    async def aclose(self) -> None:
        await self._sessions.aclose()
        await self.clients.aclose()

    async def post(self, path: str, body: Mapping[str, Any]) -> Response:
        import aiohttp

        session, content, query = await self._sessions.get(), to_json(body), self.address.url.query
        url = f"{self.address.endpoint}{path}{'?' if query else ''}{query}"
        try:
            for _ in range(_MOST_REDIRECTS):
                async with session.post(url, data=content, allow_redirects=False) as response:
                    text = (await response.read()).decode(errors="replace")
                if response.status not in (307, 308):
                    break
                url = self._redirected(url, response.headers.get("location", ""))
        except (aiohttp.ClientError, OSError) as error:
            unreached = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError
            is_unreached = isinstance(error, unreached | aiohttp.ClientHttpProxyError)
            # The text of a response's error holds its URL, which may be a proxy's with a password.
            cause = getattr(error, "message", "") or str(error) or type(error).__name__
            message = f"The connection to {self.address.endpoint} failed: {cause}"
            raise TransientError(
                self.secrets.redacted(message).rstrip(".") + ".",
                trouble="unreachable" if is_unreached else "failed",
            ) from None
        return response.status, text, response.headers

    def _redirected(self, url: str, location: str) -> str:
        """Keys travel in the headers, so only the same server is followed, or its https."""
        old, new = urlsplit(url), urlsplit(urljoin(url, location))
        is_upgrade = new.scheme == "https" and new.netloc == old.hostname == old.netloc
        if new[:2] != old[:2] and not is_upgrade:
            raise JudgeUnavailable(
                f"{self.address.endpoint} redirects to {new.hostname}, another server, which is "
                "not sent the key. Give the new address as the base URL."
            )
        return new.geturl()

    async def _session(self) -> ClientSession:
        import aiohttp

        return aiohttp.ClientSession(
            # The engine limits the requests in flight.
            connector=aiohttp.TCPConnector(limit=0, ssl=self._certificates() or True),
            headers={"content-type": "application/json", "user-agent": "dagjudge"} | self.headers,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy(),
        )

    async def _client(self) -> AsyncOpenAI:
        import openai

        headers: dict[str, Any] = {"Authorization": openai.omit} | sdk_headers(self.headers)
        return openai.AsyncOpenAI(
            base_url=self.address.endpoint,
            api_key=self.api_key or "none",
            default_headers=headers,
            default_query=dict(parse_qsl(self.address.url.query)),
            max_retries=0,
            http_client=openai.DefaultAioHttpClient(follow_redirects=False),
        )

    def _certificates(self) -> SSLContext | None:
        is_needed = self.address.url.scheme == "https"
        variables = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
        return _ssl_context(*variables) if is_needed else None

    def _proxy(self) -> str | None:
        """aiohttp's own `trust_env` would look this up in a thread for every request."""
        from urllib.request import getproxies, proxy_bypass

        proxies, url = getproxies(), self.address.url
        proxy = proxies.get(url.scheme) or proxies.get("all")
        if not proxy or proxy_bypass(url.netloc.rpartition("@")[2]):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


def sdk_headers(own: Mapping[str, str]) -> dict[str, Any]:
    """`default_headers` with which OpenAI's SDK sends ours, and none from the environment."""
    import openai

    withheld = (name for name in (*_account_headers(), *_ACCOUNT) if name.lower() not in own)
    return dict.fromkeys(withheld, openai.omit) | {name.title(): own[name] for name in own}


def _account_headers() -> dict[str, str]:
    """What the environment says to OpenAI's SDK. It is meant for OpenAI alone."""
    found = {name: os.environ[key] for name, key in _ACCOUNT.items() if os.environ.get(key)}
    return found | headers_in("OPENAI_CUSTOM_HEADERS")


def headers_in(variable: str) -> dict[str, str]:
    """An SDK reads headers from such a variable, one on each line."""
    lines = (line.partition(":") for line in os.environ.get(variable, "").split("\n"))
    return {name.strip(): value for name, colon, value in lines if colon}


@cache
def _ssl_context(*_variables: str | None) -> SSLContext:
    """That of OpenAI's SDK: the system's certificates, or those that the variables name."""
    import httpx2

    return httpx2.create_ssl_context()
