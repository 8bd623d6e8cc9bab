"""Where a run's traces come from: files, or an agent called from this machine."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evalhub.cli.agent_process import AgentJob, answers_file, ask_agent
from evalhub.cli.client import Client
from evalhub.cli.config_file import read_file
from evalhub.formats.cases import read_cases
from evalhub.formats.file_kinds import TABLE_SUFFIXES
from evalhub.formats.messages import Refusal
from evalhub.formats.records import CaseRecord
from evalhub.formats.tables import Upload


def files_given(
    client: Client, cases: Path | None, suite: str, traces: Path | None, encoding: str
) -> list[tuple[str, Upload]]:
    cases = cases or (None if suite else client.file.path_of("cases_path"))
    files = {"cases": read_file(cases)} if cases else {}
    if traces:
        files["traces"] = _folder_as_zip(traces) if traces.is_dir() else read_file(traces)
    return [(field, replace(file, encoding=encoding, region=client.config.region)) for field, file in files.items()]


@contextmanager
def files_for(
    client: Client,
    *,
    cases: Path | None,
    suite: str,
    traces: Path | None,
    agent: str,
    name: str,
    trials: int,
    encoding: str,
) -> Iterator[list[tuple[str, Upload]]]:
    """Upload them inside the block."""
    if traces and agent:
        raise Refusal("cli.traces_and_agent")
    if traces and trials > 1:
        raise Refusal("cli.trials_need_agent")
    if name and client.find_run(name):  # known now, before the agent is run and paid for
        raise Refusal("run.name_taken", name=name)

    given = files_given(client, cases, suite, traces, encoding)
    if traces:
        yield given
        return
    config = client.config
    if not agent and not config.models.agent_model:
        raise Refusal("cli.no_source")
    with answers_file() as answers:
        job = AgentJob(
            spec=agent.strip() or f"model:{config.models.agent_model}",
            run_name=name,
            cases=_cases_to_ask(client, dict(given).get("cases"), suite),
            trials=trials,
            concurrency=config.evaluation.concurrency,
            settings=config.agent,
            answers=answers,
        )
        ask_agent(job)
        yield [("traces", read_file(answers)), *given]


def _folder_as_zip(folder: Path) -> Upload:
    inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    names = [
        p for p in inside if p.suffix.lower() in TABLE_SUFFIXES and not any(s.startswith((".", "~$")) for s in p.parts)
    ]
    if not names:
        raise Refusal("cli.no_trace_files").at(str(folder))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in names:
            archive.writestr(name.as_posix(), read_file(folder / name).data)
    return Upload(folder.resolve().name, packed.getvalue())


def _cases_to_ask(client: Client, case_file: Upload | None, suite: str) -> list[CaseRecord]:
    if case_file is None:
        listed = client.get("suites")
        if not any(each["name"] == (suite or "default") and each["cases"] for each in listed):
            raise Refusal("cli.no_cases", suite=suite or "default")
        case_file = Upload("suite", client.send("GET", "exports/cases", params={"suite": suite or "default"}).content)
    return [case for case in read_cases([case_file], client.config.zone) if case.is_in_use]
