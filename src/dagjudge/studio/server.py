"""Serves the page and its requests, to this machine's browser and to nobody else.

Any site that the user visits can send requests to loopback, and other users of the machine can
too. So a request must name this host, come from this origin and carry this start's token.
"""

import json
import secrets
import sys
import traceback
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call

from dagjudge.errors import DagjudgeError
from dagjudge.studio.rule_file import Conflict
from dagjudge.studio.workbench import Workbench

MAX_REQUEST_BYTES = 20_000_000
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    # CodeMirror writes its own style sheet into the page.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Studio(ThreadingHTTPServer):
    # On Windows, reuse would let another program take the port while it is in use.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 64

    def __init__(self, workbench: Workbench, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise DagjudgeError(f"Cannot listen on port {port}: {error.strerror}.") from None
        self.token = secrets.token_urlsafe(24)
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        # A browser sends no part of an address after `#`, so the token reaches no log.
        self.url = f"http://{self.hosts[0]}/#{self.token}"
        self.files = {f"/{path.name}": path for path in _STATIC.iterdir() if path.suffix in _TYPES}
        self.files["/"] = _STATIC / "index.html"
        self.actions = {
            f"/api/{name}": validate_call(getattr(workbench, name))
            for name in vars(Workbench)
            if not name.startswith("_")
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab that is closed during a request is no fault."""
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Studio
    timeout = 30

    def do_GET(self) -> None:
        if not self._is_from_here():
            return
        if path := self.server.files.get(self.path):
            self._send(HTTPStatus.OK, path.read_bytes(), _TYPES[path.suffix])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        if not self._is_from_here():
            return
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        length = self.headers.get("Content-Length", "")
        if not secrets.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `dagjudge studio` printed.")
        elif self.path not in self.server.actions:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such request.")
        elif not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "This is too large.")
        else:
            self._answer(self.rfile.read(int(length)))

    def _is_from_here(self) -> bool:
        host, origin = self.headers["Host"], self.headers["Origin"]
        if host in self.server.hosts and origin in (None, f"http://{host}"):
            return True
        self._refuse(HTTPStatus.FORBIDDEN, "The studio answers only its own page.")
        return False

    def _answer(self, body: bytes) -> None:
        try:
            arguments = json.loads(body)
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            self._refuse(HTTPStatus.BAD_REQUEST, "A request is a JSON object.")
            return
        try:
            reply = self.server.actions[self.path](**arguments)
        except Conflict as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))
        except (DagjudgeError, ValidationError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except Exception:
            traceback.print_exc()
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "The studio failed. See its terminal.")
        else:
            self._send(HTTPStatus.OK, json.dumps(reply).encode())

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, body: bytes, media: str = "application/json") -> None:
        self.send_response(status)
        own = {"Content-Type": f"{media}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (own | _HEADERS).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
