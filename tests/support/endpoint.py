"""A real chat-completions server on loopback, whose replies a test can bend."""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from timed_judge import reply_to, text_of

RESET = "reset the connection"
HANG = "never reply"


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", logprobs=None, **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    return Response({"choices": [choice | {"logprobs": logprobs}]})


def refusal(status, message, headers=None, **more):
    return Response({"error": {"message": message, **more}}, status, headers or {})


def prompt_of(request):
    return "\n".join(text_of(message.get("content")) for message in request["messages"])


class Endpoint(ThreadingHTTPServer):
    """Replies from `script`, in turn, then from `respond(request)`.

    Where those give None, it fills the request's schema from a hash of the prompt.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.keys = [], [], []
        self.respond = lambda request: None
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that are killed or time out are what these tests are about."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.keys.append(self.headers["Authorization"])
        response = None
        with suppress(IndexError):
            response = server.script.pop(0)
        response = response or server.respond(request)
        if response in (RESET, HANG):
            server.closing.wait(30 if response == HANG else 0)
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        response = response or Response(reply_to(request, prompt_of(request)))
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        payload = body.encode()
        fixed = {"Content-Type": "application/json", "Content-Length": len(payload)}
        for name, value in (fixed | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
