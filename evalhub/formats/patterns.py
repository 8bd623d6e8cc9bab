"""Regular expressions that users write. None of them can hang the process, in compiling or in matching."""

import math
from functools import lru_cache

import regex

from evalhub.formats.messages import Refusal

MAX_SECONDS = 1.0
MAX_REPEATS = 20_000
_COUNTED_REPEAT = regex.compile(r"(\)\s*)?\{(\d{1,12})[,}]")


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> regex.Pattern:
    if _repeats(pattern) > MAX_REPEATS:
        raise Refusal("pattern.too_large", pattern=pattern, limit=MAX_REPEATS)
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, ValueError) as error:
        raise Refusal("pattern.invalid", pattern=pattern, problem=str(error)) from None


def found(pattern: str, text: str) -> bool:
    """Raises TimeoutError where the match takes too long to tell."""
    return compile_pattern(pattern).search(text, timeout=MAX_SECONDS) is not None


def _repeats(pattern: str) -> int:
    """At most how often a part is copied: compiling unrolls counted repeats, and nested ones multiply."""
    counts = [(bool(group), int(count) or 1) for group, count in _COUNTED_REPEAT.findall(pattern)]
    innermost = max((count for of_group, count in counts if not of_group), default=1)
    return innermost * math.prod(count for of_group, count in counts if of_group)
