"""A judge endpoint on loopback that answers as a test tells it to."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIMENSIONS = ["accuracy", "relevance", "completeness", "format", "safety"]


@dataclass
class Raw:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


class Drip:
    """A reply that comes a byte at a time, for as long as anyone listens."""


def verdict(level=5, **levels):
    marks = {name: {"reason": "Scripted.", "score": levels.get(name, level)} for name in DIMENSIONS}
    return json.dumps(marks)


def by_answer(request):
    """An answer that says "level 2" gets 2 on every dimension, and any other gets 5."""
    document = request["messages"][-1]["content"]
    return verdict(next((level for level in range(1, 5) if f"level {level}" in document), 5))


class Judge(ThreadingHTTPServer):
    """``reply`` takes the request's JSON, and returns the judge's text or a ``Raw`` response."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = by_answer
        self.path = "/v1/chat/completions"
        self.requests, self.keys, self.headers = [], [], []
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that gives up on a call is part of several tests."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["Authorization"])
        self.server.headers.append(self.headers)
        reply = (
            self.server.reply(request) if self.path in (self.server.path, "/v1/embeddings") else Raw(404, "Not found")
        )
        if isinstance(reply, Drip):
            self.send_response(200)
            self.end_headers()
            while self.wfile.write(b" "):
                time.sleep(0.05)
        if not isinstance(reply, Raw):
            choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
            usage = {"prompt_tokens": 1000, "completion_tokens": 100}
            reply = Raw(200, {"model": f"{request['model']}-served", "choices": [choice], "usage": usage})
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
