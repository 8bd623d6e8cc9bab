import pytest

from evalhub.projects.projects import change_settings
from evalhub.runs.runs import rubric_for
from tests.factories import answers, client_for, scored_run
from tests.web.forms import as_shown

RULE = {"type": "auth_check", "tool": "check", "success": {"ok": True}, "guards": ["refund*", "cancel"]}


@pytest.fixture
def save(project, lead):
    def post(page, **changes):
        client, path = client_for(lead), f"/p/refunds/settings/{page}"
        context = client.get(path).context
        forms = [context["formset"].management_form, *context["formset"]] if "formset" in context else [context["form"]]
        response = client.post(path, as_shown(*forms) | changes)
        project.refresh_from_db()
        return response

    return post


@pytest.mark.parametrize("page", ["", "rubric/", "rules/", "gate/", "review/", "cost/", "project/"])
def test_saving_an_untouched_page_changes_nothing(project, save, page):
    before = change_settings(
        project,
        {
            "models": {"aliases": {"vendor/judge": "judge"}},
            "cost": {"prices": {"judge": {"input": 0.1234567, "output": 10}}},
            "thresholds": {"pass_rate": 0.9, "agent_errors": 0, "avg_tokens": "baseline * 1.2"},
            "tools": {"schemas": [{"name": "check", "input_schema": {"type": "object"}}]},
        },
    )
    assert save(page).status_code == 302
    assert project.config.model_dump() == before.model_dump()


def test_only_what_a_lead_touched_is_stored(project, save):
    save("", models__primary_judge="judge", evaluation__min_score="0.8")
    assert project.config.chosen() == {"models": {"primary_judge": "judge"}, "evaluation": {"min_score": 0.8}}


@pytest.mark.parametrize(
    ("page", "changes", "words"),
    [
        ("", {"models__arbiter_judge": "alone"}, "needs a primary judge"),
        ("gate/", {"thresholds__pass_rate": "__import__('os')"}, "pass_rate"),
        ("rules/", {"tools__error_pattern": "("}, "error_pattern"),
        ("", {"models__parameters": "enable_thinking = false"}, "same format as the example"),
        ("", {"models__parameters": 'judge = {"stream": true}'}, "cannot set stream"),
        ("cost/", {"cost__prices": "judge = 2,5, 10"}, "same format as the example"),
        ("cost/", {"cost__prices": "judge = cheap"}, "same format as the example"),
        ("rubric/", {"form-1-name": "accuracy"}, "used twice"),
    ],
)
def test_a_bad_setting_is_explained_and_not_stored(project, save, page, changes, words):
    assert words in save(page, **changes).text
    assert project.config.chosen() == {}


def test_new_words_make_a_new_rubric_and_new_weights_do_not(project, save):
    first = rubric_for(project, project.config)
    save("rubric/", **{"form-0-weight": "2"})
    assert rubric_for(project, project.config) == first

    save("rubric/", **{"form-0-anchor_5": "Flawless.", "form-3-DELETE": "on", "form-5-name": "语气"})
    criteria = rubric_for(project, project.config).criteria
    assert [c.name for c in criteria] == ["accuracy", "relevance", "completeness", "safety", "语气"]
    assert criteria[0].anchors[5] == "Flawless."


def test_a_rule_is_added_edited_and_deleted(project, lead, save):
    def its_page():
        return f"rules/{client_for(lead).get('/p/refunds/settings/rules/').context['rules'][0][0]}/"

    save("rules/new/auth_check/", tool="check", success='{"ok": true}', guards="refund*\r\ncancel")
    assert project.config.rules[0].model_dump(exclude_defaults=True) == RULE
    page = its_page()
    save(page, weight="0")
    assert [(rule.weight, rule.guards) for rule in project.config.rules] == [(0, RULE["guards"])]
    save(page, delete="")
    assert client_for(lead).post(f"/p/refunds/settings/{page}", {"delete": ""}).status_code == 404
    assert project.config.rules == []


def test_a_runs_own_settings_can_be_adopted(project, lead):
    run = scored_run(project, answers(5), config={"rules": [RULE]})
    change_settings(project, {"evaluation": {"min_score": 0.9}})
    client = client_for(lead)
    assert client.get("/p/refunds/settings/").context["differing"] == ["rules"]

    assert client.post(f"/p/refunds/settings/adopt/{run.pk}/", follow=True).context["differing"] == []
    project.refresh_from_db()
    assert (len(project.config.rules), project.config.evaluation.min_score) == (1, 0.9)


def test_settings_of_a_run_that_no_longer_fit_are_not_offered(project, lead, save):
    change_settings(project, {"models": {"primary_judge": "judge"}})
    run = scored_run(project, answers(5), config={"models": {"arbiter_judge": "arbiter"}})
    save("", models__primary_judge="")
    page = client_for(lead).post(f"/p/refunds/settings/adopt/{run.pk}/", follow=True)
    assert (page.context["differing"], "needs a primary judge" in page.text) == ([], True)


def test_parameters_and_a_cached_price_are_typed_and_shown_again(project, save):
    save("", models__parameters='qwen3:8b = {"enable_thinking": false, "stop": ["="]}')
    save("cost/", cost__prices="judge = 2.5，10, 1.25")
    assert [save(page).status_code for page in ["", "cost/"]] == [302, 302]
    assert project.config.models.parameters == {"qwen3:8b": {"enable_thinking": False, "stop": ["="]}}
    assert project.config.cost.prices["judge"].cached_input == 1.25


@pytest.mark.parametrize(
    "rule",
    [
        RULE | {"same": ["id"], "name": "owner", "required": False, "weight": 0.5, "category": "refund"},
        {"type": "required_params", "tool": "pay", "params": ["id", "sum"]},
        {"type": "limits", "max_tool_calls": 0, "max_seconds": 1.5},
        {"type": "trajectory", "mode": "within", "tools": ["a*"], "ignore_failed": True, "expected": ["a"]},
        {"type": "trajectory", "expected": []},
        {"type": "keywords"},
    ],
    ids=lambda rule: rule["type"],
)
def test_saving_a_rules_form_untouched_keeps_its_settings(project, lead, save, rule):
    change_settings(project, {"rules": [rule]})
    save(f"rules/{client_for(lead).get('/p/refunds/settings/rules/').context['rules'][0][0]}/")
    assert project.config.rules[0].model_dump(exclude_defaults=True) == rule
