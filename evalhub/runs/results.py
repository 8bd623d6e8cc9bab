"""Storing outcomes, and the figures of a finished run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import BooleanField, ExpressionWrapper, Q
from django.utils import timezone

from evalhub.common.bulk import insert_many, update_many
from evalhub.core.messages import message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.report import Summary
from evalhub.core.records.rubric import level_values
from evalhub.core.records.scores import values_of
from evalhub.core.scoring.behaviour import behaviour_digest_of
from evalhub.core.scoring.failure_checks import failure_score
from evalhub.core.scoring.summary import Tally, summarise
from evalhub.core.scoring.verdict import Outcome, causes_of
from evalhub.models import Case, JudgeCall, Result, Run, RunSummary
from evalhub.runs.panel import Job

Slices = dict[tuple[str, str], Summary]  # by facet and value

ERASED_OUTCOME = Outcome("unscored", [message("verdict.blanked")])
FACETS = {
    RunSummary.Facet.CATEGORY: "version__category",
    RunSummary.Facet.RISK: "version__risk_level",
    RunSummary.Facet.MODEL: "model",
}
TALLIED = [
    "verdict",
    "score",
    "causes",
    "arbitrated",
    "arbiter_failed",
    "disputed",
    "broke_rule",
    "latency_ms",
    "tokens",
]


def save_outcomes(scored: Sequence[tuple[Result, Job, Outcome]]) -> None:
    """Call it in a transaction."""
    # Asked now, since an erasure or a deletion may have come while the judges were reading.
    saving = Result.objects.filter(pk__in=[result.pk for result, _, _ in scored]).select_for_update(of=["self"])
    is_erased = ExpressionWrapper(Q(trace__erased=True) | Q(version__input=ERASED), BooleanField())
    erased = dict(saving.values_list("pk", is_erased))
    scored = [(r, job, ERASED_OUTCOME if erased[r.pk] else outcome) for r, job, outcome in scored if r.pk in erased]
    if not scored:
        return
    for result, job, outcome in scored:
        columns = _columns(job, outcome)
        for name, value in columns.items():
            setattr(result, name, value)
    update_many([result for result, _, _ in scored], list(columns))
    insert_many([call for each in scored for call in _judge_calls(*each)])


@transaction.atomic
def finish(run: Run, counted: Slices | None = None) -> None:
    """With slices ``counted`` beforehand, no lock is held while they are summed, unless results have come or gone."""
    if counted is None or counted[RunSummary.Facet.ALL, ""].total != run.results.count():
        counted = count_slices(run)
    run.summaries.all().delete()
    RunSummary.objects.bulk_create(
        RunSummary(run=run, facet=facet, value=value, figures=figures) for (facet, value), figures in counted.items()
    )
    run.status, run.finished_at, run.lease_token = Run.Status.FINISHED, timezone.now(), None
    run.save(update_fields=["status", "finished_at", "lease_token"])
    if run.is_main_line:
        _clear_known_failures(run)


def slices_of(run: Run) -> Slices:
    """A finished run has them stored; any other is counted as it stands."""
    stored = {(summary.facet, summary.value): summary.figures for summary in run.summaries.all()}
    return stored if run.status == Run.Status.FINISHED and stored else count_slices(run)


def summary_of(run: Run) -> Summary:
    return slices_of(run)[RunSummary.Facet.ALL, ""]


def count_slices(run: Run) -> Slices:
    slices: dict[tuple[str, str], list[Tally]] = defaultdict(list, {(RunSummary.Facet.ALL, ""): []})
    columns = ["pk", "version__case__case_id", "levels", "scores", *FACETS.values(), *TALLIED]
    for row in run.results.order_by("pk").values(*columns):
        case_id = row["version__case__case_id"] or str(row["pk"])  # a live result is a case of its own
        values = level_values(run.config.dimensions, row["levels"])
        tally = Tally(
            case_id, dimensions=values, scores=values_of(row["scores"]), **{name: row[name] for name in TALLIED}
        )
        slices[RunSummary.Facet.ALL, ""].append(tally)
        for facet, column in FACETS.items():
            slices[facet, row[column] or ""].append(tally)
        if (risk := row["version__risk_level"]) and (category := row["version__category"]):
            slices[RunSummary.Facet.RISK_IN_CATEGORY, f"{risk}/{category}"].append(tally)
    return {key: summarise(tallies) for key, tallies in slices.items()}


def _clear_known_failures(run: Run) -> None:
    """From now on the gate checks them. One passing trial out of several is not enough."""
    marked = run.results.filter(known_failure=True)
    not_fixed = marked.exclude(verdict=Result.Verdict.PASS).values("version__case")
    fixed = Case.objects.filter(pk__in=marked.values("version__case")).exclude(pk__in=not_fixed)
    fixed.filter(known_failure=True).update(known_failure=False, fixed_at=run.created_at)


def _columns(job: Job, outcome: Outcome) -> dict[str, object]:
    judgement = outcome.judgement
    checked = (
        []
        if outcome is ERASED_OUTCOME
        else [(each.check, failure_score(each.attempts[-1])) for each in job.failure_calls]
    )
    return {
        "pending": False,
        "verdict": outcome.verdict,
        "score": outcome.score,
        "judge_score": outcome.judge_score,
        "levels": judgement.levels,
        "scores": {check.name: score for check, score in checked} | outcome.scores,
        "checks": outcome.checks,
        "reasons": outcome.reasons,
        "causes": causes_of(outcome) + [check.cause for check, score in checked if score.value],
        "behaviour_digest": None if outcome is ERASED_OUTCOME else behaviour_digest_of(job.trace, outcome.checks),
        "broke_rule": not all(check.passed for check in outcome.checks) if outcome.checks else None,
        "floor_breach": outcome.floor_breach,
        "agent_error": outcome.agent_error,
        "judge_failed": judgement.error is not None,
        "arbitrated": judgement.arbitrated,
        "arbiter_failed": judgement.arbiter_failed,
        "disputed": judgement.disputed,
    }


def _judge_calls(result: Result, job: Job, outcome: Outcome) -> Iterator[JudgeCall]:
    models = result.run.config.models
    calls = [
        (str(role), job.cache_keys.get(role, ""), attempts) for role, attempts in outcome.judgement.attempts.items()
    ]
    if outcome is not ERASED_OUTCOME:
        calls += [(JudgeCall.Role.FAILURE, each.cache_key, each.attempts) for each in job.failure_calls]
    for role, cache_key, attempts in calls:
        for attempt in (each for each in attempts if each is not job.stored):
            model = models.arbiter_judge if role in ("arbiter", "audit") else models.primary_judge
            yield JudgeCall.of(model, attempt, cache_key, result=result, role=role)
