"""The endpoint that an admin saves in the browser. The ``judge`` fixture is the environment's."""

import pytest

from evalhub.models.judges import JudgeEndpoint
from evalhub.models.schedules import Agent
from evalhub.projects.projects import change_settings
from evalhub.schedules.agents import try_agent
from tests.factories import ARBITRATED, JUDGED, answers, client_for, scored_run
from tests.judge import Judge, Raw, by_answer

KEY, PAGE = "sk-saved-in-the-browser", "/p/refunds/settings/"


@pytest.fixture
def own(project, admin, judge, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "from-the-environment")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: from-the-environment\nAuthorization: from-the-environment")
    change_settings(project, JUDGED)
    with Judge() as server:
        save(admin, server.url, KEY)
        yield server
        server.shutdown()
    assert "from-the-environment" not in "".join(map(str, server.headers))
    assert KEY not in "".join(map(str, judge.headers))


def save(admin, address, key=""):
    return client_for(admin).post(f"{PAGE}endpoint/", {"base_url": address, "api_key": key}, follow=True).text


def press_test(admin):
    return client_for(admin).post(f"{PAGE}endpoint/test/", follow=True).text


def is_done(user):
    return client_for(user).get("/p/refunds/").context["has_judge"]


def test_judges_and_model_agents_use_it_with_its_key_alone(project, own, judge):
    scored_run(project, answers(1), config=ARBITRATED)
    try_agent(Agent(project=project, model="bare"))
    assert {request["model"] for request in own.requests} == {"judge", "arbiter", "bare"}
    assert set(own.keys) == {f"Bearer {KEY}"}
    assert not judge.requests


def test_a_named_channel_keeps_its_own_address_and_key(project, own, judge, monkeypatch):
    monkeypatch.setenv("EVALHUB_CHANNEL_SECOND_BASE_URL", judge.url)
    scored_run(project, answers(1), config={"models": ARBITRATED["models"] | {"arbiter_channel": "second"}})
    assert [[request["model"] for request in each.requests] for each in (own, judge)] == [["judge"], ["arbiter"]]


def test_a_command_keeps_its_own_endpoint_and_no_reply_crosses_over(project, own, judge, monkeypatch):
    scored_run(project, answers(5), local=True)
    assert (len(own.requests), len(judge.requests)) == (0, 1)
    monkeypatch.delenv("OPENAI_BASE_URL")
    scored_run(project, answers(5), local=True)
    assert (len(own.requests), len(judge.requests)) == (1, 1)


def test_the_key_is_never_shown_and_follows_no_new_address_or_redirect(admin, own, judge):
    pages = [save(admin, own.url), save(admin, judge.url), save(admin, f"{own.url}/other")]
    assert all("Enter the key for this address" in page for page in pages[1:])
    assert list(JudgeEndpoint.objects.values_list("base_url", "api_key")) == [(own.url, KEY)]
    own.reply = lambda _: Raw(307, "", {"Location": f"{judge.url}/chat/completions"})
    pages.append(press_test(admin))
    own.reply = lambda _: Raw(401, {"error": {"message": f"Wrong key {KEY}"}})
    pages += [press_test(admin), *(client_for(admin).get(PAGE + path).text for path in ("endpoint/", "changes/"))]
    assert "rejected the key in “Key” (Settings, Judges)" in pages[4]
    assert KEY not in "".join(pages)
    assert not judge.requests


def test_an_endpoint_with_no_key_gets_none_from_the_environment(admin, own):
    client_for(admin).post(f"{PAGE}endpoint/remove/")
    save(admin, own.url)
    press_test(admin)
    assert own.keys == ["Bearer none"]


def test_first_steps_wait_for_an_answer_from_todays_judge(project, admin, own):
    own.reply = lambda _: "I am no judge."
    assert "The test of judge failed" in press_test(admin)
    assert not is_done(admin)
    own.reply = by_answer
    assert "judge answered" in press_test(admin)
    assert is_done(admin)
    save(admin, own.url, "sk-another-key")
    assert not is_done(admin)
    scored_run(project, answers(5), branch="try")
    assert is_done(admin)
    change_settings(project, {"models": {"primary_judge": "other"}})
    assert not is_done(admin)
