from typing import Any, Protocol

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.core.privacy.masking import Masker
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.tags import MAX_NAME_LENGTH
from evalhub.models.fields import ValueField
from evalhub.models.projects import Project, User


class Case(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        ACTIVE = "active", _("Active")
        RETIRED = "retired", _("Retired")
        REJECTED = "rejected", _("Rejected")

    class Origin(models.TextChoices):
        WRITTEN = "written", _("Written by the team")
        FEEDBACK = "feedback", _("From feedback")
        TRACE = "trace", _("From a trace")

    project = models.ForeignKey(Project, models.CASCADE, related_name="cases")
    case_id = models.CharField(max_length=200)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.WRITTEN)
    # Empty while only a branch knows the case.
    current = models.ForeignKey("CaseVersion", models.SET_NULL, null=True, related_name="+")
    known_failure = models.BooleanField(default=False)
    fixed_at = models.DateTimeField(null=True)  # when a known failure first passed
    created_at = models.DateTimeField(default=timezone.now)
    status_changed_at = models.DateTimeField(default=timezone.now)
    replaced = ValueField[dict[str, list[Any]]](dict[str, list[Any]], default=dict)  # see cases.edits

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "case_id"], name="one_case_per_id")]
        indexes = [models.Index(fields=["project", "status"])]

    def __str__(self) -> str:
        return self.case_id

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.project.slug, self.pk])

    @property
    def record(self) -> CaseRecord:
        assert self.current is not None
        return self.current.record.model_copy(update={"status": self.status, "known_failure": self.known_failure})


class CaseVersion(models.Model):
    """Immutable. The columns beside the record are copies of its fields, for lists and filters."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    record = ValueField[CaseRecord](CaseRecord)
    input = models.TextField()
    question_key = models.CharField(max_length=32, db_index=True)
    category = models.TextField(blank=True)
    risk_level = models.CharField(max_length=6, blank=True)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "number"], name="one_version_per_number"),
            models.UniqueConstraint(fields=["case", "digest"], name="one_version_per_content"),
        ]

    def __str__(self) -> str:
        return f"{self.case} v{self.number}"


class CaseTag(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="tags", db_index=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH, db_index=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["case", "name"], name="one_tag_per_name")]

    def __str__(self) -> str:
        return self.name


class FromUser(Protocol):
    """A trace or a piece of feedback."""

    @property
    def user_id(self) -> str: ...
    @property
    def trace_id(self) -> str: ...


class CaseSource(models.Model):
    """Whose conversation a case version was made from. Erasure follows this, since the conversation may be gone."""

    version = models.ForeignKey(CaseVersion, models.CASCADE, related_name="sources")
    user = models.CharField(max_length=20, blank=True)  # a pseudonym: see Masker.pseudonym
    trace_id = models.CharField(max_length=200, blank=True)  # as the agent named it

    def __str__(self) -> str:
        return f"{self.version} from {self.user or self.trace_id}"

    @classmethod
    def of(cls, version: CaseVersion, source: FromUser, mask: Masker) -> "CaseSource":
        return cls(version=version, user=mask.pseudonym(source.user_id), trace_id=source.trace_id)


class Suite(models.Model):
    DEFAULT = "default"

    project = models.ForeignKey(Project, models.CASCADE, related_name="suites")
    name = models.CharField(max_length=100)
    cases = models.ManyToManyField(Case, related_name="suites")
    baseline = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_suite_per_name")]

    def __str__(self) -> str:
        return self.name
