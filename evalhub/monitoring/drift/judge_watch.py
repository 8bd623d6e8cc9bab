"""Is it the judge? Old answers cannot have changed, so if they now score lower, the judge has."""

from dataclasses import dataclass

from evalhub.formats import figures
from evalhub.formats.messages import Message, say
from evalhub.models import JudgeCall, Result, Run
from evalhub.models.drift import Incident
from evalhub.monitoring.drift.readings import ALPHA, SCORE
from evalhub.monitoring.drift.wording import size_of
from evalhub.services.runs import rescore
from evalhub.stats.paired import compare_paired

TRACES = 40

Cause = Incident.Cause


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    evidence: list[Message]


def start_watch(source: Run, latest: Run) -> Run | None:
    """Ask the latest run's judges about some of the source's answers. None if too few of those were judged."""
    chosen = _fixed_set(source)
    if len(chosen) < 2:
        return None
    config = latest.config.overlaid({"evaluation": {"audit_rate": 0}})  # an audit moves no score
    only = source.results.filter(pk__in=chosen)
    return rescore(source, config, f"judge-watch-{latest.pk}", local=latest.local, kind=Run.Kind.WATCH, only=only)


def read_watch(watch: Run, score_drop: float) -> Diagnosis:
    """How much of the suite's drop in score the judges account for."""
    if watch.status != Run.Status.FINISHED:
        return unchecked(watch.status_reason or say("drift.watch_cancelled"))
    then, now = _judged_scores(watch.source_id), _judged_scores(watch.pk)
    both = [trace for trace in now if trace in then]
    change = compare_paired([then[trace] for trace in both], [now[trace] for trace in both], ALPHA)
    if change is None:
        return unchecked(say("drift.watch_unscored"))

    could_be_all = -change.interval[0] >= score_drop - 1e-6
    if change.dropped:
        found = say("drift.judge_moved", n=change.n, size=size_of(change.change, SCORE), drop=figures.score(score_drop))
        return Diagnosis(Cause.JUDGE if could_be_all else Cause.BOTH, [found, *_served_model_change(watch)])
    if could_be_all and change.interval[0] < 0:
        return Diagnosis(Cause.UNCLEAR, [say("drift.judge_too_noisy", n=change.n), *_served_model_change(watch)])
    return Diagnosis(Cause.AGENT, [say("drift.judge_held", n=change.n)])


def unchecked(reason: Message) -> Diagnosis:
    return Diagnosis(Cause.UNCLEAR, [say("drift.judge_unchecked", reason=reason)])


def _fixed_set(source: Run) -> list[int]:
    """One result a case, chosen by digest. Choosing by score would make a noisy judge look changed."""
    judged = source.results.filter(judge_score__isnull=False, score__isnull=False, trace__blanked=False)
    return list(dict(judged.order_by("version__digest", "-trial").values_list("version", "pk")).values())[:TRACES]


def _judged_scores(run_id: int | None) -> dict[int | None, float]:
    judged = Result.objects.filter(run=run_id, judge_score__isnull=False)
    return {trace: score for trace, score in judged.values_list("trace", "score") if score is not None}


def _served_model_change(watch: Run) -> list[Message]:
    old, new = _served_model(watch.source_id), _served_model(watch.pk)
    return [say("drift.judge_model", old=old, new=new)] if old and new and old != new else []


def _served_model(run_id: int | None) -> str:
    calls = JudgeCall.objects.filter(result__run=run_id, role=JudgeCall.Role.PRIMARY, result__judge_failed=False)
    call = calls.last()
    return call.attempt.served_model if call else ""
