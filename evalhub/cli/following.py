"""Waiting for a run, with a progress bar."""

import json
import re
import shlex
from typing import Any

import typer

from evalhub.cli.client import Client
from evalhub.cli.printing import print_report
from evalhub.cli.terminal import Exit, Unfinished, note, progress_bar
from evalhub.core.values import digest

LONGEST_STEM = 240  # bytes, of the 255 that file systems allow
LONGEST_POLL = 0.5  # seconds


def follow(client: Client, state: dict[str, Any], *, as_json: bool) -> None:
    path, name = f"runs/{state['id']}", state["name"]
    try:
        with progress_bar("Scoring") as advance:
            for state in client.poll(path, longest_pause=LONGEST_POLL):
                advance(state["progress"]["done"], state["progress"]["total"])
    except KeyboardInterrupt:
        if client.is_local:
            client.post(f"{path}/pause")
            note(f"Interrupted. To go on: evalhub resume {shlex.quote(name)}")
        else:
            note(f"The server goes on with the run. To stop it: evalhub cancel {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED) from None
    except Unfinished:
        note(f"The run is stored. To wait for it again: evalhub resume {shlex.quote(name)}")
        raise

    report = client.get(f"{path}/report")
    print_report(report, as_json=as_json)
    if folder := client.file.path_of("result_path"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / report_file_name(name)).write_text(json.dumps(report, ensure_ascii=False, indent=2), encoding="utf-8")
    if state["status"] != "finished":
        note(f"The run is {state['status']}. {state['status_reason'] or ''}")
        note(f"To go on: evalhub resume {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED)


def report_file_name(run_name: str) -> str:
    """A name that has to change gets a digest, so that a/b and a-b do not share a file."""
    stem = re.sub(r"[^\w.-]", "-", run_name).encode()[:LONGEST_STEM].decode(errors="ignore")
    return f"{stem}.json" if stem == run_name else f"{stem}-{digest(run_name)[:8]}.json"
