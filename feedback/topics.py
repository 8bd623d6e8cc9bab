"""Putting drafts into topics, which keep their identity from one grouping to the next."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Left
from django.utils import timezone

from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import project_transaction
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import ERASED
from evalhub.models import Case, Project
from feedback import drafts, naming
from feedback.models import Draft, FeedbackImport, Grouping, Topic
from feedback.parsing.topic_names import LONGEST_QUESTION
from feedback.ranking import SHOWN, ranked_topics

if TYPE_CHECKING:
    from feedback.parsing.topics import Group

QUICK_TO_GROUP = 2000
MOST_EMBEDDED = 20_000  # their vectors are in memory together
REMEMBERED = timedelta(days=30)  # a draft that was decided on keeps its topic alive this long after its last complaint
LONG_REST, SHORT_REST = timedelta(minutes=10), timedelta(seconds=20)


class Question(NamedTuple):
    draft: int
    complaints: int
    topic: int | None
    text: str


def regroup(project: Project) -> None:
    """Does nothing unless there is a reason. Of two callers, the one that takes the reason away does the work."""
    model, grouping = project.config.models.embedding, Grouping.objects.filter(project=project)
    reasons = Draft.objects.filter(grouped=False, case__project=project).update(grouped=True)
    reasons += grouping.filter(~Q(model=model) | Q(unfinished=True)).update(model=model, unfinished=False)
    if not reasons:
        return
    Grouping.objects.update_or_create(project=project, defaults={"model": model, "grouped_at": timezone.now()})
    finished = False
    try:
        finished = _group(project)
    finally:
        if not finished:
            grouping.update(unfinished=True)


def regroup_if_quick(project: Project) -> None:
    """For a page, which must not wait for a model."""
    if not project.config.models.embedding and _is_short(project):
        regroup(project)


def regroup_due() -> None:
    """Not during an import, and not for every single row that arrives through the API."""
    projects = Project.objects.annotate(
        has_new=Exists(Draft.objects.filter(grouped=False, case__project=OuterRef("pk")))
    )
    projects = projects.exclude(feedback_imports__status=FeedbackImport.Status.RUNNING)
    groupings = Grouping.objects.in_bulk()
    for project in projects.filter(Q(has_new=True) | Q(pk__in=Grouping.objects.values("project"))):
        last, model = groupings.get(project.pk), project.config.models.embedding
        if not last or last.model != model:
            regroup(project)
        elif project.has_new or last.unfinished:
            is_awaited = model and not last.problem and (last.unfinished or _is_short(project))
            if last.grouped_at < timezone.now() - (SHORT_REST if is_awaited else LONG_REST):
                regroup(project)


def _is_short(project: Project) -> bool:
    return not drafts.queue(project)[QUICK_TO_GROUP:].exists()


def _group(project: Project) -> bool:
    """False if it must be done again."""
    from feedback.parsing.topics import group_by_topic  # scikit-learn is slow to load

    grouping, questions = Grouping.objects.filter(project=project), _questions(project)
    active = project.cases.filter(status=Case.Status.ACTIVE, current__isnull=False)
    cases = dict(active.values_list("pk", Left("current__input", LONGEST_QUESTION)))
    meanings = problem = None
    if project.config.models.embedding and questions:
        from feedback.embeddings import Embedder  # and so is openai

        embedder = Embedder(project)
        try:
            similarity = embedder.similarity_range()
            latest = {each.draft: each.text for each in questions[-MOST_EMBEDDED:] if each.text.strip()}
            if (vectors := embedder.vectors_of(latest, similarity.dimensions)) is None:
                grouping.update(problem=None)
                return False
            questions = [each for each in questions if each.draft in vectors]
            meanings = [vectors[each.draft] for each in questions], similarity
        except UserError as error:
            problem = error.message
    texts, weights = [each.text for each in questions], [each.complaints for each in questions]
    groups = group_by_topic(texts, weights, list(cases.values()), meanings)

    with project_transaction(project.pk):
        grouping.update(problem=problem, naming_problem=None)
        if len(drafts.with_text([each.draft for each in questions])) < len(questions):  # erased or deleted meanwhile
            return False
        if problem:
            _add_to_topics(project, groups, questions, list(cases))
        else:
            _replace_topics(project, groups, questions, list(cases))
    if meanings and project.config.models.primary_judge:
        _name_the_first(project, questions)
    return not problem


def _questions(project: Project) -> list[Question]:
    """Those heard last come last."""
    alive = Q(topic__isnull=False, last_heard_at__gte=timezone.now() - REMEMBERED) | Q(
        topic__named_by=Topic.Namer.PERSON
    )
    listed = Draft.objects.filter(Q(case__status=Case.Status.DRAFT) | alive, case__project=project)
    listed = listed.filter(case__current__isnull=False).exclude(case__current__input=ERASED)
    rows = listed.values_list("pk", "complaints", "topic", Left("case__current__input", LONGEST_QUESTION))
    return [Question(*row) for row in rows.order_by("last_heard_at", "pk")]


def _replace_topics(project: Project, groups: list["Group"], questions: list[Question], cases: list[int]) -> None:
    """Each group continues the topic that it shares most drafts with. A topic that a person named is never lost."""
    old = project.feedback_topics.in_bulk()
    shared = Counter((n, questions[place].topic) for n, group in enumerate(groups) for place in group.members)
    continued: dict[int, Topic] = {}
    for (n, pk), _ in shared.most_common():
        if pk in old and n not in continued:
            continued[n] = old.pop(pk)
    kept = {pk for pk, topic in old.items() if topic.named_by == Topic.Namer.PERSON}
    project.feedback_topics.filter(pk__in=old.keys() - kept).delete()

    placed: set[int] = set()
    for n, group in enumerate(groups):
        if members := [questions[place] for place in group.members if questions[place].topic not in kept]:
            _fill(continued.get(n) or Topic(project=project), group, members, questions, cases)
            placed.update(each.draft for each in members)
    _move([each for each in questions if each.draft not in placed and each.topic not in kept], None)


def _add_to_topics(project: Project, groups: list["Group"], questions: list[Question], cases: list[int]) -> None:
    """While the embedding model fails, no draft leaves its topic. New ones join those that they share words with."""
    known = project.feedback_topics.in_bulk()
    for group in groups:
        members = [questions[place] for place in group.members]
        if topics := Counter(each.topic for each in members if each.topic in known):
            topic = known[topics.most_common(1)[0][0]]
            _move([each for each in members if each.topic not in known], topic.pk)
        else:
            _fill(Topic(project=project), group, members, questions, cases)


def _fill(topic: Topic, group: "Group", members: list[Question], questions: list[Question], cases: list[int]) -> None:
    if topic.named_by == Topic.Namer.WORDS:
        topic.name, topic.named_from = group.name, naming.keys_of([questions[group.named_after].text])
    topic.typical = [each.draft for each in members[:SHOWN]]
    accepted = {each.draft for each in members}.intersection(cases)
    topic.covered_by_id = min(accepted, default=None if group.covered_by is None else cases[group.covered_by])
    topic.save()
    _move(members, topic.pk)


def _move(questions: Sequence[Question], topic: int | None) -> None:
    for batch in in_batches(each.draft for each in questions if each.topic != topic):
        Draft.objects.filter(pk__in=batch).update(topic=topic)


def _name_the_first(project: Project, questions: list[Question]) -> None:
    """Only topics that a page shows are worth a call, and each is named once."""
    waiting = drafts.queue(project)
    first = [size.topic for order in (False, True) for size in ranked_topics(project, waiting, by_growth=order)]
    unnamed = {topic: None for topic in first if topic.named_by == Topic.Namer.WORDS and len(topic.typical) > 1}
    try:
        if unnamed:
            naming.ask_judge_for_names(project, unnamed, {each.draft: each.text for each in questions})
    except UserError as error:
        Grouping.objects.filter(project=project).update(naming_problem=error.message)
