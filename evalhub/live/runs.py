"""The run that takes a day's live traces. Callers hold ``lock_intake``."""

from datetime import datetime, timedelta

from django.utils import timezone

from evalhub.common.names import first_free
from evalhub.core.config.settings import Config
from evalhub.core.days import bounds
from evalhub.core.messages import message
from evalhub.core.scoring.scorecard import scorecard_of
from evalhub.core.values import digest
from evalhub.models import Project, Run, RunSummary
from evalhub.runs.runs import new_run, rubric_for

SUPERSEDED = "superseded"  # the branch that keeps replaced results out of every count
# Each time a run finishes, all its results are summed again. So a larger run waits longer before it is scored again.
REST_PER_RESULT = timedelta(milliseconds=1)
LONGEST_REST = timedelta(minutes=5)


def lock_intake(project: Project) -> Config:
    """Until the transaction ends, nobody else adds live traces to the project. Returns the settings that score them."""
    config = Project.objects.select_for_update(no_key=True).get(pk=project.pk).config.for_suite("")
    if config.evaluation.live_judge_rate:
        return config
    # A judge that scores no live trace must not split the day when it changes, or pause the rules when it is down.
    return config.overlaid({"models": {"primary_judge": "", "arbiter_judge": ""}})


def open_day(project: Project, config: Config, moment: datetime) -> Run:
    """The run for that moment's day under these settings, ready for more results.

    Its row stays locked. A worker takes the same lock before it finishes a run, so either it sees the new results, or
    the run is found finished here.
    """
    day = moment.astimezone(config.zone).date()
    same_day = project.runs.filter(
        kind=Run.Kind.LIVE,
        branch="",
        created_at__range=bounds(day, day, config.zone),
        rubric=rubric_for(project, config),
        scorecard__in=project.scorecards.filter(digest=digest(scorecard_of(config))),
    )
    run = same_day.exclude(status=Run.Status.CANCELLED).select_for_update(no_key=True).order_by("pk").last()
    if run is None:
        return _start(project, config, f"live-{day}", created_at=moment)
    run.config = config  # what lies outside the scorecard, such as the spending cap, applies at once
    if run.status == Run.Status.FINISHED:
        _reopen(run)
    run.save()
    return run


def archive_of(run: Run) -> Run:
    """Where a run's superseded results go, with their scores and ratings."""
    archive = run.project.runs.filter(kind=Run.Kind.LIVE, branch=SUPERSEDED, source=run).first()
    if archive is None:
        archive = _start(run.project, run.config, f"{run.name}-superseded", created_at=run.created_at)
        archive.source, archive.branch = run, SUPERSEDED
        archive.status, archive.status_reason = Run.Status.CANCELLED, message("live.superseded")
        archive.save()
    return archive


def recount(run: Run) -> None:
    """After results have left it."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
    if run.status == Run.Status.FINISHED:
        _reopen(run)
        run.save()


def _start(project: Project, config: Config, stem: str, created_at: datetime) -> Run:
    name = first_free(stem, project.runs.all())  # the lock keeps it free
    with new_run(project, config, name, None, kind=Run.Kind.LIVE) as run:
        run.created_at = created_at
    return run


def _reopen(run: Run) -> None:
    """No task is sent. The tick queues the run after its waiting time."""
    summary = run.summaries.filter(facet=RunSummary.Facet.ALL).first()
    rest = min(REST_PER_RESULT * (summary.figures.total if summary else 0), LONGEST_REST)
    run.status, run.finished_at, run.local, run.lease_until = Run.Status.RUNNING, None, False, timezone.now() + rest
