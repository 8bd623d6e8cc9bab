from xml.etree.ElementTree import fromstring

from evalhub.core.config.thresholds import Thresholds
from evalhub.core.scoring.ci_reports import junit_xml
from evalhub.core.scoring.gate import decide
from tests.core.scoring.reference_runs import airline, refund, report, result


def junit(run, baseline=None):
    return fromstring("".join(junit_xml(run.results, decide(run, baseline, Thresholds()))).encode())


def test_a_failed_gate_shows_each_condition_and_what_changed():
    baseline, regressed = refund()
    root = junit(regressed, baseline)
    failure = root.find(".//testcase[@name='renamed_argument']/failure")
    assert failure.text == failure.get("message")
    assert failure.text.startswith("checkOrderOwner was dropped, and orderId became refundId\n")
    assert root.find(".//testcase[@name='auth_check_missing']/failure") is not None
    assert [root[1].get(total) for total in ("tests", "failures", "errors")] == ["15", "12", "1"]
    assert all(test.get("time") and test.get("classname") for test in root.iter("testcase"))


def test_a_passing_gate_is_never_red():
    root = junit(report(*airline(2).results, result("x", "fail", known_failure=True)), airline(1))
    assert (root.get("failures"), root.get("errors")) == ("0", "0")
    assert root.find(".//testcase[@name='x']/skipped").text.startswith("Known failure")


def test_an_empty_run_is_not_green():
    assert junit(report()).find(".//testcase[@name='all_scored']/error").text == "The run has no results."


def test_names_are_distinct_ascii_and_any_reason_is_valid_xml():
    odd = result("退款", "fail", reasons=["<b>退款\x1b\ufffe]]>"])
    cases = junit(report(odd, result("退货"), result("a", trial=2), result("a trial 2")))[1]
    names = {test.get("name") for test in cases}
    assert len(names) == 4
    assert all(name.isascii() for name in names)
    assert cases[0].find("failure").text == "<b>退款]]>"
