"""Regular expressions that users write, with limits on compiling and matching so that none can hang the process."""

import time
from functools import lru_cache

import regex

from evalhub.core.messages import UserError

MAX_SECONDS = 1.0
SECONDS_A_CALL = 0.002  # more, so that a long trace does not run out of time on ordinary checks
MAX_REPEATS = 100_000
_COMMENT = r"\(\?#[^)]*+\)?"
_ATOM = r"(\\.|\[\^?\]?(?:\\.|[^\]])*+\]?|.)"  # an escape, a set or one character
_TOKEN = regex.compile(f"{_COMMENT}|{_ATOM}", regex.DOTALL)
_VERBOSE_TOKEN = regex.compile(rf"{_COMMENT}|\s|#[^\n]*|{_ATOM}", regex.DOTALL)
_PART = regex.compile(r"(?P<repeat>[+*?]|\{0*+(?P<least>[0-9]{0,12})(?:,[0-9]*+)?\})|.", regex.DOTALL)


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> regex.Pattern:
    if max(_unrolled_size(pattern, verbose=verbose) for verbose in (False, True)) > MAX_REPEATS + len(pattern):
        raise UserError("pattern.too_large", pattern=pattern, limit=MAX_REPEATS)
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, ValueError) as error:
        raise UserError("pattern.invalid", pattern=pattern, problem=str(error)) from None


def new_deadline(calls: int = 0) -> float:
    """For all matches in one trace. A limit for each match would add up."""
    return time.thread_time() + MAX_SECONDS + calls * SECONDS_A_CALL


def found(pattern: str, text: str, deadline: float) -> bool:
    """Raises TimeoutError if the deadline passes first."""
    if (seconds := deadline - time.thread_time()) <= 0:
        raise TimeoutError
    return compile_pattern(pattern).search(text, timeout=seconds) is not None


def _unrolled_size(pattern: str, *, verbose: bool) -> int:
    """Compiling copies a repeated part once more than its least count, so nested repeats multiply."""
    tokens = [token for token in (_VERBOSE_TOKEN if verbose else _TOKEN).findall(pattern) if token]
    # One character for each token, so that a count is whole again where spaces or comments stood in it.
    skeleton = "".join(token if len(token) == 1 else "a" for token in tokens)
    groups, last = [0], 0  # the size so far of each open group, and of the part that a repeat would copy
    for part in _PART.finditer(skeleton):
        if part[0] == "(":
            groups.append(0)
            last = 0
        elif part["repeat"]:
            copies = 1 if part["repeat"] == "+" else 0 if part["repeat"] == "{1}" else int(part["least"] or 0)
            groups[-1] += last * copies
            last = 0
        else:
            last = 1 + (groups.pop() if part[0] == ")" and len(groups) > 1 else 0)
            groups[-1] += last
        if groups[-1] > MAX_REPEATS + len(pattern):
            break
    return sum(groups)
