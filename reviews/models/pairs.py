"""Side by side: two answers to one case, and which of them people and the judge prefer."""

import secrets
from typing import Any, Self

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from evalhub.core.config.settings import Config
from evalhub.core.messages import Message
from evalhub.core.values import digest
from evalhub.models import CaseVersion, Project, Run, Trace, User
from evalhub.models.fields import ValueField
from evalhub.models.leases import Leased
from evalhub.models.results import StoredCall
from reviews.models.ratings import MAX_SEED, by_excluded_reviewer


class Outcome(models.TextChoices):
    """Which answer of a pair is better."""

    BASE = "base"
    RUN = "run"
    TIE = "tie"
    INCONSISTENT = "inconsistent"  # the judge's choice changed with the order
    UNSCORED = "unscored"


def random_seed() -> int:
    return secrets.randbelow(MAX_SEED)


class PairQuerySet(models.QuerySet["AnswerPair"]):
    def whole(self) -> Self:
        return self.select_related("version", "base", "run")

    def readable(self) -> Self:
        return self.filter(base__erased=False, run__erased=False)

    def waiting(self) -> Self:
        return self.filter(rated__lt=F("wanted"))

    def of_traces(self, traces: Any) -> Self:
        return self.filter(Q(base__in=traces) | Q(run__in=traces))


class AnswerPair(models.Model):
    """Two answers to one case version. It serves any two runs that hold them, in either order."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="answer_pairs")
    version = models.ForeignKey(CaseVersion, models.CASCADE, related_name="+")
    base = models.ForeignKey(Trace, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Trace, models.CASCADE, related_name="+")
    label = models.CharField(max_length=200)  # the case id
    trial = models.PositiveIntegerField(default=1)
    answer_id = models.CharField(max_length=20)  # ties a row of a file to these answers, in any store
    obvious = models.CharField(max_length=12, choices=Outcome, blank=True)  # if nobody needs to read the pair
    seed = models.PositiveBigIntegerField(default=random_seed)  # decides each reviewer's left and right

    position = models.PositiveIntegerField(null=True)  # in the random sample, if it was drawn
    rated_before_draw = models.BooleanField(default=False)
    queued_at = models.DateTimeField(default=timezone.now)
    wanted = models.PositiveSmallIntegerField(default=0)  # until it has this many preferences, they are withheld
    rated = models.PositiveIntegerField(default=0)

    objects = PairQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["base", "run"], name="one_pair_per_two_answers")]
        indexes = [models.Index(fields=["project"], condition=Q(rated__lt=F("wanted")), name="pairs_waiting")]

    def __str__(self) -> str:
        return f"{self.label} #{self.trial}" if self.trial > 1 else self.label

    @property
    def is_waiting(self) -> bool:
        return self.rated < self.wanted

    def sides_for(self, user_id: int) -> dict[str, Outcome]:
        """Each person gets their own order, so that a shared liking for one side does not look like agreement."""
        order = [Outcome.BASE, Outcome.RUN]
        left, right = order[::-1] if int(digest([self.seed, user_id]), 16) % 2 else order
        return {"left": left, "right": right, "tie": Outcome.TIE}


class PairAssignment(models.Model):
    """A reviewer's reservation of a pair, or their skip. A preference ends it."""

    pair = models.ForeignKey(AnswerPair, models.CASCADE, related_name="assignments")
    reviewer = models.ForeignKey(User, models.CASCADE, related_name="+")
    held_until = models.DateTimeField()
    skipped = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pair", "reviewer"], name="one_pair_assignment_per_reviewer")]

    def __str__(self) -> str:
        return f"{self.pair} with {self.reviewer}"


class PreferenceQuerySet(models.QuerySet["Preference"]):
    def counted(self) -> Self:
        """Those that enter the figures. Every figure reads them through here."""
        return self.filter(~by_excluded_reviewer("pair__project"), pair__obvious="")

    def excluded(self) -> Self:
        return self.filter(by_excluded_reviewer("pair__project"))

    def visible(self) -> Self:
        """While a pair waits for another reviewer, a preference is its author's alone."""
        return self.filter(pair__rated__gte=F("pair__wanted"))


class Preference(models.Model):
    pair = models.ForeignKey(AnswerPair, models.CASCADE, related_name="preferences")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="preferences")
    preferred = models.CharField(max_length=12, choices=Outcome)
    blind = models.BooleanField(default=True)
    note = models.TextField(blank=True)
    seconds = models.FloatField(null=True)  # unknown for a preference from a file
    created_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now)
    history = ValueField[list[str]](list[str], default=list)  # fingerprints of earlier versions

    objects = PreferenceQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["pair", "reviewer"], name="one_preference_per_reviewer"),
            models.CheckConstraint(condition=Q(preferred__in=["base", "run", "tie"]), name="a_preference_is_a_choice"),
        ]

    def __str__(self) -> str:
        return f"{self.pair} by {self.reviewer}"

    @property
    def content(self) -> tuple[str, str]:
        return str(self.preferred), self.note

    @property
    def side(self) -> str:
        """As its author saw the pair."""
        return next(side for side, each in self.pair.sides_for(self.reviewer_id).items() if each == self.preferred)


class PairJudging(Leased):
    """One judge's pass over the pairs of two runs. Neither is a rescore, so it serves their rescores too."""

    base = models.ForeignKey(Run, models.CASCADE, related_name="+")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    config = ValueField[Config](Config)
    status = models.CharField(max_length=10, choices=Run.Status, default=Run.Status.RUNNING, db_index=True)
    status_reason = ValueField[Message | None](Message, null=True)
    local = models.BooleanField(default=False)  # as for a run
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.run} against {self.base}"

    @property
    def is_running(self) -> bool:
        return self.status == Run.Status.RUNNING


class PairVerdict(models.Model):
    judging = models.ForeignKey(PairJudging, models.CASCADE, related_name="verdicts", db_index=False)
    pair = models.ForeignKey(AnswerPair, models.CASCADE, related_name="verdicts")
    outcome = models.CharField(max_length=12, choices=Outcome, blank=True)  # blank until the judge has been asked

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judging", "pair"], name="one_verdict_per_pair")]

    def __str__(self) -> str:
        return f"{self.pair}: {self.outcome}"


class PairCall(StoredCall):
    verdict = models.ForeignKey(PairVerdict, models.CASCADE, related_name="calls")
    base_first = models.BooleanField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.model} on {self.verdict_id}"
