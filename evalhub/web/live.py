"""The Traces page: what production has sent."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.pages import page_of, site_url, user_errors_on
from evalhub.core.records.turns import session_turns
from evalhub.live.search import KINDS, count_days, count_traces, find_traces
from evalhub.live.sessions import MAX_TRACES, traces_of_session
from evalhub.live.spans import recent_rejections
from evalhub.models import Role, Run
from feedback.triage import draft_from_session

WEEK = timedelta(days=6)  # with both ends
LABELS = {
    "failed": _("Failed"),
    "passed": _("Passed"),
    "unscored": _("Unscored"),
    "waiting": _("Waiting"),
    "judged": _("Judged"),
    "incomplete": _("Incomplete"),
}


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    default_validators = [MinValueValidator(date(1900, 1, 1)), MaxValueValidator(date(2999, 12, 31))]


class TraceFilter(forms.Form):
    q = forms.CharField(label=_("Search"), max_length=200, required=False, widget=forms.SearchInput)
    since = DayField(label=_("From"), required=False)
    until = DayField(label=_("To"), required=False)
    show = forms.ChoiceField(choices=LABELS, required=False, widget=forms.HiddenInput)

    def days(self, latest: date) -> tuple[date, date]:
        """By default, the week that ends with the latest trace."""
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        until = until or max(latest, since or latest)
        return min(since or until - WEEK, until), max(since or until, until)


@project_view(Role.LEAD)
def traces(request: ProjectRequest) -> HttpResponse:
    project, form = request.project, TraceFilter(request.GET)
    latest = project.live_traces.aggregate(latest=Max("started_at"))["latest"]
    context: dict[str, Any] = {
        "latest": latest,
        "form": form,
        "address": site_url(request),
        "rejections": recent_rejections(project),
        "spans_waiting": project.spans.filter(waiting=True).count(),
        "paused": project.runs.filter(kind=Run.Kind.LIVE, branch="", status=Run.Status.PAUSED).order_by("-pk")[:3],
    }
    if latest and form.is_valid():
        with user_errors_on(form):
            context |= _listing(request, form, timezone.localdate(latest))
    return render(request, "live/traces.html", context)


@project_view(Role.LEAD)
def session(request: ProjectRequest, pk: int) -> HttpResponse:
    """Reached by one of its results, so that no address holds a session's id."""
    opened = get_object_or_404(request.project.live_traces.exclude(session_id=""), result=pk)
    found = traces_of_session(opened)
    results = [trace.result for trace in found[:MAX_TRACES]]
    if request.method == "POST":
        with user_errors_on(request):
            case = draft_from_session(request.project, [result.trace.record for result in results if result.trace])
            return redirect("feedback:draft", request.project.slug, case.pk)
    turns = session_turns(result.trace_record for result in results)
    context = {
        "opened": opened,
        "total": found.count(),
        "turns": list(zip(results, turns, strict=True)),
        "has_several_users": len({result.trace_record.user_id for result in results} - {""}) > 1,
    }
    return render(request, "live/session.html", context)


def _listing(request: ProjectRequest, form: TraceFilter, latest: date) -> dict[str, Any]:
    (since, until), words, show = form.days(latest), form.cleaned_data["q"], form.cleaned_data["show"]
    found = find_traces(request.project, since, until, words)
    # Before `show`, or the failures alone would have a pass rate.
    counts = count_traces(found) if words else count_days(request.project, since, until)
    shown = found.filter(KINDS[show]) if show else found
    listed = shown.select_related("result").defer("search_text", "result__checks").order_by("-started_at", "-pk")
    return {
        "form": TraceFilter(initial={"q": words, "since": since, "until": until, "show": show}),
        "counts": counts,
        "show": show,
        "tabs": [(name, label, getattr(counts, name)) for name, label in LABELS.items()],
        "page": page_of(request, listed, count=getattr(counts, show or "total")),
    }
