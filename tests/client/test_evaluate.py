import asyncio
import functools
import os
import time

import pandas as pd
import pytest

from evalhub.client import evaluate, load
from evalhub.core.messages import UserError
from evalhub.projects.keys import create_key
from evalhub.sdk.source_digest import source_digest
from tests.factories import JUDGED
from tests.migrated_store import copy_migrated_store

CASES = [{"input": f"{n} + {n}", "expected_answer": str(2 * n)} for n in range(1, 7)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALHUB_HOME", str(tmp_path / "home"))


@pytest.fixture
def _on_a_server(transactional_db, project, live_server, monkeypatch):
    monkeypatch.setenv("EVALHUB_URL", live_server.url)
    monkeypatch.setenv("EVALHUB_API_KEY", create_key(project, "tests"))


def adds(query):
    return str(sum(map(int, query.split("+"))))


def correct(case, trace):
    return trace["final_answer"] == case["expected_answer"]


def test_without_a_server_inside_a_running_event_loop(tmp_path, judge):
    copy_migrated_store(tmp_path / "home/evalhub.sqlite3")
    processes = set()

    async def agent(query, context):
        processes.add(os.getpid())
        return adds(query)

    async def cell():
        return evaluate(agent, pd.DataFrame(CASES), [correct, lambda c, t: len(t["final_answer"])], config=JUDGED)

    report = asyncio.run(cell())
    frame = report.to_pandas().sort_values("input")
    assert (report.summary.total, report.summary["scores"]["correct"]["mean"], processes) == (6, 1, {os.getpid()})
    assert list(frame["scorer_2"]) == [1, 1, 1, 1, 2, 2]
    assert frame["correct"].all()
    assert frame["accuracy"].notna().all()


@pytest.mark.usefixtures("_on_a_server")
def test_the_gate_is_true_only_for_a_pass_and_says_why():
    good = evaluate(adds, CASES, [correct], name="good")
    bad = evaluate(lambda query: "4", CASES, [correct], trials=2)
    hung = evaluate(adds, CASES[:1], {"slow": lambda case, trace: time.sleep(1)}, config={"agent": {"timeout": 0.1}})
    assert good.gate()
    assert load("good").document == good.document
    assert [bool(each) for each in (bad.gate(good), bad.gate("good"), hung.gate())] == [False] * 3
    assert "The pass rate dropped" in str(bad.gate(good))
    assert (bad.summary.passed, bad.summary.total, hung.summary.unscored) == (2, 12, 1)


@pytest.mark.usefixtures("_on_a_server")
@pytest.mark.parametrize(
    "mistake",
    [{"scorers": [adds]}, {"scorers": [correct, correct]}, {"config": {"modles": {}}}, {"cases": []}, {"trials": 0}],
)
def test_a_mistake_is_found_before_the_agent_is_called(mistake):
    asked = []
    with pytest.raises(UserError):
        evaluate(lambda query: asked.append(query), **{"cases": CASES} | mistake)
    assert not asked


def test_a_scorers_digest_follows_its_settings_and_not_its_state():
    def at_least(limit, seen):
        return lambda case, trace: seen.append(case) or len(trace["final_answer"]) > limit

    class Longer:
        def __init__(self, limit):
            self.limit = limit

        def __call__(self, case, trace):
            return len(trace["final_answer"]) > self.limit

    for make in (lambda n: at_least(n, [time.time()]), Longer, lambda n: functools.partial(at_least, limit=n)):
        assert source_digest(make(1)) == source_digest(make(1)) != source_digest(make(2))


@pytest.mark.usefixtures("_on_a_server")
def test_a_conversation_inside_a_fixture(tmp_path, judge, monkeypatch):
    judge.reply = lambda request: "More"
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "baskets.py").write_text("def empty(case):\n    yield []")
    config = {
        "channel": {"base_url": judge.url},
        "models": {"simulated_user": "user"},
        "agent": {"max_turns": 2, "fixture": "baskets:empty"},
    }
    report = evaluate(
        lambda query, context: context.append(query) or "Added",
        [{"user_scenario": "Buy two."}],
        {"bought": lambda case, trace: case["fixture"] == ["More", "More"]},
        trials=2,
        config=config,
    )
    assert list(report.to_pandas()["verdict"]) == ["pass", "pass"]
    assert "OPENAI_BASE_URL" not in os.environ
