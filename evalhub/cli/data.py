"""Cases in, and everything out."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

from evalhub.cli.terminal import (
    ConfigOption,
    EncodingOption,
    JsonOption,
    answer,
    connect,
    note,
    show_json_pieces,
    show_notes,
)
from evalhub.core.tables.file_kinds import ExportKind, Format, format_of

commands = typer.Typer()
imports = typer.Typer()


@imports.command("cases")
def import_cases(
    file: Path,
    suite: Annotated[
        str, typer.Option(help="The suite to add the cases to. Default: their suites column, or default.")
    ] = "",
    force: Annotated[bool, typer.Option("--force", help="Also undo edits made in the browser.")] = False,
    encoding: EncodingOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add cases to a suite. A changed case gets a new version."""
    from evalhub.cli.config_file import read_file

    upload = read_file(file, encoding)
    with connect(config, announce=False) as client:
        counts = client.upload("cases/upload", [("file", upload)], suite=suite, force=force)
    text = "{rows} cases: {new} new, {changed} changed, {unchanged} unchanged.".format(**counts)
    answer(counts, text, as_json=as_json)
    show_notes(counts)


@commands.command()
def export(
    kind: ExportKind,
    run: Annotated[str | None, typer.Option(help="Only this run's.")] = None,
    suite: Annotated[str, typer.Option(help="Only this suite's cases.")] = "",
    against: Annotated[str | None, typer.Option(help="Only preferences between --run and this run.")] = None,
    format: Annotated[Format | None, typer.Option(help="Default: the format of the output file, or JSONL.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file instead of standard output.")
    ] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Export all records of one kind."""
    from evalhub.core.json_stream import write_list

    params = {"format": format or format_of(output), "suite": suite}
    as_one_document = as_json and not output
    with connect(config, announce=False) as client:
        params |= {"run_id": str(client.run_id(run))} if run else {}
        params |= {"base_id": str(client.run_id(against))} if against else {}
        params |= {"format": "jsonl"} if as_one_document else {}
        with closing(client.send("GET", f"exports/{kind}", params=params, stream=True)) as response:
            if as_one_document:
                show_json_pieces(write_list(map(json.loads, _lines(response.iter_bytes())), indent=2))
            else:
                with output.open("wb") if output else nullcontext(sys.stdout.buffer) as sink:
                    sink.writelines(response.iter_bytes())
    if withheld := int(response.headers["X-EvalHub-Withheld"]):
        note(f"Ratings not exported, because their items are waiting for another reviewer: {withheld}.")
    if output:
        answer(
            {"file": str(output), "withheld": withheld},
            f"Wrote {output}, as {params['format'].upper()}.",
            as_json=as_json,
        )


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Not ``iter_lines``, which also splits at the Unicode line separators that JSON text may hold."""
    with TemporaryFile() as file:
        file.writelines(chunks)
        file.seek(0)
        yield from file
