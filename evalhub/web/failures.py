"""Failure types, and the reviewers' notes that they are made from."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.charts import Chart, Point, Slot, chart
from evalhub.common.conflicts import VersionedForm, check_version, locked
from evalhub.common.form_fields import TextField
from evalhub.common.pages import posted, user_errors_on
from evalhub.core.figures import percent
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.scoring.failure_groups import group_of
from evalhub.core.stats.intervals import wilson
from evalhub.core.values import folded, one_line
from evalhub.failures import checks, occurrences, states
from evalhub.failures.occurrences import Share
from evalhub.models import FailureType, Project, Role, RunSummary
from evalhub.monitoring.headlines import latest_runs
from reviews.batches import team_of
from reviews.blindness import note_shown, visible
from reviews.models import Rating
from reviews.tags import MAX_NAME, type_named

EXAMPLES = 10
MOST_NOTES = 1000  # the latest, which are searched and grouped
GROUPS_A_SUITE = 10
ACTIONS = {
    "fix": states.mark_fixed,
    "reopen": states.reopen,
    "check": checks.start_checking,
    "uncheck": checks.stop_checking,
}


class TypeForm(VersionedForm, forms.ModelForm):
    description = TextField(
        label=_("Description"),
        max_length=2000,
        help_text=_("Say what the mistake is. The judge reads the name and this text. Do not quote a customer."),
    )

    class Meta:
        model = FailureType
        fields = ["name", "description", "owner"]
        labels = {"owner": _("Owner")}

    def __init__(self, data: Any, failure: FailureType) -> None:
        super().__init__(data, instance=failure)
        self.fields["owner"].queryset = team_of(failure.project)  # type: ignore[attr-defined]

    def clean_name(self) -> str:
        name, others = (
            one_line(self.cleaned_data["name"]),
            self.instance.project.failure_types.exclude(pk=self.instance.pk),
        )
        if any(folded(other.name) == folded(name) for other in others):
            raise forms.ValidationError(str(UserError("failure.name_taken", name=name)))
        return name


class NewTypeForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME)
    cause = forms.CharField(required=False)


class CommentForm(forms.Form):
    text = TextField(label=_("Comment"), rows=2, required=True, max_length=5000)


@project_view(Role.LEAD)
def type_list(request: ProjectRequest) -> HttpResponse:
    project = request.project
    summaries = _latest_summaries(project)
    shown = Q(ratings__in=visible(Rating.objects.counted().filter(item__project=project)))
    types = project.failure_types.select_related("owner").annotate(
        tags=Count("ratings__item__trace", distinct=True, filter=shown)
    )
    rows = []
    for failure in sorted(types, key=lambda each: (FailureType.State.values.index(each.state), each.name)):
        shares = [share for each in summaries if (share := occurrences.share_in(failure, each.run, each.figures))]
        rows.append((failure, sum(share.found for share in shares), sum(share.n for share in shares)))
    typed = {failure.rule_cause: failure for failure, *_counts in rows}
    groups = [
        (each, group, failure.count, typed.get(group.cause))
        for each in summaries
        for failure in each.figures.failures[:GROUPS_A_SUITE]
        for group in [group_of(failure)]
    ]
    return render(request, "failures/list.html", {"rows": rows, "groups": groups})


@require_POST
@project_view(Role.LEAD)
@locked
def new_type(request: ProjectRequest) -> HttpResponse:
    """From a group of rule failures, or from the notes that are ticked. An existing name adds to that type."""
    project, form = request.project, NewTypeForm(request.POST)
    if not form.is_valid() or not one_line(form.cleaned_data["name"]):
        messages.error(
            request, gettext("Give the failure type a name of up to %(limit)s characters.") % {"limit": MAX_NAME}
        )
        return redirect("notes", project.slug)
    cause = form.cleaned_data["cause"]
    failure = project.failure_types.filter(rule_cause=cause).first() if cause else None
    failure = failure or type_named(project, form.cleaned_data["name"])
    if cause and not (failure.rule_cause or failure.is_checked):
        failure.rule_cause = cause
        failure.save(update_fields=["rule_cause"])
    ticked = [pk for pk in request.POST.getlist("ratings") if pk.isdecimal()]
    failure.ratings.add(*visible(Rating.objects.filter(item__project=project, pk__in=ticked)))
    return redirect(failure)


@project_view(Role.LEAD)
@locked
def type_page(request: ProjectRequest, pk: int) -> HttpResponse:
    failure = get_object_or_404(request.project.failure_types.select_related("trial"), pk=pk)
    form = TypeForm(posted(request), request.project.failure_types.get(pk=pk))
    if form.is_valid():
        with user_errors_on(request):
            form.save()
            if failure.is_checked and form.instance.as_check != failure.as_check:
                checks.start_checking(form.instance)
        return redirect(failure)
    runs, accuracy = occurrences.recent_runs(failure), checks.accuracy_of(failure)
    tags = occurrences.tags_of(failure).select_related("item__project", "item__version", "item__trace", "item__run")
    tags_shown = [*{tag.item_id: tag for tag in tags.order_by("-pk")[: 3 * EXAMPLES]}.values()][:EXAMPLES]
    found = occurrences.results_found(failure, runs)
    found_shown = list(
        found.select_related("run__project", "version", "trace").order_by("-run__created_at", "pk")[:EXAMPLES]
    )
    disputed = accuracy.disagreements if accuracy else []
    note_shown(
        request, [*(tag.item.trace_id for tag in tags_shown), *(each.trace_id for each in [*found_shown, *disputed])]
    )
    automatic = occurrences.automatic_shares(failure, runs)
    context = {
        "failure": failure,
        "form": form,
        "comment_form": CommentForm(),
        "comments": failure.comments.select_related("author"),
        "charts": _charts(automatic or occurrences.tagged_shares(failure, runs)),
        "is_automatic": bool(automatic),
        "accuracy": accuracy,
        "tags": tags_shown,
        "found": found_shown,
        "cases": occurrences.cases_showing(failure).select_related("project").order_by("case_id")[:100],
    }
    return render(request, "failures/type.html", context)


@require_POST
@project_view(Role.LEAD)
@locked
def act(request: ProjectRequest, pk: int) -> HttpResponse:
    failure = get_object_or_404(request.project.failure_types, pk=pk)
    with user_errors_on(request):
        check_version(request, failure.version)
        if request.POST.get("action") == "delete":
            states.delete(failure)
            return redirect("failure_types", request.project.slug)
        if action := ACTIONS.get(request.POST.get("action", "")):
            action(failure)
    return redirect(failure)


@require_POST
@project_view(Role.LEAD)
def comment(request: ProjectRequest, pk: int) -> HttpResponse:
    failure, form = get_object_or_404(request.project.failure_types, pk=pk), CommentForm(request.POST)
    if form.is_valid():
        failure.comments.create(author=request.user, text=form.cleaned_data["text"])
    else:
        messages.error(request, str(form.errors["text"][0]))
    return redirect(failure)


@project_view(Role.LEAD)
def notes(request: ProjectRequest) -> HttpResponse:
    from feedback.parsing.topics import group_by_topic  # scikit-learn is slow to load

    noted = visible(Rating.objects.counted().filter(item__project=request.project)).exclude(note__in=["", ERASED])
    for word in request.GET.get("q", "").replace("\0", "").split()[:10]:
        noted = noted.filter(note__icontains=word)
    latest = list(noted.select_related("item__project").prefetch_related("failure_types").order_by("-pk")[:MOST_NOTES])
    found = group_by_topic([rating.note for rating in latest], [1] * len(latest)) if latest else []
    groups = [(each.name, [latest[place] for place in each.members]) for each in found if len(each.members) > 1]
    grouped = {rating.pk for _name, members in groups for rating in members}
    if others := [rating for rating in latest if rating.pk not in grouped]:
        groups.append(("", others))
    note_shown(request, [rating.item.trace_id for rating in latest])
    context = {
        "groups": groups,
        "shown": len(latest),
        "total": noted.count(),
        "types": request.project.failure_types.all(),
    }
    return render(request, "failures/notes.html", context)


def _latest_summaries(project: Project) -> list[RunSummary]:
    summaries = RunSummary.objects.filter(run__in=latest_runs(project.suites.all()), facet=RunSummary.Facet.ALL)
    return list(
        summaries.select_related("run__suite", "run__project").defer("run__config").order_by("run__suite__name")
    )


def _charts(shares: Sequence[Share]) -> list[Chart]:
    """One for each suite in which the failure was seen, or else for every suite."""
    by_suite = defaultdict(list)
    for share in shares:
        by_suite[str(share.run.suite or gettext("Live traffic"))].append(share)
    seen = {name: each for name, each in by_suite.items() if any(share.found for share in each)}
    return [chart(name, list(map(_slot, each)), "percent") for name, each in (seen or by_suite).items()]


def _slot(share: Share) -> Slot:
    day, rate = timezone.localdate(share.run.created_at).isoformat(), share.found / share.n
    readout = gettext("%(day)s: %(rate)s (%(count)s of %(n)s)") % {
        "day": day,
        "rate": percent(rate),
        "count": share.found,
        "n": share.n,
    }
    return Slot(day[5:], readout, Point(rate, wilson(share.found, share.n)), url=share.run.get_absolute_url())
