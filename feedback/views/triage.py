"""The queue of drafts, and decisions about it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from evalhub.cases.cases import main_line
from evalhub.common import audit_log
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import page_of, posted, redirect_to_next, user_errors_on
from evalhub.common.priority import short_batches
from evalhub.core.days import midnight
from evalhub.models import Case, Project, Result, Role, Suite
from feedback import drafts, health, naming, ranking, topics, triage
from feedback.forms import AcceptForm, DecisionForm, PointsForm, SearchForm, TopicForm
from feedback.models import Draft, FeedbackEvent, FeedbackImport, Grouping
from feedback.sources import missing_days, unresolved_failures
from feedback.triage import propose_points, save_expectations

Status = FeedbackImport.Status


@dataclass(frozen=True)
class Card:
    draft: Draft
    complaint: FeedbackEvent | None  # the latest
    size: ranking.TopicSize | None = None


@project_view(Role.LEAD)
def ranked_topics(request: ProjectRequest) -> HttpResponse:
    project = request.project
    topics.regroup_if_quick(project)
    waiting = drafts.queue(project)
    by_growth = request.GET.get("order") == "growth"
    sizes = ranking.ranked_topics(project, waiting, by_growth=by_growth)
    typical = ranking.typical_drafts(project, [size.topic for size in sizes])
    shown: dict[int, ranking.TopicSize | None] = {typical[size.topic]: size for size in sizes if size.topic in typical}
    if places := ranking.SHOWN - len(shown):
        shown |= dict.fromkeys(waiting.filter(topic=None).order_by("-complaints").values_list("pk", flat=True)[:places])
    context = {
        "cards": _cards(shown),
        "first": sizes[0] if sizes else None,
        "by_growth": by_growth,
        "grouping": Grouping.objects.filter(project=project).first(),
        "queue": waiting.aggregate(drafts=Count("*"), ungrouped=Count("pk", filter=Q(grouped=False))),
        "missing": missing_days(project),
        "failed": unresolved_failures(project.feedback_imports.all()).defer("config").order_by("-pk")[:5],
        "unread": project.feedback_sources.exclude(folder_problem=None),
        "added": health.accepted_this_week(project).count(),
        **_latest_imports(project),
        **_suites(request),
    }
    return render(request, "feedback/triage.html", context)


@project_view(Role.LEAD)
def all_drafts(request: ProjectRequest) -> HttpResponse:
    form, waiting = SearchForm(request.GET), drafts.queue(request.project)
    if not form.is_valid():
        raise BadRequest
    topic = request.project.feedback_topics.filter(pk=form.cleaned_data["topic"]).first()
    if form.cleaned_data["topic"] and not topic:
        messages.info(request, _("New feedback has arrived, so the drafts were grouped into topics again."))
        return redirect("feedback:triage", request.project.slug)
    waiting = waiting.filter(topic=topic) if topic else waiting
    if words := form.cleaned_data["q"]:
        waiting = waiting.filter(case__current__input__icontains=words)
    page = page_of(request, waiting.order_by("-complaints", "-pk").values_list("pk", flat=True))
    context = {"page": page, "cards": _cards(dict.fromkeys(page)), "topic": topic, "q": words, **_suites(request)}
    if topic:
        context |= {"form": TopicForm(topic), "members": _members(request.project.cases.filter(draft__topic=topic))}
    return render(request, "feedback/drafts.html", context)


@require_POST
@project_view(Role.LEAD)
@locked
def rename_topic(request: ProjectRequest, pk: int) -> HttpResponse:
    topic = get_object_or_404(request.project.feedback_topics, pk=pk)
    form = TopicForm(topic, request.POST)
    if not form.is_valid():
        return render(request, "feedback/rename_topic.html", {"topic": topic, "form": form})
    naming.rename(topic, form.cleaned_data["name"])
    topics.regroup_if_quick(request.project)
    messages.success(request, _("Saved."))
    return redirect(reverse("feedback:drafts", args=[request.project.slug], query={"topic": pk}))


def _members(cases: QuerySet[Case]) -> list[int]:
    """A topic gains drafts, and a decision about all of them must not reach any that the page did not count."""
    return list(cases.filter(status=Case.Status.DRAFT).order_by("pk").values_list("pk", flat=True))


@project_view(Role.LEAD)
def one_draft(request: ProjectRequest, pk: int) -> HttpResponseBase:
    """Asking the judge saves nothing, and must not hold the project's lock."""
    return (_draft_page if "propose" in request.POST else locked(_draft_page))(request, pk=pk)


def _draft_page(request: ProjectRequest, pk: int) -> HttpResponse:
    project = request.project
    case = get_object_or_404(main_line(project), pk=pk)
    if request.method != "POST" and case.status not in (Case.Status.DRAFT, Case.Status.REJECTED):
        return redirect(case)
    form, proposed = PointsForm(case, posted(request)), False
    if form.is_valid():
        with user_errors_on(form):
            if "propose" not in request.POST:
                return _save_draft(request, case, form)
            points = dict.fromkeys([*form.cleaned_data["points"], *propose_points(project, case)])
            form, proposed = PointsForm(case, request.POST.dict() | {"points": "\n".join(points)}), True
    complaints = case.feedback_events.filter(flagged=True).order_by("-occurred_at")
    context = {
        "case": case,
        "form": form,
        "proposed": proposed,
        "complaints": (latest := list(complaints[:5])),
        "bad_answer": next((event.record.answer for event in latest if event.record.answer), ""),
        "count": complaints.count(),
    }
    return render(request, "feedback/draft.html", context | _suites(request, case))


def _save_draft(request: ProjectRequest, case: Case, form: PointsForm) -> HttpResponse:
    project = request.project
    save_expectations(project, case, form.cleaned_data["answer"], form.cleaned_data["points"], request.user)
    if "edit" in request.POST:
        return redirect(reverse("edit_case", args=[project.slug, case.pk], query={"next": request.get_full_path()}))
    if "accept" in request.POST:
        _accept(request, project.cases.filter(pk=case.pk), [case.pk], form.cleaned_data["suite"])
    return _back(request)


@require_POST
@project_view(Role.LEAD)
def decide(request: ProjectRequest) -> HttpResponse:
    """A topic can have thousands of drafts, so each batch takes the lock, and changes those that are still drafts."""
    form = DecisionForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    project, cases = request.project, form.chosen(request.project)
    if 0 < (waiting := cases.count()) < len(form.cleaned_data["cases"]):
        text = _(
            "Selected drafts that were not changed, because someone had already accepted, rejected or merged "
            "them: %(count)s."
        )
        messages.warning(request, text % {"count": len(form.cleaned_data["cases"]) - waiting})
    with user_errors_on(request), audit_log.joining_batches():
        members = _members(cases)
        if form.cleaned_data["topic"]:
            check_version(request, members)
        batches = (cases.filter(pk__in=batch) for batch in short_batches(members, rest=True))
        match form.cleaned_data["action"]:
            case "accept":
                _accept(request, cases, members, form.cleaned_data["suite"])
            case "reject":
                count = sum(triage.reject(project, batch) for batch in batches)
                _report(request, count, ngettext("Rejected %(count)s draft.", "Rejected %(count)s drafts.", count))
            case "merge":
                count = sum(triage.merge(project, batch, form.cleaned_data["into"]) for batch in batches)
                _report(request, count, ngettext("Merged %(count)s draft.", "Merged %(count)s drafts.", count))
    return _back(request)


@require_POST
@project_view(Role.LEAD)
@locked
def accept(request: ProjectRequest, pk: int) -> HttpResponse:
    case, form = get_object_or_404(main_line(request.project), pk=pk), AcceptForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    with user_errors_on(request):
        check_version(request, case.status)
        _accept(request, request.project.cases.filter(pk=pk), [pk], form.cleaned_data["suite"])
    return _back(request, case)


@require_POST
@project_view(Role.LEAD)
def from_result(request: ProjectRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(Result, run__in=request.project.runs.loaded(), pk=pk)
    with user_errors_on(request):
        case = triage.draft_from_result(request.project, result)
        if case.status != Case.Status.DRAFT:
            messages.info(request, _("This question already has a case."))
        return redirect("feedback:draft", request.project.slug, case.pk)
    return redirect(result)


def _cards(sizes: Mapping[int, ranking.TopicSize | None]) -> list[Card]:
    # SQLite uses an index for "IN (true)", but not for a bare column.
    latest = FeedbackEvent.objects.filter(case=OuterRef("pk"), flagged__in=[True]).order_by("-occurred_at")
    listed = Draft.objects.select_related("case__current").annotate(latest=Subquery(latest.values("pk")[:1]))
    found = listed.in_bulk(list(sizes))
    complaints = FeedbackEvent.objects.in_bulk([draft.latest for draft in found.values()])
    return [Card(found[pk], complaints.get(found[pk].latest), size) for pk, size in sizes.items() if pk in found]


def _latest_imports(project: Project) -> dict[str, Any]:
    """The totals of today or, if nothing came today, of the last day on which something did."""
    imports = project.feedback_imports.exclude(status__in=[Status.PREVIEW, Status.UNDOING, Status.UNDONE])
    if not (latest := imports.order_by("created_at").last()):
        return {}
    day = timezone.localdate(latest.created_at)
    start = midnight(day, project.config.zone)
    names = ("new", "duplicates", "rejected", "flagged")
    totals = imports.filter(created_at__gte=start).aggregate(**{name: Sum(name) for name in names})
    totals["rows"] = totals["new"] + totals["duplicates"] + totals["rejected"]
    return {"latest": latest, "totals": totals, "is_today": day == timezone.localdate()}


def _suites(request: ProjectRequest, case: Case | None = None) -> dict[str, Any]:
    """The choice follows the person from page to page, and starts at the one that the source remembers.

    Where sources remember different suites it starts empty, which sends each draft to that of its source.
    """
    project = request.project
    names = list(project.suites.values_list("name", flat=True)) or [Suite.DEFAULT]
    if case:
        remembered = set(triage.suites_of_sources(project.cases.filter(pk=case.pk)).values())
    else:
        remembered = set(project.feedback_sources.exclude(suite=None).values_list("suite__name", flat=True))
    by_source = len(remembered) > 1
    wishes = [request.POST.get("suite"), request.GET.get("suite"), *([] if by_source else remembered)]
    unwished = "" if by_source else _usual_suite(request, names)
    return {
        "suites": names,
        "by_source": by_source,
        "suite": next((each for each in wishes if each in names), unwished),
    }


def _usual_suite(request: ProjectRequest, names: list[str]) -> str:
    return next((name for name in [request.session.get("feedback_suite"), Suite.DEFAULT, *names] if name in names), "")


def _accept(request: ProjectRequest, cases: QuerySet[Case], pks: list[int], suite: str) -> None:
    project, by_suite = request.project, defaultdict(list)
    if suite:
        request.session["feedback_suite"], by_suite[suite] = suite, pks
    else:
        usual = _usual_suite(request, list(project.suites.values_list("name", flat=True))) or Suite.DEFAULT
        remembered = triage.suites_of_sources(cases)
        for pk in pks:
            by_suite[remembered.get(pk, usual)].append(pk)
    for name, listed in by_suite.items() or [(suite, [])]:
        count = 0
        for batch in short_batches(listed, rest=True):
            count += (accepted := triage.accept(project, cases.filter(pk__in=batch), name))
            if accepted and suite:
                triage.remember_suite(project, project.cases.filter(pk__in=batch), suite)
        text = ngettext(
            "Accepted %(count)s case into %(suite)s. It will not block a release until it has passed once.",
            "Accepted %(count)s cases into %(suite)s. None will block a release until it has passed once.",
            count,
        )
        _report(request, count, text, suite=name)


def _report(request: ProjectRequest, count: int, text: str, **details: str) -> None:
    if count:
        messages.success(request, text % {"count": count, **details})
    else:
        messages.warning(
            request, _("Nothing was changed. Either no draft was selected, or the list changed after you opened it.")
        )


def _back(request: ProjectRequest, default: Case | None = None) -> HttpResponse:
    return redirect_to_next(request, default or reverse("feedback:triage", args=[request.project.slug]))
