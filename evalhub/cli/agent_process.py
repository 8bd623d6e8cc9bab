"""The agent runs in an interpreter of its own, so that it has its own Django, logging, time zone and output."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from evalhub.cli.terminal import STARTING_ENVIRONMENT, Unfinished, progress_bar
from evalhub.formats.base import Value
from evalhub.formats.config import AgentSettings
from evalhub.formats.messages import Message, Refusal, say
from evalhub.formats.records import CaseRecord


class Job(Value):
    spec: str
    run_name: str
    cases: list[CaseRecord]
    trials: int
    concurrency: int
    settings: AgentSettings


def ask_agent(job: Job) -> bytes:
    """Its traces, as JSONL."""
    # A bare model is behind the judges' channel. Any other agent must not find their key in place of its own.
    env = os.environ if job.spec.startswith("model:") else STARTING_ENVIRONMENT
    with tempfile.TemporaryDirectory(prefix="evalhub-agent-") as name:
        folder = Path(name)
        (folder / "job.json").write_text(job.model_dump_json(), encoding="utf-8")
        code = subprocess.run([sys.executable, "-P", "-m", __name__, folder], env=env, stdout=sys.stderr).returncode
        if (folder / "refusal.json").exists():
            refused = Message.model_validate_json((folder / "refusal.json").read_bytes())
            raise Refusal(refused.code, **refused.params)
        if not (folder / "traces.jsonl").exists():
            raise Unfinished(say("cli.agent_died", code=code))
        return (folder / "traces.jsonl").read_bytes()


def _work(folder: Path) -> None:
    from evalhub.sdk.runner import load_agent, run_agent

    job = Job.model_validate_json((folder / "job.json").read_bytes())
    try:
        agent = load_agent(job.spec, job.settings, run_name=job.run_name)
    except Refusal as refusal:
        (folder / "refusal.json").write_text(refusal.message.model_dump_json(), encoding="utf-8")
        return
    rows = run_agent(agent, job.cases, trials=job.trials, concurrency=job.concurrency, settings=job.settings)
    so_far = folder / "so-far.jsonl"
    with closing(rows), so_far.open("w") as file, progress_bar("Asking the agent") as advance:
        for done, row in enumerate(rows, 1):
            file.write(json.dumps(row) + "\n")
            advance(done, len(job.cases) * job.trials)
    so_far.rename(folder / "traces.jsonl")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _work(Path(sys.argv[1]))
