"""Errors in recording are logged, and are never raised in the agent."""

import logging
import sysconfig
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalhub.core.messages import Message, message

QUIET_SECONDS = 60

_NOT_THE_AGENT = ("<", str(Path(__file__).parent), *map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]))
_log = logging.getLogger("evalhub.sdk")
_last_warned: dict[str, float] = {}


def warn(message: Message) -> None:
    """Once a minute for each kind, so that an unreachable server does not fill the agent's log."""
    now = time.monotonic()
    if now - _last_warned.get(message.code, -QUIET_SECONDS) >= QUIET_SECONDS:
        _last_warned[message.code] = now
        _log.warning("%s", message)


@contextmanager
def log_exceptions() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn(message("sdk.fault", cause=describe(error)))


def describe(error: BaseException) -> str:
    try:
        detail = str(error)
    except Exception:
        detail = ""
    return f"{type(error).__name__}: {detail}" if detail else type(error).__name__


def describe_crash(error: BaseException) -> str:
    """The error, with the last file and line of the traceback that is in the agent's own code."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    own = next((frame for frame in frames if not frame.filename.startswith(_NOT_THE_AGENT)), None)
    return f"{describe(error)} ({Path(own.filename).name}, line {own.lineno})" if own else describe(error)
