from collections.abc import Callable
from itertools import chain, count

from evalhub.formats.messages import Refusal


def clean_name(name: str, *, limit: int) -> str:
    """The name of a project, suite, run, branch or key, without the spaces round it."""
    name = " ".join(name.split())
    if not name or len(name) > limit or not name.isprintable():
        raise Refusal("name.invalid", limit=limit)
    return name


def first_free(stem: str, is_taken: Callable[[str], bool]) -> str:
    """The stem itself, or the first of stem-2, stem-3 and so on."""
    return next(name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if not is_taken(name))
