"""The database is the queue. A Celery message only wakes a worker, so losing one costs a few seconds."""

import logging
import threading
from functools import partial

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)
shutting_down = threading.Event()


def enqueue(task: str, *ids: int) -> None:
    """Send a task of ``evalhub.tasks`` by name, once the work that it will look for is committed."""
    transaction.on_commit(partial(_send, f"evalhub.tasks.{task}", ids))


def _send(name: str, ids: tuple[int, ...]) -> None:
    try:
        current_app.send_task(name, ids, retry=False, ignore_result=True)
    except OperationalError:
        logger.warning("The broker is unreachable. The next tick will start %s.", name)
