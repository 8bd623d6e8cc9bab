"""Every URL, as everyone. A new URL fails here until it is listed under the least that someone must be to open it."""

import re

import pytest
from django.apps import apps
from django.test import Client
from django.urls import URLResolver, get_resolver

from evalhub.models import Membership, User
from tests.factories import client_for
from tests.maintenance.stores import SECRET, contents, filled_project

OPEN_TO = {
    "anonymous": "join sign_in reset_password sso sso_return set_language",
    "outsider": "home projects password sign_out api:openapi-json api:openapi-view",
    "reviewer": """
        overview reviews:rate reviews:next reviews:rate_item reviews:ahead reviews:keep reviews:mine reviews:read_round
        reviews:rate_pair reviews:practise
    """,
    "lead": """
        runs new_run run run_progress cancel_run resume_run rescore_run pin_run result compare export traces
        unpin_run delete_run form_progress run_gate session
        report_page failure_types new_failure_type failure_type failure_action failure_comment notes
        schedules new_schedule edit_schedule run_schedule delete_schedule
        cases new_case import_cases case edit_case case_status act_on_cases
        alerts dismiss_alert resend_alert destinations
        settings adopt_settings rubric_settings rule_settings new_rule edit_rule gate_settings review_settings
        cost_settings project_settings follow_project changes
        reviews:batches reviews:stop_waiting reviews:batch reviews:sample reviews:import reviews:queue reviews:item
        reviews:answer_flag reviews:exclusion reviews:agreement reviews:rubric_agreement reviews:open_round
        reviews:round
        reviews:round_import
        reviews:run_agreement reviews:judges reviews:improve_judge reviews:adopt_notes reviews:side_by_side
        feedback:triage feedback:decide feedback:drafts feedback:draft feedback:accept feedback:from_result
        feedback:imports feedback:import feedback:rejected feedback:source feedback:trends feedback:health
        feedback:retirement feedback:undo feedback:rename_topic
    """,
    "admin": """
        members change_member withdraw_invitation keys revoke_key data_settings
        new_agent edit_agent test_agent delete_agent judge_endpoint remove_endpoint test_judge
        add_destination edit_destination test_destination remove_destination
    """,
    "owner": "operations",
}
NAMED_IN_URLS = """
    Run Result Case Rubric ReviewItem ReviewBatch CalibrationRound Schedule Agent Alert Destination
    Membership Invitation ApiKey FeedbackImport Source FailureType AnswerPair
"""
RANKS = list(OPEN_TO)
LEAST = {name: rank for rank, names in OPEN_TO.items() for name in names.split()}


def walk(patterns, prefix="/", namespace=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from walk(pattern.url_patterns, route, f"{pattern.namespace}:" if pattern.namespace else namespace)
        else:
            yield f"{namespace}{pattern.name}", route


URLS = list(walk(get_resolver().url_patterns))
FOR_KEYS = [(name, route) for name, route in URLS if route.startswith(("/api/v1/", "/v1/")) and name not in LEAST]
PAGES = [url for url in URLS if url not in FOR_KEYS]


def path_of(route, slug="refunds", pk=999_999):
    return re.sub(r"<[^>]+>", str(pk), route.replace("<str:slug>", slug))


def refusals(client, path):
    """How GET and POST were turned away. A 404 counts only if it hid the project itself."""
    found = set()
    for response in (client.post(path), client.get(path)):
        if response.status_code == 302 and response.url.startswith("/sign-in/?next="):
            found.add("sign in")
        elif response.status_code == 404 and path.startswith("/p/") and not hasattr(response.wsgi_request, "role"):
            found.add("hidden")
        elif response.status_code != 405:
            found.add("forbidden" if response.status_code == 403 else "let in")
    return found


def test_every_page_is_listed():
    assert {name for name, _ in PAGES} == set(LEAST)


@pytest.mark.parametrize("who", RANKS)
def test_each_page_lets_in_those_that_it_should(project, request, who):
    user = None
    if who != "anonymous":
        user = User.objects.create_superuser("owner") if who == "owner" else request.getfixturevalue(who)
    for name, route in PAGES:
        found = refusals(client_for(user) if user else Client(), path_of(route))
        if RANKS.index(who) >= RANKS.index(LEAST[name]):
            assert "let in" in found, name
        else:
            hidden = who == "outsider" and route.startswith("/p/")
            assert found == {"sign in" if user is None else "hidden" if hidden else "forbidden"}, name


def test_a_sign_in_is_not_a_key(admin):
    for client in (Client(), client_for(admin)):
        for name, route in FOR_KEYS:
            statuses = {client.generic(method, path_of(route)).status_code for method in ("GET", "POST", "PATCH")}
            assert statuses <= ({404} if name == "api:api-root" else {401, 405}), name


def test_ids_of_one_project_open_nothing_through_another(outsider, judge):
    theirs = filled_project(judge)
    mine, client = outsider.memberships.get(), client_for(outsider)
    tables = [model for model in apps.get_models() if model.__name__ in NAMED_IN_URLS.split()]
    ids = {model.objects.exclude(pk=mine.pk if model is Membership else 0).earliest("pk").pk for model in tables}
    before = contents()

    for name, route in PAGES:
        for pk in ids if route.startswith("/p/") and "<int:" in route else ():
            path = path_of(route, mine.project.slug, pk)
            for response in (client.get(path), client.post(path)):
                assert response.status_code in {204, 302, 404, 405}, name
                assert theirs.slug not in response.headers.get("Location", "")
                assert SECRET not in response.text
    assert contents() == before
