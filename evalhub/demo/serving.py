import os
import tempfile
from collections.abc import Callable
from typing import Any

from evalhub.core.messages import UserError
from evalhub.site.store import open_store

USUAL_PORT = 8000


def serve_demo(port: int | None, show: Callable[[str], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="evalhub-demo-", ignore_cleanup_errors=True) as home:
        _cut_off_from_real_services()
        os.environ["EVALHUB_HOME"] = home
        show("Scoring a month of scripted runs…")
        open_store("evalhub.demo.settings")
        # These need Django set up, and Django needs the environment above.
        from evalhub.demo.endpoint import start_endpoint
        from evalhub.demo.story import fill
        from evalhub.demo.urls import sign_in_path
        from evalhub.site.embedded import embedded_worker, start_scheduler

        server, url = _listen(port)
        endpoint = start_endpoint()
        os.environ["OPENAI_BASE_URL"] = f"{endpoint}/v1"
        with embedded_worker():
            users = fill(endpoint)
            start_scheduler()
            links = [f"  {user.username:<11} {url}{sign_in_path(user)}" for user in users]
            show(
                "\n".join(["Open a link to sign in. Start as the lead.", *links, "All data is scripted. Ctrl-C stops."])
            )
            server.run()


def _cut_off_from_real_services() -> None:
    for name in list(os.environ):
        if name.startswith(("EVALHUB_", "OPENAI_")) or name in {"DATABASE_URL", "REDIS_URL"}:
            del os.environ[name]
    os.environ["no_proxy"] = "*"


def _listen(port: int | None) -> tuple[Any, str]:
    from evalhub.site.server import listen

    try:
        return listen("127.0.0.1", USUAL_PORT if port is None else port)
    except UserError:
        if port is not None:
            raise
        return listen("127.0.0.1", 0)
