from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from evalhub.core.config.settings import Config
from evalhub.core.messages import Message
from evalhub.models import Case, Project, Suite
from evalhub.models.fields import ValueField
from evalhub.models.leases import Leased
from feedback.parsing.record import FeedbackRecord, Revision, Signals
from feedback.parsing.revisions import History
from feedback.parsing.similarity import SimilarityRange
from feedback.parsing.survey import Conventions

REASONS = {
    "retries": _("Retried"),
    "short_dwell": _("Left quickly"),
    "unfinished": _("Unfinished"),
    "bad_rating": _("Bad rating"),
}
# An event with no signal is neither flagged nor fine, so no rate counts it.
HAS_SIGNAL = models.Q(*((f"{name}__isnull", False) for name in Signals._fields), _connector=models.Q.OR)


def upload_folder() -> Path:
    return Path(settings.MEDIA_ROOT) / "feedback"


class Source(models.Model):
    """One export that keeps coming, and how to read it."""

    DEFAULT = "default"

    project = models.ForeignKey(Project, models.CASCADE, related_name="feedback_sources")
    name = models.CharField(max_length=100)
    mapping = ValueField[dict[str, Any]](dict[str, Any], default=dict)  # laid over the project's [feedback]
    daily = models.BooleanField(default=True)  # a day without feedback is worth a warning
    suite = models.ForeignKey(Suite, models.SET_NULL, null=True, related_name="+")  # that its drafts last joined
    folder = models.TextField(blank=True)
    folder_problem = ValueField[Message | None](Message, null=True)
    looked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_source_per_name")]

    def __str__(self) -> str:
        return self.name


class WatchedFile(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="files")
    name = models.TextField()
    stamp = models.CharField(max_length=50)  # its size and when it was last written
    unchanged_since = models.DateTimeField()
    taken = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="one_watched_file_per_name")]

    def __str__(self) -> str:
        return self.name


class FeedbackImport(Leased):
    class Status(models.TextChoices):
        PREVIEW = "preview", _("Not started")
        RUNNING = "running", _("Running")
        FINISHED = "finished", _("Finished")
        FAILED = "failed", pgettext_lazy("import", "Failed")
        UNDOING = "undoing", _("Being undone")
        UNDONE = "undone", _("Undone")

    class Origin(models.TextChoices):
        UPLOAD = "upload"
        FOLDER = "folder"
        ROWS = "rows"  # sent as JSON to the API

    BUSY = (Status.RUNNING, Status.UNDOING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="feedback_imports")
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="imports")  # none while a preview
    file_name = models.TextField()
    stored_as = models.CharField(max_length=32)
    fingerprint = models.CharField(max_length=64)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.UPLOAD)
    encoding = models.CharField(max_length=50, blank=True)  # as stated, now or for an earlier file of the source
    config = ValueField[Config](Config, sparse=True)
    header_digest = models.CharField(max_length=32, blank=True)
    conventions = ValueField[Conventions | None](Conventions, null=True)
    has_revisions = models.BooleanField(default=True)  # false for an import that 0.1.0 made
    status = models.CharField(max_length=10, choices=Status, db_index=True)
    problem = ValueField[Message | None](Message, null=True)
    notes = ValueField[list[Message]](list[Message], default=list)
    attempts = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    total = models.PositiveIntegerField(null=True)
    done = models.PositiveIntegerField(default=0)  # saved with each batch, and where a resumed import goes on
    new = models.PositiveIntegerField(default=0)
    duplicates = models.PositiveIntegerField(default=0)
    outdated = models.PositiveIntegerField(default=0)  # those of the duplicates that have been corrected since
    rejected = models.PositiveIntegerField(default=0)
    ignored = models.PositiveIntegerField(default=0)
    flagged = models.PositiveIntegerField(default=0)
    cases_created = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["project", "created_at"])]

    def __str__(self) -> str:
        return self.file_name

    def get_absolute_url(self) -> str:
        return reverse("feedback:import", args=[self.project.slug, self.pk])

    @property
    def rows(self) -> int:
        return self.new + self.duplicates + self.rejected

    @property
    def is_busy(self) -> bool:
        return self.status in self.BUSY

    @property
    def can_be_undone(self) -> bool:
        has_ended = self.status in (self.Status.FINISHED, self.Status.FAILED)
        return has_ended and self.has_revisions and bool(self.new or self.duplicates)

    @property
    def path(self) -> Path:
        """The raw upload, until the import ends."""
        return upload_folder() / self.stored_as


class RejectedRow(models.Model):
    """Masked, like everything else that is kept."""

    feedback_import = models.ForeignKey(FeedbackImport, models.CASCADE, related_name="rejected_rows")
    file = models.TextField()
    line = models.PositiveIntegerField()
    reason = ValueField[Message](Message)
    values = ValueField[dict[str, Any]](dict[str, Any])

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class FeedbackEvent(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="feedback_events", db_index=False)
    source = models.ForeignKey(Source, models.CASCADE, related_name="events", db_index=False)
    external_id = models.CharField(max_length=200)
    content_key = models.CharField(max_length=32, blank=True)  # finds it when it comes again without this id
    record = ValueField[FeedbackRecord](FeedbackRecord, sparse=True)
    revisions = ValueField[list[Revision] | None](list[Revision], sparse=True, null=True)  # what the record is made of
    case = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="feedback_events", db_index=False)
    awaited_trace = models.CharField(max_length=200, blank=True)  # holds its question, and has not arrived
    occurred_at = models.DateTimeField()  # when it arrived, if it does not say
    retries = models.BooleanField(null=True)
    short_dwell = models.BooleanField(null=True)
    unfinished = models.BooleanField(null=True)
    bad_rating = models.BooleanField(null=True)
    flagged = models.BooleanField(default=False)
    erased = models.BooleanField(default=False)  # by erasure or retention

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "external_id"], name="one_event_per_id")]
        indexes = [
            models.Index(fields=["project", "occurred_at", *Signals._fields], name="feedback_trend"),  # reads no row
            models.Index(
                fields=["project", "occurred_at"], condition=models.Q(erased=False), name="feedback_with_text"
            ),
            models.Index(fields=["content_key", "project"], name="feedback_content"),
            models.Index(fields=["source", "occurred_at"], name="feedback_days"),
            models.Index(fields=["case", "flagged", "occurred_at"], name="feedback_complaints"),
            models.Index(
                fields=["project", "awaited_trace"], condition=~models.Q(awaited_trace=""), name="feedback_awaits"
            ),
        ]

    def __str__(self) -> str:
        return self.external_id

    @property
    def history(self) -> History:
        return History.of(self.record, self.revisions or [])

    @property
    def signals(self) -> Signals:
        return Signals(self.retries, self.short_dwell, self.unfinished, self.bad_rating)

    @property
    def reason_labels(self) -> list[str]:
        return [str(REASONS[reason]) for reason in self.signals.reasons]


class Topic(models.Model):
    """Its drafts are chosen again whenever new ones have come."""

    class Namer(models.TextChoices):
        WORDS = "words"
        JUDGE = "judge"
        PERSON = "person"

    project = models.ForeignKey(Project, models.CASCADE, related_name="feedback_topics")
    name = models.CharField(max_length=100, blank=True)
    named_by = models.CharField(max_length=10, choices=Namer, default=Namer.WORDS)
    named_from = ValueField[list[str]](list[str], default=list)  # the keys of the questions, for erasure to find it by
    typical = ValueField[list[int]](list[int])  # the most typical drafts, so that the next can take the first's place
    covered_by = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name or str(_("Unnamed topic"))


class Grouping(models.Model):
    """How a project's drafts were last put into topics."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    model = models.CharField(max_length=200, blank=True)  # for embeddings
    similarity = ValueField[SimilarityRange | None](SimilarityRange, null=True)
    grouped_at = models.DateTimeField(default=timezone.now)
    unfinished = models.BooleanField(default=False)
    problem = ValueField[Message | None](Message, null=True)  # why new drafts were grouped by words instead
    naming_problem = ValueField[Message | None](Message, null=True)

    def __str__(self) -> str:
        return self.model


class Draft(models.Model):
    """What triage knows about a case that began as a draft."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="draft")
    complaints = models.PositiveIntegerField(default=0)
    last_heard_at = models.DateTimeField(default=timezone.now, db_index=True)  # when its latest complaint arrived
    grouped = models.BooleanField(default=False, db_index=True)
    topic = models.ForeignKey(Topic, models.SET_NULL, null=True, related_name="drafts")
    merged_into = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="merged_drafts")
    accepted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.case)


class Embedding(models.Model):
    """A question can be guessed from its vector, so the two are erased together."""

    draft = models.OneToOneField(Draft, models.CASCADE, primary_key=True, related_name="embedding")
    key = models.CharField(max_length=64)  # of the model and the question
    vector = models.TextField(blank=True)  # 16-bit floats in base64; empty if the endpoint refused the question

    def __str__(self) -> str:
        return self.key
