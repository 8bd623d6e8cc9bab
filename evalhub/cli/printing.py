"""Runs in the terminal: a progress bar while one is scored, then its report or the gate's decision as plain text."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

import typer

from evalhub.cli.client import Client
from evalhub.cli.terminal import Exit, Unfinished, note, progress_bar, show, show_json
from evalhub.core import figures
from evalhub.core.messages import message
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Report, Summary
from evalhub.core.values import digest, one_line

LONGEST_STEM = 240  # bytes, of the 255 that file systems allow
LONGEST_POLL = 0.5  # seconds

MOST_LISTED = 20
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

    report = client.get(f"{path}/report")
    print_report(report, as_json=as_json)
    if folder := client.file.path_of("result_path"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / report_file_name(name)).write_text(json.dumps(report, ensure_ascii=False, indent=2), encoding="utf-8")
    if state["status"] != "finished":
        note(f"The run is {state['status']}. {state['status_reason'] or ''}")
        note(f"To continue: evalhub resume {shlex.quote(name)}")
        raise typer.Exit(Exit.UNFINISHED)


def report_file_name(run_name: str) -> str:
    """A name that has to change gets a digest, so that a/b and a-b do not share a file."""
    stem = re.sub(r"[^\w.-]", "-", run_name).encode()[:LONGEST_STEM].decode(errors="ignore")
    return f"{stem}.json" if stem == run_name else f"{stem}-{digest(run_name)[:8]}.json"


def print_report(document: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        show_json(document)
        return
    show("\n".join(report_lines(Report.model_validate(document))))


def report_lines(report: Report) -> Iterator[str]:
    yield f"Run {report.run}" + ("" if report.status == "finished" else f" ({report.status})")
    for label, text in _figures(report.summary):
        yield f"  {label:<13}{text}"
    if report.reused_replies:
        yield f"  {'Reused':<13}{report.reused_replies} of the judges' replies, from identical requests in earlier runs"
    yield from _troubles(report)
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


def _troubles(report: Report) -> Iterator[str]:
    several_trials = any(result.trial > 1 for result in report.results)
    for verdict, heading in [("fail", "Failed"), ("unscored", "Unscored"), ("missing", "Missing")]:
        results = [result for result in report.results if result.verdict == verdict]
        if results:
            yield f"\n{heading}"
        for result in results[:MOST_LISTED]:
            trial = f", trial {result.trial}" if several_trials else ""
            known = " (known failure)" if result.known_failure else ""
            yield f"  {result.case_id}{trial}{known}: " + "\n    ".join(map(one_line, result.reasons))
        if len(results) > MOST_LISTED:
            yield f"  and {len(results) - MOST_LISTED} more: evalhub report {shlex.quote(report.run)} --json"
