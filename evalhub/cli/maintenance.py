"""Saving the store, loading it, and erasing people."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalhub.cli.terminal import (
    ConfigOption,
    Exit,
    JsonOption,
    Unfinished,
    answer,
    connect,
    note,
    note_if_server_is_ignored,
    progress_bar,
)

if TYPE_CHECKING:
    from evalhub.cli.client import Client
    from evalhub.maintenance.backup import Manifest

PROGRESS_EVERY = 1  # seconds; a quicker erasure shows no bar

commands = typer.Typer()


@commands.command()
def backup(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Replace FILE after the new backup is complete.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Back up all EvalHub data on this machine. This is safe while a server is running."""
    store = _open_unchanged()
    from evalhub.maintenance.backup import back_up

    manifest = back_up(file, replace=replace)
    answer(_document(file, manifest), f"Saved {manifest.rows:,} rows from {store} to {file}.", as_json=as_json)


@commands.command()
def restore(file: Path, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Restore a backup into an empty SQLite or PostgreSQL database."""
    store = _open_unchanged()
    from evalhub.maintenance.backup import restore

    manifest = restore(file)
    text = f"Restored {manifest.rows:,} rows, as of {manifest.taken_at:%Y-%m-%d %H:%M} UTC, to {store}."
    answer(_document(file, manifest), text, as_json=as_json)
    note("A server that uses this data will run the schedules and send the alerts. Stop the old server first.")


@commands.command()
def erase(
    user_ids: Annotated[
        list[str], typer.Argument(metavar="USER_ID...", help="The user id, exactly as your app sends it.")
    ],
    yes: Annotated[
        bool, typer.Option("--yes", help="Erase the text. Without this, the records are only counted.")
    ] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Permanently delete a user's text in the project. Scores are kept. This cannot be undone."""
    from evalhub.core.messages import message

    with connect(config, announce=False) as client, _showing_progress(client) if yes else nullcontext():
        found = client.send("POST", "erasures" if yes else "erasures/preview", json={"user_ids": user_ids}).json()
    matched = bool({user_id.strip() for user_id in user_ids} - set(found["not_found"]))
    counts = [
        f"Erased in the project {client.project}:" if yes else f"Found in the project {client.project}:",
        "  traces: {traces}\n  feedback: {feedback}\n  rejected rows: {rejected_rows}".format(**found),
        f"  cases: {', '.join(found['cases']) or 0}",
    ]
    unknown = [str(message("erase.not_found", user_id=user_id)) for user_id in found["not_found"]]
    answer({"erased": yes and matched, **found}, "\n".join(counts + unknown if matched else unknown), as_json=as_json)
    if not (yes and found["scrubbed"]):
        note(
            str(message("erase.bytes_left"))
            if yes
            else "Nothing was erased. Add --yes to erase the text of the records listed above."
        )
        raise typer.Exit(Exit.UNFINISHED)


@contextmanager
def _showing_progress(client: "Client") -> Iterator[None]:
    """The request returns only when the erasure is complete, so another thread asks how far it has come."""
    from evalhub.core.messages import UserError

    answered = threading.Event()

    def follow() -> None:
        with ExitStack() as shown:
            update, total = None, 0
            while not answered.wait(PROGRESS_EVERY):
                with suppress(UserError, Unfinished):  # the erasure's own reply says whether it failed
                    state = client.get("erasures/progress")
                    if state["total"]:
                        update, total = update or shown.enter_context(progress_bar("Erasing")), state["total"]
                        update(state["done"], total)
            if update and not failed:
                update(total, total)

    failed, follower = True, threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
        failed = False
    finally:
        answered.set()
        follower.join()


def _open_unchanged() -> str:
    """Returns the store's name."""
    from evalhub.site.store import open_store

    note_if_server_is_ignored()
    open_store(migrate=False)
    from django.db import connection

    name = connection.settings_dict["NAME"]
    return str(name) if connection.vendor == "sqlite" else f"the PostgreSQL database {name}"


def _document(file: Path, manifest: "Manifest") -> dict[str, Any]:
    tables = {name: table.rows for name, table in manifest.tables.items()}
    return {"file": str(file), "taken_at": manifest.taken_at.isoformat(), "rows": manifest.rows, "tables": tables}
