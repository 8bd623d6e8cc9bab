"""Live traffic: spans that wait to become a trace, received traces, and counts of rejected data."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.messages import Message
from evalhub.models.fields import ValueField
from evalhub.models.projects import Project
from evalhub.models.results import Result


class Span(models.Model):
    """Masked, and kept for a day, so that a late span can rebuild its trace."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="spans", db_index=False)  # leads the constraint
    trace_id = models.CharField(max_length=32)
    span_id = models.CharField(max_length=16)
    is_root = models.BooleanField()
    waiting = models.BooleanField(default=True)  # not yet part of a trace
    received_at = models.DateTimeField(default=timezone.now)
    record = ValueField[SpanRecord](SpanRecord)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "trace_id", "span_id"], name="one_span_per_id")]
        indexes = [
            # The tick reads only these two, however many spans are kept.
            models.Index(
                fields=["project", "trace_id", "received_at"], condition=models.Q(waiting=True), name="waiting_spans"
            ),
            models.Index(fields=["project", "trace_id"], condition=models.Q(is_root=True), name="root_spans"),
            models.Index(fields=["received_at"]),  # the sweep
        ]

    def __str__(self) -> str:
        return f"{self.trace_id}/{self.span_id}"


class LiveTrace(models.Model):
    """One per trace id. It names the result that counts, and holds what the list shows and searches."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="live_traces", db_index=False)
    external_id = models.CharField(max_length=200)
    result = models.OneToOneField(Result, models.CASCADE, related_name="live_trace")
    started_at = models.DateTimeField()
    complete = models.BooleanField()
    span_count = models.PositiveIntegerField()  # 0 for a trace that was sent whole
    session_id = models.CharField(max_length=200, blank=True)
    excerpt = models.CharField(max_length=200)  # of the question
    search_text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "external_id"], name="one_live_trace_per_id")]
        indexes = [
            models.Index(fields=["project", "started_at", "id"]),  # the list, in its order
            models.Index(fields=["project", "session_id", "started_at"], name="traces_of_a_session"),
        ]

    def __str__(self) -> str:
        return self.external_id


class ErasedTrace(models.Model):
    """The id of a trace whose words were erased, so that they are not stored when a sender repeats them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="erased_traces", db_index=False)
    trace_id = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "trace_id"], name="one_erased_trace_per_id")]

    def __str__(self) -> str:
        return self.trace_id


class Rejection(models.Model):
    """A day's count for one reason. Exporters do not report what a server rejected, so the Traces page shows it."""

    class Unit(models.TextChoices):
        SPANS = "spans", _("Spans")
        REQUESTS = "requests", _("Requests")

    project = models.ForeignKey(Project, models.CASCADE, related_name="rejections")
    day = models.DateField()
    code = models.CharField(max_length=50)  # the reason's
    reason = ValueField[Message](Message)
    unit = models.CharField(max_length=8, choices=Unit)
    count = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day", "code"], name="one_rejection_per_reason")]

    def __str__(self) -> str:
        return f"{self.day} {self.code}"
