"""The suite's health, and users' signals over time."""

from django.contrib import messages
from django.db.models import Count, F, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked
from evalhub.common.pages import page_of, posted
from evalhub.models import Case, Role
from feedback import drafts, health, ranking, topics, trends
from feedback.forms import RetirementForm


@project_view(Role.LEAD)
def suite_health(request: ProjectRequest) -> HttpResponse:
    project = request.project
    topics.regroup_if_quick(project)
    added, accepted = health.accepted_this_week(project), health.from_users(project)
    page = page_of(request, accepted.order_by(F("fixed_at").desc(nulls_last=True), "-status_changed_at"), 20)
    context = {
        "added": added.count(),
        "uncovered": ranking.ranked_topics(
            project, drafts.queue(project).exclude(topic__covered_by__status=Case.Status.ACTIVE)
        ),
        "complained_of": health.most_complained_of(project),
        "fixed": accepted.exclude(fixed_at=None).count(),
        "page": page,
        "cases": health.with_verdicts(project, list(page)),
    }
    return render(request, "feedback/health.html", context)


@project_view(Role.LEAD)
@locked
def retirement(request: ProjectRequest) -> HttpResponse:
    project, form = request.project, RetirementForm(posted(request))
    if form.is_valid():
        if form.cleaned_data["action"] == "retire":
            count = health.retire(project, form.cleaned_data["cases"])
            text = ngettext("Retired %(count)s case.", "Retired %(count)s cases.", count)
        else:
            count = health.restore(project, form.cleaned_data["cases"])
            text = ngettext("Reactivated %(count)s case.", "Reactivated %(count)s cases.", count)
        if count:
            messages.success(request, text % {"count": count})
        else:
            messages.warning(
                request, _("Nothing was changed. Either no case was selected, or the list changed after you opened it.")
            )
        return redirect("feedback:retirement", project.slug)
    since = Q(feedback_events__flagged=True, feedback_events__occurred_at__gt=F("status_changed_at"))
    retired = health.retired(project).annotate(complaints=Count("feedback_events", filter=since))
    page = page_of(request, retired.order_by("-complaints", "-status_changed_at", "pk"))
    return render(request, "feedback/retirement.html", {"plan": health.retirement(project), "page": page})


@project_view(Role.LEAD)
def daily_trends(request: ProjectRequest) -> HttpResponse:
    days = trends.recent_days(request.project)
    context = {"days": days[::-1], "names": trends.rate_names(), "charts": trends.charts_of(days) if days else []}
    return render(request, "feedback/trends.html", context)
