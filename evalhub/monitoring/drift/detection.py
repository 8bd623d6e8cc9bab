"""Finding a fall in a suite's runs, and what moved in it: the agent's model, the cases and the rules."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from statistics import fmean, variance

from evalhub.core import figures
from evalhub.core.messages import Message, message
from evalhub.core.stats.drift import FIRST_RUNS_LIMIT, LIMIT, WINDOW, as_table, decline_from_first_runs, watch
from evalhub.models import CaseVersion, Result
from evalhub.models.drift import Incident, Reading
from evalhub.monitoring.drift.readings import MEASURES, PASS_RATE, SCORE, change_between, day_of, means_over, size_of

LATE = 3  # runs finish out of order, and the history slides, so an alarm may turn up a little behind the latest run
RECOVERY_RUNS = 6
RECOVERY_ALPHA = 0.001  # strict, because it is tried again after every run
LASTING = 3  # runs
NEAR_LIMIT = 0.75 * FIRST_RUNS_LIMIT

Era = frozenset[int] | None  # the incidents open at a run, each by the run that found it

LEAST_FALL = 0.05
STANDARD_ERRORS = 2.33  # one-sided, 1%: a suite that draws other cases for each run stays quiet

RUNS_EACH_SIDE = 3
MOST_NAMED = 5


@dataclass(frozen=True)
class Fall:
    measure: str
    before: list[Reading]
    after: list[Reading]
    is_gradual: bool = False  # it began somewhere in the runs between the two


@dataclass(frozen=True)
class Detection:
    """What the detectors make of the latest run."""

    reference: list[Reading]
    checked: bool
    slipping: bool  # half of the way to an alarm
    fall: Fall | None


def detect_in_latest(history: Sequence[Reading], level: Sequence[Reading], incidents: Sequence[Incident]) -> Detection:
    """``level`` has the runs that should be level with their first ones."""
    eras = _eras(history, incidents)
    told = {incident.found_in_id for incident in incidents}
    last_told = max((place for place, reading in enumerate(history) if reading.run_id in told), default=-1)
    points = {measure: watch(_values(history, eras, measure))[-LATE:] for measure in MEASURES}
    latest = [points[measure][-1] for measure in MEASURES]

    def of_this_era(places: Sequence[int]) -> list[Reading]:
        return [history[place] for place in places if eras[place] == eras[-1]]

    falls = [
        _fall(measure, of_this_era(point.alarm.reference), of_this_era(range(point.alarm.began, len(history))))
        for measure in MEASURES
        for point in points[measure]
        if point.alarm and point.alarm.began > last_told
    ]
    # While an incident is open, the rest of its decline raises no new alarm.
    size, decline = (0.0, None) if still_open(incidents, history) else _decline(level)
    return Detection(
        reference=decline.before if decline and size > NEAR_LIMIT else of_this_era(latest[0].reference),
        checked=latest[0].drop is not None,
        slipping=size > NEAR_LIMIT or any(point.sum > LIMIT / 2 for point in latest),
        fall=next(filter(None, falls), decline if size > FIRST_RUNS_LIMIT else None),
    )


def still_open(incidents: Sequence[Incident], history: Sequence[Reading]) -> list[Incident]:
    recent = {reading.run_id for reading in history[-WINDOW:]}  # by then, the lower level is the normal one
    return [each for each in incidents if each.ended_in_id is None and each.found_in_id in recent]


def has_recovered(good: Sequence[Reading], since: Sequence[Reading], measure: str) -> bool:
    """Are the last few of the runs since a fall back at the good level, and not by luck?"""
    for start in range(max(1, len(since) - RECOVERY_RUNS), len(since)):
        bad, recent = since[:start], since[start:]
        gap, owed = change_between(recent, bad, measure, RECOVERY_ALPHA), change_between(good, recent, measure)
        if owed is None or gap is None or owed.dropped:
            continue
        clearly_up = gap.dropped and owed.change > gap.change / 3
        # A fall in a handful of cases is never "clear" to a t-test, so its end must show in other ways.
        fully_back = owed.interval[0] >= 0 or (len(recent) >= LASTING and owed.change >= 0)
        if clearly_up or fully_back:
            return True
    return False


def _decline(level: Sequence[Reading]) -> tuple[float, Fall | None]:
    """The clearer measure's drop from the first runs, in standard errors."""
    tables = {measure: as_table([means_over([each], measure) for each in level]) for measure in MEASURES if level}
    declines = {measure: found for measure, table in tables.items() if (found := decline_from_first_runs(table))}
    if not declines:
        return 0.0, None
    measure, decline = max(declines.items(), key=lambda item: item[1].standard_errors)
    fall = _fall(measure, list(level[: decline.first]), list(level[-decline.latest :]))
    return decline.standard_errors, fall and replace(fall, is_gradual=decline.first + decline.latest < len(level))


def _eras(history: Sequence[Reading], incidents: Sequence[Incident]) -> list[Era]:
    """Runs compare only under the same open incidents, or the slower measure would raise an incident a second time.

    The runs from an incident's start until it was found belong to neither side. Nor do those after which the
    judge was seen to change, since they can hold both judges' replies.
    """
    mixed = {run for each in incidents if each.blames_judge for run in (each.found_in_id, each.ended_in_id)}
    began = {incident.began_in_id for incident in incidents}
    eras: list[Era] = []
    unended: frozenset[int] = frozenset()
    is_between = False
    for reading in history:
        found = {incident.found_in_id for incident in incidents if incident.found_in_id == reading.run_id}
        ended = {incident.found_in_id for incident in incidents if incident.ended_in_id == reading.run_id}
        unended = (unended | found) - ended
        is_between = not found and (is_between or reading.run_id in began)
        eras.append(None if is_between or reading.run_id in mixed else unended)
    return eras


def _values(history: Sequence[Reading], eras: Sequence[Era], measure: str) -> list[dict[tuple[Era, int], float]]:
    """Eras share no case, so another one teaches only how noisy the agent is."""
    return [
        {(era, version): getattr(means, measure) for version, means in reading.cases.items() if era is not None}
        for reading, era in zip(history, eras, strict=True)
    ]


def _fall(measure: str, before: list[Reading], after: list[Reading]) -> Fall | None:
    """ExplainedStatus as a fall in the pass rate wherever that shows, since people read it more easily than a score."""
    for each in dict.fromkeys([PASS_RATE, measure]):
        change = change_between(before, after, each)
        if change and (change.dropped or (each == measure and change.change < 0)):
            return Fall(each, before, after)
    return None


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
        cause_evidence=evidence,
    )


def model_change(fall: Fall) -> Message | None:
    # Looks a few runs back, since the first runs on a worse model may have passed by chance.
    new = fall.after[-1].run.agent_model
    recent = [reading.run.agent_model for reading in fall.before[-RUNS_EACH_SIDE:]]
    old = next((model for model in reversed(recent) if model and model != new), "")
    return message("drift.cause.new_model", old=old, new=new) if old and new else None


def change_evidence_for(fall: Fall) -> list[Message]:
    before, after = means_over(fall.before, fall.measure), means_over(fall.after, fall.measure)
    drops = {version: before[version] - value for version, value in after.items() if version in before}
    old, new = fmean(before[version] for version in drops), fmean(after[version] for version in drops)
    if fall.measure == PASS_RATE:
        shift = message("drift.pass_rates", n=len(drops), before=figures.percent(old), after=figures.percent(new))
    else:
        shift = message("drift.scores", n=len(drops), before=figures.score(old), after=figures.score(new))
    return [shift, message("drift.cases_that_fell", cases=_worst_cases(drops)), *_faults_that_rose(fall, set(drops))]


def _worst_cases(drops: dict[int, float]) -> list[str]:
    worst = sorted((version for version in drops if drops[version] > 0), key=lambda v: (-drops[v], v))[:MOST_NAMED]
    names = dict(CaseVersion.objects.filter(pk__in=worst).values_list("pk", "case__case_id"))
    return [names[version] for version in worst]


@dataclass
class _Faults:
    results: int = 0
    by_rule: Counter[str | None] = field(default_factory=Counter)  # None counts the agent's own errors

    def share(self, rule: str | None) -> float:
        return self.by_rule[rule] / max(self.results, 1)


def _faults_that_rose(fall: Fall, shared: set[int]) -> Iterator[Message]:
    old, new = (_faults_in(side[-RUNS_EACH_SIDE:], shared) for side in (fall.before, fall.after))
    rises = Counter({rule: new.share(rule) - old.share(rule) for rule in new.by_rule})
    for rule, rise in rises.most_common(MOST_NAMED):
        if old.results and rise * new.results > 1:  # one more result is not a pattern
            counts = {"now": new.by_rule[rule], "n": new.results, "then": old.by_rule[rule], "of": old.results}
            yield (
                message("drift.agent_errors", **counts) if rule is None else message("drift.rule", rule=rule, **counts)
            )


def _faults_in(readings: Sequence[Reading], shared: set[int]) -> _Faults:
    faults = _Faults()
    results = Result.objects.filter(run__in=[reading.run_id for reading in readings], score__isnull=False)
    for version, checks, agent_error in results.values_list("version", "checks", "agent_error"):
        if version in shared:
            faults.results += 1
            faults.by_rule.update([None] if agent_error else {check.rule for check in checks if not check.passed})
    return faults
