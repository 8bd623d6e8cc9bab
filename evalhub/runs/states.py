"""Pausing, cancelling, resuming and pinning a run."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from evalhub.common import audit_log
from evalhub.common.queue import enqueue
from evalhub.core.config.settings import Config, parse_config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.scoring.cost import with_missing_prices
from evalhub.models import Run, Suite
from evalhub.runs.reports import retryable_results

SCORERS_LEASE = timedelta(minutes=2)


def start(run: Run, *, awaits_scorers: bool = False) -> None:
    """While a command runs its scorers, it holds the lease. If the command ends, workers go on without the rest."""
    run.status, run.status_reason = Run.Status.RUNNING, None
    # A worker that held it may have crashed, so its lease is not waited for.
    run.lease_token, run.lease_until = None, timezone.now() + (SCORERS_LEASE if awaits_scorers else timedelta(0))
    run.save()
    if not awaits_scorers:
        enqueue("score_run", run.pk)


def pause(run: Run, reason: Message) -> None:
    _stop(run, Run.Status.PAUSED, reason)


def cancel(run: Run) -> None:
    _stop(run, Run.Status.CANCELLED, None)


@transaction.atomic
def resume(run: Run, config: Config, *, local: bool = False, awaits_scorers: bool = False) -> None:
    """Go on with a stopped run, and ask the judges again wherever they failed. Its scorecard stays as it was."""
    retryable_results(run).update(pending=True)
    resumed = parse_config(
        run.config.overlaid({"evaluation": {"concurrency": config.evaluation.concurrency}}).chosen()
        | config.model_dump(mode="json", include={"channel", "cost"})
    )
    run.config = with_missing_prices(resumed, run.config)
    run.local = local
    run.summaries.all().delete()
    start(run, awaits_scorers=awaits_scorers)


def pin_baseline(run: Run) -> None:
    if run.suite is None or run.branch or run.status != Run.Status.FINISHED:
        raise UserError("run.cannot_be_baseline")
    if run.partial:
        raise UserError("run.partial_baseline", source=str(run.source or "–"))
    run.suite.baseline = run
    run.suite.save(update_fields=["baseline"])
    audit_log.record(run.project_id, message("change.baseline", run=run.name, suite=run.suite.name))


@transaction.atomic
def unpin_baseline(run: Run) -> None:
    """Never another run, which may have been pinned since."""
    if not Suite.objects.filter(baseline=run).update(baseline=None):
        raise UserError("run.not_the_baseline", run=run.name)
    audit_log.record(run.project_id, message("change.unpinned", run=run.name, suite=str(run.suite)))


def _stop(run: Run, status: Run.Status, reason: Message | None) -> None:
    # Removing the token stops the worker, which checks it at every save.
    stoppable = Run.objects.filter(pk=run.pk, status__in=[Run.Status.RUNNING, Run.Status.PAUSED])
    stoppable.update(status=status, status_reason=reason, lease_token=None)
    run.refresh_from_db()
