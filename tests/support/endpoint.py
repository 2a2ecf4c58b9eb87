"""A real chat-completions server on loopback, whose replies a test can bend."""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from timed_judge import embeddings_for, reply_to, text_of

from dagjudge.judges.chat import judge as chat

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


def images_of(request):
    """The URL of each image in a chat request."""
    parts = request["messages"][-1]["content"]
    return [part["image_url"]["url"] for part in parts if "image_url" in part]


class Endpoint(ThreadingHTTPServer):
    """Replies from `script`, in turn, then from `respond(request)`.

    Where those give None, it fills the request's schema from a hash of the prompt, or gives an
    embedding of word counts. A judge's test of its sight goes to `sight_tests`, not `requests`,
    and is answered rightly while `sees` is true.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.keys = [], [], []
        self.paths, self.headers = [], []
        self.sees, self.sight_tests = True, []
        self.respond = lambda request: None
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def name_the_color(self, request):
        self.sight_tests.append(request)
        colors = {chat.filled(rgb).address: color for color, rgb in chat.PROBE_COLORS.items()}
        color = colors[images_of(request)[0]] if self.sees else "green"
        return completion({"reason": "It is plain.", "answer": color})

    def handle_error(self, request, client_address):
        """Clients that are killed or time out are what these tests are about."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "/chat/completions" in self.path and chat.PROBE_QUESTION in prompt_of(request):
            self.reply(server.name_the_color(request))
            return
        server.requests.append(request)
        server.paths.append(self.path)
        server.headers.append(self.headers)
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
        if not response and "/embeddings" in self.path:
            response = Response(embeddings_for(request))
        self.reply(response or Response(reply_to(request, prompt_of(request))))

    def reply(self, response):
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
