import json
import re

import pytest
from django.conf import settings
from django.utils import translation

from evalhub.projects.projects import change_settings
from evalhub.web.filters import laid_out
from evalhub.web.markdown import to_html
from tests.factories import client_for, scored_run


def test_long_json_is_laid_out_a_record_to_a_line():
    value = {"航班": [{"number": f"HAT{n}", "note": 'a "b"\u2028c'} for n in range(4)], "bags": []}

    text = laid_out(value)

    assert json.loads(text) == value
    assert text.split("\n")[1:3] == ['  "航班": [', '    {"number": "HAT0", "note": "a \\"b\\"\u2028c"},']


def test_settings_show_whole_numbers_whole(lead):
    page = client_for(lead).get("/p/refunds/settings/").text

    assert 'name="channel__timeout" value="60"' in page
    assert 'name="evaluation__min_score" value="0.7"' in page


def test_rules_are_listed_in_the_words_of_their_forms(project, lead):
    change_settings(project, {"rules": [{"type": "trajectory", "mode": "within", "tools": ["book_*", "send_*"]}]})

    page = client_for(lead).get("/p/refunds/settings/rules/").text

    assert "Only expected calls, but some may be missing" in page
    assert "book_*, send_*" in page


def test_a_lead_rates_under_review_and_a_reviewer_sees_nothing_else(lead, reviewer):
    leads, reviewers = (client_for(user).get("/p/refunds/rate/").context["navigation"] for user in (lead, reviewer))

    assert [link.label for link in leads.sections + leads.pages if link.current] == ["Review", "Rate"]
    assert [link.label for link in reviewers.sections + reviewers.pages] == ["Rate", "My ratings"]


def test_chinese_pages_have_chinese_punctuation_and_leave_a_users_own_alone(project, lead):
    cases = [{"case_id": name, "input": "你好。 在吗？", "required_tools": ["find", "pay"]} for name in ("c1", "c2")]
    run = scored_run(project, [{"case_id": "c1", "final_answer": "在。", "tool_calls": []}], cases)
    client, paths = client_for(lead), [run.get_absolute_url(), project.cases.first().get_absolute_url()]

    with translation.override("en"):  # a request leaves its language active
        run_page, case_page = (client.get(path, headers={"Accept-Language": "zh-CN"}).text for path in paths)

    assert "。未计入：" in run_page
    assert "你好。 在吗？" in run_page
    assert "<code>find、pay</code>" in case_page
    assert 'lang="en">English<' in case_page


def test_templates_use_the_typographic_apostrophe():
    for template in (settings.ASSETS / "templates").rglob("*.html"):
        shown = re.sub(r"{#.*?#}", "", template.read_text(encoding="utf-8"))
        assert not re.search(r"\w'\w", shown), template


@pytest.mark.parametrize(
    "costly",
    [
        ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 250 + "\n") * 10,
        "[" * 100_000,
        "[" * 300,
        "> " * 200 + "hidden",
        "a " * 60_000,
    ],
    ids=["tables", "brackets", "few brackets", "quotes", "long"],
)
def test_an_answer_that_is_costly_to_lay_out_is_shown_as_plain_text(costly):
    html = to_html(f"**<b>**\n\n{costly}" + "]" * costly.startswith("["))
    assert html.startswith("<p>**&lt;b&gt;**</p>")


def test_a_long_ordinary_answer_is_laid_out():
    part = "## 退款\n\n- **a** [b](https://example.com) `c`\n\n|a|b|\n|-|-|\n" + "|1|2|\n" * 20 + "\n"
    assert to_html(part * 100).count("<table>") == 100
