"""Figures that take every result of a run to compute, saved for as long as nothing that they rest on changes."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

from django.db import DatabaseError, transaction
from pydantic import TypeAdapter

from evalhub.common.bulk import insert_many
from evalhub.core.values import digest
from evalhub.models import Run, SavedFigures

T = TypeVar("T")

logger = logging.getLogger(__name__)


def saved(shape: type[T], compute: Callable[[], T], run: Run, base: Run | None = None, *, settings: Any = None) -> T:
    """``compute`` may read only these runs' results and what ``settings`` stands for, and gives no user's words.

    Results change only if their run finishes again or is erased. Both are in the basis, which is taken before anything
    is computed. So stale figures are never read, even if a change comes while they are being saved.
    """
    runs = [run, base] if base else [run]
    if any(one.status != Run.Status.FINISHED or one.kind == Run.Kind.WATCH for one in runs):
        return compute()  # a judge watch loses its results with the runs that they came from
    name = f"{shape.__name__} {base.pk}" if base else shape.__name__
    states = [[one.name, str(one.finished_at), str(one.erased_at)] for one in runs]
    basis, adapter = digest([_release(), states, settings]), _adapter(shape)
    for text in SavedFigures.objects.filter(run=run, name=name, basis=basis).values_list("figures", flat=True):
        found: T = adapter.validate_json(text)
        return found
    computed = compute()
    _save(SavedFigures(run=run, base=base, name=name, basis=basis, figures=adapter.dump_json(computed).decode()))
    return computed


def _save(figures: SavedFigures) -> None:
    """The page is still shown if the disk is full, or the run has just been deleted."""
    try:
        with transaction.atomic():
            insert_many([figures], unique=["run", "name"], update=["basis", "figures"])
    except DatabaseError as error:
        logger.warning("A run's figures were not saved: %s", error)


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@cache
def _release() -> str:
    return version("evalhub")
