from pathlib import Path
from typing import Annotated, Any

import typer

from evalhub.cli.terminal import ConfigOption, JsonOption, Unfinished, answer, note, progress_bar
from evalhub.formats.file_kinds import format_of

imports = typer.Typer()

REPORTED = ("rows", "new", "duplicates", "flagged", "cases_created", "rejected")
REJECTIONS_SHOWN = 10
LONGEST_POLL = 1.0  # seconds. With no server, each poll takes its time from the import


@imports.command("feedback")
def import_feedback(
    file: Path,
    source: Annotated[str, typer.Option(help="The source whose saved mapping to use.")] = "default",
    rejected: Annotated[Path | None, typer.Option(help="Write the rejected rows to this file.")] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load users' feedback. What is flagged becomes a draft case."""
    from evalhub.cli.client import Relayed, connect
    from evalhub.cli.config_file import read_file

    upload = read_file(file)
    with connect(config, worker=True) as client:
        path = "feedback/imports/{id}".format(**client.upload("feedback/upload", [("file", upload)], source=source))
        del upload  # the worker in this process reads its own copy
        with progress_bar("Importing") as advance:
            for state in client.poll(path, longest_pause=LONGEST_POLL):
                advance(state["done"], state["total"])
        if state["problem"]:
            raise Unfinished(state["problem"]) if state["server_fault"] else Relayed(state["problem"])
        if rejected:
            rejected.write_bytes(client.send("GET", f"{path}/rejected", params={"format": format_of(rejected)}).content)
    for remark in state["notes"]:
        note(remark)
    if state["ignored"]:
        note(f"Rows left out because they are not feedback: {state['ignored']}.")
    answer({name: state[name] for name in REPORTED}, _summary(state), as_json=as_json)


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
