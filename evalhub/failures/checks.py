"""Turning a failure type into a check for the judge, and measuring that check against people's tags."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import QuerySet

from evalhub.common.names import first_free
from evalhub.core.messages import UserError
from evalhub.core.stats.intervals import Interval, wilson
from evalhub.failures.occurrences import tags_of
from evalhub.models import FailureType, Result, Run
from evalhub.runs.runs import add_results, new_run
from reviews.blindness import visible
from reviews.models import Rating

MOST_CHECKS = 20  # each is one more call for every answer
TRIAL_ANSWERS = 40  # with the tag, and as many without


@dataclass(frozen=True)
class Rate:
    count: int
    n: int

    @property
    def interval(self) -> Interval | None:
        return wilson(self.count, self.n)


@dataclass(frozen=True)
class CheckAccuracy:
    tagged: Rate  # how many of them the judge found
    untagged: Rate
    unknown: int
    disagreements: list[Result]


def start_checking(failure: FailureType) -> None:
    """Also tries the check, as it is worded now, on the latest answers that people rated."""
    project = failure.project
    if not project.config.models.primary_judge:
        raise UserError("failure.needs_judge")
    if project.failure_types.filter(is_checked=True).exclude(pk=failure.pk).count() >= MOST_CHECKS:
        raise UserError("failure.too_many_checks", limit=MOST_CHECKS)
    tags = tags_of(failure)
    others = visible(Rating.objects.counted().filter(item__project=project)).exclude(
        item__trace__in=tags.values("item__trace")
    )
    answers = [*_answers(tags), *_answers(others)]
    failure.is_checked, failure.trial = True, _start_trial(failure, answers) if answers else None
    failure.save(update_fields=["is_checked", "trial"])


def stop_checking(failure: FailureType) -> None:
    failure.is_checked = False
    failure.save(update_fields=["is_checked"])


def accuracy_of(failure: FailureType) -> CheckAccuracy | None:
    if failure.trial is None or failure.trial.status != Run.Status.FINISHED:
        return None
    [check], tagged = failure.trial.failure_checks, set(tags_of(failure).values_list("item__trace", flat=True))
    counts, disagreements = Counter[tuple[bool, bool | float | None]](), []
    for result in failure.trial.results.select_related("version", "trace"):
        found = score.value if (score := result.scores.get(check.name)) else None
        counts[result.trace_id in tagged, found] += 1
        if found is not None and found != (result.trace_id in tagged):
            disagreements.append(result)
    rates = (
        Rate(counts[is_tagged, True], counts[is_tagged, True] + counts[is_tagged, False]) for is_tagged in (True, False)
    )
    return CheckAccuracy(next(rates), next(rates), counts[True, None] + counts[False, None], disagreements)


def _answers(ratings: QuerySet[Rating]) -> list[tuple[int, int | None]]:
    readable = ratings.filter(item__trace__erased=False).order_by("-item__trace")
    return list(readable.values_list("item__trace", "item__version").distinct()[:TRIAL_ANSWERS])


def _start_trial(failure: FailureType, answers: list[tuple[int, int | None]]) -> Run:
    project, trials = failure.project, Counter[int | None]()
    name = first_free(f"failure-check-{failure.pk}", project.runs.all())
    with new_run(project, project.config, name, None, kind=Run.Kind.WATCH) as run:
        run.partial, run.failure_checks = True, [failure.as_check]
        results = []
        for trace, version in answers:
            trials[version] += 1
            results.append(Result(run=run, trace_id=trace, version_id=version, trial=trials[version], for_judges=False))
        add_results(results)
    return run
