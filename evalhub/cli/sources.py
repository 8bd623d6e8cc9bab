"""Where a run's traces come from: files, or an agent called from this machine."""

import atexit
import os
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalhub.cli.agent_process import AgentOptions
from evalhub.cli.agent_runs import AgentRun
from evalhub.cli.client import Client
from evalhub.cli.config_file import read_file
from evalhub.cli.scorers import local_scorers, run_scorers, upload_run
from evalhub.core.messages import UserError
from evalhub.core.tables.file_kinds import TABLE_SUFFIXES
from evalhub.core.tables.rows import Upload


def files_given(
    client: Client, cases: Path | None, suite: str, traces: Path | None, encoding: str
) -> list[tuple[str, Upload]]:
    cases = cases or (None if suite else client.file.path_of("cases_path"))
    files = {"cases": read_file(cases)} if cases else {}
    if traces:
        files["traces"] = _folder_as_zip(traces) if traces.is_dir() else read_file(traces)
    return [(field, replace(file, encoding=encoding, region=client.config.region)) for field, file in files.items()]


def start_run(
    client: Client,
    *,
    cases: Path | None,
    suite: str,
    traces: Path | None,
    agent: str,
    options: AgentOptions,
    name: str,
    branch: str,
    trials: int,
    encoding: str,
) -> dict[str, Any]:
    """Returns the state of the run once it is stored."""
    if traces and agent:
        raise UserError("cli.traces_and_agent")
    if traces and options.headers:
        raise UserError("agent.header_needs_url")
    if traces and trials > 1:
        raise UserError("cli.trials_need_agent")
    if name and client.find_run(name):  # known now, before the agent is run and paid for
        raise UserError("run.name_taken", name=name)

    given = files_given(client, cases, suite, traces, encoding)
    if traces and not suite and client.file.scorers.keys() - {""} and "cases" not in dict(given):
        raise UserError("scorer.needs_suite")  # the server would choose the suite, and its scorers would not run
    if traces:
        with local_scorers(client, suite, options.python) as scorers:
            fields = {"name": name, "suite": suite, "branch": branch, "has_fixture": bool(client.file.fixture)}
            return run_scorers(client, upload_run(client, given, scorers, **fields), scorers)
    agent_model = client.suite_config(suite).models.agent_model
    if not agent and not agent_model:
        raise UserError("cli.no_source")
    spec = agent.strip() or f"model:{agent_model}"
    run = AgentRun(client, name) if name else AgentRun.unnamed(client)
    return run.start(
        spec, options, dict(given).get("cases"), is_named=bool(name), suite=suite, branch=branch, trials=trials
    )


def _folder_as_zip(folder: Path) -> Upload:
    inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    names = [
        p for p in inside if p.suffix.lower() in TABLE_SUFFIXES and not any(s.startswith((".", "~$")) for s in p.parts)
    ]
    if not names:
        raise UserError("cli.no_trace_files").at(str(folder))
    handle, packed = tempfile.mkstemp(suffix=".zip")
    atexit.register(os.remove, packed)
    with os.fdopen(handle, "wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name in names:
            archive.writestr(name.as_posix(), read_file(folder / name).data)
    return Upload(folder.resolve().name, Path(packed))
