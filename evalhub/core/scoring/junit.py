"""The gate's decision as JUnit XML, in the shape that GitLab and GitHub's reporters read."""

import re
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalhub.core.messages import message
from evalhub.core.records.decision import Condition, Decision
from evalhub.core.records.report import Report, ReportedResult

MAX_REASON = 2000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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
