"""Reusing a judge's stored replies, for as long as the judge is believed to be unchanged."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from evalhub.core.scoring.reply import Attempt
from evalhub.models import JudgeCall, Result, Run
from evalhub.models.drift import Incident, JudgeCheck

# A judge that has just changed may change back, so its replies are not reused for this long.
DISTRUST = timedelta(days=14)


def reusable_replies(run: Run, cache_keys: Collection[str]) -> dict[str, Attempt]:
    """By question. A judge watch exists to ask again, so it neither takes replies nor gives them."""
    if run.kind == Run.Kind.WATCH:
        return {}
    # Not a join, which SQLite would start from the project, and so read every call that it has ever made.
    ours = Result.objects.filter(pk=OuterRef("result"), run__project=run.project_id)
    ours = ours.exclude(run=run).exclude(run__kind=Run.Kind.WATCH)
    return trusted_replies(run.project_id, JudgeCall.objects.filter(Exists(ours)), cache_keys)


def trusted_replies(project_id: int, calls: QuerySet[Any], cache_keys: Collection[str]) -> dict[str, Attempt]:
    """By question, from these stored calls of the project."""
    if not cache_keys or _judge_has_just_changed(project_id):
        return {}
    calls = calls.filter(cache_key__in=cache_keys)
    if expiry := JudgeCheck.objects.filter(run__project=project_id).aggregate(at=Max("replies_expire_at"))["at"]:
        calls = calls.filter(created_at__gt=expiry)
    # The oldest reply is used, so that marks stay stable.
    return dict(calls.order_by("-pk").values_list("cache_key", "attempt"))


def _judge_has_just_changed(project_id: int) -> bool:
    return Incident.objects.filter(
        found_in__project=project_id,
        found_in__finished_at__gt=timezone.now() - DISTRUST,
        cause__in=[Incident.Cause.JUDGE, Incident.Cause.BOTH],
        ended_in=None,
    ).exists()
