"""A run against its baseline."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, TextIO

import typer

from evalhub.cli.terminal import (
    ConfigOption,
    Exit,
    JsonOption,
    RunArgument,
    answer,
    connect,
    note,
    progress_bar,
    show,
    show_json,
    show_json_pieces,
)

if TYPE_CHECKING:
    from evalhub.cli.client import Client
    from evalhub.core.records.decision import Decision
    from evalhub.core.records.report import ReportedResult

commands = typer.Typer()

BASE_HELP = "A run's name, or a file saved by report --json."
EXITS = {"pass": Exit.DONE, "fail": Exit.GATE_FAILED, "inconclusive": Exit.UNFINISHED}


@commands.command()
def diff(
    base: Annotated[str, typer.Argument(help=BASE_HELP)],
    name: RunArgument,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two runs case by case. The cases that got worse come first."""
    from evalhub.cli.printing import indented

    with (
        connect(config, announce=False) as client,
        ask_against(client, f"runs/{client.run_id(name)}/diff", base) as found,
    ):
        if as_json:
            show_json_pieces(indented(found, "cases"))
        else:
            for text in _diff_paragraphs(found):
                show(text)


def _diff_paragraphs(document: TextIO) -> Iterator[str]:
    from evalhub.core.json_stream import read_members
    from evalhub.core.values import one_line

    for name, value in read_members(document, "cases"):
        if name == "headline":
            yield value
        elif name == "scores":
            yield from map(one_line, value)
        elif name == "cases":
            yield from ("\n" + "\n  ".join(map(one_line, [case["case_id"], *case["changes"]])) for case in value)


@commands.command()
def side_by_side(
    base: Annotated[str, typer.Argument(help="The name of the run to compare against.")],
    name: RunArgument,
    judge: Annotated[bool, typer.Option(help="With --no-judge, only show what is stored.")] = True,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have the judge compare the two answers to each shared case, in both orders, and show what people prefer."""
    from evalhub.cli.client import RemoteUserError

    with connect(config, worker=judge) as client:
        path = path_of_pairs(client, base, name)
        found = client.get(path)
        try:
            found = _judge_pairs(client, path) if judge else found
        except RemoteUserError as refusal:
            if client.config.models.primary_judge or not found["human"]:
                raise
            note(str(refusal))  # a team without a judge still gets people's result
            judge = False
    lines = [found["sentence"] or "No pair has been compared."]
    if found["judge"]:
        counts = "{wins} wins, {losses} losses, {ties} ties, {inconsistent} inconsistent, {unscored} unscored"
        lines.append(f"Judge {found['judge']}, on {found['pairs']} pairs: {counts.format(**found)}.")
    answer(found, "\n".join([*lines, *found["notes"]]), as_json=as_json)
    if judge and (found["status"] != "finished" or found["win_rate"] is None):
        note(found["status_reason"] or "The judge did not finish. The Compare page shows its errors.")
        note("Run the command again to continue.")
        raise typer.Exit(Exit.UNFINISHED)


def _judge_pairs(client: "Client", path: str) -> Any:
    client.post(f"{path}/judge")
    with progress_bar("Comparing") as advance:
        for found in client.poll(path, longest_pause=2):
            advance(found["pairs"] - found["pending"], found["pairs"])
    return found


def path_of_pairs(client: "Client", base: str, run: str) -> str:
    return f"runs/{client.run_id(run)}/against/{client.run_id(base)}"


@commands.command()
def gate(
    name: RunArgument,
    baseline: Annotated[str, typer.Option(help=f"{BASE_HELP} By default, the suite's pinned run.")] = "",
    thresholds: Annotated[Path | None, typer.Option(help="A YAML or TOML file to use instead of [thresholds].")] = None,
    junit: Annotated[Path | None, typer.Option(help="Also write a JUnit XML report to this file.")] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a run against the gate. Exit code: 0 if it passes, 1 if it fails, 3 if the gate cannot decide."""
    from evalhub.cli.config_file import read_file
    from evalhub.cli.printing import decision_lines
    from evalhub.core.config.thresholds import read_thresholds
    from evalhub.core.records.decision import Decision

    limits = read_thresholds(thresholds.name, read_file(thresholds).data) if thresholds else {}
    step_summary_path = os.environ.get("GITHUB_STEP_SUMMARY")
    with connect(config) as client:
        path = f"runs/{client.run_id(name)}"
        client.note_unknown_suites()
        with ask_against(client, f"{path}/gate", baseline, **limits) as answered:
            decision = Decision(**json.load(answered))
        if junit or step_summary_path:
            with client.download("GET", f"{path}/report") as report:
                _write_for_ci(report, decision, junit, step_summary_path)
    if as_json:
        show_json(decision.model_dump(mode="json"))
    else:
        show("\n".join(decision_lines(decision)))
    raise typer.Exit(EXITS[decision.outcome])


def _write_for_ci(report: TextIO, decision: "Decision", junit: Path | None, step_summary_path: str | None) -> None:
    from evalhub.core.records.report import Summary
    from evalhub.core.scoring.ci_reports import junit_xml, step_summary

    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        with junit.open("w", encoding="utf-8") as file:
            file.writelines(junit_xml(_results_in(report), decision))
    if step_summary_path:
        summary = Summary(**_member(report, "summary"))
        with Path(step_summary_path).open("a", encoding="utf-8") as file:
            file.write(step_summary(summary, _results_in(report), decision))


def _results_in(report: TextIO) -> Iterator["ReportedResult"]:
    from evalhub.core.records.report import ReportedResult

    return map(ReportedResult.model_validate, _member(report, "results"))


def _member(report: TextIO, wanted: str) -> Any:
    from evalhub.core.json_stream import read_members

    report.seek(0)
    return next(value for name, value in read_members(report, "results") if name == wanted)


@commands.command()
def pin(name: RunArgument, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Pin a run as the baseline of its suite."""
    with connect(config, announce=False) as client:
        answer(
            client.post(f"runs/{client.run_id(name)}/pin"), f"{name} is now the baseline of its suite.", as_json=as_json
        )


@commands.command()
def unpin(name: RunArgument, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Unpin a baseline, so that its suite has none."""
    with connect(config, announce=False) as client:
        answer(client.post(f"runs/{client.run_id(name)}/unpin"), f"{name} is no longer a baseline.", as_json=as_json)


@contextmanager
def ask_against(client: "Client", path: str, base: str, **asked: Any) -> Iterator[TextIO]:
    """Posts a question about a baseline. A stored run of that name comes first, so no stray file stands in for it."""
    from evalhub.core.messages import UserError

    asked["config"] = client.file.settings
    run_id = client.find_run(base) if base else None
    with ExitStack() as stack:
        if run_id or not base:
            download = client.download("POST", path, json=asked | {"baseline_id": run_id})
        elif os.path.isfile(base):  # noqa: PTH113 - pathlib raises on a name that is too long
            form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in asked.items()}
            files = {"baseline": ("baseline.json", stack.enter_context(_opened(base)))}
            download = client.download("POST", f"{path}/upload", data=form | {"baseline_name": base}, files=files)
        else:
            raise UserError("cli.no_baseline", name=base, project=client.project)
        yield stack.enter_context(download)


def _opened(path: str) -> BinaryIO:
    from evalhub.core.limits import MAX_UPLOAD_BYTES, MB
    from evalhub.core.messages import UserError

    try:
        if Path(path).stat().st_size > MAX_UPLOAD_BYTES:
            raise UserError("cli.too_large", megabytes=MAX_UPLOAD_BYTES // MB).at(path)
        return Path(path).open("rb")
    except OSError as error:
        raise UserError("cli.unreadable", cause=error.strerror).at(path) from None
