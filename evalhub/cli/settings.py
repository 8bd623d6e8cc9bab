from typing import Annotated

import typer

from evalhub.cli.terminal import ConfigOption, JsonOption, answer, connect, note

commands = typer.Typer(help="Store or show the project's settings.", no_args_is_help=True)


@commands.command()
def push(
    force: Annotated[bool, typer.Option("--force", help="Also undo edits made in the browser.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store the file's settings in the project."""
    from evalhub.cli.config_file import DEFAULT_PATH
    from evalhub.core.messages import message

    with connect(config or DEFAULT_PATH, announce=False) as client:
        stored = client.send("PATCH", "config", json=client.file.settings, params={"force": force}).json()
        client.note_unknown_suites()
    answer(stored["config"], f"Stored the settings of {client.file.path} in {client.project}.", as_json=as_json)
    if kept := stored.get("kept_edits"):
        note(f"{message('push.kept_edits', keys=kept)} To use the file's values, add --force.")


@commands.command()
def show(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Print the stored settings as TOML."""
    import tomli_w

    with connect(config, announce=False) as client:
        stored = client.get("config")["config"]
    stored["project"] = {"name": client.project, **stored["project"]}
    if not stored.get("suites"):
        stored.pop("suites", None)
    answer(stored, tomli_w.dumps(stored), as_json=as_json)
