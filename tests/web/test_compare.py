import pytest

from evalhub.core.messages import message
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import diff_reports
from evalhub.models import Run, Trace
from evalhub.projects.projects import change_settings
from evalhub.runs.comparing import gate
from evalhub.runs.reports import report_of
from evalhub.runs.runs import rescore
from evalhub.runs.states import pause, pin_baseline
from reviews.items import queue_by_hand
from reviews.models import Rating
from reviews.ratings import rate
from tests.factories import JUDGED, answers, client_for, scored, scored_run
from tests.judge import DIMENSIONS

CASES = [{"case_id": f"c{n}", "input": "Refund it.", "expected_keywords": ["done"]} for n in range(10)]
NEW_RULE = {"rules": [{"type": "keywords"}, {"type": "limits", "max_tool_calls": 3}]}


@pytest.fixture(autouse=True)
def _keywords_are_checked(project):
    change_settings(project, {"rules": [{"type": "keywords"}]})
    project.refresh_from_db()


def run_passing(project, passes, name):
    traces = [
        {"case_id": f"c{n}", "final_answer": "Done." if n < passes else "No.", "tool_calls": []} for n in range(10)
    ]
    return scored_run(project, traces, CASES, name=name)


@pytest.mark.parametrize(
    ("status", "first_words"),
    [("paused", "new is not finished: 3 of its 10 results are scored."), ("finished", "Only 3 of the 10 results")],
)
def test_a_partly_scored_run_is_never_said_to_be_unchanged(project, lead, status, first_words):
    base, run = run_passing(project, 10, "old"), run_passing(project, 10, "new")
    run.results.filter(pk__in=list(run.results.values_list("pk", flat=True)[3:])).update(verdict="unscored", score=None)
    if status == "paused":
        Run.objects.filter(pk=run.pk).update(status="running")
        pause(run, message("run.interrupted"))
    shown = client_for(lead).get(f"{run.get_absolute_url()}compare/").context["comparison"]
    assert (shown.outcome, str(shown.headline)[: len(first_words)]) == ("unknown", first_words)
    assert compare_reports(report_of(run), report_of(base)).outcome == "unknown"


def test_a_partial_run_and_its_rescore_cannot_be_pinned_pass_the_gate_or_lose_cases(project, lead):
    base = run_passing(project, 10, "old")
    new = run_passing(project, 10, "new")
    part = scored(rescore(new, new.config, only=new.results.filter(version__case__case_id__in=["c1", "c2", "c3"])))
    for run in (part, scored(rescore(part, part.config))):
        assert list(diff_reports(report_of(base), report_of(run))) == []
        assert gate(run, base, project.config.thresholds).outcome == "inconclusive"
        client_for(lead).post(f"{run.get_absolute_url()}pin/")
        assert project.suites.get().baseline is None


@pytest.mark.parametrize("pinned", [True, False])
def test_one_click_compares_a_rescored_run_with_the_baseline(transactional_db, project, lead, page_for, pinned):
    base, worse = run_passing(project, 10, "old"), run_passing(project, 3, "new")
    if pinned:
        pin_baseline(base)
    rescored = rescore(worse, change_settings(project, NEW_RULE))
    page = page_for(lead, rescored.get_absolute_url())
    page.get_by_role("link", name="Compare").click()
    page.get_by_role("button", name="Rescore with the same settings").click()
    page.get_by_text("Worse, on the 10 cases").wait_for()
    page.goto(page.url.partition("?")[0])
    assert page.locator("#base option:checked").inner_text() == "old-rescored"
    assert project.runs.count() == 4


def test_the_run_page_gives_the_gates_outcome_in_the_readers_language(transactional_db, project, lead, page_for):
    run = run_passing(project, 9, "new")
    page = page_for(lead, run.get_absolute_url())
    page.get_by_text("This run passes the gate.").wait_for()
    change_settings(project, {"thresholds": {"pass_rate": 0.95}})
    page.reload()
    page.get_by_text("pass_rate is 0.9 (n = 10), under the minimum of 0.95.").wait_for()

    client_for(lead).get(f"{run.get_absolute_url()}gate/")
    assert not project.alerts.filter(kind="failed_gate").exists()


def test_the_alert_of_a_failed_gate_can_be_translated(project, api):
    run = run_passing(project, 2, "new")
    assert "message" not in api.post(f"/api/v1/runs/{run.pk}/gate", {}, "application/json").json()["conditions"][0]
    assert {line.code for line in project.alerts.get().evidence} == {"gate.under_minimum"}


def test_a_baseline_is_unpinned_before_it_can_be_deleted(project, lead):
    run, client = run_passing(project, 10, "old"), client_for(lead)
    pin_baseline(run)
    assert "unpin this run" in client.post(f"{run.get_absolute_url()}delete/", follow=True).text
    client.post(f"{run.get_absolute_url()}unpin/")
    client.post(f"{run.get_absolute_url()}delete/")
    assert (project.runs.count(), Trace.objects.count(), project.cases.count()) == (0, 0, 10)


def test_ratings_are_deleted_only_with_the_last_run_of_their_answer(project, lead, reviewer, judge):
    run, client = scored_run(project, answers(5), config=JUDGED), client_for(lead)
    rate(queue_by_hand(run.results.get()), reviewer, dict.fromkeys(DIMENSIONS, 4))
    again = scored(rescore(run, run.config))
    assert "will also be deleted" not in client.get(f"{run.get_absolute_url()}delete/").text
    client.post(f"{run.get_absolute_url()}delete/")
    assert Rating.objects.get().item.run == again
    assert "1 rating by a reviewer will also be deleted" in client.get(f"{again.get_absolute_url()}delete/").text


def test_a_score_is_rounded_alike_on_every_page(project, lead, judge):
    settings = JUDGED | {"dimensions": {"tone": {}, "depth": {}}}
    judge.reply = lambda _: '{"tone": {"reason": "", "score": 3}, "depth": {"reason": "", "score": 4}}'
    page = client_for(lead).get(scored_run(project, answers(5), config=settings).results.get().get_absolute_url()).text
    assert ("<b>score 0.63</b>" in page, "0.62" in page) == (True, False)
