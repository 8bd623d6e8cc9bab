"""Calling an agent for every case and trial, several at a time."""

import itertools
import queue
import threading
from collections.abc import Callable, Container, Generator, Sequence
from copy import deepcopy
from functools import partial

from evalhub.core.adapters import write_messages
from evalhub.core.config.settings import AgentSettings
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry
from evalhub.runner.conversations import Conversation, User
from evalhub.runner.rows import result_row
from evalhub.sdk.replies import Json

Caller = Callable[[Json], Json]  # takes a request and returns its outcome, as sdk/calls.py describes them
Around = Callable[[CaseRecord, int, Callable[[Json], Json]], Json]  # see Fixture.around


def run_agent(
    agent: Caller,
    cases: Sequence[CaseRecord],
    *,
    trials: int,
    concurrency: int,
    settings: AgentSettings,
    answered: Container[tuple[str, int]] = (),
    user: User | None = None,
    around: Around | None = None,
) -> Generator[Json, None, None]:
    """Yield a trace row for each case and trial that is not in `answered`, in the order in which they finish.

    Cases with a scenario need `user`. `around` is a fixture's.
    """
    concurrency = min(concurrency, settings.fixture_concurrency) if around else concurrency
    waiting = ((case, n) for n in range(1, trials + 1) for case in cases if (case.case_id, n) not in answered)
    finished: queue.SimpleQueue[Json | Exception] = queue.SimpleQueue()

    def run_trial(case: CaseRecord, trial: int) -> None:
        try:
            play = partial(_play, agent, case, trial, settings, user)
            finished.put(around(case, trial, play) if around else play({}))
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


def _play(agent: Caller, case: CaseRecord, trial: int, settings: AgentSettings, user: User | None, added: Json) -> Json:
    """A request never holds the scenario, or what the case expects."""
    shared: Json = {"case_id": case.case_id, "trial": trial, "context": case.context} | added
    shared |= {"timeout": settings.timeout, "max_tool_calls": settings.max_tool_calls}
    if case.tool_replies is not None:
        shared["tool_replies"] = [reply.model_dump(mode="json") for reply in case.tool_replies]

    def ask(query: str, history: list[Entry]) -> Json:
        # A copy, because an agent in this process may change its context.
        request = deepcopy(shared | {"query": query, "history": write_messages(history)})
        outcome = agent(request)
        shared["replayed"] = outcome.get("replayed", [])
        return result_row(request, outcome, history if case.user_scenario else None)

    if not case.user_scenario:
        return ask(case.input, case.history)
    assert user
    return Conversation(case, trial, ask, user).play(settings.max_turns)
