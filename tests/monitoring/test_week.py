import re
from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.common.files import rows_as_upload
from evalhub.models import Role, Run
from evalhub.projects.projects import change_settings
from feedback.uploads import import_now
from reviews.items import queue_by_hand
from reviews.ratings import rate
from tests.factories import JUDGED, client_for, member, scored_run, url
from tests.judge import DIMENSIONS
from tests.monitoring.histories import fails, play, ruled

pytestmark = pytest.mark.database_engine


def played(project, suite, by_days_ago, first=1):
    runs = [play(project, ruled(20, first), fails(failing), suite=suite) for failing in by_days_ago.values()]
    for run, days in zip(runs, by_days_ago, strict=True):
        Run.objects.filter(pk=run.pk).update(created_at=timezone.now() - timedelta(days=days))
    return runs


def rows_of(project, lead):
    return {
        row.name.removeprefix("Suite "): row for row in client_for(lead).get(project.get_absolute_url()).context["rows"]
    }


def test_the_worst_row_comes_first_and_its_fall_has_the_same_size_on_every_page(project, lead):
    played(project, "calm", dict.fromkeys([12, 10, 8, 3, 1], ()), first=101)
    *_, last = played(project, "falling", dict.fromkeys([13, 12, 11, 9], ()) | {2: range(9), 1: range(9), 0: range(9)})
    played(project, "forgotten", dict.fromkeys([34, 33, 32, 31, 30], ()), first=201)
    rows = rows_of(project, lead)

    assert {name: row.status for name, row in rows.items()} == {
        "falling": "worse",
        "forgotten": "unknown",
        "calm": "steady",
    }
    assert (list(rows), rows["calm"].change, rows["falling"].change) == (["falling", "forgotten", "calm"], 0, None)
    client = client_for(lead)
    for path in [
        project.get_absolute_url(),
        rows["falling"].url,
        url("alerts", project),
        url("compare", project, last.pk),
    ]:
        assert set(re.findall(r"fell (\d+) points", client.get(path).text)) == {"40"}, path


def test_new_cases_do_not_count_as_a_change(project, lead):
    played(project, "growing", {9: ()})
    run = play(project, ruled(40), fails(range(21, 41)), suite="growing")
    Run.objects.filter(pk=run.pk).update(created_at=timezone.now())
    row = rows_of(project, lead)["growing"]
    assert (row.this_week.value, row.this_week.n, row.change) == (1, 20, 0)


@pytest.mark.parametrize(("n", "unhappy", "status"), [(40, 8, "doubtful"), (40, 2, "steady"), (5, 5, "unknown")])
def test_feedback_is_compared_only_when_there_is_enough(project, lead, n, unhappy, status):
    played(project, "calm", {0: ()})
    events = [
        {
            "id": f"{days} {i}",
            "query": "Why?",
            "rating": 1 if i < bad else 5,
            "timestamp": str(timezone.now() - timedelta(days)),
        }
        for days, bad in [(9, 1), (1, unhappy)]
        for i in range(n)
    ]
    import_now(project, rows_as_upload("feedback.jsonl", events))
    row = rows_of(project, lead)["Users’ feedback"]
    assert (row.status, row.this_week.n, row.this_week.value) == (status, n, (n - unhappy) / n)


@pytest.mark.parametrize(("language", "verdict"), [("en", "Worse, on the 4 cases"), ("zh-hans", "变差")])
def test_the_report_stands_alone_and_names_no_reviewer(project, api, judge, language, verdict):
    def run(answer):
        return scored_run(project, [{"case_id": f"c{n}", "input": "Why?", "final_answer": answer} for n in range(4)])

    change_settings(project, JUDGED | {"human_review": {"min_reviewers": 1}})
    base, worse = run("Fine."), run('At level 1. <script>alert(1)</script><img src="x">')
    member(project, "other-reviewer", Role.REVIEWER)
    rater = member(project, "first-reviewer", Role.REVIEWER)
    rate(queue_by_hand(worse.results.first()), rater, dict.fromkeys(DIMENSIONS, 1), note="Other-Reviewer agrees: rude")

    body = {"baseline_id": base.pk, "language": language}
    page = api.post(f"/api/v1/runs/{worse.pk}/report.html", body, content_type="application/json").text
    assert (verdict in page, "agrees: rude" in page, page.count("Fine."), page.count("&lt;script")) == (
        True,
        True,
        3,
        3,
    )
    assert not re.search(r'-reviewer|<script|<img|<link|href=|url\(|src="', page, re.IGNORECASE)
