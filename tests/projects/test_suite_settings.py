import pytest

from evalhub.common.files import rows_as_upload
from evalhub.core.config.settings import Config, parse_config
from evalhub.core.messages import UserError
from evalhub.live.intake import receive_traces
from evalhub.projects.projects import change_settings, open_suite, push_settings
from evalhub.runs.costs import estimate_cost
from evalhub.runs.runs import start_from_files
from tests.factories import JUDGED, answers, client_for, scored, scored_run, started_run, url
from tests.web.forms import as_shown

SHORT = {"type": "limits", "max_tokens": 9}
MEDICAL = {"evaluation": {"min_score": 0.9}, "rules": [SHORT]}


def own(project, suite="medical"):
    project.refresh_from_db()
    return project.config.suites.get(suite)


def test_a_suites_table_lies_over_the_rest_and_over_a_files_other_tables():
    stored = parse_config({"evaluation": {"concurrency": 3}, "suites": {"medical": MEDICAL}})
    config = stored.overlaid({"evaluation": {"min_score": 0.5}, "suites": {"medical": JUDGED}})
    medical, other = config.for_suite("medical"), config.for_suite("other")
    assert (medical.evaluation.min_score, medical.evaluation.concurrency, len(medical.rules)) == (0.9, 3, 1)
    assert (medical.models.primary_judge, other.models.primary_judge) == ("judge", "")
    assert (other.evaluation.min_score, other.rules, other.suites) == (0.5, [], {})
    assert config.overlaid(config.changes_to(stored)).model_dump() == stored.model_dump()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"evaluation": {"min_scor": 1}}, "Did you mean min_score"),
        ({"evaluation": {"min_score": 90}}, "at most 1"),
        ({"threshold": {}}, "Did you mean thresholds"),
        ({"rules": {"type": "limits"}}, "must be a list"),
        ({"cost": {"cap_per_run": 1}}, "cost.cap_per_run applies to the whole project"),
        ({"evaluation": {"live_judge_rate": 1}}, "applies to the whole project"),
        ({"suites": {"inner": {}}}, "applies to the whole project"),
        ({"scorers": {"ok": "checks:ok"}}, "local evalhub.toml"),
        ({"models": {"arbiter_judge": "alone"}}, "needs a primary judge"),
    ],
)
def test_a_bad_setting_is_refused_with_its_suites_name(table, words):
    with pytest.raises(UserError, match=f"suites.v1.2.*{words}"):
        Config().overlaid({"suites": {"v1.2": table}})


def test_a_run_its_estimate_and_its_rescore_get_the_suites_settings(project, lead, judge):
    change_settings(project, {"suites": {"medical": JUDGED | {"evaluation": {"min_score": 0.9}}}})
    run = scored_run(project, answers(5, 4), suite="medical")
    assert (list(run.results.order_by("pk").values_list("verdict", flat=True)), run.own_settings) == (
        ["pass", "fail"],
        {},
    )
    assert started_run(project, answers(5, 4)).config.evaluation.min_score == 0.9  # the traces name the suite
    assert estimate_cost(project, project.config, [rows_as_upload("traces", answers(5, 4))], None, "").answers == 2

    client_for(lead).post(url("rescore_run", project, run.pk))
    assert scored(run.rescores.get()).scorecard == run.scorecard
    assert "evaluation.min_score" in client_for(lead).get(run.get_absolute_url()).text


def test_live_traffic_has_the_projects_settings(project):
    change_settings(project, JUDGED | {"suites": {"default": MEDICAL | {"models": {"arbiter_judge": "second"}}}})
    receive_traces(project, [{"trace_id": "t", "input": "Why?", "final_answer": "Because."}])
    assert project.runs.get().config.rules == []


@pytest.mark.parametrize(("configured", "asked"), [("medicl", "medical"), ("medical", "Medical"), ("defualt", "")])
def test_a_misspelt_suite_name_is_refused(project, configured, asked):
    with pytest.raises(UserError, match=f"there are settings for “{configured}”"):
        started_run(project, answers(5), config={"suites": {configured: MEDICAL}}, suite=asked)
    assert not project.suites.exists()
    started_run(project, answers(5), config={"suites": {configured: MEDICAL, asked or "default": {}}}, suite=asked)


def test_settings_that_fit_no_suite_give_a_warning(project):
    traces = rows_as_upload("traces", answers(5))
    start_from_files(project, parse_config({"suites": {"week-1": MEDICAL}}), [traces], None, suite="week-2")
    assert "settings for: week-1" in str(traces.notes[0])


def test_an_older_file_keeps_what_was_edited_or_removed_in_the_browser(project):
    file = {"suites": {"medical": MEDICAL}}
    push_settings(project, file)
    change_settings(project, {"suites": {"medical": {"evaluation": {"min_score": 0.95}, "rules": None}}})
    assert push_settings(project, file) == ["suites.medical.evaluation.min_score", "suites.medical.rules"]
    assert own(project) == {"evaluation": {"min_score": 0.95}}
    change = project.changes.latest("pk")
    assert change.before["suites"]["medical"]["evaluation"] == {"min_score": 0.9}
    assert "suites.medical.rules" in str(change.summary)
    push_settings(project, file, force=True)
    assert project.config.for_suite("medical").rules[0].max_tokens == 9


def test_adopting_a_runs_settings_keeps_the_suites_apart(project, lead):
    run = started_run(project, answers(5), config={"suites": {"medical": MEDICAL}}, suite="medical")
    client_for(lead).post(url("adopt_settings", project, run.pk))
    assert (own(project)["evaluation"], project.config.rules) == ({"min_score": 0.9}, [])


def save(lead, page, **changes):
    client, path = client_for(lead), f"/p/refunds/settings/{page}?suite=medical"
    context = client.get(path).context
    forms = [context["formset"].management_form, *context["formset"]] if "formset" in context else [context["form"]]
    return client.post(path, as_shown(*forms) | changes)


@pytest.mark.parametrize(
    ("page", "typed", "table"),
    [
        ("", {"evaluation__min_score": "0.9"}, "evaluation"),
        ("rubric/", {"form-0-weight": "7"}, "dimensions"),
        ("rules/new/limits/", {"max_tokens": "9"}, "rules"),
        ("gate/", {"thresholds__pass_rate": "1"}, "thresholds"),
    ],
)
def test_the_pages_edit_one_suite_and_give_a_way_back(project, lead, page, typed, table):
    open_suite(project, "medical")
    if table != "rules":
        assert (save(lead, page).status_code, own(project)) == (302, None)
    assert save(lead, page, **typed).url.endswith("?suite=medical")
    assert (list(own(project)), project.config.chosen().keys() - {"project"}) == ([table], {"suites"})

    [override] = client_for(lead).get("/p/refunds/settings/?suite=medical").context["scope"].overrides()
    client_for(lead).post(url("follow_project", project), {"suite": "medical", "key": override.key})
    assert own(project) is None


def test_a_page_for_an_unknown_suite_does_not_edit_the_project(project, lead):
    assert client_for(lead).post("/p/refunds/settings/gate/?suite=gone").status_code == 404
