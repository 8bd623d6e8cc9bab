"""Running the agent for a command, and saving each answer as it arrives."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field

from evalhub.cli.client import Client
from evalhub.cli.terminal import STARTING_ENVIRONMENT, Unfinished, note, progress_bar
from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.config.channels import Channel
from evalhub.core.config.settings import AgentSettings, Config, Models
from evalhub.core.messages import UserError, message, some_of
from evalhub.core.private_files import atomic_write
from evalhub.core.records.case import CaseRecord
from evalhub.core.tables.rows import Upload
from evalhub.core.values import Value
from evalhub.judges.simulated_user import SimulatedUser, simulated_user
from evalhub.runner.conversations import was_capped
from evalhub.runner.fixtures import Fixture, without_outputs
from evalhub.runner.process import AgentDied, AgentProcess
from evalhub.runner.scorers import Scorers
from evalhub.runner.trials import Caller, run_agent


class Answers(Value):
    """A trace file that grows by a line for each answer."""

    path: Path

    @property
    def exist(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def rows(self) -> Iterator[dict[str, Any]]:
        """Skips the last line if the command was killed while writing it."""
        if self.exist:
            with self.path.open("rb") as lines:
                yield from (json.loads(line) for line in lines if line.endswith(b"\n"))

    def traces(self) -> Upload:
        """A conversation that the spending cap cut short was held again. Its first attempt counts only as a cost."""
        latest: dict[tuple[str, int], dict[str, Any]] = {}
        for row in self.rows():
            if cut := latest.get(key := (row["case_id"], row["trial"])):
                row.get("simulated_user", {}).get("calls", []).extend(cut["simulated_user"]["calls"])
            latest[key] = without_outputs(row)
        return Upload(self.path.name, "".join(json.dumps(row) + "\n" for row in latest.values()).encode())

    def keep(self, case_ids: set[str]) -> None:
        with atomic_write(self.path) as draft, draft.open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in self.rows() if row["case_id"] in case_ids)


class AgentOptions(Value):
    """`--python` and `--header`. A header's value is a secret, so a saved run has only the names."""

    python: str = ""
    headers: dict[str, str] = Field({}, exclude=True, repr=False)
    header_names: list[str] = []

    @classmethod
    def given(cls, python: str, header_lines: Sequence[str]) -> "AgentOptions":
        from evalhub.runner.programs import find_python
        from evalhub.runner.remote import read_headers

        headers = read_headers(header_lines)
        found = python and find_python(python, Path.cwd(), STARTING_ENVIRONMENT)
        return cls(python=found, headers=headers, header_names=list(headers))

    def resumed(self, header_lines: Sequence[str]) -> "AgentOptions":
        options = self.given(self.python, header_lines)
        given = {name.lower() for name in options.headers}
        if missing := [name for name in self.header_names if name.lower() not in given]:
            raise UserError("agent.header_not_saved", names=missing)
        return options


class AgentJob(Value):
    spec: str
    options: AgentOptions = AgentOptions()
    run_name: str
    cases: list[CaseRecord]
    trials: int
    concurrency: int
    settings: AgentSettings
    models: Models
    folder: Path  # the working folder
    fixture: str = ""
    fixture_folder: Path = Path()
    answers: Answers


def ask_agent(job: AgentJob, client: Client, config: Config, scorers: Scorers | None) -> None:
    """A Python agent gets the command's original environment, so it never finds the judges' key in place of its own."""
    from evalhub.runner.agents import open_agent

    def received_spans(trace_id: str) -> list[SpanRecord] | None:
        try:
            spans = client.get("test-spans", trace_id=trace_id)["spans"]
        except (UserError, Unfinished):  # the answer is paid for, and is kept even if its calls stay unknown
            return []
        return None if spans is None else [SpanRecord.model_validate(span) for span in spans]

    done = {(row["case_id"], row["trial"]) for row in job.answers.rows() if not was_capped(row)}
    saved = _saved_channel(client)
    opened = open_agent(
        job.spec,
        job.settings,
        run_name=job.run_name,
        models=job.models,
        saved=saved,
        folder=job.folder,
        env=STARTING_ENVIRONMENT,
        python=job.options.python,
        headers=job.options.headers,
        received_spans=received_spans,
    )
    _note_real_tools(job)
    try:
        with (
            local_user(client, job.cases, config, job.answers.rows(), saved) as user,
            opened as agent,
            _fixture(job, agent, config, scorers) as fixture,
            job.answers.path.open("a", buffering=1) as file,
            progress_bar("Asking the agent") as show,
        ):
            rows = run_agent(
                agent,
                job.cases,
                trials=job.trials,
                concurrency=job.concurrency,
                settings=job.settings,
                answered=done,
                user=user,
                around=fixture.around if fixture else None,
            )
            cap = ""
            for count, row in enumerate(rows, len(done) + 1):
                file.write(json.dumps(row) + "\n")
                show(count, len(job.cases) * job.trials)
                cap = row["test_error"] if was_capped(row) else cap
    except AgentDied as error:
        raise Unfinished(message("cli.agent_died", code=error.args[0])) from None
    if cap:
        raise Unfinished(cap)


def local_user(
    client: Client,
    cases: Sequence[CaseRecord],
    config: Config,
    earlier_rows: Iterable[dict[str, Any]] = (),
    saved: Channel | None = None,
) -> AbstractContextManager[SimulatedUser | None]:
    """On the file's channel, without changing this process's environment, which may be an agent's too."""
    env = dict(os.environ)
    client.file.apply_channel(env)
    return simulated_user(cases, config, earlier_rows, env, saved=saved)


def _saved_channel(client: Client) -> Channel | None:
    """Only from a store on this machine. A server never hands its key to a command."""
    if not client.is_local:
        return None
    from evalhub.judges.endpoints import saved_channel
    from evalhub.models import Project

    return saved_channel(Project.objects.get(name=client.project), local=True)


@contextmanager
def _fixture(job: AgentJob, agent: Caller, config: Config, scorers: Scorers | None) -> Iterator[Fixture | None]:
    """In the agent's process. For any other kind of agent, the fixture and scorers share a process of their own."""
    if not job.fixture:
        yield None
        return
    with ExitStack() as stack:
        host = agent
        if not isinstance(agent, AgentProcess):
            host = stack.enter_context(closing(AgentProcess("", job.folder, STARTING_ENVIRONMENT, job.options.python)))
            host.start()
        fixture = Fixture(job.fixture, job.fixture_folder, host, host is agent, scorers, config)
        fixture.load()
        yield fixture


def _note_real_tools(job: AgentJob) -> None:
    replayed = [case.case_id for case in job.cases if case.tool_replies is not None]
    if replayed and ("://" in job.spec or job.spec.startswith("command:")):
        note(str(message("replay.not_enforced", cases=some_of(replayed))))
