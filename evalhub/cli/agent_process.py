"""The agent runs in an interpreter of its own, so that it has its own Django, logging, time zone and output."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evalhub.cli.terminal import STARTING_ENVIRONMENT, Unfinished, note, progress_bar
from evalhub.formats.base import Value
from evalhub.formats.config import AgentSettings
from evalhub.formats.messages import Message, Refusal, say
from evalhub.formats.records import CaseRecord


class AgentJob(Value):
    spec: str
    run_name: str
    cases: list[CaseRecord]
    trials: int
    concurrency: int
    settings: AgentSettings
    answers: Path


@contextmanager
def answers_file() -> Iterator[Path]:
    """The agent's answers cost money and ran its tools, so they stay on disk until the block has ended well."""
    folder = Path(tempfile.mkdtemp(prefix="evalhub-answers-"))
    path = folder / "agent.jsonl"
    try:
        yield path
        path.unlink(missing_ok=True)
    finally:
        if path.exists() and path.stat().st_size:
            note(f"The agent's answers so far are kept. To score them, run again with --traces {path}")
        else:
            shutil.rmtree(folder)


def ask_agent(job: AgentJob) -> None:
    # A bare model is behind the judges' channel. Any other agent must not find their key in place of its own.
    env = os.environ if job.spec.startswith("model:") else STARTING_ENVIRONMENT
    with tempfile.TemporaryDirectory(prefix="evalhub-agent-") as name:
        folder = Path(name)
        (folder / "job.json").write_text(job.model_dump_json(), encoding="utf-8")
        code = subprocess.run([sys.executable, "-P", "-m", __name__, folder], env=env, stdout=sys.stderr).returncode
        if (folder / "refusal.json").exists():
            raise Refusal.of(Message.model_validate_json((folder / "refusal.json").read_bytes()))
        if not (folder / "done").exists():
            raise Unfinished(say("cli.agent_died", code=code))


def _work(folder: Path) -> None:
    from evalhub.sdk.runner import load_agent, run_agent

    job = AgentJob.model_validate_json((folder / "job.json").read_bytes())
    try:
        agent = load_agent(job.spec, job.settings, run_name=job.run_name)
    except Refusal as refusal:
        (folder / "refusal.json").write_text(refusal.message.model_dump_json(), encoding="utf-8")
        return
    rows = run_agent(agent, job.cases, trials=job.trials, concurrency=job.concurrency, settings=job.settings)
    with closing(rows), job.answers.open("w", buffering=1) as file, progress_bar("Asking the agent") as advance:
        for done, row in enumerate(rows, 1):
            file.write(json.dumps(row) + "\n")
            advance(done, len(job.cases) * job.trials)
    (folder / "done").touch()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _work(Path(sys.argv[1]))
