"""The failure types that people put on their ratings."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Count, Q

from evalhub.core.values import folded, one_line
from evalhub.models import FailureType, Project, User
from reviews.models import Rating, ReviewItem

MAX_NAME = 80


def offered_types(item: ReviewItem, reviewer: User) -> list[FailureType]:
    """In a fixed order, so that each keeps its key. A type that others gave only to this item would reveal that."""
    here = Q(ratings__item__trace=item.trace_id)
    types = FailureType.objects.filter(project=item.project_id).annotate(
        theirs=Count("ratings", filter=here & ~Q(ratings__reviewer=reviewer)), uses=Count("ratings")
    )
    return [each for each in types.order_by("pk") if each.rule_cause or not 0 < each.theirs == each.uses]


def type_named(project: Project, name: str) -> FailureType:
    """Call it under the project's lock. A name that differs only in letter case or spacing is the same type."""
    name = one_line(name)[:MAX_NAME]
    same = (each for each in project.failure_types.all() if folded(each.name) == folded(name))
    return next(same, None) or project.failure_types.create(name=name)


def tag_fields(item: ReviewItem, reviewer: User, rating: Rating | None, sent: Mapping[str, Any]) -> dict[str, Any]:
    """For the workbench. ``sent`` is a form that was refused, and comes back as it was."""
    stored = list(rating.failure_types.values_list("pk", flat=True)) if rating else []
    chosen = _chosen(sent) if sent else stored
    return {
        "failure_types": [(each, each.pk in chosen) for each in offered_types(item, reviewer)],
        "stored_types": " ".join(map(str, stored)),
        "new_type": sent.get("new_type", ""),
    }


def save_tags(item: ReviewItem, reviewer: User, sent: Mapping[str, Any]) -> None:
    """Only what the reviewer changed, since a lead may have tagged the rating after the page was shown."""
    before, chosen = _ids(str(sent.get("stored_types", "")).split()), _chosen(sent)
    name = one_line(sent.get("new_type", ""))
    if before != chosen or name:
        tags = item.ratings.get(reviewer=reviewer).failure_types
        tags.remove(*before - chosen)
        tags.add(*item.project.failure_types.filter(pk__in=chosen - before))
        if name:
            tags.add(type_named(item.project, name))


def _chosen(sent: Mapping[str, Any]) -> set[int]:
    return _ids(name.removeprefix("type_") for name in sent if name.startswith("type_"))


def _ids(texts: Iterable[str]) -> set[int]:
    return {int(text) for text in texts if text.isdecimal() and len(text) < 18}
