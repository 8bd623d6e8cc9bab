"""A lead runs suites against the agents that an admin has registered."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import VersionedForm, locked
from evalhub.common.pages import posted, user_errors_on
from evalhub.models import Project, Role, Run
from evalhub.models.schedules import Schedule, ScheduledRun
from evalhub.schedules.schedules import remove_schedule, run_now

MOST_TRIALS = 20
RUNS_SHOWN = 5


class ScheduleForm(VersionedForm, forms.ModelForm):
    trials = forms.IntegerField(
        label=_("Trials of each case"),
        initial=1,
        min_value=1,
        max_value=MOST_TRIALS,
        help_text=_("More trials detect a drop in quality sooner, but cost more."),
    )

    class Meta:
        model = Schedule
        fields = ["suite", "agent", "every", "weekday", "at", "trials"]
        widgets = {"at": forms.TimeInput({"type": "time"}, format="%H:%M")}
        help_texts = {"weekday": _("Used only for a weekly schedule.")}
        error_messages = {
            "suite": {
                "unique": _(
                    "This suite already has a schedule. A suite can have only one, because its trend shows one agent."
                )
            }
        }

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        fields["suite"].queryset, fields["agent"].queryset = project.suites.all(), project.agents.all()
        fields["at"].help_text = project.config.project.time_zone
        for name in ("suite", "agent"):
            fields[name].empty_label = None
            fields[name].disabled = self.instance.pk is not None  # its history is of this pair


@project_view(Role.LEAD)
def schedules(request: ProjectRequest) -> HttpResponse:
    scheduled_runs = ScheduledRun.objects.select_related("run").defer("run__config").annotate(answered=Count("answers"))
    latest = Prefetch("scheduled_runs", scheduled_runs.order_by("-pk")[:RUNS_SHOWN], to_attr="latest")
    busy = ScheduledRun.objects.filter(Q(is_running=True) | Q(run__status=Run.Status.RUNNING), schedule=OuterRef("pk"))
    listed = _schedules_of(request.project).annotate(is_busy=Exists(busy))
    context = {
        "schedules": listed.prefetch_related(latest).order_by("suite__name"),
        "agents": request.project.agents.all(),
        "has_suites": request.project.suites.exists(),
    }
    return render(request, "schedules/list.html", context)


@project_view(Role.LEAD)
@locked
def edit(request: ProjectRequest, pk: int | None = None) -> HttpResponse:
    schedule = None if pk is None else get_object_or_404(_schedules_of(request.project), pk=pk)
    form = ScheduleForm(request.project, posted(request), instance=schedule)
    if form.is_valid():
        form.save()
        return redirect("schedules", request.project.slug)
    return render(request, "schedules/schedule.html", {"form": form, "schedule": schedule})


@require_POST
@project_view(Role.LEAD)
def start(request: ProjectRequest, pk: int) -> HttpResponse:
    with user_errors_on(request):
        run_now(get_object_or_404(_schedules_of(request.project), pk=pk))
    return redirect("schedules", request.project.slug)


@require_POST
@project_view(Role.LEAD)
@locked
def delete(request: ProjectRequest, pk: int) -> HttpResponse:
    schedule = get_object_or_404(_schedules_of(request.project), pk=pk)
    with user_errors_on(request):
        ScheduleForm(request.project, request.POST, instance=schedule).check_unchanged()
        remove_schedule(schedule)
        messages.success(request, _("The schedule was removed. Its runs are kept."))
    return redirect("schedules", request.project.slug)


def _schedules_of(project: Project) -> QuerySet[Schedule]:
    return Schedule.objects.filter(suite__project=project).select_related("suite", "agent")
