"""Every importer, with a file, then a change in the browser, then the same file again. The change stays."""

import json
from datetime import timedelta
from importlib import import_module

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from evalhub.core.config.merge import merge_file
from evalhub.core.config.settings import Config
from evalhub.models import Case, CaseChange, Project
from evalhub.runs import runs
from evalhub.runs.reports import report_of
from feedback.folders import look_in_folders
from feedback.models import Source
from feedback.sources import open_source
from reviews.models import Rating
from reviews.sampling import draw_sample
from tests.factories import answers, client_for, scored, scored_run, url
from tests.judge import DIMENSIONS
from tests.web.html_forms import Page, form_on

pytestmark = pytest.mark.database_engine

OLD = {"case_id": "a", "input": "Refund?", "forbidden_tools": ["wipe"]}
OTHER = {"case_id": "b", "input": "Where?"}


def as_file(rows):
    return SimpleUploadedFile("rows.json", json.dumps(rows).encode())


def answering(rows):
    return [{"case_id": row["case_id"], "final_answer": "Done.", "tool_calls": ["wipe"]} for row in rows]


class Cases:
    """Each way to bring a case file returns what it says about edits that were kept."""

    def __init__(self, project, browser, api):
        self.project, self.browser, self.api = project, browser, api

    @property
    def case(self):
        return self.project.cases.get(case_id="a")

    def edit(self, **typed):
        response = form_on(self.browser, url("edit_case", self.project, self.case.pk)).send(self.browser, **typed)
        assert response.status_code == 302

    def retire(self):
        self.browser.post(url("case_status", self.project, self.case.pk), {"retire": ""})

    def by_api(self, rows, **options):
        return " ".join(self.api.post("/api/v1/cases/upload", {"file": as_file(rows), **options}).json()["notes"])

    def by_browser(self, rows):
        return self.browser.post(url("import_cases", self.project), {"file": as_file(rows)}, follow=True).text

    def by_run(self, rows, **options):
        return self.browser.get(scored_run(self.project, answering(rows), rows, **options).get_absolute_url()).text

    def by_answers(self, rows):
        traces = [row | answer for row, answer in zip(rows, answering(rows), strict=True)]
        return self.browser.get(scored_run(self.project, traces).get_absolute_url()).text


@pytest.fixture
def cases(project, lead, api):
    return Cases(project, client_for(lead), api)


def upgrade():
    """Forget what release 0.1.0 did not store, and let the migration find it again."""
    Case.objects.update(replaced={})
    Case.objects.filter(status="retired").update(status_changed_at=timezone.now())  # it logged first, and then wrote
    Project.objects.update(pushed={})
    CaseChange.objects.all().delete()
    migration = import_module("evalhub.migrations.0006_find_earlier_edits")
    migration.find_earlier_edits(MigrationLoader(connection).project_state().apps, None)


@pytest.mark.parametrize("way", ["by_api", "by_browser", "by_run", "by_answers"])
def test_a_case_keeps_its_edit_until_the_file_changes_that_case(cases, way):
    bring = getattr(cases, way)
    bring([OLD, OTHER])
    cases.edit(forbidden_tools="drop")
    for rows in ([OLD, OTHER], [OLD, OTHER | {"input": "Changed elsewhere?"}]):
        assert "(1): a." in bring(rows)
        assert cases.case.record.forbidden_tools == ["drop"]
    for tools in (["purge"], OLD["forbidden_tools"]):  # a commit, and its revert
        assert "(1): a." not in bring([OLD | {"forbidden_tools": tools}])
        assert cases.case.record.forbidden_tools == tools


@pytest.mark.parametrize("upgraded", [False, True])
def test_status_mark_and_suites_are_kept_like_the_content(cases, upgraded):
    rows = [OLD | {"status": "active"}, OTHER]
    cases.by_api(rows)
    cases.edit(category="edited", known_failure="on", suites="other")
    cases.retire()
    if upgraded:
        upgrade()
    assert "(1): a." in cases.by_api(rows)
    case = cases.case
    assert (case.record.category, case.status, case.known_failure) == ("edited", "retired", True)
    assert [suite.name for suite in case.suites.all()] == ["other"]

    assert cases.by_api(rows, force=True) == ""
    assert (cases.case.record.category, cases.case.status, cases.case.known_failure) == ("", "active", False)


def test_after_an_upgrade_a_file_that_nobody_edited_over_can_be_reverted(cases):
    for category in ("first", "second"):
        cases.by_browser([OLD | {"category": category}, OTHER | {"category": category}])
    upgrade()
    cases.by_api([OLD | {"category": "first"}])
    assert cases.case.record.category == "first"


@pytest.mark.parametrize("source", ["case file", "branch", "answers"])
def test_a_run_scores_the_edit_and_names_the_case(cases, project, source):
    cases.by_api([OLD])
    cases.edit(forbidden_tools="drop")
    traces, rows = ([OLD | answering([OLD])[0]], None) if source == "answers" else (answering([OLD]), [OLD])
    report = report_of(scored_run(project, traces, rows, branch="pr" if source == "branch" else ""))
    assert (report.results[0].verdict, report.case_notes.kept_edits) == ("pass", ["a"])


def test_an_agent_is_asked_the_edited_question(cases, api):
    cases.by_api([OLD, OTHER])
    cases.edit(input="Edited?")
    edits = api.post("/api/v1/cases/edits", {"file": as_file([OLD, OTHER])}).json()
    assert [(row["case_id"], row["input"]) for row in edits] == [("a", "Edited?")]


def test_answers_that_expect_nothing_keep_the_expectations_added_in_the_browser(cases):
    cases.by_answers([{"case_id": "a", "input": "Refund?"}])
    cases.edit(forbidden_tools="wipe")
    cases.by_answers([{"case_id": "a", "input": "Put another way?"}])
    assert cases.case.record.forbidden_tools == ["wipe"]


def test_a_retired_case_and_an_older_version_are_marked(cases, project):
    first = scored_run(project, answering([OLD]), [OLD])
    cases.edit(forbidden_tools="drop")
    cases.retire()
    again = scored(runs.rescore(first, first.config))
    assert (again.case_notes.not_current, again.case_notes.retired) == (["a"], ["a"])
    page = cases.browser.get(again.results.get().get_absolute_url()).text
    assert "against version 1 of the case" in page
    assert "already retired" in page
    assert "are retired, but their results in this run" in cases.by_run([OLD])
    assert scored_run(project, answering([OTHER]), [OLD, OTHER]).results.count() == 1  # not missing


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_setting_keeps_its_edit_until_the_file_changes_that_setting(project, lead, api, upgraded):
    def push(query="", **evaluation):
        sent = {"evaluation": {"min_score": 0.7, "concurrency": 2} | evaluation}
        reply = api.patch(f"/api/v1/config{query}", sent, content_type="application/json").json()
        return reply["config"]["evaluation"]["min_score"], reply["kept_edits"]

    def edit():
        form_on(browser, url("settings", project)).send(browser, evaluation__min_score="0.9")

    browser = client_for(lead)
    push()
    edit()
    if upgraded:
        upgrade()
    assert push() == push(concurrency=4) == (0.9, ["evaluation.min_score"])
    assert (push(min_score=0.8), push()) == ((0.8, []), (0.7, []))
    edit()
    assert push("?force=true") == (0.7, [])


LIMIT, KEYWORDS, INTENT = {"type": "limits", "max_tokens": 9}, {"type": "keywords"}, {"type": "intent"}
PRICE = {"input": 1, "output": 2}


@pytest.mark.parametrize(
    ("section", "first", "edited", "second", "merged"),
    [
        (
            "thresholds",
            {"pass_rate": 0.5},
            {"pass_rate": 0.9},
            {"pass_rate": 0.5, "avg_tokens": 9},
            {"pass_rate": 0.9, "avg_tokens": 9},
        ),
        ("dimensions", {"tone": 1, "facts": 1}, {"tone": 3, "facts": 1}, {"tone": 1}, {"tone": 3}),
        (
            "dimensions",
            {"tone": 1, "facts": 1},
            {"tone": 1, "facts": 1},
            {"facts": 1, "tone": 1},
            {"facts": 1, "tone": 1},
        ),
        ("rules", [LIMIT], [LIMIT, KEYWORDS], [LIMIT, INTENT], [LIMIT, INTENT, KEYWORDS]),
        ("rules", [LIMIT, KEYWORDS], [KEYWORDS], [INTENT, LIMIT, KEYWORDS], [INTENT, KEYWORDS]),
        (
            "rules",
            [LIMIT],
            [LIMIT | {"weight": 0}],
            [LIMIT | {"max_tokens": 5}],
            [LIMIT | {"weight": 0, "max_tokens": 5}],
        ),
        (
            "cost",
            {"prices": {}},
            {"prices": {"a": PRICE}},
            {"prices": {"b": PRICE}},
            {"prices": {"b": PRICE, "a": PRICE}},
        ),
    ],
)
def test_a_change_elsewhere_in_a_table_leaves_an_edit(section, first, edited, second, merged):
    pushed = merge_file(Config(), {}, {section: first})
    found = merge_file(pushed.config.overlaid({section: edited}), pushed.pushed, {section: second})
    assert found.config.model_dump_json() == Config().overlaid({section: merged}).model_dump_json()


@pytest.mark.parametrize("way", ["rows", "upload", "browser"])
def test_a_rating_keeps_its_amendment(project, lead, api, way):
    run, browser = scored_run(project, answers(5)), client_for(lead)
    item = draw_sample(run, budget=1, seed=0).served_items.get()
    rows = [{"case_id": "c1", "reviewer": lead.username, **dict.fromkeys(DIMENSIONS, 2)}]
    bring = {
        "rows": lambda: api.post(f"/api/v1/runs/{run.pk}/ratings", {"ratings": rows}, content_type="application/json"),
        "upload": lambda: api.post(f"/api/v1/runs/{run.pk}/ratings/upload", {"file": as_file(rows)}),
        "browser": lambda: browser.post(url("reviews:import", project, run.pk), {"file": as_file(rows)}, follow=True),
    }[way]

    bring()
    form = form_on(browser, url("reviews:rate_item", project, item.pk), "note")
    form.send(browser, **{control["name"]: "5" for control in form.controls if control.get("value") == "5"})
    assert bring().status_code == 200
    assert Rating.objects.get().levels == dict.fromkeys(DIMENSIONS, 5)


class Feedback:
    ROWS = [{"id": "f", "rating": "down", "query": "Why late?"}]

    def __init__(self, project, browser, api, folder):
        self.project, self.browser, self.api, self.folder = project, browser, api, folder

    def by_rows(self):
        self.api.post("/api/v1/feedback", {"feedback": self.ROWS}, content_type="application/json")

    def by_upload(self):
        self.api.post("/api/v1/feedback/upload", {"file": as_file(self.ROWS)})

    def by_browser(self):
        preview = self.browser.post(url("feedback:imports", self.project), {"file": as_file(self.ROWS)}, follow=True)
        Page(preview).form_with("import").send(self.browser, **{"import": ""})

    def by_folder(self):
        source, long_ago = open_source(self.project), timezone.now() - timedelta(days=1)
        (self.folder / f"{source.files.count()}.json").write_text(json.dumps(self.ROWS))
        for _ in range(2):  # a file is noted first, and read once it has stopped changing
            Source.objects.update(folder=str(self.folder), looked_at=long_ago)
            source.files.update(unchanged_since=long_ago)
            look_in_folders()


@pytest.mark.parametrize("way", ["by_rows", "by_upload", "by_browser", "by_folder"])
def test_a_draft_keeps_its_edit_and_its_decision(project, lead, api, tmp_path, django_capture_on_commit_callbacks, way):
    def bring():
        with django_capture_on_commit_callbacks(execute=True):
            getattr(Feedback(project, browser, api, tmp_path / "daily"), way)()

    browser = client_for(lead)
    (tmp_path / "daily").mkdir()
    bring()
    case = project.cases.get()
    form_on(browser, url("edit_case", project, case.pk)).send(browser, input="Why is it late?")
    browser.post(url("feedback:decide", project), {"action": "reject", "cases": [case.pk]})
    bring()
    case = project.cases.get()
    assert (case.record.input, case.status, project.feedback_events.count()) == ("Why is it late?", "rejected", 1)
