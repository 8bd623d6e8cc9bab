"""A fall that the CUSUM never sees, because the shared cases held: hard cases came, or easy ones went."""

from collections.abc import Mapping
from math import sqrt
from statistics import fmean, variance

from evalhub.core import figures
from evalhub.core.messages import message
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.drift.readings import MEASURES, PASS_RATE, SCORE, change_between, means_over
from evalhub.monitoring.drift.wording import day_of, size_of

LEAST_FALL = 0.05
STANDARD_ERRORS = 2.33  # one-sided, 1%: a suite that draws other cases for each run stays quiet


def harder_cases(before: Reading, now: Reading) -> Incident | None:
    """An incident, not yet saved, if the change of cases between two runs lowered the trend."""
    changes = {measure: change_between([before], [now], measure) for measure in MEASURES}
    if before.case_set == now.case_set or any(change is None or change.dropped for change in changes.values()):
        return None
    for measure in MEASURES:
        old, new = means_over([before], measure), means_over([now], measure)
        fall = fmean(old.values()) - fmean(new.values())
        if fall >= LEAST_FALL and _mix_is_harder(old, new):
            return _incident(before, now, measure, fall)
    return None


def _mix_is_harder(old: Mapping[int, float], new: Mapping[int, float]) -> bool:
    shared = old.keys() & new.keys()
    effect = error = 0.0
    for run, sign in ((old, 1), (new, -1)):
        # How far the cases that only this run has pull its mean, and how far a random choice of them would.
        effect += sign * (fmean(run.values()) - fmean(run[version] for version in shared))
        error += variance(run.values()) * (1 / len(shared) - 1 / len(run))
    return effect >= max(LEAST_FALL, STANDARD_ERRORS * sqrt(error))


def _incident(before: Reading, now: Reading, measure: str, fall: float) -> Incident:
    shared = before.cases.keys() & now.cases.keys()
    came, went = (
        [means for version, means in reading.cases.items() if version not in shared] for reading in (now, before)
    )
    evidence = [message("drift.shared_held", n=len(shared))]
    if came:
        evidence.append(
            message("drift.cases_came", n=len(came), rate=figures.percent(fmean(c.pass_rate for c in came)))
        )
    if went:
        evidence.append(
            message("drift.cases_went", n=len(went), rate=figures.percent(fmean(c.pass_rate for c in went)))
        )
    fell = {"size": size_of(fall, measure), "day": day_of(now.run, now.run.project)}
    return Incident(
        began_in=now.run,
        found_in=now.run,
        cause=Incident.Cause.CASE_MIX,
        measure=measure,
        score_drop=fmean(means_over([before], SCORE).values()) - fmean(means_over([now], SCORE).values()),
        headline=message("drift.mix_pass_rate", **fell) if measure == PASS_RATE else message("drift.mix_score", **fell),
        grounds=evidence,
    )
