from html import escape

import pytest
from markdown_it import MarkdownIt

from evalhub.core.config.thresholds import Thresholds
from evalhub.core.scoring.ci_reports import step_summary
from evalhub.core.scoring.gate import decide
from tests.core.scoring.reference_runs import refund, report, result


def summary(run, baseline=None):
    return step_summary(run.summary, run.results, decide(run, baseline, Thresholds()))


def test_the_summary_leads_with_the_outcome_and_what_changed():
    baseline, regressed = refund()
    text = summary(regressed, baseline)
    assert text.startswith("## EvalHub: the gate failed")
    assert "| renamed_argument | checkOrderOwner was dropped, and orderId became refundId |" in text


@pytest.mark.parametrize("text", ["a | b", "a \\| b", "<img src=x>", "![a](b)", "_a_ *b* `c` ~~d~~ &amp;", "退款_单号"])
def test_users_text_stays_text(text):
    html = (
        MarkdownIt().enable(["table", "strikethrough"]).render(summary(report(result(text, "fail", reasons=["a\nb"]))))
    )
    assert f"<td>{escape(text)}</td>\n<td>a b</td>" in html


def test_a_large_run_stays_under_githubs_limit():
    names = [f"{n}{'😀' * 600}" for n in range(400)]
    run = report(*(result(name, "fail", [name], reasons=[name]) for name in names))
    text = summary(run, report(*map(result, names)))
    assert len(text.encode()) < 2**20
    assert "300 more" in text


def test_control_characters_are_left_out():
    assert "| a | b \\[2J c |" in summary(report(result("a", "fail", reasons=["b\x1b[2J\x07\x9bc"])))
