"""What the periodic tick does for reviews, so that storing a rating stays quick."""

from django.db import transaction
from django.db.models import F, Q

from evalhub.models import Run
from evalhub.runs.states import pin_baseline
from reviews.estimates import store_estimate
from reviews.models import ReviewItem

ITEMS_AT_ONCE = 1000


def run_periodic() -> None:
    refresh_estimates()
    _pin_rescored_baselines()


def refresh_estimates() -> None:
    while changed := list(ReviewItem.objects.filter(estimated=False).values_list("pk", flat=True)[:ITEMS_AT_ONCE]):
        items = ReviewItem.objects.filter(pk__in=changed)
        items.update(estimated=True)  # first, so that a rating which arrives meanwhile marks its item again
        sharing = items.values("trace__results__run")  # under any rubric, since unchanged dimensions carry over
        try:
            for run in Run.objects.filter(pk__in=sharing).exclude(kind=Run.Kind.WATCH):
                store_estimate(run)
        except BaseException:
            items.update(estimated=False)
            raise
    for run in Run.objects.filter(finished_at__gt=F("stored_estimate__computed_at")):  # it was resumed
        store_estimate(run)


def _pin_rescored_baselines() -> None:
    to_pin = Q(pinning_rounds__isnull=False) | Q(pinning_trials__isnull=False)
    for run in Run.objects.filter(to_pin, status=Run.Status.FINISHED):
        with transaction.atomic():
            if run.suite and run.suite.baseline_id == run.source_id:  # unless a lead has pinned another since
                pin_baseline(run)
            run.pinning_rounds.clear()
            run.pinning_trials.clear()
