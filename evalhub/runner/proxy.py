"""A recording proxy on loopback, for the model calls of an agent that is a command.

Each call of the agent gets secret addresses of its own, which work only until that call ends. They lead to the
endpoints that the agent would have used, and nowhere else. The agent's keys pass through, and are not kept.
"""

import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

import httpx2

from evalhub.core.json_text import encode
from evalhub.core.limits import MB
from evalhub.runner.remote import UNLIMITED, no_cookies
from evalhub.sdk.clients import MODEL_PATHS, begin_exchange, hide_keys
from evalhub.sdk.errors import describe
from evalhub.sdk.scope import Scope
from evalhub.sdk.steps import Exchange
from evalhub.sdk.trace import Stopped, Trace

MAX_REQUEST_BYTES = 64 * MB
UNREAD_REQUEST = "A request to the model could not be read, so the trace is marked incomplete."

# These describe one connection or one encoding of the body, and each side has its own.
_NOT_FORWARDED = {"host", "connection", "keep-alive", "transfer-encoding", "content-length", "te", "trailer", "expect"}
_NOT_SENT_ON = _NOT_FORWARDED | {"accept-encoding", "proxy-authorization", "proxy-connection"}
_NOT_SENT_BACK = _NOT_FORWARDED | {"content-encoding"}


class RecordingProxy(ThreadingHTTPServer):
    request_queue_size = 1024  # all the cases of a run may connect at once

    def __init__(self, endpoints: Mapping[str, str], timeout: float) -> None:
        """`endpoints` are base URLs, by the environment variable that names each."""
        self.endpoints = {variable: httpx2.URL(url) for variable, url in endpoints.items()}
        self.client = httpx2.Client(cookies=no_cookies(), limits=UNLIMITED)
        self.timeouts = httpx2.Timeout(timeout).as_dict()
        self.routes: dict[str, tuple[Trace, httpx2.URL]] = {}
        super().__init__(("127.0.0.1", 0), _Handler)
        threading.Thread(target=self.serve_forever, args=[0.05], name="evalhub-proxy", daemon=True).start()

    @contextmanager
    def recording(self, trace: Trace) -> Iterator[dict[str, str]]:
        """The environment variables that send a program's model calls into this trace."""
        tokens = {variable: secrets.token_hex(16) for variable in self.endpoints}
        addresses = {}
        for variable, endpoint in self.endpoints.items():
            self.routes[tokens[variable]] = trace, endpoint
            # The path stays, because some clients look at it to decide whether to add /v1.
            addresses[variable] = f"http://127.0.0.1:{self.server_port}/{tokens[variable]}{_base_path(endpoint)}"
        try:
            yield addresses
        finally:
            for token in tokens.values():
                del self.routes[token]

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.client.close()


def _base_path(endpoint: httpx2.URL) -> str:
    return endpoint.raw_path.decode().partition("?")[0].rstrip("/")


def _target(endpoint: httpx2.URL, path: str) -> httpx2.URL | None:
    """None for a path that is not under the endpoint's."""
    segments = unquote(path.partition("?")[0]).replace("\\", "/").split("/")
    if ".." in segments or not (path.isascii() and path.startswith(f"{_base_path(endpoint)}/")):
        return None
    if endpoint.query:
        path += ("&" if "?" in path else "?") + endpoint.query.decode()
    try:
        return endpoint.copy_with(raw_path=path.encode())
    except httpx2.InvalidURL:
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each token would wait for the one before it to be acknowledged
    server: RecordingProxy

    def handle(self) -> None:
        with suppress(ConnectionError):  # the agent has hung up
            super().handle()

    def log_message(self, *details: Any) -> None:
        """A path holds the secret address."""

    def forward(self) -> None:
        token, _, path = self.path.removeprefix("/").partition("/")
        route = self.server.routes.get(token)
        if not (route and (url := _target(route[1], f"/{path}"))):
            return self.refuse(404, "This address is not one that the agent was given, or its case has ended.")
        if "websocket" in self.headers.get("Upgrade", "").lower():
            return self.refuse(400, "Calls over a WebSocket cannot be recorded. Use HTTP.")
        headers = [(k, v.encode("latin-1")) for k, v in self.headers.items() if k.lower() not in _NOT_SENT_ON]
        try:
            request = httpx2.Request(self.command, url, headers=headers, content=self.read_body())  # type: ignore[arg-type]
            exchange = _begin(route[0], request)
        except (ValueError, Stopped) as error:
            return self.refuse(400, str(error))
        request.extensions["timeout"] = self.server.timeouts
        return self.relay(request, exchange)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward  # noqa: N815

    def read_body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self.read_part(int(self.headers.get("Content-Length") or 0), MAX_REQUEST_BYTES)
        body = bytearray()
        while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
            body += self.read_part(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(2)
        while self.rfile.readline(1024).strip():  # trailers
            pass
        return bytes(body)

    def read_part(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(f"A request can be at most {MAX_REQUEST_BYTES // MB} MB.")
        return self.rfile.read(size)

    def relay(self, request: httpx2.Request, exchange: Exchange | None) -> None:
        try:
            response = self.server.client.send(request, stream=True)
        except httpx2.HTTPError as error:
            if exchange:
                exchange.finish(error)
            return self.refuse(502, f"The model's endpoint could not be reached: {describe(error)}")
        failure = None
        try:
            with closing(response):
                self.pass_on(response, exchange)
        except httpx2.HTTPError as error:
            failure, self.close_connection = error, True  # with no last chunk, the agent sees the break too
        finally:
            if exchange:
                exchange.finish(failure)
        return None

    def pass_on(self, response: httpx2.Response, exchange: Exchange | None) -> None:
        if exchange:
            exchange.answered(response.status_code, response.headers.get("content-type", ""))
        self.send_response_only(response.status_code)
        for name, value in response.headers.raw:
            if name.decode("latin-1").lower() not in _NOT_SENT_BACK:
                self.send_header(name.decode("latin-1"), value.decode("latin-1"))
        if response.status_code in (204, 304):
            return self.end_headers()
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, response.iter_bytes()):
            if exchange:
                exchange.hear(chunk)
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
        return None

    def refuse(self, status: int, reason: str) -> None:
        body = encode({"error": {"type": "evalhub_proxy", "message": f"EvalHub's recording proxy: {reason}"}}).encode()
        self.send_response_only(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "Connection": "close",
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _begin(trace: Trace, request: httpx2.Request) -> Exchange | None:
    """None for a call that is forwarded and not recorded, such as one for embeddings."""
    hide_keys(trace, request.headers)
    if request.method == "POST" and request.url.path.rstrip("/").endswith(MODEL_PATHS):
        try:
            return begin_exchange(Scope(trace), request.content, is_automatic=True)
        except Exception:  # the endpoint may still understand it
            trace.incomplete_reason = UNREAD_REQUEST
    return None
