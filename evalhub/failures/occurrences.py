"""Where a type of failure was seen: by a rule, by the judge's check or by a reviewer."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from evalhub.core.json_text import encode
from evalhub.core.records.report import Summary
from evalhub.core.scoring.failure_groups import group_of
from evalhub.models import Case, FailureType, Result, Run, RunSummary
from reviews.blindness import visible
from reviews.models import Rating

RECENT_RUNS = 30


@dataclass(frozen=True)
class Share:
    run: Run
    found: int
    n: int


def tags_of(failure: FailureType) -> QuerySet[Rating]:
    """A tag stays hidden for as long as its rating does."""
    return visible(Rating.objects.counted().filter(failure_types=failure))


def found_automatically(failure: FailureType) -> Q:
    causes = filter(None, [failure.rule_cause, failure.as_check.cause])
    return Q(*(("causes__contains", encode(cause)) for cause in causes), _connector=Q.OR)


def results_showing(failure: FailureType, runs: QuerySet[Run]) -> QuerySet[Result]:
    tagged = Q(trace__in=tags_of(failure).values("item__trace"))
    return Result.objects.filter(found_automatically(failure) | tagged, run__in=runs)


def results_found(failure: FailureType, runs: QuerySet[Run]) -> QuerySet[Result]:
    """By a rule or by the judge's check. A run is searched unless its summary shows that neither found any."""
    summaries = RunSummary.objects.filter(run__in=runs, run__status=Run.Status.FINISHED, facet=RunSummary.Facet.ALL)
    clean = [
        run
        for run, checks, summary in summaries.values_list("run", "run__failure_checks", "figures")
        if all(check.type_id != failure.pk for check in checks)
        and all(group_of(each).cause != failure.rule_cause for each in summary.failures)
    ]
    return Result.objects.filter(found_automatically(failure), run__in=runs.exclude(pk__in=clean))


def recent_runs(failure: FailureType) -> QuerySet[Run]:
    runs = failure.project.runs.loaded().filter(kind__in=[Run.Kind.SUITE, Run.Kind.LIVE], branch="")
    return Run.objects.filter(pk__in=list(runs.order_by("-created_at").values_list("pk", flat=True)[:RECENT_RUNS]))


def cases_showing(failure: FailureType) -> QuerySet[Case]:
    automatic = results_found(failure, recent_runs(failure).exclude(suite=None)).values("version__case")
    tagged = tags_of(failure).values("item__version__case")
    return failure.project.cases.filter(Q(pk__in=automatic) | Q(pk__in=tagged) | Q(pk__in=failure.cases.all()))


def automatic_shares(failure: FailureType, runs: QuerySet[Run]) -> list[Share]:
    """Oldest first. A run that did not look for the failure is left out."""
    summaries = RunSummary.objects.filter(run__in=runs, facet=RunSummary.Facet.ALL).select_related(
        "run__suite", "run__project"
    )
    shares = (
        share_in(failure, each.run, each.figures) for each in summaries.defer("run__config").order_by("run__created_at")
    )
    return [share for share in shares if share]


def share_in(failure: FailureType, run: Run, summary: Summary) -> Share | None:
    if failure.rule_cause:
        found = sum(each.count for each in summary.failures if group_of(each).cause == failure.rule_cause)
        return Share(run, found, summary.scored) if summary.scored else None
    name = next((check.name for check in run.failure_checks if check.type_id == failure.pk), "")
    score = summary.scores.get(name)
    return Share(run, round(score.mean * score.n), score.n) if score else None


def tagged_shares(failure: FailureType, runs: QuerySet[Run]) -> list[Share]:
    """Of the answers that people rated, which are no random sample of a run."""
    rated = visible(Rating.objects.counted().filter(item__run__in=runs)).values_list("item__run").order_by()
    tagged = Count("item__trace", distinct=True, filter=Q(failure_types=failure))
    counts = {run: (found, n) for run, found, n in rated.annotate(found=tagged, n=Count("item__trace", distinct=True))}
    listed = runs.filter(pk__in=counts).select_related("suite", "project").defer("config").order_by("created_at")
    return [Share(run, *counts[run.pk]) for run in listed]
