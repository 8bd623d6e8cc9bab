from functools import cached_property
from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.core.messages import Message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry
from evalhub.core.records.live import case_of
from evalhub.core.records.rubric import Question, level_values, points_met, questions_in
from evalhub.core.records.scores import Score, ScorerOutput
from evalhub.core.records.trace import TraceRecord, conversation
from evalhub.core.scoring.behaviour import BehaviourDigest
from evalhub.core.scoring.checks import Check, as_scored
from evalhub.core.scoring.reply import Attempt
from evalhub.models.cases import CaseVersion
from evalhub.models.fields import ValueField
from evalhub.models.runs import Run
from evalhub.models.traces import Trace


class Result(models.Model):
    """One per case and trial, made when the run starts, so that no case can drop out of the denominator."""

    class Verdict(models.TextChoices):
        FAIL = "fail", _("Failed")
        UNSCORED = "unscored", _("Unscored")
        MISSING = "missing", _("Missing")
        PASS = "pass", _("Passed")

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    # None when live.
    version = models.ForeignKey(CaseVersion, models.CASCADE, null=True, related_name="results", db_index=False)
    trial = models.PositiveIntegerField(default=1)
    trace = models.ForeignKey(Trace, models.CASCADE, null=True, related_name="results")
    known_failure = models.BooleanField(default=False)
    for_judges = models.BooleanField(default=True)  # the judges see only a share of live traffic
    model = models.TextField(blank=True)
    latency_ms = models.FloatField(null=True)
    tokens = models.PositiveBigIntegerField(null=True)
    scorer_outputs = ValueField[dict[str, ScorerOutput]](dict[str, ScorerOutput], sparse=True, default=dict)

    pending = models.BooleanField(default=True)
    verdict = models.CharField(max_length=8, choices=Verdict, default=Verdict.UNSCORED)
    score = models.FloatField(null=True)
    judge_score = models.FloatField(null=True)
    levels = ValueField[dict[str, float]](dict[str, float], default=dict)
    scores = ValueField[dict[str, Score]](dict[str, Score], sparse=True, default=dict)
    checks = ValueField[list[Check]](list[Check], default=list)
    reasons = ValueField[list[Message]](list[Message], default=list)
    causes = ValueField[list[str]](list[str], default=list)  # see scoring.causes
    # None until it is scored, and once it is erased.
    behaviour_digest = ValueField[BehaviourDigest | None](BehaviourDigest, null=True)
    broke_rule = models.BooleanField(null=True)
    floor_breach = models.BooleanField(default=False)
    agent_error = models.BooleanField(default=False)
    judge_failed = models.BooleanField(default=False)
    arbitrated = models.BooleanField(default=False)
    arbiter_failed = models.BooleanField(default=False)
    disputed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "version", "trial"], name="one_result_per_trial"),
            models.CheckConstraint(
                condition=models.Q(verdict__in=["pass", "fail"], score__isnull=False)
                | models.Q(verdict__in=["unscored", "missing"], score__isnull=True),
                name="only_a_verdict_has_a_score",
            ),
        ]
        indexes = [
            models.Index(fields=["run", "pending"]),  # the worker's queue
            models.Index(fields=["version", "run", "verdict"]),  # a case's history, whose rows lie a run apart
        ]

    def __str__(self) -> str:
        return f"{self.run}: {self.case_id} #{self.trial}"

    def get_absolute_url(self) -> str:
        return reverse("result", args=[self.run.project.slug, self.pk])

    @property
    def case_id(self) -> str:
        return self.case_record.case_id

    @property
    def dimensions(self) -> dict[str, float] | None:
        return level_values(self.run.config.dimensions, self.levels) or None

    @property
    def questions(self) -> list[Question]:
        """Those that the judges answered."""
        return questions_in(self.levels, self.case_record, self.run.config.dimensions)

    @property
    def points(self) -> dict[str, bool]:
        """Empty once the case is erased."""
        met = points_met(self.run.config.dimensions, self.levels)
        return dict(zip(self.case_record.expected_answer_points, met, strict=False))

    @cached_property
    def case_record(self) -> CaseRecord:
        return self.version.record if self.version else case_of(self.trace_record)

    @cached_property
    def trace_record(self) -> TraceRecord:
        """The trace as this run reads it: a reply that matches its error pattern is a failed call."""
        if not self.trace:
            return TraceRecord()
        tools = self.run.config.tools
        return as_scored(self.trace.record, tools, self.checks if tools.error_pattern else [])

    @property
    def conversation(self) -> list[Entry]:
        return conversation(self.case_record, self.trace_record)


class StoredCall(models.Model):
    """Every call to a judge is kept, with its raw reply, whether or not it could be read."""

    model = models.CharField(max_length=200)
    attempt = ValueField[Attempt](Attempt)
    # A digest of the judge and the prompt, on calls that gave marks, so that no prompt is paid for twice.
    cache_key = models.CharField(max_length=32, blank=True, db_index=True)
    # Copies from the attempt, for sums.
    billed = models.BooleanField()
    reused = models.BooleanField(default=False)
    input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    cached_tokens = models.PositiveBigIntegerField(null=True)  # of the input
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @classmethod
    def of(cls, model: str, attempt: Attempt, cache_key: str, **fields: Any) -> Self:
        return cls(
            model=model,
            attempt=attempt,
            cache_key=cache_key if attempt.marks and not attempt.reused else "",
            billed=attempt.billed,
            reused=attempt.reused,
            input_tokens=attempt.usage.input,
            output_tokens=attempt.usage.output,
            cached_tokens=attempt.usage.cached,
            **fields,
        )


class JudgeCall(StoredCall):
    class Role(models.TextChoices):
        PRIMARY = "primary", _("Primary judge")
        ARBITER = "arbiter", _("Arbiter")
        AUDIT = "audit", _("Arbiter’s audit")
        FAILURE = "failure", _("Check for a failure type")

    result = models.ForeignKey(Result, models.CASCADE, related_name="judge_calls", db_index=False)
    role = models.CharField(max_length=8, choices=Role)

    class Meta:
        ordering = ["pk"]
        # A run's bill is summed from this, and no reply is read for it.
        indexes = [
            models.Index(
                fields=["result", "billed", "reused", "model", "input_tokens", "output_tokens", "cached_tokens"]
            )
        ]

    def __str__(self) -> str:
        return f"{self.model} on {self.result_id}"
