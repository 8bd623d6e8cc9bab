"""Running an agent and its scorers in the caller's process, and storing the run."""

import inspect
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from evalhub.cli.agent_process import local_user
from evalhub.cli.agent_runs import cases_to_ask
from evalhub.cli.client import Client
from evalhub.cli.config_file import read_file
from evalhub.cli.scorers import run_scorers, upload_run
from evalhub.cli.terminal import Unfinished
from evalhub.client.connection import Settings, connect, read_settings
from evalhub.client.reports import RunReport, report_from
from evalhub.core.messages import UserError, message
from evalhub.core.records.case_rows import COLUMNS
from evalhub.core.tables.headers import Names
from evalhub.core.tables.rows import Upload
from evalhub.core.values import digest
from evalhub.runner.fixtures import Fixture, SavedScorers, without_outputs
from evalhub.runner.scorers import Scorers
from evalhub.runner.trials import run_agent
from evalhub.sdk.clients import record_every_client
from evalhub.sdk.errors import LoadError
from evalhub.sdk.host import Host
from evalhub.sdk.loading import import_function, taking_requests
from evalhub.sdk.scorers import as_scorer
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.source_digest import source_digest

Function = Callable[..., Any]


def evaluate(
    agent: Function,
    cases: Any,
    scorers: Iterable[Function] | Mapping[str, Function] = (),
    name: str | None = None,
    trials: int = 1,
    config: Settings = None,
    *,
    suite: str = "",
    branch: str = "",
) -> RunReport:
    """Call the agent for each case, score its answers and store the run.

    ``cases`` is a list of dicts, a DataFrame, the path of a file, or None for the stored cases of ``suite``.
    ``config`` is a dict in the shape of ``evalhub.toml``, or the path of such a file.
    """
    if trials < 1:
        raise UserError("config.at_least", key="trials", limit=1)
    file, case_file = read_settings(config), _case_file(cases)
    with _load_errors():
        functions = {key: import_function(spec, str(file.folder)) for key, spec in file.scorers_of(suite).items()}
        functions |= _by_name(scorers)
        ask, callers = _agent(agent), {key: as_scorer(function, key) for key, function in functions.items()}
    host = Host(lambda request: callers[request["scorer"]](request) if "scorer" in request else ask(request))
    digests = {key: source_digest(function) for key, function in functions.items()}
    scoring = Scorers(host.answer, {key: key for key in functions}, digests) if functions else None

    with connect(file) as client, _running(host):
        if name and client.find_run(name):
            raise UserError("run.name_taken", name=name)
        rows = _answers(client, host, scoring, case_file, suite, trials)
        files = [("traces", _as_file("answers", map(without_outputs, rows)))]
        files += [("cases", case_file)] if case_file else []
        state = upload_run(
            client, files, scoring, name=name, suite=suite, branch=branch, has_fixture=bool(file.fixture)
        )
        run_scorers(client, state, SavedScorers.of(digests, rows) if file.fixture else scoring)
        *_, state = client.poll(f"runs/{state['id']}", longest_pause=0.5)
        if state["status"] != "finished":
            raise Unfinished(message("client.unfinished", run=state["name"], cause=state["status_reason"] or ""))
        return report_from(client, state["name"])


def _answers(
    client: Client, host: Host, scorers: Scorers | None, case_file: Upload | None, suite: str, trials: int
) -> list[dict[str, Any]]:
    config, cases, fixture = client.suite_config(suite), cases_to_ask(client, case_file, suite), None
    if client.file.fixture:
        fixture = Fixture(client.file.fixture, client.file.folder, host.answer, True, scorers, config)
        fixture.load()
    with local_user(client, cases, config) as user:
        rows = run_agent(
            host.answer,
            cases,
            trials=trials,
            concurrency=config.evaluation.concurrency,
            settings=config.agent,
            user=user,
            around=fixture.around if fixture else None,
        )
        return list(rows)


def _case_file(cases: Any) -> Upload | None:
    if cases is None:
        return None
    if isinstance(cases, str | os.PathLike):
        return read_file(Path(cases))
    rows = json.loads(cases.to_json(orient="records", date_format="iso")) if hasattr(cases, "to_json") else cases
    return _as_file("cases", [_with_id({"input": row} if isinstance(row, str) else dict(row)) for row in rows])


def _with_id(case: dict[str, Any]) -> dict[str, Any]:
    """An id that follows from the question stays the same when cases are added or moved."""
    fields = Names(COLUMNS).apply(case)
    question = snapshot([fields.get(key) for key in ("input", "history", "context", "user_scenario")])
    return case if "case_id" in fields else {"case_id": f"case-{digest(question)[:8]}", **case}


def _as_file(name: str, rows: Iterable[dict[str, Any]]) -> Upload:
    return Upload(f"{name}.jsonl", "".join(json.dumps(row, default=snapshot) + "\n" for row in rows).encode())


def _agent(function: Function) -> Function:
    try:
        return taking_requests(function, getattr(function, "__name__", "agent"))
    except LoadError:
        if len(inspect.signature(function).parameters) != 1:
            raise
        return lambda request: function(request["query"])


def _by_name(scorers: Iterable[Function] | Mapping[str, Function]) -> dict[str, Function]:
    if isinstance(scorers, Mapping):
        return dict(scorers)
    named: dict[str, Function] = {}
    for number, function in enumerate(scorers, 1):
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        if (name := f"scorer_{number}" if name == "<lambda>" else name) in named:
            raise UserError("scorer.same_name", name=name)
        named[name] = function
    return named


@contextmanager
def _load_errors() -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        raise UserError(error.code, **error.params) from None


@contextmanager
def _running(host: Host) -> Iterator[None]:
    _record_clients()
    threading.Thread(target=host.run, daemon=True).start()
    try:
        yield
    finally:
        host.stop()


# Not spans, as the agent's own process does: that would change the caller's tracer providers for good.
_record_clients = cache(record_every_client)
