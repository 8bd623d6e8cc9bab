"""Waiting for a run, with a progress bar."""

import json
import re
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from evalhub.cli.client import Client
from evalhub.cli.printing import print_report
from evalhub.cli.terminal import Exit, note

FIRST_POLL, LONGEST_POLL = 0.05, 0.5  # seconds


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def follow(client: Client, state: dict[str, Any], *, as_json: bool) -> None:
    path, name = f"runs/{state['id']}", state["name"]
    try:
        state = _wait(client, path)
    except KeyboardInterrupt:
        if client.is_local:
            client.post(f"{path}/pause")
            note(f"Interrupted. To go on: evalhub resume {shlex.quote(name)}")
        else:
            note(f"The server goes on with the run. To stop it: evalhub cancel {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED) from None

    report = client.get(f"{path}/report")
    print_report(report, as_json=as_json)
    if folder := client.file.path_of("result_path"):
        folder.mkdir(parents=True, exist_ok=True)
        stem = re.sub(r"[^\w.-]", "-", name)
        (folder / f"{stem}.json").write_text(json.dumps(report, ensure_ascii=False, indent=2), encoding="utf-8")
    if state["status"] != "finished":
        note(f"The run is {state['status']}. {state['status_reason'] or ''}")
        note(f"To go on: evalhub resume {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED)


def _wait(client: Client, path: str) -> Any:
    pause = FIRST_POLL
    with progress_bar("Scoring") as advance:
        while True:
            state = client.get(path)
            advance(state["progress"]["done"], state["progress"]["total"])
            if state["status"] != "running":
                return state
            time.sleep(pause)
            pause = min(pause * 1.2, LONGEST_POLL)
