"""What to fix first: topics by their unhappy users in the last seven days, and by growth over the seven before."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, JSONField, Q, QuerySet, Sum, TextField, Value
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, NullIf
from django.utils import timezone

from evalhub.core.days import midnight
from evalhub.models import Case, Project
from feedback import drafts
from feedback.models import Draft, Topic

SHOWN = 20
WEEK = timedelta(days=7)


@dataclass(frozen=True)
class TopicSize:
    topic: Topic
    drafts: int
    complaints: int
    users: int | None  # None for a week with no feedback at all
    users_before: int | None

    @property
    def growth(self) -> int | None:
        return None if self.users is None or self.users_before is None else self.users - self.users_before


def ranked_topics(project: Project, waiting: QuerySet[Draft], *, by_growth: bool = False) -> list[TopicSize]:
    sizes = waiting.exclude(topic=None).values_list("topic").annotate(n=Count("*"), weight=Sum("complaints"))
    if not sizes:
        return []
    now, before = (_unhappy_users(project, weeks_ago) for weeks_ago in (0, 1))

    def rank(size: tuple[int, int, int]) -> tuple[int, ...]:
        pk, count, complaints = size
        users = (now or {}).get(pk, 0)
        growth = users - (before or {}).get(pk, 0) if now is not None else 0
        return *((growth, users) if by_growth else (users, growth)), complaints, count, -pk

    first = sorted(sizes, key=rank, reverse=True)[:SHOWN]
    topics = Topic.objects.select_related("covered_by").in_bulk([pk for pk, *_ in first])
    return [
        TopicSize(topics[pk], count, complaints, *(None if week is None else week.get(pk, 0) for week in (now, before)))
        for pk, count, complaints in first
        if pk in topics
    ]


def _unhappy_users(project: Project, weeks_ago: int) -> dict[int, int] | None:
    """By topic. Accepting a draft fixes nothing, so its users still count. A complaint with no user id is one user."""
    zone = project.config.zone
    end = midnight(timezone.localdate(timezone=zone) + timedelta(days=1), zone) - weeks_ago * WEEK
    events = project.feedback_events.filter(occurred_at__gte=end - WEEK, occurred_at__lt=end)
    if not events.exists():
        return None
    complaints = events.filter(flagged=True, case__draft__topic__isnull=False).exclude(
        case__status=Case.Status.REJECTED
    )
    user_id = Cast(KeyTextTransform("user_id", Cast("record", JSONField())), TextField())
    users = Count("user", distinct=True) + Count("pk", filter=Q(user__isnull=True))
    by_topic = complaints.alias(user=NullIf(user_id, Value(""), output_field=TextField()))
    return dict(by_topic.values_list("case__draft__topic").annotate(users=users))


def typical_drafts(project: Project, topics: list[Topic]) -> dict[Topic, int]:
    """For each topic, the most typical draft that still waits."""
    listed = Draft.objects.filter(pk__in=[pk for topic in topics for pk in topic.typical])
    waiting = dict(listed.filter(case__status=Case.Status.DRAFT).values_list("pk", "topic"))

    def typical(topic: Topic) -> int | None:
        others = drafts.queue(project).filter(topic=topic).order_by("-complaints", "pk").values_list("pk", flat=True)
        return next((pk for pk in topic.typical if waiting.get(pk) == topic.pk), None) or others.first()

    return {topic: pk for topic in topics if (pk := typical(topic))}
