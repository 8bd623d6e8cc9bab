"""Every case and trial, a few at a time."""

import itertools
import threading
from collections.abc import Container, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from concurrent.futures import thread as pools

from evalhub.core.config.settings import AgentSettings
from evalhub.core.records.case import CaseRecord
from evalhub.runner.call import AgentCall, Displaced
from evalhub.runner.rows import BadReply, Caller, failed_row, finished_row
from evalhub.sdk.errors import describe_crash
from evalhub.sdk.replies import Json
from evalhub.sdk.trace import Trace


def run_agent(
    agent: Caller,
    cases: Sequence[CaseRecord],
    *,
    trials: int,
    concurrency: int,
    settings: AgentSettings,
    answered: Container[tuple[str, int]] = (),
) -> Generator[Json, None, None]:
    """Yield a trace row for each case and trial not yet ``answered``, as it finishes. Closing calls the rest off."""
    waiting = ((n, case) for n in range(1, trials + 1) for case in cases if (case.case_id, n) not in answered)
    running: set[Future[Json]] = set()
    called_off = threading.Event()
    watchers = ThreadPoolExecutor(concurrency, thread_name_prefix="evalhub-watcher")
    try:
        while True:
            for trial, case in itertools.islice(waiting, concurrency - len(running)):
                running.add(watchers.submit(_run_trial, agent, case, trial, settings, called_off))
            if not running:
                return
            done, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)  # Windows hears Ctrl-C in between
            yield from (future.result() for future in done)
    finally:
        called_off.set()
        watchers.shutdown()


def _run_trial(
    agent: Caller, case: CaseRecord, trial: int, settings: AgentSettings, called_off: threading.Event
) -> Json:
    restarts = 0
    while True:
        trace = Trace(
            case.input,
            case_id=case.case_id,
            trial=trial,
            metadata={"restarts": restarts} if restarts else {},
            max_tool_calls=settings.max_tool_calls,
            instrumented=False,
        )
        call = AgentCall(agent, case, trace)
        try:
            call.wait(settings.timeout, called_off)
            return _row(call)
        except Displaced:
            restarts += 1
        finally:
            trace.closed = True
            if trace.stopped:
                _leave_pools_behind()


def _row(call: AgentCall) -> Json:
    trace = call.trace
    if trace.stopped:
        return failed_row(trace, str(trace.stopped))
    if (error := call.outcome.exception()) is not None:
        return failed_row(trace, _cause(error))
    try:
        return finished_row(trace, call.outcome.result())
    except Exception as fault:
        return failed_row(trace, _cause(fault))


def _cause(error: BaseException) -> str:
    return str(error.message).strip() if isinstance(error, BadReply) else describe_crash(error)


def _leave_pools_behind() -> None:
    """Python joins every pool's workers at exit, daemons too, so one hung tool would keep the process alive.

    An agent's workers are daemons because the thread that called it is one. There is no public way to let them go.
    """
    joined_at_exit: dict[threading.Thread, object] = pools._threads_queues  # type: ignore[assignment]
    with pools._global_shutdown_lock:
        for worker in list(joined_at_exit):
            if worker.daemon:
                joined_at_exit.pop(worker, None)
