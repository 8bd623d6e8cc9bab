"""The recorder's own package, in environments that have no EvalHub. `make test-agents` runs this file."""

import json
import os
import subprocess
import sys
import tomllib
from datetime import UTC

import pytest

from evalhub.core.records.trace_rows import parse_trace
from tests import scripted_model
from tests.test_install import ROOT, UV

OLDEST_PYTHON = os.environ.get("OLDEST_PYTHON") or "3.10"
AGENT = """
import django, openai

client = openai.OpenAI()
TOOLS = [{"type": "function", "function": {"name": "refund_status"}}]

def answer(query, context):
    messages = [{"role": "user", "content": query}]
    create = client.chat.completions.create
    while (reply := create(model="m", messages=messages, tools=TOOLS).choices[0].message).tool_calls:
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "sent"}]
    return f"{openai.__version__} {django.__version__}"
"""
LIVE = """
import agent
from evalhub import sdk

sdk.record(agent.client)
with sdk.task("Where is A100?") as trace:
    trace.answer = agent.answer("Where is A100?", None)
assert sdk.flush()
"""


def uv(*words):
    certificates = os.environ.get("TEST_SSL_CERT_FILE")  # see settings.py
    env = os.environ | ({"SSL_CERT_FILE": certificates} if certificates else {})
    return subprocess.check_output([UV, *words], env=env, text=True)


def installed(venv):
    return {line.split()[0].partition("==")[0] for line in uv("pip", "freeze", "--python", venv).splitlines()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    uv("build", "--out-dir", (folder := tmp_path_factory.mktemp("dist")), ROOT / "sdk")  # by way of an sdist
    return next(folder.glob("*.whl"))


def test_it_has_the_version_of_the_main_package():
    main, recorder = (tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8")) for folder in (".", "sdk"))
    assert recorder["project"]["version"] == main["project"]["version"]


def test_it_records_beside_old_libraries_and_brings_no_other_package(evalhub, serve):
    venv = evalhub.folder / "old"
    uv("venv", "--python", OLDEST_PYTHON, venv)
    uv("pip", "install", "--python", venv, "openai==1.109.*", "django==4.2.*")
    (evalhub.folder / "agent.py").write_text(AGENT)
    (evalhub.folder / "cases.csv").write_text("id,input,required_tools\n1,Where is A100?,refund_status\n")
    (evalhub.folder / "evalhub.toml").write_text('[[rules]]\ntype = "required_tools"\n')
    model = {"OPENAI_BASE_URL": serve(scripted_model.respond).url, "OPENAI_API_KEY": "sk-made-up-key"}
    evalhub.env |= model
    report = evalhub.json("run", "--cases", "cases.csv", "--agent", "agent:answer", "--python", "old/bin/python")
    assert report["summary"]["passed"] == 1

    before = installed(venv)
    uv("pip", "install", "--reinstall-package", "evalhub-sdk", "--python", venv, ROOT / "sdk")
    assert installed(venv) - before == {"evalhub-sdk"}
    server = serve(lambda request: {"rejected": []})
    env = model | {"EVALHUB_URL": server.url, "EVALHUB_HOME": evalhub.folder / "home"}
    subprocess.run([venv / "bin/python", "-c", LIVE], cwd=evalhub.folder, env=env, check=True)
    trace = parse_trace(server.requests[0].body["traces"][0], UTC)
    assert [version.rpartition(".")[0] for version in trace.final_answer.split()] == ["1.109", "4.2"]
    assert ([(call.name, call.result) for call in trace.calls], trace.token_usage.total) == (
        [("refund_status", "sent")],
        24,
    )


@pytest.mark.parametrize("how", [[], ["--editable"]])
def test_it_and_a_full_evalhub_leave_each_other_whole(tmp_path, wheel, how):
    def files_of(*modules):
        code = f"import json, {', '.join(modules)}; print(json.dumps([{', '.join(f'{m}.__file__' for m in modules)}]))"
        return json.loads(subprocess.check_output([venv / "bin/python", "-c", code], cwd=tmp_path))

    uv("venv", "--python", sys.executable, venv := tmp_path / "venv")
    uv("pip", "install", "--python", venv, "--no-deps", *how, ROOT)
    alone = files_of("evalhub", "evalhub.sdk", "evalhub.core")
    uv("pip", "install", "--python", venv, wheel)
    assert files_of("evalhub", "evalhub.sdk", "evalhub.core") == alone
    uv("pip", "uninstall", "--python", venv, "evalhub-sdk")
    assert files_of("evalhub", "evalhub.sdk", "evalhub.core") == alone

    uv("pip", "install", "--python", venv, wheel)
    uv("pip", "uninstall", "--python", venv, "evalhub")
    assert "evalhub_sdk" in files_of("evalhub.sdk")[0]
