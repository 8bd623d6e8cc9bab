"""The web app on waitress."""

from typing import Any

import waitress
from django.conf import settings

from evalhub.core.limits import MAX_UPLOAD_BYTES
from evalhub.core.messages import UserError
from evalhub.site.wsgi import application

EVERY_ADDRESS = {"0.0.0.0", "::"}


def listen(host: str, port: int) -> tuple[Any, str]:
    """Returns the server, not yet serving, and the address at which people reach it."""
    name = f"[{host}]" if ":" in host else host
    if not settings.PUBLIC_URL:
        settings.ALLOWED_HOSTS.append("*" if host in EVERY_ADDRESS else name)
    try:
        server = waitress.create_server(
            application,
            host=host,
            port=port,
            ident="EvalHub",
            url_scheme="https" if settings.PUBLIC_URL.startswith("https://") else "http",  # a proxy has ended the TLS
            threads=8,
            connection_limit=500,  # a browser keeps six open
            asyncore_use_poll=True,
            max_request_body_size=MAX_UPLOAD_BYTES,
        )
    except (OSError, ValueError) as error:
        raise UserError("server.cannot_listen", host=host, port=port, cause=str(error)) from error
    shown = "127.0.0.1" if host in EVERY_ADDRESS else name
    return server, settings.PUBLIC_URL or f"http://{shown}:{getattr(server, 'effective_port', port)}"
