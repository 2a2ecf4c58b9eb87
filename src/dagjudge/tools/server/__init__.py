"""`dagjudge serve`: the guard, the scorer and an OTLP receiver behind HTTP.

Any site that the user visits can send requests to loopback. So a request from a browser's page is
refused, and without a token it must also name a loopback host.
"""

import asyncio
import secrets
import signal
import traceback
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import lru_cache
from importlib.metadata import version
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

import yaml
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dagjudge.errors import DagjudgeError, lacks_extra
from dagjudge.model.redaction import add_secrets
from dagjudge.model.values import plain, printable
from dagjudge.readers.limits import parse_json
from dagjudge.render.console import note, say, show_error
from dagjudge.running.guard import Decision, undecided
from dagjudge.running.scoring import as_case
from dagjudge.running.store.records import case_record, line_of
from dagjudge.tools.listening import is_cross_origin, is_loopback, listen
from dagjudge.tools.server.service import Load, Service
from dagjudge.tools.server.traces import (
    Receiver,
    TraceOptions,
    protobuf_reply,
    protobuf_status,
    read_protobuf,
)

MAX_BODY = 20_000_000
"""Bytes of one request, once it is unzipped."""
MAX_BODIES = 200_000_000
"""The same, of all requests that are under way."""
MAX_REQUESTS = 500
BODY_SECONDS = 30
_STOP_SECONDS = 600
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_ALLOWED = line_of({"allowed": True, "blocked": [], "message": "", "errors": []})
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def serve(load: Load, traces: TraceOptions, host: str, port: int, token: str) -> None:
    """Serves until SIGTERM or SIGINT, and then finishes what it has accepted."""
    add_secrets([token] if token else [])
    service = Service(load)
    await service.open()
    receiver = Receiver(service, traces)
    app = Routes(service, receiver, token).application()
    runner = web.AppRunner(app, shutdown_timeout=_STOP_SECONDS, access_log=None)
    await runner.setup()
    signals = asyncio.Queue[str]()
    for name in signal.Signals.__members__.keys() & {"SIGHUP", "SIGINT", "SIGTERM"}:
        signal.signal(signal.Signals[name], _forwarding(name, signals))
    url = await listen(runner, host, port)
    say(url)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(receiver.run())
        while await signals.get() == "SIGHUP":
            old = service.rules
            await service.reload()
            if service.rules is not old:
                tasks.create_task(service.retire(old))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        note("Finishing what was accepted. A second signal ends the server at once.")
        await runner.cleanup()
        receiver.is_closing = True
    await service.retire(service.rules)


def _forwarding(name: str, signals: asyncio.Queue[str]) -> Callable[..., object]:
    loop = asyncio.get_running_loop()
    return lambda *_: loop.is_closed() or loop.call_soon_threadsafe(signals.put_nowait, name)


class Routes:
    """The endpoints that `openapi.yaml` describes."""

    def __init__(self, service: Service, receiver: Receiver, token: str) -> None:
        self._service, self._receiver, self._counts = service, receiver, service.counts
        self._token = token.encode(errors="replace")
        self._requests = self._bytes = 0
        self._numbers = count()

    def application(self) -> web.Application:
        @web.middleware
        async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                self._check_sender(request)
                return await handler(request)
            except Exception as error:
                refusal = _explained(error)
                self._counts.refused(refusal.status).inc()
                return _refused(request, refusal)

        app = web.Application(middlewares=[admit])
        app.router.add_post("/v1/guard", self._with_body(self._guard))
        app.router.add_post("/v1/score", self._with_body(self._score))
        app.router.add_post("/v1/traces", self._with_body(self._traces))
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/health", self._health)
        app.router.add_get("/openapi.json", self._openapi)
        return app

    def _check_sender(self, request: web.Request) -> None:
        headers = request.headers
        if is_cross_origin(request) or headers.get("Sec-Fetch-Site", "none") != "none":
            raise Refusal(403, "The server does not answer web pages.")
        if not self._token:
            if not _names_loopback(request.host):
                raise Refusal(403, "Without a token, the server answers only as localhost.")
        elif request.path != "/health":
            given = headers.get("Authorization", "").partition(" ")[2]
            if not secrets.compare_digest(given.encode(errors="replace"), self._token):
                raise Refusal(401, "Send the server's token as `Authorization: Bearer TOKEN`.")

    def _with_body(self, answer: Callable[[web.Request, bytes], Awaitable[Any]]) -> Handler:
        """Reads the body, which aiohttp unzips, and holds its room until it is answered."""

        async def handle(request: web.Request) -> Any:
            body = bytearray()
            self._requests += 1
            try:
                if self._requests > MAX_REQUESTS:
                    raise Refusal(503, f"The server is busy with {MAX_REQUESTS} requests.")
                is_whole = request.content.is_eof()
                async with nullcontext() if is_whole else asyncio.timeout(BODY_SECONDS):
                    while chunk := await request.content.readany():
                        body += chunk
                        self._bytes += len(chunk)
                        if max(len(body), request.content_length or 0) > MAX_BODY:
                            raise Refusal(413, f"The body is larger than {MAX_BODY:,} bytes.")
                        if self._bytes > MAX_BODIES:
                            raise Refusal(503, "The server is busy with large requests.")
                return await answer(request, bytes(body))
            finally:
                self._requests -= 1
                self._bytes -= len(body)

        return handle

    async def _guard(self, _: web.Request, body: bytes) -> web.Response:
        started, fields = perf_counter(), _json_object(body)
        if "turns" not in fields:
            raise Refusal(400, "The request has no `turns`.")
        turns, call = fields.pop("turns"), fields.pop("call", None)
        on_error = fields.pop("on_error", "block")
        with self._service.using() as rules:
            if isinstance(rules.guard, str):
                raise Refusal(409, rules.guard)
            decision = await rules.guard.decide(turns, call, on_error, fields)
        for result in decision.results:
            self._counts.add_case("guard", result)
        self._counts.decisions("allowed" if decision else "blocked").inc()
        self._counts.seconds("guard").observe(perf_counter() - started)
        return web.Response(body=_decision_json(decision), content_type=_JSON)

    async def _score(self, _: web.Request, body: bytes) -> web.Response:
        with self._service.using() as rules, self._counts.seconds("score").time():
            if (case := as_case(_json_object(body), {})).metrics:
                raise Refusal(400, "The server runs only its own metrics. Leave `metrics` out.")
            chosen = rules.scoring.metrics.common
            result = await rules.scoring.score(case, chosen, next(self._numbers))
        self._counts.add_case("score", result)
        return web.Response(body=line_of(case_record(result)), content_type=_JSON)

    async def _traces(self, request: web.Request, body: bytes) -> web.Response:
        if (encoding := request.content_type) not in (_JSON, _PROTOBUF):
            raise Refusal(415, f"The Content-Type must be {_PROTOBUF} or {_JSON}.")
        if self._receiver.is_full():
            raise Refusal(429, "Too many traces are waiting to be scored.")
        try:
            export = _json_object(body) if encoding == _JSON else read_protobuf(body)
            rejected = self._receiver.accept(export)
        except ImportError:
            raise Refusal(415, lacks_extra("Protobuf", "otel")) from None
        except ValueError as error:
            raise Refusal(400, f"The export cannot be read: {error}.") from None
        reply: dict[str, Any] = {}
        if rejected:
            why = printable(rejected[0][:500])
            reply["partialSuccess"] = {"rejectedSpans": str(len(rejected)), "errorMessage": why}
        if encoding == _JSON:
            return web.json_response(reply)
        return web.Response(body=protobuf_reply(reply), content_type=_PROTOBUF)

    async def _metrics(self, _: web.Request) -> web.Response:
        text = generate_latest(self._counts.registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _health(self, _: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _openapi(self, _: web.Request) -> web.Response:
        description = yaml.safe_load(Path(__file__).with_name("openapi.yaml").read_bytes())
        description["info"]["version"] = version("dagjudge")
        return web.json_response(description)


@lru_cache(maxsize=64)
def _names_loopback(host: str) -> bool:
    """A page can reach loopback under its own site's name, but it then sends that name."""
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    return False


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        value = parse_json(body.decode("utf-8-sig"))
    except ValueError as error:
        raise Refusal(400, f"The body cannot be read as JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal(400, "The body must be a JSON object.")
    return value


def _decision_json(decision: Decision) -> bytes:
    if decision.allowed and not decision.errors:
        return _ALLOWED
    blocked = [
        {
            "call": each.call and {"name": each.call.name, "arguments": plain(each.call.arguments)},
            **{name: getattr(each, name) for name in ("metric", "label", "message", "is_error")},
        }
        for each in decision.blocked
    ]
    reply = {"allowed": decision.allowed, "blocked": blocked, "message": decision.message}
    return line_of(reply | {"errors": decision.errors})


def _explained(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case DagjudgeError():
            return Refusal(400, str(error))
        case web.HTTPException():
            return Refusal(error.status, f"{error.reason}. `/openapi.json` lists the endpoints.")
        case web.RequestPayloadError() | ConnectionError():
            return Refusal(400, "The body is cut short, or cannot be unzipped.")
        case TimeoutError():
            return Refusal(408, f"The body did not come within {BODY_SECONDS} s.")
    show_error("".join(traceback.format_exception(error)))
    return Refusal(500, "The server failed. See its log.")


def _refused(request: web.Request, refusal: Refusal) -> web.Response:
    """A guard's client that ignores the status still gets a decision that blocks."""
    status, message, encoding = refusal.status, printable(str(refusal)), _JSON
    body = line_of({"message": message})
    if request.path == "/v1/guard":
        body = _decision_json(undecided(message))
    elif request.path == "/v1/traces" and request.content_type == _PROTOBUF:
        with suppress(ImportError):
            body, encoding = protobuf_status(message), _PROTOBUF
    reply = web.Response(body=body, status=status, content_type=encoding)
    reply.headers.update(_HEADERS.get(status, {}))
    if request.content.exception():  # The connection cannot go on, and the client must know.
        request.content.feed_eof()
        reply.force_close()
    return reply
