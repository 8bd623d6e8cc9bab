"""The queue of drafts, and decisions about it."""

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
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import check_version, locked
from evalhub.common.pages import page_of, posted, redirect_to_next, user_errors_on
from evalhub.core.days import midnight
from evalhub.models import Case, Project, Result, Role, Suite
from feedback import drafts, health, topics, triage
from feedback.forms import AcceptForm, DecisionForm, PointsForm, SearchForm
from feedback.models import Draft, FeedbackEvent, FeedbackImport
from feedback.sources import missing_days, unresolved_failures
from feedback.triage import propose_points, save_points

Status = FeedbackImport.Status


@dataclass(frozen=True)
class Card:
    draft: Draft
    complaint: FeedbackEvent | None  # the latest
    size: topics.TopicSize | None = None


@project_view(Role.LEAD)
def largest_topics(request: ProjectRequest) -> HttpResponse:
    project = request.project
    topics.regroup_if_quick(project)
    waiting = drafts.queue(project)
    sizes = topics.largest_topics(waiting)
    typical = topics.typical_drafts(project, [size.topic for size in sizes])
    shown: dict[int, topics.TopicSize | None] = {typical[size.topic]: size for size in sizes if size.topic in typical}
    if places := topics.SHOWN - len(shown):
        shown |= dict.fromkeys(waiting.filter(topic=None).order_by("-complaints").values_list("pk", flat=True)[:places])
    context = {
        "cards": _cards(shown),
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
    return render(request, "feedback/drafts.html", context)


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
            form, proposed = PointsForm(case, {"points": "\n".join(points)}), True
    complaints = case.feedback_events.filter(flagged=True).order_by("-occurred_at")
    context = {
        "case": case,
        "form": form,
        "proposed": proposed,
        "complaints": complaints[:5],
        "count": complaints.count(),
    }
    return render(request, "feedback/draft.html", context | _suites(request))


def _save_draft(request: ProjectRequest, case: Case, form: PointsForm) -> HttpResponse:
    project = request.project
    save_points(project, case, form.cleaned_data["points"], request.user)
    if "edit" in request.POST:
        return redirect(reverse("edit_case", args=[project.slug, case.pk], query={"next": request.get_full_path()}))
    if "accept" in request.POST:
        _accept(request, project.cases.filter(pk=case.pk), form.cleaned_data["suite"])
    return _back(request)


@require_POST
@project_view(Role.LEAD)
@locked
def decide(request: ProjectRequest) -> HttpResponse:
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
    with user_errors_on(request):
        match form.cleaned_data["action"]:
            case "accept":
                _accept(request, cases, form.cleaned_data["suite"])
            case "reject":
                count = triage.reject(project, cases)
                _report(request, count, ngettext("Rejected %(count)s draft.", "Rejected %(count)s drafts.", count))
            case "merge":
                count = triage.merge(project, cases, form.cleaned_data["into"])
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
        _accept(request, request.project.cases.filter(pk=pk), form.cleaned_data["suite"])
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


def _cards(sizes: Mapping[int, topics.TopicSize | None]) -> list[Card]:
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


def _suites(request: ProjectRequest) -> dict[str, Any]:
    """The choice follows the person from page to page, and starts at the one that they last accepted into."""
    names = list(request.project.suites.values_list("name", flat=True)) or [Suite.DEFAULT]
    wishes = [request.POST.get("suite"), request.GET.get("suite"), request.session.get("feedback_suite"), Suite.DEFAULT]
    return {"suites": names, "suite": next((wish for wish in wishes if wish in names), names[0])}


def _accept(request: ProjectRequest, cases: QuerySet[Case], suite: str) -> None:
    suite = request.session["feedback_suite"] = suite or _suites(request)["suite"]
    count = triage.accept(request.project, cases, suite)
    text = ngettext(
        "Accepted %(count)s case into %(suite)s. It will not block a release until it has passed once.",
        "Accepted %(count)s cases into %(suite)s. None will block a release until it has passed once.",
        count,
    )
    _report(request, count, text, suite=suite)


def _report(request: ProjectRequest, count: int, text: str, **details: str) -> None:
    if count:
        messages.success(request, text % {"count": count, **details})
    else:
        messages.warning(
            request, _("Nothing was changed. Either no draft was selected, or the list changed after you opened it.")
        )


def _back(request: ProjectRequest, default: Case | None = None) -> HttpResponse:
    return redirect_to_next(request, default or reverse("feedback:triage", args=[request.project.slug]))
