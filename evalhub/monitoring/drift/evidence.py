"""What moved in a fall: the agent's model, the cases and the rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from evalhub.core import figures
from evalhub.core.messages import Message, message
from evalhub.models import CaseVersion, Result
from evalhub.models.drift import Reading
from evalhub.monitoring.drift.detection import Fall
from evalhub.monitoring.drift.readings import PASS_RATE, means_over

RUNS_EACH_SIDE = 3
MOST_NAMED = 5


def model_change(fall: Fall) -> Message | None:
    # Looks a few runs back, since the first runs on a worse model may have passed by chance.
    new = fall.after[-1].run.agent_model
    recent = [reading.run.agent_model for reading in fall.before[-RUNS_EACH_SIDE:]]
    old = next((model for model in reversed(recent) if model and model != new), "")
    return message("drift.cause.new_model", old=old, new=new) if old and new else None


def movements_in(fall: Fall) -> list[Message]:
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
