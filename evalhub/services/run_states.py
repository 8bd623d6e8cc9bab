"""What people ask of a run once it has started."""

from django.db import transaction
from django.utils import timezone

from evalhub.formats.config import Config, parse_config
from evalhub.formats.messages import Message, Refusal, say
from evalhub.models import Run, Suite
from evalhub.scoring.cost import with_missing_prices
from evalhub.services import changes
from evalhub.services.queue import wake
from evalhub.services.reports import retryable_results


def pause(run: Run, reason: Message) -> None:
    _stop(run, Run.Status.PAUSED, reason)


def cancel(run: Run) -> None:
    _stop(run, Run.Status.CANCELLED, None)


@transaction.atomic
def resume(run: Run, config: Config, *, local: bool = False) -> None:
    """Go on with a stopped run, and ask the judges again wherever they failed. Its scorecard stays as it was."""
    retryable_results(run).update(pending=True)
    resumed = parse_config(
        run.config.overlaid({"evaluation": {"concurrency": config.evaluation.concurrency}}).chosen()
        | config.model_dump(mode="json", include={"channel", "cost"})
    )
    run.config = with_missing_prices(resumed, run.config)
    run.status, run.status_reason, run.local = Run.Status.RUNNING, None, local
    run.lease_token, run.lease_until = None, timezone.now()  # whoever held it may be dead, and need not be waited for
    run.save()
    run.summaries.all().delete()
    wake("score_run", run.pk)


def pin_baseline(run: Run) -> None:
    if run.suite is None or run.branch or run.status != Run.Status.FINISHED:
        raise Refusal("run.cannot_be_baseline")
    if run.partial:
        raise Refusal("run.partial_baseline", source=str(run.source or "–"))
    run.suite.baseline = run
    run.suite.save(update_fields=["baseline"])
    changes.record(run.project_id, say("change.baseline", run=run.name, suite=run.suite.name))


@transaction.atomic
def unpin_baseline(run: Run) -> None:
    """Never another run, which may have been pinned since."""
    if not Suite.objects.filter(baseline=run).update(baseline=None):
        raise Refusal("run.not_the_baseline", run=run.name)
    changes.record(run.project_id, say("change.unpinned", run=run.name, suite=str(run.suite)))


def _stop(run: Run, status: Run.Status, reason: Message | None) -> None:
    # Taking the token away is what stops the worker: it checks it with every save.
    stoppable = Run.objects.filter(pk=run.pk, status__in=[Run.Status.RUNNING, Run.Status.PAUSED])
    stoppable.update(status=status, status_reason=reason, lease_token=None)
    run.refresh_from_db()
