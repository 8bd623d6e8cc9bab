"""Drift in named scores, found by the detectors that watch the pass rate.

Nothing is stored but the alert: whether a score is still worse is worked out from the suite's history each time.
"""

from collections.abc import Sequence
from statistics import fmean

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core import figures
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, message
from evalhub.core.stats.drift import FIRST_RUNS_LIMIT, WINDOW, as_table, decline_from_first_runs, watch
from evalhub.core.values import digest
from evalhub.models import Run
from evalhub.models.alerts import Alert
from evalhub.models.drift import CaseMeans, Incident, Reading
from evalhub.monitoring.drift.detection import has_recovered
from evalhub.monitoring.drift.readings import SCORE, day_of, means_over, reference_period

Sides = tuple[list[Reading], list[Reading]]  # the runs before a change, and those since


def worse_scores(history: Sequence[Reading]) -> dict[str, Message]:
    """By name. The history is oldest first."""
    latest = history[-1]
    if not any(reading.scores for reading in history[-WINDOW:]):
        return {}
    level = reference_period(history, Incident.objects.none())
    worse = {}
    for name in dict.fromkeys(name for reading in history[-WINDOW:] for name in reading.scores):
        sign = -1 if _lower_is_better(name, latest.run.config) else 1
        if sides := _sudden(_as_score(history, name, sign)) or _gradual(_as_score(level, name, sign)):
            worse[name] = _in_words(name, sides, latest.run)
    return worse


def missing_scores(history: Sequence[Reading]) -> list[Message]:
    *earlier, latest = history
    return [
        message("score.missing", score=name)
        for each in earlier[-1:]
        for name in each.scores
        if name not in latest.scores
    ]


def alert_on_scores(run: Run, worse: dict[str, Message], *, is_told: bool) -> None:
    """``is_told``: a fall in the suite's results is already open, and one event gets one alert."""
    prefix = f"suite {run.suite_id} score "
    alerts = run.project.alerts.filter(kind=Alert.Kind.DRIFT, subject__startswith=prefix, ended_at=None)
    subjects = {prefix + digest(name): headline for name, headline in worse.items()}
    end_alerts(alerts.exclude(subject__in=subjects))
    for subject, headline in subjects.items():
        if not alerts.filter(subject=subject).update(headline=headline) and not is_told:
            where = message("drift.where", suite=str(run.suite), run=run.name)
            raise_alert(run.project, Alert.Kind.DRIFT, subject, headline, [where], run.get_absolute_url())


def _lower_is_better(name: str, config: Config) -> bool:
    """If the settings give the score a maximum, and no minimum."""
    ranges = [config.thresholds.scores.get(name), *(r for r in config.rules if getattr(r, "score", None) == name)]
    ends = {end for each in ranges for end in ("min", "max") if getattr(each, end, None) is not None}
    return ends == {"max"}


def _as_score(readings: Sequence[Reading], name: str, sign: int) -> list[Reading]:
    """Unsaved readings whose score is this one, on the detectors' scale: 0 to 1 wide, and higher is better."""
    having = [reading for reading in readings if name in reading.scores]
    values = [value for reading in having for value in reading.scores[name].values()]
    width = max(1, max(values, default=0) - min(values, default=0))
    return [
        Reading(
            run=reading.run,
            scores=reading.scores,
            cases={
                version: CaseMeans(0, sign * value / width, None) for version, value in reading.scores[name].items()
            },
        )
        for reading in having
    ]


def _sudden(readings: list[Reading]) -> Sides | None:
    points = watch([means_over([reading], SCORE) for reading in readings])
    alarm = next((point.alarm for point in reversed(points[-WINDOW:]) if point.alarm), None)
    return _unless_recovered([readings[place] for place in alarm.reference], readings[alarm.began :]) if alarm else None


def _gradual(readings: list[Reading]) -> Sides | None:
    decline = readings and decline_from_first_runs(as_table([means_over([reading], SCORE) for reading in readings]))
    if not decline or decline.standard_errors <= FIRST_RUNS_LIMIT:
        return None
    return _unless_recovered(readings[: decline.first], readings[-decline.latest :])


def _unless_recovered(before: list[Reading], since: list[Reading]) -> Sides | None:
    for end in range(2, len(since) + 1):
        if has_recovered(before, since[:end], SCORE):
            return None
    return before, since


def _in_words(name: str, sides: Sides, run: Run) -> Message:
    before, after = (means_over(side, SCORE).keys() for side in sides)
    shared = before & after
    old, new = (
        fmean(fmean(each.scores[name][version] for each in side if version in each.cases) for version in shared)
        for side in sides
    )
    facts = {"old": figures.score(old), "new": figures.score(new), "day": day_of(sides[1][0].run, run.project)}
    return message("score.fell" if new < old else "score.rose", score=name, n=len(shared), **facts)
