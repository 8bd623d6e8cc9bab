"""The gate's decision for CI: JUnit XML as GitLab and GitHub's reporters read it, and Markdown for a job's page."""

import re
from collections.abc import Sequence
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalhub.core.messages import Message, message
from evalhub.core.records.decision import Condition, Decision
from evalhub.core.records.report import Report, ReportedResult, Summary
from evalhub.core.values import one_line, storable

MAX_REASON = 2000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# With these, the summary stays under GitHub's 1 MiB for a step, whatever the text.
MAX_ROWS = 100
MAX_CELL = 500

_MARKUP = re.compile(r"[\\`*\[\]<>&|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
TITLES = {
    "pass": message("ci.title.pass"),
    "fail": message("ci.title.fail"),
    "inconclusive": message("ci.title.inconclusive"),
}
MARKS = {"pass": message("ci.met"), "fail": message("ci.broken"), "inconclusive": message("ci.cannot_tell")}

Cell = Message | str


def junit_xml(report: Report, decision: Decision) -> str:
    """One test for each condition of the gate, and one for each result. Save it as UTF-8."""
    changes = {(case.case_id, case.trial): case.change for case in decision.newly_failing}
    results = [_result(result, decision, changes.get((result.case_id, result.trial))) for result in report.results]
    root = Element("testsuites", name="evalhub")
    root.append(_suite("evalhub.gate", [_condition(condition) for condition in decision.conditions]))
    root.append(_suite("evalhub.cases", results))
    _add_totals(root)
    indent(root)
    return _NOT_XML.sub("", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n')


def _condition(condition: Condition) -> Element:
    test = Element("testcase", name=condition.name, time="0")
    if condition.is_idle:
        _mark(test, "skipped", condition.outcome, condition.text)
    elif condition.outcome == "pass":
        SubElement(test, "system-out").text = condition.text
    else:
        _mark(test, "failure" if condition.outcome == "fail" else "error", condition.outcome, condition.text)
    return test


def _result(result: ReportedResult, decision: Decision, change: str | None) -> Element:
    # Readers follow a test by its name, and some treat all characters outside ASCII as alike.
    name = quote(result.case_id, safe="/:@#", errors="replace") + (f" trial {result.trial}" if result.trial > 1 else "")
    test = Element("testcase", name=name, time=f"{(result.latency_ms or 0) / 1000:.3f}")
    if result.verdict == "pass":
        return test
    reason = "\n".join([*([change] if change else []), *result.reasons]) or result.verdict
    # A reporter fails the job on any red test, which would overrule the gate.
    if result.known_failure:
        _mark(test, "skipped", result.verdict, str(message("ci.known_failure", reason=reason)))
    elif decision.outcome == "pass":
        _mark(test, "skipped", result.verdict, str(message("ci.allowed_failure", reason=reason)))
    else:
        _mark(test, "failure" if result.verdict == "fail" else "error", result.verdict, reason)
    return test


def _mark(test: Element, tag: str, kind: str, reason: str) -> None:
    """Some readers show the message, and others the text."""
    reason = reason if len(reason) <= MAX_REASON else f"{reason[:MAX_REASON]}…"
    mark = SubElement(test, tag, {"message": reason} if tag == "skipped" else {"message": reason, "type": kind})
    mark.text = reason


def _suite(name: str, tests: list[Element]) -> Element:
    suite = Element("testsuite", name=name)
    for test in tests:
        test.set("classname", name)
    suite.extend(tests)
    _add_totals(suite)
    return suite


def _add_totals(parent: Element) -> None:
    for total, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        parent.set(total, str(len(parent.findall(f".//{tag}"))))
    parent.set("time", f"{sum(float(test.attrib['time']) for test in parent.iter('testcase')):.3f}")


def step_summary(report: Report, decision: Decision) -> str:
    """Append it, as UTF-8, to the file that ``GITHUB_STEP_SUMMARY`` names."""
    runs = message("ci.runs", run=decision.run, baseline=decision.baseline)
    conditions = sorted(decision.conditions, key=lambda condition: condition.outcome == "pass")
    blocks = [
        f"## {_text(TITLES[decision.outcome])}",
        _text(runs if decision.baseline else message("ci.run", run=decision.run)),
        _text(_counts(report.summary)),
        *_cases(
            message("ci.newly_failing"), message("ci.change"), [(c.case_id, c.change) for c in decision.newly_failing]
        ),
        f"### {_text(message('ci.conditions'))}",
        _table([message("ci.outcome"), message("ci.finding")], [(_outcome(one), one.text) for one in conditions]),
        *map(_text, decision.notes),
        *_cases(message("ci.not_passing"), message("ci.reason"), _not_passing(report)),
    ]
    return "\n\n".join(blocks) + "\n"


def _outcome(condition: Condition) -> Cell:
    return "–" if condition.is_idle else MARKS[condition.outcome]


def _counts(summary: Summary) -> Message:
    counts = summary.model_dump(include={"total", "passed", "failed", "unscored", "missing"})
    if summary.pass_rate is None or summary.pass_rate_ci is None:
        return message("ci.counts", **counts)
    rate, low, high = (f"{share:.1%}" for share in (summary.pass_rate, *summary.pass_rate_ci))
    return message("ci.counts_and_rate", **counts, rate=rate, low=low, high=high)


def _not_passing(report: Report) -> list[tuple[str, Cell]]:
    """Each case once, with the reason of its first trial that did not pass."""
    reasons: dict[str, Cell] = {}
    for result in report.results:
        if result.verdict != "pass":
            reason = " ".join(result.reasons) or result.verdict
            reasons.setdefault(
                result.case_id, message("ci.known_failure", reason=reason) if result.known_failure else reason
            )
    return list(reasons.items())


def _cases(title: Message, column: Message, rows: Sequence[tuple[str, Cell]]) -> list[str]:
    if not rows:
        return []
    more = [_text(message("ci.more", n=len(rows) - MAX_ROWS))] if len(rows) > MAX_ROWS else []
    return [f"### {_text(title)} ({len(rows)})", _table([message("ci.case"), column], rows[:MAX_ROWS]), *more]


def _table(heads: Sequence[Cell], rows: Sequence[Sequence[Cell]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, row))} |" for row in [heads, ["---"] * len(heads), *rows])


def _text(cell: Cell) -> str:
    """One line that Markdown shows as it was written."""
    line = storable(one_line(str(cell)))
    return _MARKUP.sub(r"\\\g<0>", line if len(line) <= MAX_CELL else f"{line[:MAX_CELL]}…")
