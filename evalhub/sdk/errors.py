"""Errors in recording are logged, and are never raised in the agent."""

import logging
import sysconfig
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

QUIET_SECONDS = 60

_NOT_THE_AGENT = ("<", str(Path(__file__).parent), *map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]))
_log = logging.getLogger("evalhub.sdk")
_last_warned: dict[str, float] = {}


class LoadError(Exception):
    """The user's function cannot be loaded. The runner words it, from a code in EvalHub's catalogue."""

    def __init__(self, code: str, /, **params: Any) -> None:
        super().__init__(code, params)
        self.code, self.params = code, params


def warn(template: str, *values: object) -> None:
    """Once a minute for each template, so that an unreachable server does not fill the agent's log."""
    now = time.monotonic()
    if now - _last_warned.get(template, -QUIET_SECONDS) >= QUIET_SECONDS:
        _last_warned[template] = now
        _log.warning(template, *values)


@contextmanager
def log_exceptions() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn("EvalHub could not record part of a trace: %s", describe(error))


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
