"""Output, and the options that every command takes. Users' text is printed as it is, never as markup."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from evalhub.cli.client import Client
    from evalhub.cli.config_file import ConfigFile

ConfigOption = Annotated[Path | None, typer.Option("--config", help="Settings file to use instead of ./evalhub.toml.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
EncodingOption = Annotated[
    str, typer.Option(metavar="NAME", help="Encoding of files that are not UTF-8, such as gb18030. Default: guessed.")
]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="The run's name.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535)]

USUAL_HOST, USUAL_PORT = "127.0.0.1", 8000
STARTING_ENVIRONMENT = dict(os.environ)  # before Django and the settings file change it
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# GitHub Actions runs ::name:: after any indent, and ##[name] anywhere. Azure and TeamCity have similar commands.
CI_COMMAND = re.compile(r"^[^\S\n]*+:(?=:)|##(?:vso|teamcity)?(?=\[)", re.MULTILINE)
TO_ESCAPE_IN_JSON = re.compile(rf"{CONTROLS.pattern}|#(?=#(?:vso|teamcity)?\[)")


class Exit(IntEnum):
    DONE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    UNFINISHED = 3


class Unfinished(Exception):
    """The command could not finish, although its input was valid."""


def connect(config: Path | None, *, worker: bool = False, announce: bool = True) -> AbstractContextManager["Client"]:
    """Ask for ``worker`` where the command waits for a task. ``announce`` names the stored settings it overrides."""
    from evalhub.cli.client import open_client  # slow to load, and --help does not need it
    from evalhub.cli.config_file import load

    def open_local(file: "ConfigFile") -> AbstractContextManager[Any]:
        from evalhub.cli.local import local_http

        return local_http(file, worker=worker)

    return open_client(load(config), open_local, announce=announce)


def show(text: str = "") -> None:
    _print(escape_for_terminal(text))


def note(text: str) -> None:
    """Progress and remarks go to standard error, which leaves standard output to the result."""
    print(escape_for_terminal(text), file=sys.stderr, flush=True)


def show_notes(document: dict[str, Any]) -> None:
    """What the server says about the files that it read."""
    for text in document["notes"]:
        note(text)


def note_if_server_is_ignored() -> None:
    if os.environ.get("EVALHUB_URL", "").strip():
        note("This command uses the data on this machine, not the server at EVALHUB_URL.")


def show_json(document: Any) -> None:
    show_json_pieces([json.dumps(document, ensure_ascii=False, indent=2)])


def show_json_pieces(pieces: Iterable[str]) -> None:
    """One document. No piece may end inside a string."""
    for piece in pieces:
        _print(TO_ESCAPE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", piece), end="")
    _print("")


def _print(text: str, end: str = "\n") -> None:
    try:
        print(text, end=end, flush=bool(end))
    except BrokenPipeError:  # as behind `head`. Exit code 1 would say that the gate failed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def answer(document: Any, text: str, *, as_json: bool) -> None:
    if as_json:
        show_json(document)
    else:
        show(text)


def answer_with_link(path: str, *, as_json: bool) -> None:
    """With no public address, to the one that ``serve`` takes by default."""
    link = (os.environ.get("EVALHUB_PUBLIC_URL", "").rstrip("/") or f"http://{USUAL_HOST}:{USUAL_PORT}") + path
    answer({"link": link}, link, as_json=as_json)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def escape_for_terminal(text: str) -> str:
    """An agent's words must not be able to move the cursor, or to give a command to the CI service."""
    return CI_COMMAND.sub(r"\g<0>\\", CONTROLS.sub("\ufffd", text))
