from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.core.config.overlay import keys_of
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message
from evalhub.core.records.report import CaseNotes, Summary
from evalhub.core.records.rubric import Criterion
from evalhub.core.records.scales.base import Scale
from evalhub.core.records.usage import CallTotals
from evalhub.core.scoring.failure_checks import FailureCheck
from evalhub.models.cases import Suite
from evalhub.models.fields import ValueField
from evalhub.models.leases import Leased
from evalhub.models.projects import Project


class Rubric(models.Model):
    """What raters read. Immutable. Weights and judges are left out, so that ratings outlive a change to them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rubrics")
    digest = models.CharField(max_length=32)
    criteria = ValueField[list[Criterion]](list[Criterion])
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_rubric_per_content")]

    def __str__(self) -> str:
        return self.digest[:8]

    @property
    def scales(self) -> dict[str, Scale]:
        return {criterion.name: criterion.scale for criterion in self.criteria}

    @property
    def is_same_for_all(self) -> bool:
        """Then the questions are known without reading a case or a trace."""
        return all(criterion.is_always_asked for criterion in self.criteria)

    def cells(self, levels: dict[str, int]) -> dict[str, int | str | None]:
        """As a file of ratings gives them, by dimension."""
        given = {c.name: [c.scale.cell(levels[key]) for key in c.keys_in(levels)] for c in self.criteria}
        return {name: each[0] if len(each) == 1 else ", ".join(map(str, each)) or None for name, each in given.items()}


class Scorecard(models.Model):
    """All that decides a score: rules, judges, prompt, weights and pass mark. Immutable."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="scorecards")
    digest = models.CharField(max_length=32)
    content = ValueField[dict[str, Any]](dict[str, Any])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_scorecard_per_content")]

    def __str__(self) -> str:
        return self.digest[:8]


class RunQuerySet(models.QuerySet["Run"]):
    def loaded(self) -> Self:
        return self.exclude(status=Run.Status.LOADING)

    def listed(self) -> Self:
        """A judge watch follows almost every run, and is reached from that run or by its name."""
        return self.loaded().exclude(kind=Run.Kind.WATCH)

    def on_trend(self) -> Self:
        return self.filter(kind=Run.Kind.SUITE, branch="", status=Run.Status.FINISHED)


class Run(Leased):
    class Kind(models.TextChoices):
        SUITE = "suite", _("Suite run")
        RESCORE = "rescore", _("Rescored")
        LIVE = "live", _("Live traffic")
        WATCH = "watch", _("Judge watch")

    class Status(models.TextChoices):
        LOADING = "loading", _("Loading")
        RUNNING = "running", _("Running")
        PAUSED = "paused", _("Paused")
        CANCELLED = "cancelled", _("Cancelled")
        FINISHED = "finished", _("Finished")

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.SUITE)
    suite = models.ForeignKey(Suite, models.CASCADE, null=True, related_name="runs")
    branch = models.CharField(max_length=200, blank=True)
    source = models.ForeignKey("self", models.SET_NULL, null=True, related_name="rescores")
    partial = models.BooleanField(default=False)  # it holds only some of its source's results, and no random share
    config = ValueField[Config](Config, shared=True)
    own_settings = ValueField[dict[str, Any]](dict[str, Any], default=dict)  # where it differed from the project's
    scorers = ValueField[dict[str, str]](dict[str, str], default=dict)  # a digest of each one's source, never its code
    has_fixture = models.BooleanField(default=False)  # then scorers can run only during a trial
    # The billed calls of the simulated user, by model. A rescore has none.
    user_calls = ValueField[dict[str, CallTotals]](dict[str, CallTotals], default=dict)
    failure_checks = ValueField[list[FailureCheck]](list[FailureCheck], default=list)  # outside the scorecard
    case_notes = ValueField[CaseNotes](CaseNotes, sparse=True, default=CaseNotes)
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="runs")
    scorecard = models.ForeignKey(Scorecard, models.CASCADE, related_name="runs")
    agent_model = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.LOADING, db_index=True)
    status_reason = ValueField[Message | None](Message, null=True)
    # Started by a command with no server. Its endpoint and key may differ from the server's, so the server ignores it.
    local = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)  # when words were last taken out of one of its results

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            # A run that crashed while loading is hidden, so its name must be free for the next attempt.
            models.UniqueConstraint(
                fields=["project", "name"], condition=~models.Q(status="loading"), name="one_run_per_name"
            )
        ]
        indexes = [models.Index(fields=["project", "created_at"])]  # the run list and the trend

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project.slug, self.pk])

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING

    @property
    def own_setting_keys(self) -> list[str]:
        return keys_of(self.own_settings)

    @property
    def suite_name(self) -> str:
        """Empty for live traffic."""
        return self.suite.name if self.suite else ""

    @property
    def suite_setting_keys(self) -> list[str]:
        return [key for own in self.config.suites.values() for key in keys_of(own)]

    @property
    def is_main_line(self) -> bool:
        return self.kind == self.Kind.SUITE and not self.branch


class RunSummary(models.Model):
    """The figures of a run or a slice of it, so that trends never read results. Rebuildable."""

    class Facet(models.TextChoices):
        ALL = "", _("All")
        CATEGORY = "category", _("Category")
        RISK = "risk", _("Risk")
        MODEL = "model", _("Model")
        RISK_IN_CATEGORY = "both"  # its value is "risk/category"

    run = models.ForeignKey(Run, models.CASCADE, related_name="summaries")
    facet = models.CharField(max_length=10, choices=Facet, blank=True)
    value = models.TextField(blank=True)
    figures = ValueField[Summary](Summary)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "facet", "value"], name="one_summary_per_slice")]

    def __str__(self) -> str:
        return f"{self.run} {self.facet} {self.value}"


class SavedFigures(models.Model):
    """What a page shows of a finished run, or of two, and what it was computed from. Rebuildable."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="saved_figures", db_index=False)
    base = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=50)
    basis = models.CharField(max_length=32)  # a digest
    figures = models.TextField()  # JSON, read only while the basis holds, so that its shape is free to change

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_set_of_figures_per_name")]

    def __str__(self) -> str:
        return f"{self.run_id} {self.name}"
