from django.db import models
from django.utils import timezone

from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.trace import TraceRecord
from evalhub.models.fields import ValueField
from evalhub.models.projects import Project


class Trace(models.Model):
    """Immutable. The large text lives here, and list pages never load it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="traces")
    external_id = models.CharField(max_length=200, blank=True)  # the record's trace_id
    user_id = models.CharField(max_length=200, blank=True)
    record = ValueField[TraceRecord](TraceRecord)
    erased = models.BooleanField(default=False)  # by erasure or retention, the one exception to immutability
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["project", "external_id"]),  # feedback finds its trace
            # Retention reads only this, however many traces it has erased.
            models.Index(fields=["project", "created_at"], condition=models.Q(erased=False), name="traces_with_text"),
        ]

    def __str__(self) -> str:
        return self.external_id or f"trace {self.pk}"

    @classmethod
    def of(cls, project: Project, record: TraceRecord) -> "Trace":
        erased = record.input == ERASED  # it has come back from an export
        return cls(project=project, external_id=record.trace_id, user_id=record.user_id, record=record, erased=erased)
