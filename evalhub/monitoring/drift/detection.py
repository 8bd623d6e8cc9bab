"""Running the CUSUM over a suite's readings, for the pass rate and for the score."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.drift.readings import MEASURES, PASS_RATE, change_between
from evalhub.stats.drift import LIMIT, watch

LATE = 3  # runs finish out of order, and the history slides, so an alarm may turn up a little behind the latest run


@dataclass(frozen=True)
class Fall:
    measure: str
    before: list[Reading]
    after: list[Reading]


@dataclass(frozen=True)
class Watched:
    """What the CUSUM makes of the latest run."""

    reference: list[Reading]
    checked: bool
    slipping: bool  # half way to an alarm
    fall: Fall | None


def watch_latest(history: Sequence[Reading], incidents: Sequence[Incident]) -> Watched:
    eras = _eras(history, incidents)
    told = {incident.found_in_id for incident in incidents}
    last_told = max((place for place, reading in enumerate(history) if reading.run_id in told), default=-1)
    points = {measure: watch(_values(history, eras, measure))[-LATE:] for measure in MEASURES}
    latest = [points[measure][-1] for measure in MEASURES]

    def of_this_era(places: Sequence[int]) -> list[Reading]:
        return [history[place] for place in places if eras[place] == eras[-1]]

    falls = [
        _fall(measure, of_this_era(point.alarm.reference), list(history[point.alarm.began :]))
        for measure in MEASURES
        for point in points[measure]
        if point.alarm and point.alarm.began > last_told
    ]
    return Watched(
        reference=of_this_era(latest[0].reference),
        checked=latest[0].drop is not None,
        slipping=any(point.sum > LIMIT / 2 for point in latest),
        fall=next(filter(None, falls), None),
    )


def _eras(history: Sequence[Reading], incidents: Sequence[Incident]) -> list[int | None]:
    """An incident starts a new era for both measures, or the slower of them would raise it a second time.

    The runs from its start until it was found belong to neither side.
    """
    began, found = {each.began_in_id for each in incidents}, {each.found_in_id for each in incidents}
    eras: list[int | None] = []
    era: int | None = 0
    for reading in history:
        if reading.run_id in found:
            era = reading.run_id
        elif reading.run_id in began:
            era = None
        eras.append(era)
    return eras


def _values(history: Sequence[Reading], eras: Sequence[int | None], measure: str) -> list[dict[tuple, float]]:
    """Eras share no case, so an earlier one teaches only how noisy the agent is."""
    return [
        {(era, version): getattr(means, measure) for version, means in reading.cases.items() if era is not None}
        for reading, era in zip(history, eras, strict=True)
    ]


def _fall(measure: str, before: list[Reading], after: list[Reading]) -> Fall | None:
    """Told as a fall in the pass rate wherever that shows, since people read it more easily than a score."""
    for each in dict.fromkeys([PASS_RATE, measure]):
        change = change_between(before, after, each)
        if change and (change.dropped or (each == measure and change.change < 0)):
            return Fall(each, before, after)
    return None
