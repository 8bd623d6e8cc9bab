"""The scripted judges and agent, on loopback, so that the real worker and the real SDK have something to call."""

import json
import threading
from collections.abc import Callable, Iterable
from typing import Any

import waitress
from django.utils import timezone

from evalhub.demo import agent, judge, topics


def start_endpoint() -> str:
    server: Any = waitress.create_server(_application, host="127.0.0.1", port=0, threads=2)
    threading.Thread(target=server.run, name="scripted endpoint", daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}"


def _application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    request = json.load(environ["wsgi.input"])
    if environ["PATH_INFO"] == "/agent":
        reply = agent.answer(request["case_id"], request["query"], agent.NEW_MODEL, f"{timezone.now():%Y-%m-%d %H:%M}")
    elif environ["PATH_INFO"].endswith("/embeddings"):
        reply = topics.embed(request)
    else:
        reply = judge.complete(request)
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(reply).encode()]
