"""The manual's recipes, run as they are printed. `make test-agents` installs the frameworks and runs this file."""

import json
import re
import shlex

import pytest

from tests import scripted_model
from tests.test_docs import ROOT, blocks

PAGE = "docs/recipes.md"
FRAMEWORKS = ROOT / ".venv/frameworks"
COMMANDS = [shlex.split(block)[1:] for block in blocks("console", PAGE)]
INSTRUMENTED = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
trace.set_tracer_provider(TracerProvider())
Agent.instrument_all()
"""


@pytest.fixture
def shop(evalhub, serve):
    for block in (block for language in ("toml", "python", "js") for block in blocks(language, PAGE)):
        (evalhub.folder / re.match(r"\S+ (\S+)", block)[1]).write_text(block, encoding="utf-8")
    (evalhub.folder / "cases.jsonl").write_text(blocks("jsonl", PAGE)[0], encoding="utf-8")
    (evalhub.folder / ".venv").symlink_to(FRAMEWORKS)
    (evalhub.folder / "node_modules").symlink_to(FRAMEWORKS / "node_modules")
    url = serve(scripted_model.respond).url
    evalhub.env |= {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, "OPENAI_API_KEY": "sk-made-up-key"}
    evalhub.env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    return evalhub


def assert_passes(shop, command):
    report = shop.json(*command, "--name", "good")
    assert report["summary"]["passed"] == 2, report
    exported = shop("export", "traces", "--run", "good", "--format", "jsonl").stdout
    for trace in map(json.loads, exported.splitlines()):
        calls = [(call["name"], call["arguments"]["order_id"].lower()) for call in trace["tool_calls"]]
        assert calls == [("check_order_owner", trace["case_id"]), ("refund_status", trace["case_id"])]
        assert (trace["final_answer"], trace["token_usage"]) == (scripted_model.ANSWER, {"input": 30, "output": 6})
    assert "Answer questions about refunds" not in exported


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[2])
def test_an_unchanged_agent_passes_until_the_check_is_dropped(shop, command):
    assert_passes(shop, command)
    for file in (shop.folder / "shop.py", shop.folder / "agent.mjs"):
        file.write_text(file.read_text("utf-8").replace(" Call check_order_owner first.", ""), encoding="utf-8")
    report = shop.json(*command, "--name", "bad")
    assert report["summary"]["failed"] == 2
    assert all(
        "refund_status was called with no earlier check_order_owner" in json.dumps(result)
        for result in report["results"]
    )


def test_a_framework_that_also_has_opentelemetry_has_each_call_recorded_once(shop):
    with (shop.folder / "pydantic_agent.py").open("a") as file:
        file.write(INSTRUMENTED)
    assert_passes(shop, ["run", "--agent", "pydantic_agent:answer", "--python", ".venv"])
