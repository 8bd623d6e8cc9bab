"""Running the agent for a command, and saving each answer as it arrives."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from evalhub.cli.client import Client
from evalhub.cli.terminal import STARTING_ENVIRONMENT, Unfinished, progress_bar
from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.messages import UserError, message
from evalhub.core.private_files import atomic_write
from evalhub.core.records.case import CaseRecord
from evalhub.core.values import Value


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
    answers: Answers


def ask_agent(job: AgentJob, client: Client) -> None:
    """A Python agent gets the command's original environment, so it never finds the judges' key in place of its own."""
    from evalhub.runner.agents import open_agent
    from evalhub.runner.process import AgentDied
    from evalhub.runner.trials import run_agent

    def received_spans(trace_id: str) -> list[SpanRecord] | None:
        try:
            spans = client.get("test-spans", trace_id=trace_id)["spans"]
        except (UserError, Unfinished):  # the answer is paid for, and is kept even if its calls stay unknown
            return []
        return None if spans is None else [SpanRecord.model_validate(span) for span in spans]

    done = {(row["case_id"], row["trial"]) for row in job.answers.rows()}
    opened = open_agent(
        job.spec,
        job.settings,
        run_name=job.run_name,
        models=job.models,
        folder=job.folder,
        env=STARTING_ENVIRONMENT,
        python=job.options.python,
        headers=job.options.headers,
        received_spans=received_spans,
    )
    try:
        with opened as agent, job.answers.path.open("a", buffering=1) as file, progress_bar("Asking the agent") as show:
            rows = run_agent(
                agent, job.cases, trials=job.trials, concurrency=job.concurrency, settings=job.settings, answered=done
            )
            for count, row in enumerate(rows, len(done) + 1):
                file.write(json.dumps(row) + "\n")
                show(count, len(job.cases) * job.trials)
    except AgentDied as error:
        raise Unfinished(message("cli.agent_died", code=error.args[0])) from None
