"""Celery's own thread pool keeps the process alive until every task has ended. This one stops within seconds."""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Queue
from typing import Any

from celery.concurrency.base import BasePool, apply_target

from evalhub.common.queue import shutting_down

GRACE = 3  # seconds in which a task can save and hand back its work; after that, its lease has to lapse


class ThreadPool(BasePool):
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
