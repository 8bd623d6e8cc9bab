import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.cases.cases import set_status
from evalhub.models import Case, CaseTag
from evalhub.projects.projects import change_settings
from reviews.blindness import has_seen
from tests.factories import JUDGED, answers, client_for, scored_run
from tests.maintenance.stores import contents

pytestmark = pytest.mark.database_engine

LIST = "/p/refunds/cases/"
CASES = [
    {"case_id": "c1", "input": "Question 1?", "tags": "vip", "risk": "low"},
    {"case_id": "c2", "input": "Question 2?", "tags": "a&b, vip", "risk": "high"},
    {"case_id": "c3", "input": "Question 3?", "known_failure": True},
]


@pytest.fixture
def client(project, lead, judge):
    change_settings(project, JUDGED)
    scored_run(project, answers(5, 1), CASES, suite="main")
    return client_for(lead)


def listed(client, query=""):
    return [case.case_id for case in client.get(f"{LIST}?{query}").context["page"]]


def shown(client, query=""):
    """Returns a function that sends the bulk form of the page as it is now."""
    page = client.get(f"{LIST}?{query}").context

    def send(action, **fields):
        data = {"version": page["version"], "action": action} | ({} if "cases" in fields else {"all_matching": "on"})
        return client.post(f"{LIST}selected/{page['filter'].query}", data | fields, follow=True).text

    return send


def test_filters_and_sorting(client):
    expected = {
        "tag=vip": "c1 c2", "tag=a%26b": "c2", "risk=none": "c3", "origin=feedback": "", "risk=huge": "",
        "result=fail": "c2", "result=missing": "c3", "result=none": "", "tag=vip&result=pass": "c1",
        "sort=result": "c2 c3 c1", "sort=-result": "c1 c3 c2", "sort=risk": "c2 c1 c3", "sort=-tag": "c1 c2 c3",
        "sort=tag": "c2 c1 c3", "sort=-case": "c3 c2 c1", "sort=origin": "c1 c2 c3",
    }  # fmt: skip
    assert {query: " ".join(listed(client, query)) for query in expected} == expected


def test_the_latest_result_is_the_worst_trial_of_the_last_main_line_run(project, client, lead):
    good = answers(5)[0]
    scored_run(project, [good, good | {"trial": 2, "final_answer": "At level 1."}], [CASES[0] | {"category": "new"}])
    scored_run(project, [good], [CASES[0]], branch="try")
    assert listed(client, "result=fail") == ["c1", "c2"]
    run = scored_run(project, [good, good | {"trial": 2}], [CASES[0]])
    assert listed(client, "result=pass") == ["c1"]
    assert all(has_seen(lead, result.trace_id) for result in run.results.all())


def test_all_that_match_are_tagged_moved_given_a_risk_and_retired(project, client):
    assert "Changed 2 of 2" in shown(client, "tag=vip")("tag", tags="退款, smoke")
    shown(client)("untag", tags="vip")
    assert (listed(client, "tag=退款"), listed(client, "tag=vip")) == (["c1", "c2"], [])
    shown(client, "result=fail")("move", to_suite="hard")
    assert (listed(client, "suite=hard"), listed(client, "suite=main")) == (["c2"], ["c1", "c3"])
    assert "Changed 2 of 3" in shown(client)("risk", risk_level="high")
    assert project.cases.get(case_id="c3").known_failure
    shown(client)("retire", cases=[project.cases.get(case_id="c1").pk])

    scored_run(project, answers(5, 5), CASES, suite="main")  # the old file undoes none of it
    assert listed(client, "risk=high&tag=smoke") == listed(client, "suite=hard") == ["c2"]
    assert listed(client, "suite=main") == ["c3"]


def test_a_stale_page_acts_on_nothing(project, client):
    failing, everything = shown(client, "result=fail"), shown(client)
    scored_run(project, answers(1, 1), suite="main")
    assert "Nothing was done" in failing("retire")
    shown(client, "risk=high")("risk", risk_level="medium")
    assert "Nothing was done" in everything("risk", risk_level="low")
    assert "Changed 1 of 1" in everything("tag", tags="x", cases=[project.cases.get(case_id="c1").pk])
    assert listed(client, "risk=medium") == ["c2"]
    assert len(listed(client)) == 3


def test_another_projects_case_is_not_touched(client, outsider):
    other = outsider.memberships.get().project
    scored_run(other, answers(5))
    shown(client)("retire", cases=[other.cases.get().pk])
    assert other.cases.get().status == Case.Status.ACTIVE


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_an_export_follows_the_filter_and_changes_nothing_when_imported(client, format):
    query = client.get(f"{LIST}?tag=vip&sort=risk").context["export_query"]
    rows = map(json.loads, client.get(f"/p/refunds/exports/cases.jsonl{query}").getvalue().splitlines())
    assert [(row["case_id"], row["suites"]) for row in rows] == [("c2", ["main"]), ("c1", ["main"])]

    def cases():
        return {name: rows for name, rows in contents().items() if "case" in name or "suite" in name}

    before, file = cases(), client.get(f"/p/refunds/exports/cases.{format}?status=").getvalue()
    response = client.post(f"{LIST}import/", {"file": SimpleUploadedFile(f"cases.{format}", file)}, follow=True)
    assert "3 unchanged" in response.text
    assert cases() == before
    assert CaseTag.objects.count() == 3


def test_batches_leave_a_case_that_was_changed_between_them_and_make_one_line_in_the_log(project, client, monkeypatch):
    def edited_meanwhile(pks, *_, **__):
        for pk in pks:
            yield [pk]
            set_status(project.cases.filter(case_id="c2"), Case.Status.RETIRED)

    monkeypatch.setattr("evalhub.web.case_actions.short_batches", edited_meanwhile)
    project.changes.all().delete()
    assert "Changed 2 of 3" in shown(client)("tag", tags="smoke")
    [logged] = [change.summary for change in project.changes.all() if change.summary.code == "change.case_tags"]
    assert logged.params == {"n": 2, "cases": ["c1", "c3"]}
