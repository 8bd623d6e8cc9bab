"""The gate's decision for CI: JUnit XML as GitLab and GitHub's reporters read it, and Markdown for a job's page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalhub.core.messages import Message, message
from evalhub.core.records.decision import Condition, Decision
from evalhub.core.records.report import ReportedResult, Summary
from evalhub.core.values import one_line, storable

MAX_REASON = 2000
TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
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


@dataclass
class _Totals:
    tags: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    def add(self, test: Element) -> None:
        self.tags.update(element.tag for element in test.iter())
        self.seconds += float(test.attrib["time"])

    def __str__(self) -> str:
        counts = " ".join(f'{total}="{self.tags[tag]}"' for total, tag in TOTALS.items())
        return f'{counts} time="{self.seconds:.3f}"'


def junit_xml(results: Iterable[ReportedResult], decision: Decision) -> Iterator[str]:
    """One test for each condition of the gate, and one for each result. Save the pieces as UTF-8."""
    changes = {(case.case_id, case.trial): case.change for case in decision.newly_failing}
    cases = (_result(result, decision, changes.get((result.case_id, result.trial))) for result in results)
    everything, of_gate, of_cases = _Totals(), _Totals(), _Totals()
    conditions = list(_written(map(_condition, decision.conditions), "evalhub.gate", everything, of_gate))
    with TemporaryFile("w+", encoding="utf-8", newline="") as spool:  # the totals come first, and are known last
        spool.writelines(_written(cases, "evalhub.cases", everything, of_cases))
        spool.seek(0)
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="evalhub" {everything}>\n'
        yield from _suite("evalhub.gate", of_gate, conditions)
        yield from _suite("evalhub.cases", of_cases, spool)
    yield "</testsuites>\n"


def _suite(name: str, totals: _Totals, tests: Iterable[str]) -> Iterator[str]:
    yield f'  <testsuite name="{name}" {totals}>\n'
    yield from tests
    yield "  </testsuite>\n"


def _written(tests: Iterable[Element], suite: str, *totals: _Totals) -> Iterator[str]:
    for test in tests:
        test.set("classname", suite)
        for each in totals:
            each.add(test)
        indent(test, level=2)
        yield _NOT_XML.sub("", f"    {tostring(test, encoding='unicode')}\n")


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


def step_summary(summary: Summary, results: Iterable[ReportedResult], decision: Decision) -> str:
    """Append it, as UTF-8, to the file that ``GITHUB_STEP_SUMMARY`` names."""
    runs = message("ci.runs", run=decision.run, baseline=decision.baseline)
    conditions = sorted(decision.conditions, key=lambda condition: condition.outcome == "pass")
    blocks = [
        f"## {_text(TITLES[decision.outcome])}",
        _text(runs if decision.baseline else message("ci.run", run=decision.run)),
        _text(_counts(summary)),
        *_cases(
            message("ci.newly_failing"), message("ci.change"), [(c.case_id, c.change) for c in decision.newly_failing]
        ),
        f"### {_text(message('ci.conditions'))}",
        _table([message("ci.outcome"), message("ci.finding")], [(_outcome(one), one.text) for one in conditions]),
        *map(_text, decision.notes),
        *_cases(message("ci.not_passing"), message("ci.reason"), _not_passing(results)),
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


def _not_passing(results: Iterable[ReportedResult]) -> list[tuple[str, Cell]]:
    """Each case once, with the reason of its first trial that did not pass. Those past the table are only counted."""
    reasons: dict[str, Cell] = {}
    for result in results:
        if result.verdict != "pass":
            reason = " ".join(result.reasons) or result.verdict
            cell = message("ci.known_failure", reason=reason) if result.known_failure else reason
            reasons.setdefault(result.case_id, cell if len(reasons) < MAX_ROWS else "")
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
