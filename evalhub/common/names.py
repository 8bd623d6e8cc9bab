from itertools import chain, count

from django.db.models import QuerySet

from evalhub.core.messages import UserError


def clean_name(name: str, *, limit: int) -> str:
    """The name of a project, suite, run, branch or key, without the spaces round it."""
    name = " ".join(name.split())
    if not name or len(name) > limit or not name.isprintable():
        raise UserError("name.invalid", limit=limit)
    return name


def first_free(stem: str, rows: QuerySet, field: str = "name") -> str:
    """The stem itself, or the first of stem-2, stem-3 and so on that none of these rows has, in any letter case."""
    taken = {name.casefold() for name in rows.filter(**{f"{field}__istartswith": stem}).values_list(field, flat=True)}
    return next(name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name.casefold() not in taken)
