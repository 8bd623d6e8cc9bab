"""Where the log goes, and what it leaves out."""

import logging.config
import os
import re
from collections import deque
from datetime import UTC, datetime

from django.conf import settings

SECRET_VARIABLE = re.compile(r"(OPENAI|EVALHUB)_.*(KEY|SECRET|PASSWORD)|PGPASSWORD")
SHORTEST_SECRET = 8  # anything shorter is a placeholder, and could be any word
SECRETS = re.compile(
    r"""
      (?<=://) [^/\s@:]* : [^/\s]+ (?=@)   # the password in an address
    | (?<=/) [\w-]{36,}                    # the token of an invitation or of a password link
    | \b eh_ [\w-]{20,}                    # an API key
    """,
    re.VERBOSE | re.ASCII,
)


latest_errors: deque[tuple[datetime, str, str]] = deque(maxlen=20)  # when, from which logger, and of what kind


class DiscreetFormatter(logging.Formatter):
    """Takes secrets out of the finished line, where a library or a traceback may have put them."""

    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for name, value in os.environ.items():
            if SECRET_VARIABLE.fullmatch(name) and len(value) >= SHORTEST_SECRET:
                line = line.replace(value, "[secret]")
        return SECRETS.sub("[secret]", line)


class ErrorMemory(logging.Handler):
    """For the heartbeat to pass on. It writes nothing itself, because the database may be what failed."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        latest_errors.append((datetime.now(UTC), record.name, type(error).__name__ if error else ""))


def log_to_file() -> None:
    """By way of the settings, which Django applies again when the web app or the worker is loaded."""
    file = {"class": "logging.FileHandler", "filename": settings.HOME / "evalhub.log", "encoding": "utf-8"}
    settings.LOGGING["handlers"]["stderr"] |= file  # type: ignore[index]
    logging.config.dictConfig(settings.LOGGING)
    logging.raiseExceptions = False  # or a full disk would put the log's tracebacks on the screen
