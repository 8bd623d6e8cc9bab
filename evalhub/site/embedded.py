"""A real Celery worker and its scheduler, as threads of this process."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from celery.signals import before_task_publish, task_failure, task_postrun

from evalhub.common.outages import explain_outage, is_outage
from evalhub.common.queue import enqueue, shutting_down
from evalhub.core.messages import Message
from evalhub.models.operations import Process
from evalhub.site.celery import TICK_SECONDS, app
from evalhub.site.heartbeat import heartbeat

_under_way: list[str] = []  # a retry is sent under the id of the task that it follows
_outages: deque[Message] = deque(maxlen=1)
_until_the_end = ExitStack()


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Until the scheduler is started, the worker runs only the tasks that this process sends."""
    app.loader.import_default_modules()
    before_task_publish.connect(_sent)
    task_postrun.connect(_ended)
    task_failure.connect(_failed)
    # WorkController, unlike Worker, leaves signals and the terminal alone.
    worker = app.WorkController(without_mingle=True, without_gossip=True, without_heartbeat=True)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    with _until_the_end:
        try:
            yield
        finally:
            worker.pool.on_stop()


def wait_until_idle() -> None:
    """Until every task that this process sent has ended, and every task that those sent."""
    while _under_way:
        time.sleep(0.01)


def outage() -> Message | None:
    """Why a task stopped, if one did. With no scheduler, nothing will queue its work again."""
    return next(iter(_outages), None)


def start_scheduler() -> None:
    """Starts the scheduler, so that the embedded worker runs all work that is due, as a server does."""
    before_task_publish.disconnect(_sent)  # other workers may take its tasks, and nobody waits for a server to be idle
    _until_the_end.enter_context(heartbeat(Process.Role.SERVER))
    threading.Thread(target=_tick, name="clock", daemon=True).start()


def _tick() -> None:
    enqueue("tick")
    while not shutting_down.wait(TICK_SECONDS):
        enqueue("tick")


def _sent(headers: dict[str, Any], **_: Any) -> None:
    _under_way.append(headers["id"])


def _failed(exception: BaseException, **_: Any) -> None:
    if is_outage(exception):
        _outages.append(explain_outage(exception))


def _ended(task_id: str, **_: Any) -> None:
    if task_id in _under_way:
        _under_way.remove(task_id)
