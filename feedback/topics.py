"""The topics of the drafts that wait."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Left
from django.utils import timezone

from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import project_transaction
from evalhub.models import Case, Project
from feedback import drafts
from feedback.models import Draft, FeedbackImport, Topic

SHOWN = 20
QUICK_TO_GROUP = 2000
LONG_QUEUE_RESTS = timedelta(minutes=10)


@dataclass(frozen=True)
class TopicSize:
    topic: Topic
    drafts: int
    complaints: int


def regroup(project: Project) -> None:
    """Does nothing unless new drafts have come. Of two callers, the one that marks them does the work."""
    if not Draft.objects.filter(grouped=False, case__project=project).update(grouped=True):
        return
    try:
        _group(project)
    except BaseException:
        drafts.queue(project).filter(topic=None).update(grouped=False)  # so that the next tick tries again
        raise


def _group(project: Project) -> None:
    from feedback.parsing.topics import LONGEST, group_by_topic

    waiting = (
        drafts.queue(project).order_by("pk").values_list("pk", "complaints", Left("case__current__input", LONGEST))
    )
    active = project.cases.filter(status=Case.Status.ACTIVE, current__isnull=False)
    rows, cases = list(waiting), list(active.values_list("pk", Left("current__input", LONGEST)))
    groups = group_by_topic([text for *_, text in rows], [n for _, n, _ in rows], [text for _, text in cases])
    with project_transaction(project.pk):
        project.feedback_topics.all().delete()
        for group in groups:
            members = [rows[place][0] for place in group.members]
            cover = None if group.covered_by is None else cases[group.covered_by][0]
            topic = project.feedback_topics.create(words=group.words, typical=members[:SHOWN], covered_by_id=cover)
            for batch in in_batches(members):
                Draft.objects.filter(pk__in=batch).update(topic=topic)


def regroup_if_quick(project: Project) -> None:
    if not drafts.queue(project)[QUICK_TO_GROUP:].exists():
        regroup(project)


def regroup_due() -> None:
    """Not during an import, and not for every single row that arrives through the API."""
    due = Project.objects.filter(pk__in=Draft.objects.filter(grouped=False).values("case__project"))
    due = due.exclude(feedback_imports__status=FeedbackImport.Status.RUNNING)
    for project in due.exclude(feedback_topics__created_at__gt=timezone.now() - LONG_QUEUE_RESTS):
        regroup(project)


def largest_topics(waiting: QuerySet[Draft]) -> list[TopicSize]:
    sizes = waiting.exclude(topic=None).values_list("topic").annotate(n=Count("*"), weight=Sum("complaints"))
    largest = list(sizes.order_by("-weight", "-n", "topic")[:SHOWN])
    topics = Topic.objects.select_related("covered_by").in_bulk([pk for pk, *_ in largest])
    return [TopicSize(topics[pk], count, complaints) for pk, count, complaints in largest if pk in topics]


def typical_drafts(project: Project, topics: list[Topic]) -> dict[Topic, int]:
    """For each topic, the most typical draft that still waits."""
    listed = Draft.objects.filter(pk__in=[pk for topic in topics for pk in topic.typical])
    waiting = {pk for pk, status in listed.values_list("pk", "case__status") if status == Case.Status.DRAFT}

    def typical(topic: Topic) -> int | None:
        others = drafts.queue(project).filter(topic=topic).order_by("-complaints", "pk").values_list("pk", flat=True)
        return next((pk for pk in topic.typical if pk in waiting), None) or others.first()

    return {topic: pk for topic in topics if (pk := typical(topic))}
