"""The installed command, with its own worker and no server."""

import json
import signal
import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.factories import answers
from tests.judge import Raw, by_answer

EXAMPLE = Path(__file__).parents[2] / "examples" / "refund-agent"


@pytest.fixture
def judged(evalhub):
    (evalhub.folder / "evalhub.toml").write_text('[models]\nprimary_judge = "judge"\n[evaluation]\nconcurrency = 2\n')
    (evalhub.folder / "answers.jsonl").write_text("\n".join(map(json.dumps, answers(*[5] * 19, 1))))
    return evalhub


def test_help_loads_nothing_heavy():
    code = "import sys, evalhub.cli.app; print({'django', 'pydantic', 'celery', 'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_init_leads_to_a_first_run(evalhub):
    evalhub.cold = True
    assert "evalhub run --traces eval/traces.jsonl" in evalhub("init").stderr
    assert "refund-slow: Step 2: refundRetry is forbidden" in evalhub("run", "--traces", "eval/traces.jsonl").stdout
    assert "Nothing was written" in evalhub("init", expect=2).stderr
    assert "订单 A200" in evalhub("export", "cases").stdout


def test_the_rag_setup_scores_recall_and_leaves_faithfulness_unscored_without_passages(evalhub, judge):
    evalhub("init", "--rag")
    config, traces = evalhub.folder / "evalhub.toml", evalhub.folder / "eval" / "traces.jsonl"
    report = json.loads(evalhub("run", "--traces", "eval/traces.jsonl", "--json").stdout)
    assert sorted(result["scores"]["recall"] for result in report["results"]) == [0, 1, 1]

    config.write_text(config.read_text().replace("# primary_judge", "primary_judge"))
    rows = [json.loads(line) for line in traces.read_text("utf-8").splitlines()]
    only_ids = [row | {"retrieved": [{"id": each["id"]} for each in row["retrieved"]]} for row in rows]
    traces.write_text("\n".join(map(json.dumps, only_ids)))
    report = json.loads(evalhub("run", "--traces", "eval/traces.jsonl", "--json").stdout)
    assert sorted(result["verdict"] for result in report["results"]) == ["fail", "unscored", "unscored"]


def test_a_suites_thresholds_gate_its_runs_unless_a_file_replaces_them(evalhub):
    table = "[thresholds]\npass_rate = 0\ntotal_score = 0\n[suites.%s]\nthresholds = { pass_rate = 1 }\n"
    config = evalhub.folder / "evalhub.toml"
    config.write_text(table % "medical")
    (evalhub.folder / "answers.jsonl").write_text(
        json.dumps(answers(5)[0] | {"tool_calls": [], "required_tools": ["a"]})
    )
    (evalhub.folder / "loose.yaml").write_text("thresholds:\n  pass_rate: 0\n  total_score: 0")
    evalhub("run", "--traces", "answers.jsonl", "--suite", "medical", "--name", "r")
    evalhub("gate", "r", expect=1)
    evalhub("gate", "r", "--thresholds", "loose.yaml")
    config.write_text(table % "medicl")
    assert "there are settings for “medicl”" in evalhub("gate", "r", expect=2).stderr
    assert "Check these names: medicl" in evalhub("config", "push").stderr
    assert tomllib.loads(evalhub("config", "show").stdout)["suites"]["medicl"]["thresholds"]["pass_rate"] == 1


def test_the_file_overlays_stored_settings_for_one_command(evalhub):
    config = evalhub.folder / "evalhub.toml"
    (evalhub.folder / "answers.jsonl").write_text(json.dumps(answers(5)[0]))
    config.write_text('[project]\nname = "退款"\n[evaluation]\nmin_score = 0.8\n', encoding="gb18030")
    evalhub("config", "push")
    config.write_text(
        '[project]\nname = "退款"\n[evaluation]\nmin_score = 0.5\nresult_path = "out"\n', encoding="utf-8-sig"
    )

    done = evalhub("run", "--traces", "answers.jsonl", "--name", "a/b", "--json")
    assert "overrides the project’s stored evaluation.min_score" in done.stderr
    [report] = evalhub.folder.glob("out/a-b*.json")
    assert json.loads(report.read_text()) == json.loads(done.stdout)
    config.write_text(evalhub("config", "show").stdout, encoding="utf-8")
    assert tomllib.loads(config.read_text(encoding="utf-8"))["evaluation"]["min_score"] == 0.8
    assert "overrides" not in evalhub("rescore", "a/b", "--name", "again").stderr


def test_bad_input_exits_2_and_names_its_place(evalhub):
    (evalhub.folder / "traces").mkdir()
    (evalhub.folder / "traces" / "monday.jsonl").write_text(json.dumps(answers(5)[0]) + "\n{broken\n")
    assert "monday.jsonl, line 2" in evalhub.json("run", "--traces", "traces", expect=2)["error"]
    assert evalhub("export", "cases").stdout == ""
    (evalhub.folder / "evalhub.toml").write_text("[evaluation]\nconcurency = 2\n")
    assert "Did you mean concurrency?" in evalhub("run", "--traces", "traces", expect=2).stderr


def test_a_wrong_key_pauses_in_the_doctors_words(judged, judge):
    judged.env["OPENAI_API_KEY"] = "wrong"
    judge.reply = lambda request: Raw(401)
    paused = judged.json("run", "--traces", "answers.jsonl", "--name", "first", expect=3)
    assert paused["summary"]["unscored"] == 20
    assert paused["status_reason"] in judged("doctor", expect=3).stdout
    assert judged.json("gate", "first", expect=3)["outcome"] == "inconclusive"

    judge.reply = by_answer
    assert judged.json("resume", "first")["summary"]["passed"] == 19


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(judged, judge, how):
    halfway, released = threading.Event(), threading.Event()

    def reply(request):
        if len(judge.requests) > 10:
            halfway.set()
            released.wait(60)
        return by_answer(request)

    judge.reply = reply
    with judged.started("run", "--traces", "answers.jsonl", "--name", "long") as process:
        assert halfway.wait(60)
        process.send_signal(how)
        assert process.wait(30) == (3 if how == signal.SIGINT else -how)
    released.set()
    summary = judged.json("resume", "long")["summary"]
    assert (summary["total"], summary["passed"], summary["failed"]) == (20, 19, 1)


def test_the_example_blocks_its_regression_with_no_server(evalhub, tmp_path):
    def run(name, **env):
        evalhub.env = {"EVALHUB_HOME": str(tmp_path / name), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"), **env}
        return evalhub("run", "--agent", "agent:answer", "--name", name, "--trials", 2, "--json").stdout

    evalhub.folder = EXAMPLE
    baseline, junit = tmp_path / "baseline.json", tmp_path / "junit.xml"
    baseline.write_text(run("main"), encoding="utf-8")
    assert evalhub.json("gate", "main", "--baseline", baseline, "--thresholds", "thresholds.yaml")["outcome"] == "pass"

    run("pr", REFUND_AGENT_REGRESSED="1")
    sentence = "checkOrderOwner was dropped, and orderId became refundId"
    assert sentence in evalhub("gate", "pr", "--baseline", baseline, "--junit", junit, expect=1).stdout
    assert sentence in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert ElementTree.parse(junit).findall(".//failure")
    assert any(sentence in case["changes"][0] for case in evalhub.json("diff", baseline, "pr")["cases"])


def test_commands_work_against_a_server_with_its_judge(judged, judge):
    key = judged.json("key", "create", "ci")["key"]
    with judged.started("serve", "--port", 0) as server:
        url = server.stdout.readline().split()[-1]
        elsewhere = {"EVALHUB_URL": url, "EVALHUB_HOME": str(judged.folder / "unused"), "OPENAI_BASE_URL": ""}
        judged.env = elsewhere | {"EVALHUB_API_KEY": "eh_wrong"}
        assert "EVALHUB_API_KEY" in judged("report", "main", expect=2).stderr

        judged.env = elsewhere | {"EVALHUB_API_KEY": key}
        assert judged.json("run", "--traces", "answers.jsonl", "--name", "main")["summary"]["passed"] == 19
        judged("pin", "main")
        judged("run", "--traces", "answers.jsonl", "--name", "pr", "--branch", "feature")
        decision = judged.json("gate", "pr", expect=1)  # its one bad answer is under the safety floor
        assert decision["baseline"] == "main"
        server.terminate()
        assert server.wait(30) == 0
    assert not (judged.folder / "unused").exists()


AGENT = """
import os, subprocess, sys, time
from pathlib import Path
import django
from django.conf import settings

settings.configure(SHOP="mine")
django.setup()
os.chdir("..")

def answer(query, context):
    print("thinking")
    subprocess.run([sys.executable, "-c", "print(1)"])
    if query == "crash":
        while not any(path.stat().st_size for path in Path(os.environ["EVALHUB_HOME"]).rglob("agent.jsonl")):
            time.sleep(0.01)
        os._exit(9)
    return " ".join([settings.SHOP, os.environ["OPENAI_API_KEY"], os.environ["REDIS_URL"]])
"""


def test_an_agent_keeps_its_own_process_and_environment(evalhub):
    (evalhub.folder / "shop.py").write_text(AGENT)
    (evalhub.folder / "evalhub.toml").write_text(
        '[channel]\napi_key_env = "JUDGE_KEY"\n[evaluation]\nconcurrency = 1\n'
    )
    evalhub.env = {
        "OPENAI_API_KEY": "agents-key",
        "JUDGE_KEY": "judges-key",
        "REDIS_URL": "its-own",
    }

    def run(question, **options):
        (evalhub.folder / "cases.csv").write_text(f"id,input\n0,hello\n1,{question}\n")
        return evalhub.json("run", "--cases", "cases.csv", "--agent", "shop:answer", **options)

    assert run("hello")["summary"]["total"] == 2
    assert evalhub.json("export", "traces")[0]["final_answer"] == "mine agents-key its-own"
    assert "with code 9" in run("crash", expect=3)["error"]
    [kept] = evalhub.folder.rglob("agent.jsonl")
    assert evalhub.json("run", "--cases", "cases.csv", "--traces", kept)["summary"]["missing"] == 1


def test_a_closed_pipe_does_not_fail_a_gate_that_passes(evalhub, tmp_path):
    (tmp_path / "good.jsonl").write_text('{"case_id": "1", "input": "?", "forbidden_tools": ["a"], "tool_calls": []}')
    evalhub("run", "--traces", "good.jsonl", "--name", "good")
    with evalhub.started("gate", "good") as gate:
        gate.stdout.close()
        assert gate.wait() == 0


def test_bad_usage_is_json_too(evalhub):
    assert "usage" in evalhub.json("review", "sample", "first", "--seed", "abc", expect=2)["error"]
