import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from evalhub.sdk import delivery, errors


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for name in ("EVALHUB_URL", "EVALHUB_API_KEY", "EVALHUB_TRACE_FILE", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EVALHUB_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(delivery, "_route", None)
    monkeypatch.setattr(delivery, "_exporters", {})
    monkeypatch.setattr(errors, "_last_warned", {})


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Some tests hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        reply = self.server.respond(request)
        status, headers, content = reply if isinstance(reply, tuple) else (200, {}, reply)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json", "content-length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


@pytest.fixture
def serve():
    """Start a loopback server whose replies are JSON data, or (status, headers, content)."""
    servers = []

    def start(respond):
        server = Server(("127.0.0.1", 0), Handler)
        server.respond, server.requests, server.url = respond, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
