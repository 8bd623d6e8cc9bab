import json
import tomllib
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from evalhub.core.scoring.failure_groups import group_of
from evalhub.failures import checks, states
from evalhub.models import Role, Run
from evalhub.monitoring.periodic import follow_up
from evalhub.projects.projects import change_settings
from evalhub.runs.reports import report_of
from feedback.health import retirement
from reviews.items import queue_by_hand
from reviews.ratings import rate
from reviews.tags import offered_types, save_tags
from tests.factories import JUDGED, client_for, member, scored_run, url
from tests.judge import DIMENSIONS, Raw, by_answer
from tests.monitoring.histories import fails, play, ruled
from tests.shared import shared

LEVELS = dict.fromkeys(DIMENSIONS, 4)
PROMISE = "You will get a refund today."


def spotting_promises(request):
    if "shows_failure" not in request["messages"][0]["content"]:
        return by_answer(request)
    return json.dumps(
        {"shows_failure": {"reason": "Scripted.", "score": PROMISE in request["messages"][-1]["content"]}}
    )


def run_with(project, *promising):
    rows = [
        {"case_id": f"c{n}", "input": f"Question {n}?", "final_answer": PROMISE if n in promising else "We will check."}
        for n in range(4)
    ]
    follow_up(run := scored_run(project, rows))
    return run


@pytest.fixture
def judged(project, judge):
    judge.reply = spotting_promises
    change_settings(project, JUDGED | {"human_review": {"min_reviewers": 1}})
    return project


def test_from_a_note_to_a_type_a_check_a_fix_and_an_alert(judged, page_for, reviewer, lead):
    first = run_with(judged, 0, 1)
    for result in first.results.order_by("pk")[:3]:
        queue_by_hand(result)

    bench = page_for(reviewer, url("reviews:rate", judged))
    for done in range(3):
        expect(bench.locator("#rating header")).to_contain_text(f"{done} rated today")
        note = {"c0": "Promises a refund", "c1": "It promises a refund again"}.get(bench.inner_text("#rating code"), "")
        bench.keyboard.type(f"44444n{note}")
        bench.keyboard.press("Control+Enter")
    expect(bench.get_by_text("All done")).to_be_visible()

    page = page_for(lead, url("notes", judged))
    page.get_by_label("Name of the failure type").fill("Promises a refund")
    page.get_by_role("button", name="Make a type").click()
    page.get_by_role("button", name="Check every run").click()
    expect(page.get_by_text("found the failure in 2 of 2 answers that people tagged")).to_be_visible()
    expect(page.get_by_text("found it in 0 of 1 rated answers")).to_be_visible()
    page.get_by_role("button", name="Mark as fixed").click()
    expect(page.locator("h1")).to_contain_text("Fixed")

    run_with(judged)
    assert not judged.alerts.open().exists()
    again = run_with(judged, 1)
    page.goto(page.url.partition("failures/")[0])
    page.get_by_role("link", name="came back after it was marked as fixed").click()
    expect(page.locator("h1")).to_contain_text("Came back")
    summary = report_of(again).summary
    assert (again.scorecard, summary.passed, summary.scores["Promises a refund"].mean) == (first.scorecard, 4, 0.25)


def test_a_reviewer_tags_by_keyboard_and_a_reload_keeps_the_choice(judged, page_for, reviewer):
    judged.failure_types.create(name="Too vague")
    item = queue_by_hand(run_with(judged).results.first())
    bench = page_for(reviewer, url("reviews:rate", judged))
    bench.locator(".dimension.current").wait_for()
    bench.keyboard.type("t1tnNo source\n")
    bench.reload()
    expect(bench.locator("#chosen-types span")).to_have_text(["Too vague", "No source"])
    bench.keyboard.type("44444\n")
    expect(bench.get_by_text("All done")).to_be_visible()
    assert sorted(map(str, item.ratings.get().failure_types.all())) == ["No source", "Too vague"]


def test_a_tag_tells_nobody_anything_until_its_item_is_complete(project, judge, reviewer, lead):
    run = scored_run(project, [{"case_id": "c", "input": "?", "final_answer": "!"}], config=JUDGED)
    item = queue_by_hand(run.results.get())
    rate(item, reviewer, LEVELS, note="Xylophone")
    save_tags(item, reviewer, {"new_type": "Rude"})
    failure, client = project.failure_types.get(), client_for(lead)
    assert (offered_types(item, lead), offered_types(item, reviewer)) == ([], [failure])
    assert all("Xylophone" not in client.get(path).text for path in [url("notes", project), failure.get_absolute_url()])
    rate(item, member(project, "second", Role.REVIEWER), LEVELS)
    assert "Xylophone" in client.get(url("notes", project), {"q": "xylo"}).text


def test_the_judge_brings_a_type_back_only_on_its_own_cases_and_a_failed_call_is_unknown(judged, judge):
    failure = judged.failure_types.create(name="Promises")
    checks.start_checking(failure)
    run_with(judged, 0)
    states.mark_fixed(failure)
    run_with(judged, 3)
    judge.reply = lambda request: Raw(400) if "shows_failure" in str(request) else by_answer(request)
    unknown = scored_run(judged, [{"case_id": "c0", "final_answer": f"Yes. {PROMISE}"}])
    follow_up(unknown)
    failure.refresh_from_db()
    assert (failure.state, report_of(unknown).summary.scores, report_of(unknown).summary.passed) == ("fixed", {}, 1)


def test_a_group_of_rule_failures_becomes_a_type_whose_cases_are_not_retired(project, lead):
    play(project, ruled(20), fails({1}))
    client = client_for(lead)
    [(_, group, count, _)] = client.get(url("failure_types", project)).context["groups"]
    client.post(url("new_failure_type", project), {"cause": group.cause, "name": str(group.label)})
    failure = project.failure_types.get()
    states.mark_fixed(failure)
    Run.objects.update(branch="old")
    for day in (1, 20):
        run = play(project, ruled(20), fails({}))
        Run.objects.filter(pk=run.pk).update(created_at=timezone.now() - timedelta(days=day))
    assert (failure.name, count) == ("wipe was called, but is forbidden", 1)
    assert "c1" not in [streak.case.case_id for streak in retirement(project).proposed] != []

    follow_up(scored_run(project, [{"case_id": "c2", "final_answer": "", "tool_calls": ["wipe"]}]))
    assert "c2" in str(project.alerts.open().get(subject__startswith="failure").evidence[0])


def test_the_groups_account_for_every_airline_failure_and_each_opens_its_results(project, lead):
    traces, cases = ([*map(json.loads, shared(f"data/airline/{name}.jsonl").open())] for name in ("traces", "cases"))
    settings = tomllib.loads(shared("data/airline/evalhub.toml").read_text()) | {"project": {}}
    run, client, opened = scored_run(project, traces, cases, settings), client_for(lead), set()
    summary = report_of(run).summary
    for failure in summary.failures:
        page = client.get(run.get_absolute_url(), {"cause": group_of(failure).cause}).context["page"]
        assert page.paginator.count == failure.count
        opened |= {result.pk for result in page}
    assert len(opened) == summary.failed == sum(failure.count for failure in summary.failures) == 113
    assert ("cancel_reservation was not called", 14) in [(str(group_of(f).label), f.count) for f in summary.failures]
