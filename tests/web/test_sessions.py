from evalhub.core.records.case import ToolReply
from evalhub.live.intake import receive_traces
from evalhub.maintenance.erasure import erase
from feedback.triage import draft_from_result
from tests.factories import client_for, url
from tests.spans import rebuilt, refund, span
from tests.traffic import row

FIRST = [{"role": "user", "content": "Where is A1?"}, {"role": "assistant", "content": "It has shipped."}]
LOOK = {"name": "look", "arguments": {"phone": "13800138000"}, "result": "Call 13800138000"}


def receive_session(project):
    second = [*FIRST, {"role": "user", "content": "Refund it."}, {"role": "assistant", "content": "Refunded."}]
    rows = [
        row("2", session_id="s", messages=second, input=None, final_answer=None, started_at="2026-05-03T09:01:00Z"),
        row("1", session_id="s", input="Where is A1?", final_answer="It has shipped.", tool_calls=[LOOK]),
        row("3", metadata={"session_id": "s"}, user_id="mia", input="Thanks!", started_at="2026-05-03T09:02:00Z"),
        row("4", session_id="other", input="Not this one."),
    ]
    receive_traces(project, rows)
    return url("session", project, project.live_traces.get(external_id="2").result_id)


def test_a_session_is_one_conversation_with_each_turn_once(project, lead):
    address, client = receive_session(project), client_for(lead)
    assert address in client.get(url("traces", project)).text
    page = client.get(address).text
    said = ["Where is A1?", "It has shipped.", "Refund it.", "Refunded.", "Thanks!"]
    assert [page.count(text) for text in [*said, "Not this one."]] == [1, 1, 1, 1, 1, 0]
    assert sorted(said, key=page.index) == said


def test_a_session_becomes_a_scenario_that_erasure_follows(project, lead):
    address, client = receive_session(project), client_for(lead)
    assert client.post(address).url == client.post(address).url
    case = project.cases.get()
    assert case.record.input == "Where is A1?"
    assert case.record.user_scenario.endswith("1. Where is A1?\n2. Refund it.\n3. Thanks!")
    assert [reply.name for reply in case.record.tool_replies] == ["look", "refund", "refund"]
    assert "13800138000" not in case.record.model_dump_json()
    assert "will really run" in client.get(case.get_absolute_url()).text

    erase(project, ["mia"])
    record = project.cases.get().record
    assert (record.user_scenario, record.tool_replies) == ("", None)
    assert "Thanks!" not in client.get(address).text


def test_a_case_keeps_the_replies_of_its_trace(project):
    receive_traces(
        project, [row("1", tool_calls=[{"name": "look", "error": "Down"}]), row("2", input="Hi", tool_calls=[])]
    )
    cases = [draft_from_result(project, trace.result) for trace in project.live_traces.order_by("external_id")]
    assert [case.record.tool_replies for case in cases] == [[ToolReply(name="look", arguments={}, error="Down")], []]


def test_spans_name_their_session():
    _, *children = refund()
    assert rebuilt(span(1, {"session.id": "s"}), *children).session_id == "s"
