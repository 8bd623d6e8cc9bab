"""Calling an agent for every case and trial, several at a time."""

import itertools
import queue
import threading
from collections.abc import Callable, Container, Generator, Sequence

from evalhub.core.adapters import write_messages
from evalhub.core.config.settings import AgentSettings
from evalhub.core.records.case import CaseRecord
from evalhub.runner.rows import result_row
from evalhub.sdk.replies import Json

Caller = Callable[[Json], Json]  # takes a request and returns its outcome, as sdk/calls.py describes them


def run_agent(
    agent: Caller,
    cases: Sequence[CaseRecord],
    *,
    trials: int,
    concurrency: int,
    settings: AgentSettings,
    answered: Container[tuple[str, int]] = (),
) -> Generator[Json, None, None]:
    """Yield a trace row for each case and trial that is not in `answered`, in the order in which they finish."""
    waiting = ((case, n) for n in range(1, trials + 1) for case in cases if (case.case_id, n) not in answered)
    finished: queue.SimpleQueue[Json | Exception] = queue.SimpleQueue()

    def run_trial(case: CaseRecord, trial: int) -> None:
        try:
            request: Json = {"case_id": case.case_id, "trial": trial, "query": case.input, "context": case.context}
            request["history"] = write_messages(case.history)
            request |= {"timeout": settings.timeout, "max_tool_calls": settings.max_tool_calls}
            finished.put(result_row(request, agent(request)))
        except Exception as error:
            finished.put(error)

    running = 0
    while True:
        for case_and_trial in itertools.islice(waiting, concurrency - running):
            # Not a thread pool, because Python would wait at exit for the calls of an interrupted run.
            threading.Thread(target=run_trial, args=case_and_trial, daemon=True).start()
            running += 1
        if not running:
            return
        if isinstance(row := finished.get(), Exception):
            raise row
        running -= 1
        yield row
