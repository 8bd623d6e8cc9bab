"""The status that each long-running process records in the database."""

import os
import socket
import uuid
from datetime import timedelta

from django.utils import timezone

from evalhub.models.operations import LoggedError, Process

KEPT = timedelta(days=7)
THIS_PROCESS = uuid.uuid4()


def report(role: Process.Role, errors: list[LoggedError], *, stopped: bool = False) -> None:
    state = {"seen_at": timezone.now(), "errors": errors, "stopped": stopped}
    if not Process.objects.filter(pk=THIS_PROCESS).update(**state):
        Process.objects.filter(seen_at__lt=timezone.now() - KEPT).delete()
        Process.objects.create(pk=THIS_PROCESS, role=role, host=socket.gethostname(), pid=os.getpid(), **state)


def note_tick() -> None:
    """A tick that arrives shows that the scheduler, the broker and a worker are all running."""
    Process.objects.filter(pk=THIS_PROCESS).update(ticked_at=timezone.now())


def is_alive_here(role: str) -> bool:
    return Process.objects.alive().filter(role=role, host=socket.gethostname()).exists()
