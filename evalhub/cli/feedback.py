from pathlib import Path
from typing import Annotated, Any

import typer

from evalhub.cli.terminal import (
    ConfigOption,
    EncodingOption,
    JsonOption,
    Unfinished,
    answer,
    connect,
    note,
    progress_bar,
    show,
    show_notes,
)
from evalhub.core.tables.file_kinds import format_of

imports = typer.Typer()

REPORTED = ("rows", "new", "duplicates", "flagged", "cases_created", "rejected")
REJECTIONS_SHOWN = 10
LONGEST_POLL = 1.0  # seconds. With no server, each poll takes its time from the import


class NothingImported(Exception):
    """Bad input. With --json, the report stands beside the error."""

    def __init__(self, problem: str, report: dict[str, Any]) -> None:
        super().__init__(problem)
        self.report = report


@imports.command("feedback")
def import_feedback(
    file: Path,
    source: Annotated[str, typer.Option(help="Use the saved column mapping of this source.")] = "",
    rejected: Annotated[Path | None, typer.Option(help="Write the rejected rows to this file.")] = None,
    encoding: EncodingOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Import users' feedback. Negative feedback is flagged and becomes draft cases."""
    from evalhub.cli.client import RemoteUserError
    from evalhub.cli.config_file import read_file

    upload = read_file(file, encoding)
    with connect(config, worker=True) as client:
        path = "feedback/imports/{id}".format(**client.upload("feedback/upload", [("file", upload)], source=source))
        del upload  # the worker in this process reads its own copy
        with progress_bar("Importing") as advance:
            for state in client.poll(path, longest_pause=LONGEST_POLL):
                advance(state["done"], state["total"])
        if rejected and (state["rejected"] or not state["problem"]):
            rejected.write_bytes(client.send("GET", f"{path}/rejected", params={"format": format_of(rejected)}).content)
    show_notes(state)
    report, problem = {name: state[name] for name in REPORTED}, state["problem"]
    if state["server_fault"]:
        raise Unfinished(problem)
    if problem and state["rejected"]:
        if not as_json:
            show(_summary(state))
        raise NothingImported(problem, report)
    if problem:
        raise RemoteUserError(problem)
    if state["ignored"]:
        note(f"Rows left out because they are not feedback: {state['ignored']}.")
    if state["new"] or state["duplicates"]:
        note(f"To undo this import: evalhub import undo {state['id']}")
    answer(report, _summary(state), as_json=as_json)


@imports.command("list")
def list_imports(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the latest feedback imports, with their ids."""
    with connect(config) as client:
        listed = client.get("feedback/imports")
    lines = ["{id}  {created_at:.10}  {file_name} ({source}): {status}, {new} new".format(**job) for job in listed]
    answer({"imports": listed}, "\n".join(lines) or "No feedback has been imported.", as_json=as_json)


@imports.command("undo")
def undo_import(
    import_id: Annotated[int, typer.Argument(metavar="ID", help="From `evalhub import list`.")],
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Undo a feedback import. Feedback that is also in another import is kept."""
    with connect(config, worker=True) as client:
        client.send("POST", f"feedback/imports/{import_id}/undo")
        *_, state = client.poll(f"feedback/imports/{import_id}", longest_pause=LONGEST_POLL)
    answer({"id": import_id, "status": state["status"]}, f"Import {import_id} is undone.", as_json=as_json)


def _summary(state: dict[str, Any]) -> str:
    rejected = state["rejected"]
    lines = [
        "Rows: {new} new, {duplicates} seen before, {count} rejected.".format(**state, count=len(rejected)),
        "Flagged: {flagged}. New draft cases, to accept on the Feedback page: {cases_created}.".format(**state),
        *("Line {line}: {reason}".format(**row) for row in rejected[:REJECTIONS_SHOWN]),
    ]
    if len(rejected) > REJECTIONS_SHOWN:
        lines.append("For all rejected rows, run it again with --rejected FILE.")
    return "\n".join(lines)
