from collections.abc import Iterator
from itertools import count

from evalhub.formats.messages import Refusal


def clean_name(name: str, *, limit: int) -> str:
    """The name of a project, suite, run, branch or key, without the spaces round it."""
    name = " ".join(name.split())
    if not name or len(name) > limit or not name.isprintable():
        raise Refusal("name.invalid", limit=limit)
    return name


def numbered(stem: str) -> Iterator[str]:
    """Names to try until one is free."""
    yield stem
    yield from (f"{stem}-{n}" for n in count(2))
