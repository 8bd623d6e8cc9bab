import json
import subprocess
import sys
import threading

import platformdirs
import pytest

from evalhub import sdk
from evalhub.core.values import digest

ACCEPTED = {"accepted": 1, "duplicates": 0, "rejected": []}


def work(*questions):
    for question in questions:
        with sdk.task(question) as trace:
            trace.answer = "好的"


def received(server):
    return [trace["input"] for request in server.requests for trace in request.body["traces"]]


def test_with_no_destination_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    work("a")
    assert sdk.flush()
    assert list(tmp_path.iterdir()) == []


def test_a_script_that_just_ends_leaves_readable_lines(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALHUB_TRACE_FILE", str(tmp_path / "new" / "traces.jsonl"))
    code = "from evalhub import sdk\nwith sdk.task('退款', case_id='007'): pass"
    subprocess.run([sys.executable, "-c", code], check=True)
    text = (tmp_path / "new" / "traces.jsonl").read_text(encoding="utf-8")
    assert "退款" in text
    assert json.loads(text)["case_id"] == "007"


@pytest.mark.parametrize("outage", [(503, {}, b""), (401, {}, b""), (200, {}, b"<html>Sign in"), (200, {}, {})])
def test_unsent_traces_wait_on_disk_for_a_later_process(serve, tmp_path, monkeypatch, outage, caplog):
    server = serve(lambda request: outage)
    monkeypatch.setenv("EVALHUB_URL", server.url + "/")
    monkeypatch.setenv("EVALHUB_API_KEY", "eh-test-key")
    work("a", "b")
    assert not sdk.flush()
    assert len(list(tmp_path.rglob("*.json"))) == 2
    assert "could not be sent" in caplog.text

    server.respond, server.requests = lambda request: ACCEPTED, []
    subprocess.run([sys.executable, "-c", "from evalhub import sdk; assert sdk.flush()"], check=True)
    assert set(received(server)) == {"a", "b"}
    request = server.requests[0]
    assert (request.path, request.headers["authorization"]) == ("/api/v1/traces", "Bearer eh-test-key")
    assert list(tmp_path.rglob("*.json")) == []


def test_a_hung_server_does_not_hold_the_agent_up(serve):
    release = threading.Event()
    server = serve(lambda request: release.wait() and ACCEPTED)
    sdk.configure(url=server.url)
    work("a")
    assert not sdk.flush(0.1)
    work("b")
    release.set()
    assert sdk.flush()
    assert received(server) == ["a", "b"]


def test_a_trace_that_the_server_will_not_take_is_set_aside(serve, tmp_path):
    def respond(request):
        questions = [trace["input"] for trace in request.body["traces"]]
        rejected = [{"index": index, "reason": "no"} for index, text in enumerate(questions) if text == "bad"]
        return (413, {}, b"") if "huge" in questions else ACCEPTED | {"rejected": rejected}

    sdk.configure(url=serve(respond).url, outbox=tmp_path)
    work("a", "huge", "bad", "b")
    assert sdk.flush()
    kept = {(json.loads(path.read_bytes())["input"], path.suffix) for path in tmp_path.iterdir()}
    assert kept == {("huge", ".rejected"), ("bad", ".rejected")}


def test_a_disk_that_takes_nothing_stops_neither_agent_nor_sending(serve, tmp_path, caplog):
    (blocked := tmp_path / "a-file").touch()
    server = serve(lambda request: ACCEPTED)
    sdk.configure(file=blocked / "traces.jsonl", url=server.url, outbox=blocked / "outbox")
    work("a")
    assert sdk.flush()
    assert received(server) == ["a"]
    assert "could not record" in caplog.text


def test_the_outbox_is_where_release_0_1_0_left_it(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("EVALHUB_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    server = serve(lambda request: ACCEPTED)
    folder = platformdirs.user_data_path("evalhub") / "outbox" / digest([server.url, "eh-key"])
    folder.mkdir(parents=True)
    (folder / "1-a.json").write_text('{"input": "old"}')
    sdk.configure(url=server.url, api_key="eh-key")
    assert sdk.flush()
    assert received(server) == ["old"]


def test_the_key_does_not_follow_a_redirect(serve, tmp_path, caplog):
    elsewhere = serve(lambda request: ACCEPTED)
    sdk.configure(url=serve(lambda request: (302, {"location": elsewhere.url}, b"")).url, api_key="eh-key")
    work("a")
    assert not sdk.flush()
    assert "302" in caplog.text
