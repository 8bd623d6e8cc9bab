import json
import sys

import pytest

SHOP = """
import contextlib, contextvars, json, os, sqlite3, time

CURRENT = contextvars.ContextVar("database")

@contextlib.contextmanager
def fresh(case):
    assert case["input"] != "bad set-up"
    database = sqlite3.connect(":memory:")  # which works only in the thread that opened it
    database.execute("create table refunds (query)")
    CURRENT.set(database)
    yield database
    open("closed", "a").write(case["case_id"] + " ")
    assert case["input"] != "bad tear-down"

async def listed(case):
    CURRENT.set(case["case_id"])
    yield {"orders": [case["case_id"]]}

def agent(query, context):
    if query == "hang":
        time.sleep(60)
    if query == "end the command" and not os.path.exists("may_go_on"):
        os._exit(1)
    if query != "idle":
        context.execute("insert into refunds values (?)", [query])
    return "Done"

def refunded(case, trace):
    assert case["fixture"] is CURRENT.get()
    return CURRENT.get().execute("select query from refunds").fetchall() == [(case["input"],)]

def echoed(case, trace):
    return json.loads(trace["final_answer"]) == {"orders": [CURRENT.get()]}
"""


def write(evalhub, questions, fixture="fresh", scorer="refunded", timeout=30):
    (evalhub.folder / "cases.json").write_text(
        json.dumps([{"id": f"c{n}", "input": q} for n, q in enumerate(questions)])
    )
    (evalhub.folder / "shop.py").write_text(SHOP)
    settings = f'[agent]\nfixture = "shop:{fixture}"\ntimeout = {timeout}\n[scorers]\nok = "shop:{scorer}"'
    (evalhub.folder / "evalhub.toml").write_text(settings)
    return ["run", "--cases", "cases.json", "--name", "first", "--agent"]


def verdicts(report):
    return [result["verdict"] for result in report["results"]]


def test_scorers_check_the_state_of_their_own_trial(evalhub):
    run = write(evalhub, ["hang", "refund", "idle", "bad set-up", "bad tear-down"], timeout=1)
    report = evalhub.json(*run, "shop:agent")
    assert verdicts(report) == ["fail", "pass", "fail", "unscored", "unscored"]
    assert "before the trial: AssertionError" in report["results"][3]["reasons"][0]
    assert "after the trial: AssertionError" in report["results"][4]["reasons"][0]
    assert (evalhub.folder / "closed").read_text().endswith("c1 c2 c4 ")


def test_outputs_outlive_their_state_unless_the_scorer_changes(evalhub):
    evalhub(*write(evalhub, ["refund", "idle", "end the command"]), "shop:agent", expect=3)
    (evalhub.folder / "may_go_on").touch()
    evalhub("resume", "first")
    assert verdicts(evalhub.json("resume", "first")) == ["pass", "fail", "pass"]  # of the run that is now stored
    assert verdicts(evalhub.json("rescore", "first", "--name", "same")) == ["pass", "fail", "pass"]

    (evalhub.folder / "shop.py").write_text(SHOP.replace("select query", "select  query"))
    (evalhub.folder / "evalhub.toml").write_text('[scorers]\nok = "shop:refunded"')
    changed = evalhub.json("rescore", "first", "--name", "changed")
    assert verdicts(changed) == ["unscored"] * 3
    assert "the state is gone" in changed["results"][0]["reasons"][0]


def test_a_command_gets_a_copy_of_what_an_async_fixture_yields(evalhub):
    (evalhub.folder / "echo.py").write_text("import json; print(json.dumps(json.loads(input())['context']))")
    run = write(evalhub, ["One", "Two"], "listed", "echoed")
    assert verdicts(evalhub.json(*run, f"command:{sys.executable} echo.py")) == ["pass", "pass"]


def test_a_fixture_that_cannot_be_loaded_stops_the_run(evalhub):
    assert "has no function named frsh" in evalhub(*write(evalhub, ["One"], "frsh"), "shop:agent", expect=2).stderr


@pytest.mark.django_db
def test_a_server_takes_no_fixture(api):
    response = api.patch("/api/v1/config", {"agent": {"fixture": "a:b"}}, content_type="application/json")
    assert response.json()["code"] == "config.local_only"


def test_the_cap_stops_the_simulated_user_and_resume_goes_on(evalhub, judge):
    judge.reply = lambda request: "More"
    settings = """
        models.simulated_user = "user"
        agent.max_turns = 3
        evaluation.concurrency = 1
        rules = [{ type = "keywords" }]
        cost = { cap_per_run = %s, prices = { user = { input = 1000, output = 0 } } }
    """  # so each call costs 1
    (evalhub.folder / "evalhub.toml").write_text(settings % 4)
    cases = [{"id": name, "user_scenario": name, "expected_keywords": ["Hi"]} for name in "abc"]
    (evalhub.folder / "cases.json").write_text(json.dumps(cases))
    (evalhub.folder / "shop.py").write_text("agent = lambda query, context: 'Hi'")
    evalhub("import", "cases", "cases.json")
    stopped = evalhub("run", "--agent", "shop:agent", "--name", "first", expect=3)
    assert "has cost 4.0 USD" in stopped.stderr
    assert len(judge.requests) == 4

    (evalhub.folder / "evalhub.toml").write_text(settings % 11)
    assert verdicts(evalhub.json("resume", "first")) == ["pass"] * 3
    exported = map(json.loads, evalhub("export", "traces", "--run", "first", "--format", "jsonl").stdout.splitlines())
    assert sum(len(trace["simulated_user"]["calls"]) for trace in exported) == len(judge.requests) == 10
