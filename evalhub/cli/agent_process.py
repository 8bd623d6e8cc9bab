"""The agent runs in an interpreter of its own, so that it has its own Django, logging, time zone and output."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from evalhub.cli.terminal import STARTING_ENVIRONMENT, Unfinished, progress_bar
from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.messages import Message, UserError, message
from evalhub.core.private_files import written_whole
from evalhub.core.records.case import CaseRecord
from evalhub.core.values import Value


class Answers(Value):
    """A trace file that grows by a line for each answer."""

    path: Path

    @property
    def exist(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @property
    def lock(self) -> FileLock:
        """The agent's process holds it, and outlives a killed command for a moment."""
        return FileLock(self.path.with_suffix(".lock"))

    def rows(self) -> Iterator[dict[str, Any]]:
        """Without a line that a kill cut short."""
        if self.exist:
            with self.path.open("rb") as lines:
                yield from (json.loads(line) for line in lines if line.endswith(b"\n"))

    def keep(self, case_ids: set[str]) -> None:
        with self.lock, written_whole(self.path) as draft, draft.open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in self.rows() if row["case_id"] in case_ids)


class AgentJob(Value):
    spec: str
    run_name: str
    cases: list[CaseRecord]
    trials: int
    concurrency: int
    settings: AgentSettings
    models: Models
    folder: Path  # the working folder
    answers: Answers


def ask_agent(job: AgentJob) -> None:
    # A bare model is behind the judges' channel. Any other agent must not find their key in place of its own.
    env = os.environ if job.spec.startswith("model:") else STARTING_ENVIRONMENT
    with tempfile.TemporaryDirectory(prefix="process-", dir=job.answers.path.parent) as name:
        folder = Path(name)
        (folder / "job.json").write_text(job.model_dump_json(), encoding="utf-8")
        command = [sys.executable, "-P", "-m", __name__, str(folder)]
        code = subprocess.run(command, cwd=job.folder, env=env, stdout=sys.stderr).returncode
        if (folder / "refusal.json").exists():
            raise UserError.of(Message.model_validate_json((folder / "refusal.json").read_bytes()))
        if not (folder / "done").exists():
            raise Unfinished(message("cli.agent_died", code=code))


def _work(folder: Path) -> None:
    from evalhub.runner.agents import load_agent
    from evalhub.runner.trials import run_agent

    job = AgentJob.model_validate_json((folder / "job.json").read_bytes())
    try:
        agent = load_agent(job.spec, job.settings, run_name=job.run_name, models=job.models)
    except UserError as error:
        (folder / "refusal.json").write_text(error.message.model_dump_json(), encoding="utf-8")
        return
    with job.answers.lock, job.answers.path.open("a", buffering=1) as file, progress_bar("Asking the agent") as advance:
        answered = {(row["case_id"], row["trial"]) for row in job.answers.rows()}
        rows = run_agent(
            agent, job.cases, trials=job.trials, concurrency=job.concurrency, settings=job.settings, answered=answered
        )
        with closing(rows):
            for done, row in enumerate(rows, len(answered) + 1):
                file.write(json.dumps(row) + "\n")
                advance(done, len(job.cases) * job.trials)
    (folder / "done").touch()


def _stop_with(parent: int) -> None:
    """A command that is killed cannot end this process, which would go on calling the agent's tools."""
    while os.getppid() == parent:
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    threading.Thread(target=_stop_with, args=[os.getppid()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        _work(Path(sys.argv[1]))
