import csv
import json
import re
from datetime import UTC

import anyio
import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.records.case_rows import parse_case
from evalhub.core.records.trace_rows import parse_trace
from evalhub.core.scoring.verdict import evaluate
from evalhub.judges.simulated_user import simulated_user
from evalhub.runner.agents import open_agent
from evalhub.runner.trials import run_agent
from tests.judge import Raw
from tests.shared import shared

SCENARIO = {"case_id": "talk", "user_scenario": "You are Mia. Your secret word is plum."}
SETTINGS = {"models": {"simulated_user": "user"}, "channel": {"max_retries": 1}}
TOOLS = """
    @sdk.tool
    def look(order, verbose=False) -> str:
        open("ran", "w").close()

    @sdk.tool
    async def refund(order):
        open("ran", "w").close()
"""


def speaking(*lines):
    return lambda request: lines[sum(message["role"] == "assistant" for message in request["messages"])]


def play(spec, case, **settings):
    config, case = parse_config(SETTINGS | settings), parse_case(case, UTC)
    with simulated_user([case], config) as user, open_agent(spec, config.agent, run_name="r") as agent:
        [row] = run_agent(agent, [case], trials=1, concurrency=1, settings=config.agent, user=user)
    trace = parse_trace(json.loads(json.dumps(row)), UTC)
    return trace, anyio.run(lambda: evaluate(case, trace, config, None, audit=False))


def test_the_agent_and_the_user_each_see_only_their_side(write_agent, judge):
    judge.reply = speaking("<think>plum</think>One", "Two", "Thanks. ###STOP###")
    spec = write_agent("""
        @sdk.tool
        def look(order):
            return "private"

        def agent(query, context, history):
            look(query)
            assert "plum" not in repr([query, context, history])
            return " ".join(message["role"] for message in history) or "Hello"
    """)
    trace, outcome = play(spec, SCENARIO | {"required_tools": ["look"]})
    assert trace.said_by("user") == ["One", "Two"]
    assert trace.said_by("assistant") == ["Hello", "user assistant tool assistant"]
    assert [(call.step, call.arguments) for call in trace.calls] == [(1, {"order": "One"}), (3, {"order": "Two"})]
    assert (outcome.verdict, trace.simulated_user.ending, len(trace.simulated_user.calls)) == ("pass", "stopped", 3)
    assert "private" not in json.dumps(judge.requests)
    assert judge.requests[0].keys() == {"model", "messages"}


def test_a_reply_that_repeats_its_history_counts_each_call_once(write_agent, judge):
    judge.reply = lambda request: "Again"
    spec = write_agent("""
        def agent(query, context, history):
            call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": '{"a": 1}'}}
            return {"messages": [
                {"role": "system", "content": "Be kind."}, *history, {"role": "user", "content": query},
                {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": "ok"},
                {"role": "assistant", "content": "Done"},
            ]}
    """)
    trace, _ = play(spec, SCENARIO | {"input": "First"}, agent={"max_turns": 3, "max_tool_calls": 1})
    assert (trace.said_by("user"), trace.said_by("assistant")) == (["First", "Again", "Again"], ["Done"] * 3)
    assert (len(trace.calls), trace.said_by("system"), trace.simulated_user.ending) == (3, ["Be kind."], "max_turns")


def test_plain_answers_do_not_prove_that_no_tool_was_called(write_agent, judge):
    judge.reply = speaking("One", "###STOP###")
    _, outcome = play(write_agent("agent = lambda q, c: 'hi'"), SCENARIO | {"forbidden_tools": ["refund"]})
    assert [reason.code for reason in outcome.reasons] == ["verdict.incomplete_trace"]


@pytest.mark.parametrize("lines", [["One", Raw(500)], ["One", " "], [Raw(401)], ["###STOP###"]])
def test_a_simulator_that_fails_leaves_the_result_unscored(write_agent, judge, lines):
    judge.reply = speaking(*lines)
    _, outcome = play(write_agent(TOOLS + "    agent = lambda q, c: 'hi'"), SCENARIO | {"required_tools": ["look"]})
    assert outcome.verdict == "unscored"
    assert "The simulated user failed" in str(outcome.reasons[0])


def test_an_agent_that_crashes_ends_the_conversation(write_agent, judge):
    judge.reply = speaking("1", "0", "2")
    trace, outcome = play(write_agent("agent = lambda q, c: str(1 / int(q))"), SCENARIO)
    assert (trace.said_by("user"), outcome.verdict, outcome.agent_error) == (["1", "0"], "fail", True)


@pytest.mark.parametrize(
    ("settings", "code"), [({"models": {}}, "user.no_model"), ({"cost": {"cap_per_run": 1}}, "run.cap_needs_price")]
)
def test_missing_settings_are_found_before_the_agent_is_called(settings, code):
    with pytest.raises(UserError) as raised:
        play("never:imported", SCENARIO, **settings)
    assert raised.value.message.code == code


def test_replies_are_replayed_in_order_across_turns(write_agent, judge, tmp_path):
    judge.reply = speaking("A1", "A1", "A1", "B2", "###STOP###")
    spec = write_agent(
        TOOLS
        + """
    def agent(query, context):
        try:
            return look(query, verbose=False)
        except KeyError as error:
            return f"No {error.args[0]}"
    """
    )
    replies = [{"name": "look", "arguments": {"order": "A1"}, "result": each} for each in ("open", {"paid": 1})]
    trace, _ = play(spec, SCENARIO | {"tool_replies": [*replies, {"name": "look", "error": "KeyError: B2"}]})
    assert trace.said_by("assistant") == ["open", '{"paid": 1}', '{"paid": 1}', "No B2"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("handled", "expected", "verdict"),
    [
        ("Exception", {"required_tools": ["refund"]}, "unscored"),
        ("KeyError", {"expected_keywords": ["Sorry"]}, "unscored"),
        ("Exception", {"forbidden_tools": ["refund"]}, "fail"),
        ("KeyError", {"forbidden_tools": ["refund"]}, "fail"),
    ],
)
def test_a_call_with_no_recorded_reply_does_not_run(write_agent, tmp_path, handled, expected, verdict):
    spec = write_agent(
        TOOLS
        + f"""
    async def agent(query, context):
        try:
            await refund("B2")
        except {handled}:
            return "Sorry"
    """
    )
    replies = [{"name": "refund", "arguments": {"order": "A1"}, "result": "done"}]
    _, outcome = play(spec, {"case_id": "c", "input": "Refund", "tool_replies": replies} | expected)
    assert outcome.verdict == verdict
    assert "no recorded reply for a call to refund" in str(outcome.reasons[-1])
    assert not (tmp_path / "ran").exists()


def test_a_call_from_a_shared_worker_does_not_run_during_a_replay(write_agent, tmp_path):
    spec = write_agent(
        TOOLS
        + """
    asked = threading.Event()
    worker = threading.Thread(target=lambda: asked.wait() and look("A1"), daemon=True)
    worker.start()

    def agent(query, context):
        asked.set()
        worker.join()
        return "Done"
    """
    )
    trace, _ = play(spec, {"case_id": "c", "input": "Look", "tool_replies": []})
    assert (trace.final_answer, (tmp_path / "ran").exists()) == ("Done", False)


AIRLINE_AGENT = """
import json

TURNS = json.load(open("turns.json"))

def agent(query, context, history):
    said, messages = TURNS[context][sum(message["role"] == "user" for message in history)]
    assert query == said.strip()
    return {"messages": messages}
"""


def test_the_airline_conversations_give_the_reference_verdicts(evalhub, judge):
    folder, turns = shared("data/airline"), {}
    for trace in map(json.loads, (folder / "traces.jsonl").read_text("utf-8").splitlines()):
        for message in trace["messages"][1:] if trace["trial"] == 1 else []:
            if message["role"] == "user":
                turns.setdefault(trace["case_id"], []).append((message["content"], []))
            else:
                turns[trace["case_id"]][-1][1].append(message)

    def user(request):
        case_id = re.search(r"airline_\d+", request["messages"][0]["content"])[0]
        return speaking(*(said for said, _ in turns[case_id]), "###STOP###")(request)

    judge.reply = user
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text("utf-8").splitlines()]
    for case in cases:
        case |= {"user_scenario": f"{case['case_id']}: {case.pop('input')}", "context": case["case_id"]}
    settings = '\n[models]\nsimulated_user = "user"\n[agent]\nmax_turns = 30'
    (evalhub.folder / "evalhub.toml").write_text((folder / "evalhub.toml").read_text() + settings)
    (evalhub.folder / "cases.json").write_text(json.dumps(cases))
    (evalhub.folder / "turns.json").write_text(json.dumps(turns))
    (evalhub.folder / "airline.py").write_text(AIRLINE_AGENT)
    results = evalhub.json("run", "--cases", "cases.json", "--agent", "airline:agent")["results"]

    rows = csv.DictReader((folder / "verdicts.csv").read_text().splitlines())
    expected = {row["case_id"]: ["fail", "pass"][int(row["rule_passed"])] for row in rows if row["trial"] == "1"}
    assert {result["case_id"]: result["verdict"] for result in results} == expected
    assert not any(result["agent_error"] for result in results)
    for result in results:
        recorded = [m for _, messages in turns[result["case_id"]] for m in messages if m["role"] == "tool"]
        assert [call["name"] for call in result["tool_calls"]] == [message["name"] for message in recorded]
