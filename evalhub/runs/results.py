"""Storing outcomes, and the figures of a finished run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import BooleanField, ExpressionWrapper, Q
from django.utils import timezone

from evalhub.common.bulk import encoder_of, insert_many, update_rows
from evalhub.core.config.settings import Config
from evalhub.core.messages import message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.report import Summary
from evalhub.core.records.rubric import level_values
from evalhub.core.records.scores import Score, values_of
from evalhub.core.scoring.behaviour import BehaviourDigest, behaviour_digest_of
from evalhub.core.scoring.failure_checks import FailureCheck, failure_score
from evalhub.core.scoring.summary import NOTHING, Tally, summarise
from evalhub.core.scoring.verdict import Outcome, causes_of
from evalhub.models import Case, JudgeCall, Result, Run, RunSummary
from evalhub.runs.panel import Job

Slices = dict[tuple[str, str], Summary]  # by facet and value

ERASED_OUTCOME = Outcome("unscored", [message("verdict.blanked")])
FACETS = (RunSummary.Facet.CATEGORY, RunSummary.Facet.RISK, RunSummary.Facet.MODEL)
TALLIED = Tally._fields[3:]  # those that are columns of a result


class Scored(NamedTuple):
    """An outcome as it is stored. It is made before the write lock is taken."""

    result_id: int
    columns: dict[str, object]
    judge_calls: list[JudgeCall]

    @classmethod
    def of(cls, job: Job, outcome: Outcome, config: Config) -> "Scored":
        checked = [(each.check, failure_score(each.attempts[-1])) for each in job.failure_calls]
        columns = _columns(outcome, checked, behaviour_digest_of(job.trace, outcome.checks))
        return cls(job.result_id, columns, list(_judge_calls(job, outcome, config)))


def save_outcomes(scored: Sequence[Scored]) -> None:
    """Call it in a transaction."""
    # Asked now, since an erasure or a deletion may have come while the judges were reading.
    saving = Result.objects.filter(pk__in=[each.result_id for each in scored]).select_for_update(of=["self"])
    is_erased = ExpressionWrapper(Q(trace__erased=True) | Q(version__input=ERASED), BooleanField())
    erased = dict(saving.values_list("pk", is_erased))
    blank = _columns(ERASED_OUTCOME, [], None)
    scored = [
        Scored(each.result_id, blank, []) if erased[each.result_id] else each
        for each in scored
        if each.result_id in erased
    ]
    update_rows(Result, list(blank), [(*each.columns.values(), each.result_id) for each in scored])
    insert_many([call for each in scored for call in each.judge_calls])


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
    everything: list[Tally] = []
    slices: dict[tuple[str, str], list[Tally]] = defaultdict(list, {(RunSummary.Facet.ALL, ""): everything})
    columns = ["pk", "version__case__case_id", "levels", "scores", "version__category", "version__risk_level", "model"]
    rows = run.results.order_by("pk").values_list(*columns, *TALLIED).iterator()
    for pk, case_id, levels, scores, category, risk, model, *tallied in rows:
        dimensions = level_values(run.config.dimensions, levels) if levels else NOTHING
        # A live result is a case of its own.
        tally = Tally(case_id or str(pk), dimensions, values_of(scores) or NOTHING, *tallied)
        everything.append(tally)
        for facet, value in zip(FACETS, (category, risk, model), strict=True):
            slices[facet, value or ""].append(tally)
        if risk and category:
            slices[RunSummary.Facet.RISK_IN_CATEGORY, f"{risk}/{category}"].append(tally)
    whole = summarise(everything)  # a facet often has one value, whose slice is then the whole run
    return {key: whole if len(tallies) == len(everything) else summarise(tallies) for key, tallies in slices.items()}


def _clear_known_failures(run: Run) -> None:
    """From now on the gate checks them. One passing trial out of several is not enough."""
    marked = run.results.filter(known_failure=True)
    not_fixed = marked.exclude(verdict=Result.Verdict.PASS).values("version__case")
    fixed = Case.objects.filter(pk__in=marked.values("version__case")).exclude(pk__in=not_fixed)
    fixed.filter(known_failure=True).update(known_failure=False, fixed_at=run.created_at)


def _columns(
    outcome: Outcome, checked: Sequence[tuple[FailureCheck, Score]], behaviour: BehaviourDigest | None
) -> dict[str, object]:
    judgement = outcome.judgement
    structured = {
        "levels": judgement.levels,
        "scores": {check.name: score for check, score in checked} | outcome.scores,
        "checks": outcome.checks,
        "reasons": outcome.reasons,
        "causes": causes_of(outcome) + [check.cause for check, score in checked if score.value],
        "behaviour_digest": behaviour,
    }
    return {name: encoder_of(Result, name)(value) for name, value in structured.items()} | {
        "pending": False,
        "verdict": outcome.verdict,
        "score": outcome.score,
        "judge_score": outcome.judge_score,
        "broke_rule": not all(check.passed for check in outcome.checks) if outcome.checks else None,
        "floor_breach": outcome.floor_breach,
        "agent_error": outcome.agent_error,
        "judge_failed": judgement.error is not None,
        "arbitrated": judgement.arbitrated,
        "arbiter_failed": judgement.arbiter_failed,
        "disputed": judgement.disputed,
    }


def _judge_calls(job: Job, outcome: Outcome, config: Config) -> Iterator[JudgeCall]:
    calls = [
        (str(role), job.cache_keys.get(role, ""), attempts) for role, attempts in outcome.judgement.attempts.items()
    ]
    calls += [(JudgeCall.Role.FAILURE, each.cache_key, each.attempts) for each in job.failure_calls]
    for role, cache_key, attempts in calls:
        for attempt in (each for each in attempts if each is not job.stored):
            model = config.models.arbiter_judge if role in ("arbiter", "audit") else config.models.primary_judge
            yield JudgeCall.of(model, attempt, cache_key, result_id=job.result_id, role=role)
