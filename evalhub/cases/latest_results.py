"""A case's latest result: of the last finished main-line run that had the case, and of its trials the worst."""

from django.db import models
from django.db.models import Exists, F, OuterRef, QuerySet, Subquery

from evalhub.models import Case, CaseVersion, Project, Result, Run

Verdict = Result.Verdict
WORST_FIRST = [Verdict.FAIL, Verdict.MISSING, Verdict.UNSCORED, Verdict.PASS]
RANK = models.Case(*(models.When(verdict=verdict, then=rank) for rank, verdict in enumerate(WORST_FIRST)))


def latest_result(field: str) -> Subquery:
    """To annotate cases with. ``field`` is one of a result's, or "rank" for its place in ``WORST_FIRST``."""
    # One look-up in the index for each version, however many results it has. A join would read them all.
    on_trend = Exists(Run.objects.on_trend().filter(pk=OuterRef("run")))
    of_version = Result.objects.filter(on_trend, version=OuterRef("pk")).order_by("-run_id", RANK).values("pk")[:1]
    of_versions = CaseVersion.objects.filter(case=OuterRef(OuterRef("pk"))).values(result=Subquery(of_version))
    return Subquery(Result.objects.filter(pk__in=of_versions).annotate(rank=RANK).order_by("-run_id").values(field)[:1])


def latest_results(cases: QuerySet[Case]) -> QuerySet[Result]:
    return Result.objects.filter(pk__in=cases.order_by().values(result=latest_result("pk")))


def traces_behind(cases: QuerySet[Case]) -> list[int | None]:
    """Of every trial in the cases' latest results, since a pass tells of them all."""
    trials = latest_results(cases).filter(version__results__run=F("run"))
    return list(trials.values_list("version__results__trace", flat=True))


def latest_run(project: Project) -> Subquery:
    """To annotate cases with. From the newest run backwards, so that the search ends at once for a case in use."""
    versions = CaseVersion.objects.filter(case=OuterRef(OuterRef(OuterRef("pk"))))
    held = Result.objects.filter(run=OuterRef("pk"), version__in=versions)
    return Subquery(project.runs.on_trend().filter(Exists(held)).order_by("-created_at").values("pk")[:1])
