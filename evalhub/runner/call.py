"""One call of an agent, watched from outside so that nothing it does can hold the run up."""

import inspect
import threading
import time
from concurrent import futures
from typing import Any

from evalhub.core.messages import message
from evalhub.core.records.case import CaseRecord
from evalhub.runner.loop import SharedLoop, shared_loop
from evalhub.runner.rows import Caller
from evalhub.sdk import scope
from evalhub.sdk.trace import Trace

TICK_SECONDS = 0.05
STUCK_SECONDS = 0.5


class Displaced(Exception):
    """Another case blocked the event loop for good, so this one must start again on a new loop."""


class AgentCall:
    def __init__(self, agent: Caller, case: CaseRecord, trace: Trace) -> None:
        self.trace = trace
        self.loop: SharedLoop | None = None
        self.outcome: futures.Future = futures.Future()
        threading.Thread(target=self._call, args=(agent, case), name="evalhub-agent", daemon=True).start()

    def _call(self, agent: Caller, case: CaseRecord) -> None:
        try:
            with scope.entered(scope.Scope(self.trace)):
                reply = agent(case, self.trace)
                if inspect.isawaitable(reply):
                    reply = self._await(reply)
        except BaseException as error:
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(reply)

    def _await(self, awaitable: Any) -> Any:
        self.loop = shared_loop()
        running = self.loop.submit(awaitable)
        while not running.done():
            if self.trace.stopped:
                running.cancel()
            futures.wait([running], TICK_SECONDS)
        return running.result()

    def wait(self, timeout: float, called_off: threading.Event) -> None:
        """Return once there is an outcome or the trace is stopped. Time that others hold the loop is not counted."""
        spent = stuck = 0.0
        while not self.trace.stopped:
            before = time.monotonic()
            done = futures.wait([self.outcome], TICK_SECONDS).done
            elapsed = time.monotonic() - before
            if self.loop and self.loop.retired and not (done and self.outcome.exception() is None):
                self.trace.stop(message("agent.called_off"))
                raise Displaced
            if done:
                return
            holder = self.loop.holder() if self.loop else None
            spent += elapsed if holder in (None, self.trace) else 0
            stuck = stuck + elapsed if holder and holder.closed else 0
            if self.loop and stuck > STUCK_SECONDS:
                self.loop.retire()
            if spent > timeout:
                self.trace.stop(message("agent.timeout", seconds=f"{timeout:g}"))
            if called_off.is_set():
                self.trace.stop(message("agent.called_off"))
