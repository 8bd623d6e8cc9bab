import signal
import time

import pytest

from evalhub.cli.config_file import ConfigFile
from evalhub.cli.printing import report_file_name
from evalhub.core.config.channels import channel_named

# It stops at the third question for as long as the file "hold" is there.
AGENT = """
import time
from pathlib import Path

def answer(query, context):
    with open("calls", "a") as calls:
        print(query, file=calls)
    while query == "third" and Path("hold").exists():
        time.sleep(0.01)
    return f"Answer to {query}"
"""
CASES = "id,input,expected_keywords\n1,first,first\n2,{second},{second}\n3,third,third\n4,fourth,fourth\n"
SETTINGS = '[evaluation]\nconcurrency = 1\nresult_path = "reports"\n[[rules]]\ntype = "keywords"\n'
RUN = ["run", "--agent", "shop:answer"]


@pytest.fixture
def shop(evalhub):
    (evalhub.folder / "shop.py").write_text(AGENT)
    (evalhub.folder / "cases.csv").write_text(CASES.format(second="second"))
    (evalhub.folder / "evalhub.toml").write_text(SETTINGS)
    for name in ["calls", "hold"]:
        (evalhub.folder / name).touch()
    return evalhub


def calls(shop):
    return (shop.folder / "calls").read_text().split()


def wait_for_the_third_call(shop, command):
    while "third" not in calls(shop):
        assert command.poll() is None, command.stdout.read()
        time.sleep(0.02)


def test_an_interrupted_run_asks_only_the_rest(shop):
    with shop.started(*RUN, "--cases", "cases.csv", "--branch", "fix") as command:
        wait_for_the_third_call(shop, command)
        command.send_signal(signal.SIGINT)
        name = command.stdout.read().split("evalhub resume ")[1].split()[0]
        assert command.wait() == 3
    for gone in ["hold", "cases.csv"]:
        (shop.folder / gone).unlink()

    report = shop.json("resume", name)
    assert (report["run"], report["branch"], report["summary"]["passed"]) == (name, "fix", 4)
    assert calls(shop) == ["first", "second", "third", "third", "fourth"]
    assert not list(shop.folder.glob("home/agent-runs/*"))


def test_a_killed_run_asks_only_the_rest_and_what_was_edited(shop):
    shop("import", "cases", "cases.csv")
    with shop.started(*RUN, "--name", "a/b") as command:
        wait_for_the_third_call(shop, command)
        assert "Another command" in shop("resume", "a/b", expect=2).stderr
        command.kill()
        command.stdout.read()  # until the agent's process has ended too
    [answers] = shop.folder.rglob("agent.jsonl")
    answers.write_text(answers.read_text() + '{"case_id": "3", "tri')
    (shop.folder / "hold").unlink()
    (shop.folder / "cases.csv").write_text(CASES.format(second="edited"))
    shop("import", "cases", "cases.csv")

    assert "evalhub resume a/b" in shop(*RUN, "--name", "a/b", expect=2).stderr
    assert shop.json("resume", "a/b")["summary"]["passed"] == 4
    assert sorted(calls(shop)[3:]) == ["edited", "fourth", "third"]
    assert (shop.folder / "reports" / report_file_name("a/b")).exists()


def test_each_run_has_a_report_file_of_its_own():
    names = ["a-b", "a/b", "a b", "回归-1.2", "长" * 200, "长" * 199]
    files = [report_file_name(name) for name in names]
    assert (len(set(files)), files[0], files[3]) == (6, "a-b.json", "回归-1.2.json")
    assert all(len(file.encode()) <= 255 and "/" not in file for file in files)


@pytest.mark.parametrize(
    ("address", "local", "is_sent"),
    [
        ("http://gateway/v1", {"base_url": "http://other/v1"}, False),
        ("", {"base_url": "http://other/v1", "api_key_env": "OTHER_KEY"}, False),
        ("http://gateway/v1/", {"base_url": "http://gateway/v1", "api_key_env": "OTHER_KEY"}, True),
        ("", {"base_url": "http://gateway/v1"}, True),
    ],
)
def test_the_environments_headers_do_not_follow_the_file_to_another_endpoint(address, local, is_sent):
    env = {"OPENAI_BASE_URL": address, "OPENAI_CUSTOM_HEADERS": "X-Token: secret"}
    ConfigFile("evalhub.toml", {}, local).apply_channel(env)
    assert bool(channel_named("", env).headers) == is_sent
