"""The Celery app, and the pool of threads that runs its tasks."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Queue
from typing import Any

from celery import Celery
from celery.concurrency.base import BasePool, apply_target
from celery.signals import setup_logging, worker_shutting_down
from django.conf import settings

from evalhub.common.queue import SLOTS, JobClass, shutting_down

TICK_SECONDS = 5
THREADS = SLOTS * len(JobClass) + 10  # the threads beyond the job slots run ticks, which can overlap
# A request must not wait long for Redis, since the tick makes up for any message that is not sent.
REDIS_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalhub.site.settings")

# Its Django fixup gives each task a new database connection, so that a worker outlives a restart of the database.
app = Celery("evalhub", include=["evalhub.tasks"])
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"polling_interval": 0.05} if settings.BROKER_URL.startswith("memory:") else REDIS_OPTIONS,
    task_ignore_result=True,
    worker_pool="evalhub.site.celery:ThreadPool",
    worker_concurrency=THREADS,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    beat_scheduler="celery.beat:Scheduler",  # which keeps no file
    beat_schedule={"tick": {"task": "evalhub.tasks.tick", "schedule": TICK_SECONDS}},
)
app.set_default()  # for every thread, not only this one

GRACE = 3  # seconds in which a task can save its work and release its lease; after that, the lease has to expire


@setup_logging.connect
def _leave_logging_to_django(**_: object) -> None:
    """Celery sets up logging only where nobody listens to this signal."""


@worker_shutting_down.connect
def _stop_working(**_: object) -> None:
    shutting_down.set()


class ThreadPool(BasePool):
    """Celery's own thread pool keeps the process alive until every task has ended. This one stops within seconds."""

    signal_safe = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.tasks: Queue[Callable[[], Any]] = Queue()

    def on_start(self) -> None:
        for number in range(self.limit):
            threading.Thread(target=self._work, name=f"task-{number}", daemon=True).start()

    def on_apply(self, target: Any, args: Any, kwargs: Any, callback: Any, accept_callback: Any, **_: Any) -> None:
        self.tasks.put(partial(apply_target, target, args, kwargs, callback, accept_callback))

    def on_stop(self) -> None:
        shutting_down.set()
        ends_at = time.monotonic() + GRACE
        while self.tasks.unfinished_tasks and time.monotonic() < ends_at:
            time.sleep(0.01)

    def _work(self) -> None:
        while True:
            task = self.tasks.get()
            if not shutting_down.is_set():
                task()
            self.tasks.task_done()
