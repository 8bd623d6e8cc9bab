"""The overview's sentence when no incident is open. It says "Steady" only when every other check has found nothing."""

from collections.abc import Sequence

from evalhub.core.messages import Message, message
from evalhub.core.scoring.comparison import SCORE_ALPHA
from evalhub.core.stats.drift import WARM_UP
from evalhub.models import Run
from evalhub.models.drift import Reading
from evalhub.monitoring.drift.detection import Detection
from evalhub.monitoring.drift.readings import PASS_RATE, SCORE, change_between, day_of, is_unanswered, size_of
from evalhub.runs.results import summary_of

FEWEST_CASES = 10
NOT_ANSWERING = "standing.not_answering"
CLEAR = SCORE_ALPHA  # one run is weak evidence, and the headline is read every day

TrendStatus = Reading.TrendStatus
ExplainedStatus = tuple[TrendStatus, list[Message]]


def gaps_in(run: Run) -> list[Message]:
    summary = summary_of(run)
    if is_unanswered(run):
        return [message(NOT_ANSWERING, run=run.name, n=summary.total)]
    return [message("standing.too_few_scored", scored=summary.scored, total=summary.total)] if summary.is_thin else []


def trend_status_of(
    latest: Reading, earlier: Sequence[Reading], detected: Detection, gaps: list[Message]
) -> ExplainedStatus:
    if gaps and gaps[0].code == NOT_ANSWERING:
        return TrendStatus.WORSE, gaps
    status, sentences = _compared(latest, detected) if earlier else _first(latest)
    if gaps and status != TrendStatus.DOUBTFUL:
        return TrendStatus.UNKNOWN, gaps
    return status, [*sentences, *gaps]


def _first(latest: Reading) -> ExplainedStatus:
    run = latest.run
    is_new_scale = run.project.runs.on_trend().filter(suite=run.suite, created_at__lt=run.created_at)
    if is_new_scale.exclude(scorecard=run.scorecard_id).exists():
        return TrendStatus.UNKNOWN, [message("standing.new_scorecard")]
    return TrendStatus.UNKNOWN, [message("standing.too_early"), message("standing.warm_up", runs=WARM_UP)]


def _compared(latest: Reading, detected: Detection) -> ExplainedStatus:
    rate, score = (change_between(detected.reference, [latest], measure, CLEAR) for measure in (PASS_RATE, SCORE))
    if rate is None or score is None:
        return TrendStatus.UNKNOWN, [message("standing.too_few_shared", least=FEWEST_CASES)]
    basis = {"n": rate.n, "day": day_of(detected.reference[0].run, latest.run.project)}
    unsure = message("standing.unconfirmed")
    if rate.dropped:
        return TrendStatus.DOUBTFUL, [
            message("standing.rate_lower", size=size_of(rate.change, PASS_RATE), **basis),
            unsure,
        ]
    if score.dropped:
        return TrendStatus.DOUBTFUL, [
            message("standing.score_lower", size=size_of(score.change, SCORE), **basis),
            unsure,
        ]
    if detected.slipping:
        return TrendStatus.DOUBTFUL, [message("standing.slipping", **basis), unsure]
    if rate.n < FEWEST_CASES:
        return TrendStatus.UNKNOWN, [message("standing.too_few_shared", least=FEWEST_CASES)]
    if 1 - rate.p_drop < CLEAR and rate.change > 0:
        return TrendStatus.BETTER, [message("standing.rate_higher", size=size_of(rate.change, PASS_RATE), **basis)]
    if 1 - score.p_drop < CLEAR and score.change > 0:
        return TrendStatus.BETTER, [message("standing.score_higher", size=size_of(score.change, SCORE), **basis)]
    if not detected.checked:
        return TrendStatus.UNKNOWN, [message("standing.too_early"), message("standing.warm_up", runs=WARM_UP)]
    margin = size_of(min(rate.interval[0], 0), PASS_RATE)
    hidden = [message("standing.margin", size=margin)] if rate.interval[0] < 0 else []
    return TrendStatus.STEADY, [message("standing.steady", **basis), *hidden]
