"""Loopback stand-ins for the services that take alerts. Each checks a message as its documentation says."""

import base64
import hashlib
import hmac
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-to-keep-quiet"
SECRET = "secret-to-keep-quiet"
PATHS = {
    "slack": f"/slack/services/{TOKEN}",
    "feishu": f"/feishu/open-apis/bot/v2/hook/{TOKEN}",
    "dingtalk": f"/dingtalk/robot/send?access_token={TOKEN}",
    "wecom": f"/wecom/cgi-bin/webhook/send?key={TOKEN}",
    "webhook": f"/webhook/{TOKEN}",
}


@dataclass
class Reply:
    status: int = 200
    body: str | dict = ""
    headers: dict = field(default_factory=dict)
    drips: bool = False


def sign(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


def is_recent(seconds):
    return abs(time.time() - seconds) < 3600


class Receiver(ThreadingHTTPServer):
    """``shown`` is what people would read. A reply put in ``script`` is given in place of the next real one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies, self.shown, self.script = [], [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def address(self, service):
        return f"http://127.0.0.1:{self.server_port}{PATHS[service]}"

    def show(self, text, reply):
        self.shown.append(text)
        return reply

    def slack(self, request, body):
        if TOKEN not in request.path:
            return Reply(404, "no_service")
        return self.show(body["text"], Reply(200, "ok")) if body.get("text") else Reply(400, "no_text")

    def feishu(self, request, body):
        if TOKEN not in request.path or len(request.raw) > 20_000 or body["msg_type"] != "text":
            return Reply(200, {"code": 9499, "msg": "Bad Request"})
        seconds = body.get("timestamp", "0")
        if body.get("sign") != sign(f"{seconds}\n{SECRET}", "") or not is_recent(int(seconds)):
            return Reply(200, {"code": 19021, "msg": "sign match fail"})
        if "EvalHub" not in body["content"]["text"]:
            return Reply(200, {"code": 19024, "msg": "Key Words Not Found"})
        return self.show(body["content"]["text"], Reply(200, {"StatusCode": 0, "code": 0, "msg": "success"}))

    def dingtalk(self, request, body):
        query = {name: value for name, [value] in parse_qs(urlsplit(request.path).query).items()}
        if query["access_token"] != TOKEN:
            return Reply(200, {"errcode": 400101, "errmsg": f"no token {query['access_token']}"})
        stamp = query.get("timestamp", "0")
        if query.get("sign") != sign(SECRET, f"{stamp}\n{SECRET}") or not is_recent(int(stamp) / 1000):
            return Reply(200, {"errcode": 310000, "errmsg": "sign not match"})
        if len(request.raw) > 20_000:
            return Reply(200, {"errcode": 460101, "errmsg": "message too long"})
        return self.show(body[body["msgtype"]]["content"], Reply(200, {"errcode": 0, "errmsg": "ok"}))

    def wecom(self, request, body):
        if TOKEN not in request.path:
            return Reply(200, {"errcode": 93000, "errmsg": f"invalid webhook url {request.path}"})
        if len(body["text"]["content"].encode()) > 2048:
            return Reply(200, {"errcode": 40058, "errmsg": "text.content exceed max length 2048"})
        return self.show(body[body["msgtype"]]["content"], Reply(200, {"errcode": 0, "errmsg": "ok"}))

    def webhook(self, request, body):
        if TOKEN not in request.path:
            return Reply(404, f"Cannot POST {request.path}")
        signed = f"{request.headers['X-EvalHub-Timestamp']}.{request.raw.decode()}"
        if request.headers["X-EvalHub-Signature"] != sign(SECRET, signed):
            return Reply(401)
        return self.show(body["text"], Reply(202))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers.get_content_type() == "application/json"
        self.raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body := json.loads(self.raw))
        service = getattr(self.server, self.path.split("/")[1])
        reply = self.server.script.pop(0) if self.server.script else service(self, body)
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write((json.dumps(reply.body) if isinstance(reply.body, dict) else reply.body).encode())
            while reply.drips:
                self.wfile.write(b" ")
                time.sleep(0.02)

    def log_message(self, *_):
        pass
