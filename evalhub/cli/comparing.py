"""A run against its baseline."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
)

if TYPE_CHECKING:
    from evalhub.cli.client import Client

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
    from evalhub.core.values import one_line

    with connect(config, announce=False) as client:
        found = client.post(f"runs/{client.run_id(name)}/diff", **baseline_of(client, base))
    cases = ["\n" + "\n  ".join(map(one_line, [case["case_id"], *case["changes"]])) for case in found["cases"]]
    answer(found, "\n".join([found["headline"], *map(one_line, found["scores"]), *cases]), as_json=as_json)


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
    from evalhub.core.records.report import Report
    from evalhub.core.scoring.ci_reports import junit_xml, step_summary

    limits = read_thresholds(thresholds.name, read_file(thresholds).data) if thresholds else {}
    step_summary_path = os.environ.get("GITHUB_STEP_SUMMARY")
    with connect(config) as client:
        path, against = f"runs/{client.run_id(name)}", baseline_of(client, baseline) if baseline else {}
        client.note_unknown_suites()
        decision = Decision(**client.post(f"{path}/gate", **limits, **against))
        report = Report(**client.get(f"{path}/report")) if junit or step_summary_path else None
    if report and junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_text(junit_xml(report, decision), encoding="utf-8")
    if report and step_summary_path:
        with Path(step_summary_path).open("a", encoding="utf-8") as summary:
            summary.write(step_summary(report, decision))
    if as_json:
        show_json(decision.model_dump(mode="json"))
    else:
        show("\n".join(decision_lines(decision)))
    raise typer.Exit(EXITS[decision.outcome])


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


def baseline_of(client: "Client", base: str) -> dict[str, Any]:
    """A stored run of that name comes first, so that a stray file cannot stand in for it."""
    from evalhub.cli.config_file import read_file
    from evalhub.core.messages import UserError
    from evalhub.core.records.report import Report
    from evalhub.core.tables.encodings import read_text

    if run_id := client.find_run(base):
        return {"baseline_id": run_id}
    if not os.path.isfile(base):  # noqa: PTH113 - pathlib raises on a name that is too long
        raise UserError("cli.no_baseline", name=base, project=client.project)
    try:
        saved = Report.model_validate(json.loads(read_text(read_file(Path(base)).data)))
    except (ValueError, RecursionError):
        raise UserError("cli.not_a_report").at(base) from None
    return {"baseline_report": saved.model_dump(mode="json")}
