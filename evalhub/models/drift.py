from typing import NamedTuple

from django.db import models

from evalhub.core.messages import Message
from evalhub.core.records.trace import Usage
from evalhub.models.fields import ValueField
from evalhub.models.runs import Run


class CaseMeans(NamedTuple):
    """Over a case's scored trials."""

    pass_rate: float
    score: float
    judge_score: float | None


class Incident(models.Model):
    """A fall in a suite's results or in live traffic's, or a change in the judge, and its cause."""

    class Cause(models.TextChoices):
        AGENT = "agent"
        JUDGE = "judge"
        BOTH = "both"
        CASE_MIX = "case_mix"
        UNCLEAR = "unclear"  # the agent or the judge, which could not be checked
        LIVE = "live"  # live traffic, whose questions change too

    began_in = models.ForeignKey(Run, models.CASCADE, related_name="+")
    found_in = models.ForeignKey(Run, models.CASCADE, related_name="incidents")
    ended_in = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    reference = models.ManyToManyField(Run, related_name="+")  # the runs that it fell from
    judge_watch = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="+")
    cause = models.CharField(max_length=10, choices=Cause, blank=True, db_index=True)  # blank while the watch runs
    measure = models.TextField()  # what fell: the pass rate, a score, or the judge's marks
    score_drop = models.FloatField()
    # While the judge is changed: how far that moved the score of each case version's old answer.
    judge_shifts = ValueField[dict[int, float]](dict[int, float], default=dict)
    model_change = ValueField[Message | None](Message, null=True)
    headline = ValueField[Message](Message)
    cause_evidence = ValueField[list[Message]](list[Message], default=list)
    change_evidence = ValueField[list[Message]](list[Message], default=list)  # figures, cases and rules

    def __str__(self) -> str:
        return str(self.headline)

    @property
    def evidence(self) -> list[Message]:
        return [*self.cause_evidence, *self.change_evidence]

    @property
    def blames_judge(self) -> bool:
        return self.cause in {self.Cause.JUDGE, self.Cause.BOTH}


class JudgeCheck(models.Model):
    """Old answers, scored again after a main-line run: a few of them, and all if their marks moved."""

    class Outcome(models.TextChoices):
        UNCHANGED = "unchanged"
        DOUBTFUL = "doubtful"  # the next run gets a full watch too
        CHANGED = "changed"
        RESTORED = "restored"  # changed back
        UNCHECKED = "unchecked"

    run = models.ForeignKey(Run, models.CASCADE, related_name="judge_checks")
    source = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # of the old answers
    spot_check = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="spot_check_of")
    full_watch = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="full_watch_of")
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True, db_index=True)  # blank while a watch runs
    evidence = ValueField[list[Message]](list[Message], default=list)
    decided_at = models.DateTimeField(null=True)
    replies_expire_at = models.DateTimeField(null=True, db_index=True)  # no reply older than this is reused

    def __str__(self) -> str:
        return f"{self.run}: {self.outcome}"

    @property
    def watch_ids(self) -> list[int]:
        return [pk for pk in (self.spot_check_id, self.full_watch_id) if pk]


class Reading(models.Model):
    """What monitoring keeps of a finished run, so that neither trends nor drift read its results."""

    class TrendStatus(models.TextChoices):
        UNKNOWN = "unknown"
        STEADY = "steady"
        BETTER = "better"
        DOUBTFUL = "doubtful"
        WORSE = "worse"

    run = models.OneToOneField(Run, models.CASCADE, related_name="reading")
    as_of = models.DateTimeField(null=True)  # the run's finished_at, which moves when the run is resumed
    cases = ValueField[dict[int, CaseMeans]](dict[int, CaseMeans], default=dict)  # by case version
    scores = ValueField[dict[str, dict[int, float]]](
        dict[str, dict[int, float]], default=dict
    )  # by name, then the same
    case_set = models.CharField(max_length=32, blank=True)  # a digest of the versions, scored or not
    judge_usage = ValueField[dict[str, Usage]](dict[str, Usage], default=dict)  # by model, priced when it is shown

    # How the suite stood after this run. An incident, where there is one, has the words.
    trend_status = models.CharField(max_length=10, choices=TrendStatus, default=TrendStatus.UNKNOWN)
    incident = models.ForeignKey(Incident, models.SET_NULL, null=True, related_name="+")
    sentences = ValueField[list[Message]](list[Message], default=list)

    def __str__(self) -> str:
        return f"{self.run}: {self.trend_status}"
