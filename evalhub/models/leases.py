import uuid
from datetime import timedelta
from typing import Any, Self, TypeVar

from django.db import models
from django.utils import timezone

Work = TypeVar("Work", bound="Leased")


class Leased(models.Model):
    """A job that one worker at a time holds. A lease that is not renewed expires, and the tick queues the job again."""

    lease_token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def held(self) -> models.QuerySet[Self]:
        """This row, unless it has been stopped or has gone to another worker."""
        return type(self)._base_manager.filter(pk=self.pk, lease_token=self.lease_token)

    def renew_lease(self, length: timedelta, **changes: Any) -> bool:
        """False once it is no longer held. In a transaction, it also locks the row."""
        return bool(self.held().update(lease_until=timezone.now() + length, **changes))

    def end_lease(self, **changes: Any) -> bool:
        return self.renew_lease(timedelta(0), lease_token=None, **changes)


def unleased(work: models.QuerySet[Work]) -> models.QuerySet[Work]:
    return work.filter(lease_until__lte=timezone.now())


def take_lease(work: models.QuerySet[Work], pk: int, length: timedelta, **changes: Any) -> Work | None:
    """None if it is not among this work, or another worker holds it."""
    token = uuid.uuid4()
    taken = unleased(work).filter(pk=pk).update(lease_token=token, lease_until=timezone.now() + length, **changes)
    return work.filter(pk=pk, lease_token=token).first() if taken else None
