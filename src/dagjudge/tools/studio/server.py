"""Serves the page and its requests, to this machine's browser and to nobody else.

Any site that the user visits can send requests to loopback, and other users of the machine can
too. So a request must name this host, come from this origin and carry this start's token.
"""

import asyncio
import inspect
import json
import secrets
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import fields
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError, validate_call

from dagjudge.errors import DagjudgeError
from dagjudge.tools.listening import is_cross_origin, listen
from dagjudge.tools.studio.case_requests import CaseRequests
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.judging import Judging
from dagjudge.tools.studio.label_requests import LabelRequests
from dagjudge.tools.studio.text_requests import TextRequests
from dagjudge.tools.studio.workspace import Conflict, Workspace

MAX_REQUEST_BYTES = 20_000_000
_STATIC = Path(__file__).with_name("static")
_FILES = {"/": "index.html", "/studio.js": "studio.js", "/studio.css": "studio.css"}
_HEADERS = {
    "Cache-Control": "no-store",
    # CodeMirror writes its own style sheet into the page.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def studio(
    rules: Path, cases: Cases, *, labels: Path, port: int | None = None, **options: Any
) -> AsyncIterator[str]:
    """Serves the studio, and gives its address. The `options` choose the judge and the cache.

    Each public method of the three parts is a request, `/api/NAME`, that takes and gives JSON. One
    that yields sends a line for each item, and is cancelled when the page stops listening.
    """
    workspace = Workspace(rules)
    judging = Judging(workspace, {"cache": True} | options)
    if options.get("judge"):
        judging.scoring([]).judges(None)  # A wrong name is refused now, and not on the page.
    parts = (
        TextRequests(workspace),
        CaseRequests(workspace, cases, judging),
        LabelRequests(workspace, cases, judging, labels),
    )
    token = secrets.token_urlsafe(24)
    app = web.Application(middlewares=[_guard(token)], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(_add_headers)
    app.add_routes(web.get(path, _file) for path in _FILES)
    for part in parts:
        for name in requests_of(type(part)):
            app.router.add_post(f"/api/{name}", _handler(getattr(part, name)))
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
    await runner.setup()
    try:
        # The browser keeps what was typed while the studio was down, but only for the same port.
        url = None
        with suppress(DagjudgeError, OSError, KeyError, ValueError):
            if port is None:
                url = await listen(runner, "127.0.0.1", int(workspace.kept()["port"]))
        url = url or await listen(runner, "127.0.0.1", port or 0)
        with suppress(DagjudgeError):
            workspace.keep("port", str(runner.addresses[0][1]))
        # A browser sends no part of an address after `#`, so the token reaches no log.
        yield f"{url}/#{token}"
    finally:
        await runner.cleanup()


def requests_of(part: type) -> list[str]:
    return [name for name, own in vars(part).items() if callable(own) and not name.startswith("_")]


def _guard(token: str) -> Any:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        _, port = request.get_extra_info("sockname", ("", 0))
        is_own = request.headers.get("Host") in (f"127.0.0.1:{port}", f"localhost:{port}")
        if not is_own or is_cross_origin(request):
            return _refusal(HTTPStatus.FORBIDDEN, "The studio answers only its own page.")
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        has_token = secrets.compare_digest(given.encode(errors="replace"), token.encode())
        if request.method != "GET" and not has_token:
            message = "Open the address that `dagjudge studio` printed. Your text is kept."
            return _refusal(HTTPStatus.FORBIDDEN, message)
        try:
            return await handler(request)
        except web.HTTPException as error:
            return _refusal(HTTPStatus(error.status), f"{error.reason}.")
        except Exception as error:
            return _refusal(*_explained(error))

    return guard


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _file(request: web.Request) -> web.StreamResponse:
    path = _STATIC / _FILES[request.path]
    media = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}[path.suffix]
    return web.Response(body=path.read_bytes(), content_type=media, charset="utf-8")


def _handler(method: Callable[..., Any]) -> Handler:
    checked = validate_call(method)

    async def handle(request: web.Request) -> web.StreamResponse:
        arguments = None
        with suppress(ValueError, RecursionError):
            arguments = json.loads(await request.read())
        if not isinstance(arguments, dict):
            raise DagjudgeError("A request is a JSON object.")
        if inspect.isasyncgenfunction(method):
            return await _stream(request, checked(**arguments))
        if inspect.iscoroutinefunction(method):
            return web.json_response(await checked(**arguments), dumps=_json)
        return web.json_response(await asyncio.to_thread(checked, **arguments), dumps=_json)

    return handle


async def _stream(request: web.Request, items: Any) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/jsonl"})
    await response.prepare(request)
    with suppress(ConnectionError):
        try:
            async with aclosing(items):
                async for item in items:
                    await response.write(_json(item).encode() + b"\n")
        except ConnectionError:
            raise
        except Exception as error:
            await response.write(json.dumps({"error": _explained(error)[1]}).encode() + b"\n")
    return response


def _json(reply: Any) -> str:
    """A dataclass is sent as the fields that its `repr` shows."""
    return json.dumps(
        reply, default=lambda o: {f.name: getattr(o, f.name) for f in fields(o) if f.repr}
    )


def _explained(error: Exception) -> tuple[HTTPStatus, str]:
    if isinstance(error, Conflict):
        return HTTPStatus.CONFLICT, str(error)
    if isinstance(error, DagjudgeError | ValidationError):
        return HTTPStatus.BAD_REQUEST, str(error)
    traceback.print_exception(error)
    return HTTPStatus.INTERNAL_SERVER_ERROR, "The studio failed. See its terminal."


def _refusal(status: HTTPStatus, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)
