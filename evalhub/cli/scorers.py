"""Running the local file's scorers on a stored run, which waits for them."""

import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

from evalhub.cli.client import Client
from evalhub.cli.terminal import STARTING_ENVIRONMENT, note, progress_bar, show_notes
from evalhub.core.json_text import encode
from evalhub.core.tables.rows import Upload
from evalhub.runner.fixtures import SavedScorers
from evalhub.runner.process import AgentProcess
from evalhub.runner.scorers import Scorers, open_scorers

REPORT_EVERY = 20  # seconds. The run stops waiting after two minutes of silence


@contextmanager
def local_scorers(client: Client, suite: str, python: str = "") -> Iterator[Scorers | None]:
    """A scorer's module is found in the working folder, or beside the settings file."""
    if not (specs := client.file.scorers_of(suite)):
        yield None
        return
    with open_scorers(
        specs, client.file.folder, partial(AgentProcess, "", None, STARTING_ENVIRONMENT, python)
    ) as scorers:
        yield scorers


def digests_of(scorers: Scorers | None) -> dict[str, str]:
    return dict(scorers.digests) if scorers else {}


def upload_run(
    client: Client, files: list[tuple[str, Upload]], scorers: Scorers | None, **fields: Any
) -> dict[str, Any]:
    state: dict[str, Any] = client.upload("runs/upload", files, scorers=encode(digests_of(scorers)), **fields)
    show_notes(state)
    return state


def run_scorers(client: Client, state: dict[str, Any], scorers: Scorers | SavedScorers | None) -> dict[str, Any]:
    """Returns the run's state again."""
    if scorers and state["scorers"]:
        if state["has_fixture"] and isinstance(scorers, Scorers):  # the state that they would check is gone
            scorers = SavedScorers.of(scorers.digests)
        try:
            _send_outputs(client, state, scorers)
        except KeyboardInterrupt:
            client.post(f"runs/{state['id']}/pause")
            note(f"To continue: evalhub resume {shlex.quote(state['name'])}")
            raise
    return state


def _send_outputs(client: Client, state: dict[str, Any], scorers: Scorers | SavedScorers) -> None:
    path, config = f"runs/{state['id']}", client.config.for_suite(state["suite"] or "")
    pool, after, done = ThreadPoolExecutor(config.evaluation.concurrency), 0, 0

    def send(outputs: dict[int, dict[str, Any]], *, is_last: bool = False) -> bool:
        sent = client.send("POST", f"{path}/scorer-outputs", json={"outputs": outputs, "is_last": is_last})
        return bool(sent.json()["status"] == "running")

    try:
        with progress_bar("Running scorers") as show:
            while inputs := client.get(f"{path}/scorer-inputs", after=after):
                calls = {
                    (each["id"], name): pool.submit(
                        scorers.score, name, each["case"], each["trace"], config.agent.timeout
                    )
                    for each in inputs
                    for name in each["scorers"]
                }
                while wait(calls.values(), REPORT_EVERY).not_done:
                    send({})
                outputs: dict[int, dict[str, Any]] = {}
                for (result, name), call in calls.items():
                    outputs.setdefault(result, {})[name] = call.result()
                if not send(outputs):
                    return
                after, done = inputs[-1]["id"], done + len(inputs)
                show(done, state["progress"]["total"])
        send({}, is_last=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
