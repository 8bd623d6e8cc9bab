import io
import signal
import sys
from typing import Annotated

import typer

from evalhub.cli import comparing, data, feedback, maintenance, reviews, runs, settings, store
from evalhub.cli.terminal import Exit, Unfinished, note, show, show_json

app = typer.Typer(
    help="Find out when an AI agent gets worse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
imports = typer.Typer(help="Load a file of cases, ratings, preferences or feedback.", no_args_is_help=True)
for commands in (data.imports, reviews.imports, feedback.imports):
    imports.add_typer(commands)

for commands in (store.commands, runs.commands, comparing.commands, data.commands, maintenance.commands):
    app.add_typer(commands)
app.add_typer(imports, name="import")
app.add_typer(reviews.commands, name="review")
app.add_typer(settings.commands, name="config")
app.add_typer(store.keys, name="key")

INTERRUPTED = 130  # typer's exit code for Ctrl-C
BAD_PATH = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"evalhub {version('evalhub')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale, JSON is UTF-8
    for stop in (signal.SIGINT, signal.SIGTERM):  # SIGINT too, which a script's background job starts with ignored
        signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="evalhub")
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:
            sys.exit(_explain(Unfinished("Interrupted.")))
        if leaving.code == Exit.BAD_INPUT and "--json" in sys.argv:  # typer has said why, on standard error
            show_json({"error": "Bad usage. See --help."})
        raise
    except Exception as error:
        sys.exit(_explain(error))


def _explain(error: Exception) -> Exit:
    from evalhub.core.messages import UserError

    if isinstance(error, BAD_PATH) and error.filename:
        error = UserError("cli.unusable_path", cause=error.strerror).at(str(error.filename))
    expected = isinstance(error, UserError | feedback.NothingImported | Unfinished | OSError)
    text = str(error) if expected else f"{type(error).__name__}: {error}"
    note(f"Error: {text}")
    if "--json" in sys.argv:
        show_json({"error": text} | (error.report if isinstance(error, feedback.NothingImported) else {}))
    return Exit.BAD_INPUT if isinstance(error, UserError | feedback.NothingImported) else Exit.UNFINISHED
