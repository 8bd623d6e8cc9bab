"""Runs in the terminal: a progress bar while one is scored, then its report or the gate's decision as plain text."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import typer

from evalhub.cli.client import Client
from evalhub.cli.terminal import Exit, Unfinished, note, progress_bar, show, show_json_pieces
from evalhub.core import figures
from evalhub.core.json_stream import read_members, write_members
from evalhub.core.messages import message
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import MOST_LISTED, Report, ShortReport, Summary
from evalhub.core.values import digest, one_line

LONGEST_STEM = 240  # bytes, of the 255 that file systems allow
LONGEST_POLL = 0.5  # seconds

SIGNS = {"pass": "✓", "fail": "✕", "inconclusive": "?"}


def follow(client: Client, state: dict[str, Any], *, as_json: bool) -> None:
    path, name = f"runs/{state['id']}", state["name"]
    try:
        with progress_bar("Scoring") as advance:
            for state in client.poll(path, longest_pause=LONGEST_POLL):
                advance(state["progress"]["done"], state["progress"]["total"])
    except KeyboardInterrupt:
        if client.is_local:
            client.post(f"{path}/pause")
            note(f"Interrupted. To continue: evalhub resume {shlex.quote(name)}")
        else:
            note(f"The run continues on the server. To stop it: evalhub cancel {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED) from None
    except Unfinished:
        note(f"The run is stored. To wait for it again: evalhub resume {shlex.quote(name)}")
        raise

    folder = client.file.path_of("result_path")
    print_report(client, path, as_json=as_json, save_as=folder / report_file_name(name) if folder else None)
    if state["status"] != "finished":
        note(f"The run is {state['status']}. {state['status_reason'] or ''}")
        note(f"To continue: evalhub resume {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED)


def report_file_name(run_name: str) -> str:
    """A name that has to change gets a digest, so that a/b and a-b do not share a file."""
    stem = re.sub(r"[^\w.-]", "-", run_name).encode()[:LONGEST_STEM].decode(errors="ignore")
    return f"{stem}.json" if stem == run_name else f"{stem}-{digest(run_name)[:8]}.json"


def print_report(client: Client, run_path: str, *, as_json: bool, save_as: Path | None = None) -> None:
    if not as_json:
        short = ShortReport.model_validate(client.get(f"{run_path}/report/short"))
        show("\n".join(report_lines(short, several_trials=short.several_trials)))
    if as_json or save_as:
        with client.download("GET", f"{run_path}/report") as report:
            if as_json:
                show_json_pieces(indented(report, "results"))
            if save_as:
                save_as.parent.mkdir(parents=True, exist_ok=True)
                with save_as.open("w", encoding="utf-8") as file:
                    file.writelines(indented(report, "results"))


def indented(document: TextIO, long_list: str) -> Iterator[str]:
    document.seek(0)
    return write_members(read_members(document, long_list), indent=2)


def report_lines(report: Report, *, several_trials: bool) -> Iterator[str]:
    yield f"Run {report.run}" + ("" if report.status == "finished" else f" ({report.status})")
    for label, text in _figures(report.summary):
        yield f"  {label:<13}{text}"
    if report.reused_replies:
        yield f"  {'Reused':<13}{report.reused_replies} of the judges' replies, from identical requests in earlier runs"
    yield from _troubles(report, several_trials=several_trials)
    for remark in report.case_notes.messages:
        yield f"\n{one_line(str(remark))}"
    if report.idle_rules:
        yield f"\n{message('run.idle_rules', rules=report.idle_rules)}"


def decision_lines(decision: Decision) -> Iterator[str]:
    against = f" against {decision.baseline}" if decision.baseline else ""
    yield f"Gate for {decision.run}{against}: {decision.outcome.upper()}"
    for condition in decision.conditions:
        yield f"  {'–' if condition.is_idle else SIGNS[condition.outcome]} {one_line(condition.text)}"
    if decision.newly_failing:
        yield "\nNewly failing"
    for case in decision.newly_failing:
        yield "  " + one_line(f"{case.case_id}: {case.change}")
    if decision.notes:
        yield "\n" + "\n".join(decision.notes)


def _figures(summary: Summary) -> Iterator[tuple[str, str]]:
    n = f"n = {summary.scored}"
    counts = f"{summary.passed} passed, {summary.failed} failed, {summary.unscored} unscored, {summary.missing} missing"
    yield "Results", f"{summary.total}: {counts}"
    yield "Pass rate", f"{figures.percent(summary.pass_rate)} (95%: {figures.percent_range(summary.pass_rate_ci)}, {n})"
    yield "Score", f"{figures.score(summary.score)} (95%: {figures.score_range(summary.score_ci)}, {n})"
    if summary.dimensions:
        means = ", ".join(f"{name} {figures.score(figure.value)}" for name, figure in summary.dimensions.items())
        yield "Dimensions", f"{means} (n = {next(iter(summary.dimensions.values())).n})"
        failed = (
            f", {summary.not_arbitrated} not arbitrated because the arbiter failed" if summary.not_arbitrated else ""
        )
        yield "Judges", f"{summary.arbitrated} arbitrated, {summary.disputed} disputed{failed}"
    for name, named in summary.scores.items():
        yield one_line(name) + " ", f"{figures.score(named.mean)} (95%: {figures.score_range(named.ci)}, n = {named.n})"
    if len(summary.pass_hat_k) > 1:
        chances = ", ".join(f"pass^{k} {figures.percent(rate)} (n = {n})" for k, rate, n in summary.reliability)
        yield "Reliability", f"the chance that k trials all pass: {chances}"
    if summary.flaky:
        more = f" and {len(summary.flaky) - MOST_LISTED} more" if len(summary.flaky) > MOST_LISTED else ""
        yield "Flipping", ", ".join(summary.flaky[:MOST_LISTED]) + more


def _troubles(report: Report, *, several_trials: bool) -> Iterator[str]:
    counts = {"fail": report.summary.failed, "unscored": report.summary.unscored, "missing": report.summary.missing}
    for verdict, heading in [("fail", "Failed"), ("unscored", "Unscored"), ("missing", "Missing")]:
        results = [result for result in report.results if result.verdict == verdict]
        if results:
            yield f"\n{heading}"
        for result in results[:MOST_LISTED]:
            trial = f", trial {result.trial}" if several_trials else ""
            known = " (known failure)" if result.known_failure else ""
            yield f"  {result.case_id}{trial}{known}: " + "\n    ".join(map(one_line, result.reasons))
        if counts[verdict] > MOST_LISTED:
            yield f"  and {counts[verdict] - MOST_LISTED} more: evalhub report {shlex.quote(report.run)} --json"
