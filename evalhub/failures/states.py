"""A failure type is open, is marked as fixed, and comes back if one of its cases shows it again."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core.messages import message, some_of
from evalhub.failures.occurrences import cases_showing, results_showing, tags_of
from evalhub.models import FailureType, Run
from evalhub.models.alerts import Alert

State = FailureType.State


def mark_fixed(failure: FailureType) -> None:
    failure.cases.set(list(cases_showing(failure)))
    _set_state(failure, State.FIXED)


def reopen(failure: FailureType) -> None:
    _set_state(failure, State.OPEN)


def delete(failure: FailureType) -> None:
    end_alerts(_alerts_of(failure))
    failure.delete()


def notice_returns(runs: QuerySet[Run]) -> None:
    """In runs that started after the fix. A judge's check is believed only on the cases that guard the type."""
    runs = runs.exclude(status=Run.Status.LOADING).filter(kind__in=[Run.Kind.SUITE, Run.Kind.LIVE], branch="")
    for failure in FailureType.objects.filter(state=State.FIXED, project__in=runs.values("project")):
        showing = results_showing(failure, runs.filter(project=failure.project_id, created_at__gt=failure.fixed_at))
        if not failure.rule_cause and failure.cases.exists():
            tagged = Q(trace__in=tags_of(failure).values("item__trace"))
            showing = showing.filter(Q(version__case__in=failure.cases.all()) | tagged)
        if first := showing.select_related("run").order_by("run__created_at").first():
            labels = showing.filter(run=first.run).values_list("version__case__case_id", "trace__external_id")
            _come_back(failure, first.run, sorted({case_id or trace_id for case_id, trace_id in labels}))


@transaction.atomic
def _come_back(failure: FailureType, run: Run, case_ids: list[str]) -> None:
    unchanged = FailureType.objects.filter(pk=failure.pk, state=State.FIXED, fixed_at=failure.fixed_at)
    if unchanged.update(state=State.CAME_BACK):
        headline = message("failure.came_back", name=failure.name)
        evidence = [message("failure.found_again", run=run.name, cases=some_of(case_ids))]
        raise_alert(
            failure.project, Alert.Kind.DRIFT, _subject(failure), headline, evidence, failure.get_absolute_url()
        )


def _set_state(failure: FailureType, state: str) -> None:
    failure.state, failure.fixed_at = state, timezone.now() if state == State.FIXED else None
    failure.save(update_fields=["state", "fixed_at"])
    end_alerts(_alerts_of(failure))


def _alerts_of(failure: FailureType) -> QuerySet[Alert]:
    return failure.project.alerts.filter(kind=Alert.Kind.DRIFT, subject=_subject(failure))


def _subject(failure: FailureType) -> str:
    return f"failure type {failure.pk}"
