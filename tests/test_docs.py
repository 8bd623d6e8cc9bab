"""The manual's commands, settings and code are run as they are printed."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from datetime import UTC
from pathlib import Path

import pytest

from evalhub.cli import config_file
from evalhub.core.config.settings import Config, parse_config
from evalhub.core.config.thresholds import read_thresholds
from evalhub.core.records.case_rows import parse_case
from evalhub.core.records.trace_rows import parse_trace
from evalhub.projects.keys import create_key
from tests.command import EVALHUB, Command
from tests.judge import DIMENSIONS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])


def blocks(language, *pages):
    found = (re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M) for page in pages)
    return [block for each in found for block in each]


def commands_of(page):
    return [
        line for block in blocks("sh", page) for line in block.splitlines() if re.match(r"(\w+=\S+ )?evalhub ", line)
    ]


def run_as_printed(evalhub, line):
    words = shlex.split(line.replace("/srv/evalhub", "restored"), comments=True)
    env = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
    command = Command(evalhub.folder, evalhub.env | env)
    saved_to = words[words.index(">") + 1] if ">" in words else None
    code = re.search(r"# .*exits with (\d)", line)
    done = command(*words[1 : -2 if saved_to else None], expect=int(code[1]) if code else 0)
    if saved_to:
        (evalhub.folder / saved_to).write_text(done.stdout, encoding="utf-8")


def test_the_readme_from_an_empty_folder(evalhub, judge):
    english, chinese = (
        [line.partition("#")[0].split() for line in commands_of(p)] for p in ["README.md", "README.zh-CN.md"]
    )
    assert english == chinese
    for line in commands_of("README.md"):
        if line.startswith("evalhub doctor"):  # here the text says to name a judge
            config = evalhub.folder / "evalhub.toml"
            config.write_text(config.read_text().replace("# primary_judge", "primary_judge"))
        if not line.startswith("evalhub serve"):
            run_as_printed(evalhub, line)
    assert len(judge.requests) == 4
    assert (evalhub.folder / "results.xlsx").exists()


def test_the_tutorial(tmp_path):
    script = "".join(blocks("sh", "docs/tutorial.md"))
    script = re.sub(r"^(make demo|\. \.venv/|evalhub serve).*\n", "", script, flags=re.M)
    script = re.sub(r"^(.*)# .*exits with (\d)$", r"code=0; \1 || code=$?; test $code = \2", script, flags=re.M)
    script += "evalhub export cases --format jsonl -o exported.jsonl"
    (tmp_path / "checkout").mkdir()
    env = os.environ | {"PATH": f"{EVALHUB.parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path / "checkout", env=env, encoding="utf-8")
    assert "refundRetry was dropped" in printed
    cases = map(json.loads, (tmp_path / "my-first-project/exported.jsonl").read_text("utf-8").splitlines())
    assert [case["input"] for case in cases if case["status"] == "draft"] == ["Can I get the refund on another card?"]


def test_the_manuals_commands(evalhub, judge):
    cases = [{"case_id": f"c{n}", "input": "Hello?"} for n in range(3)]
    traces = [case | {"final_answer": "Hello.", "user_id": "user@example.com"} for case in cases]
    for name, rows in {"cases": cases, "traces": traces, "answers": traces}.items():
        (evalhub.folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (evalhub.folder / "evalhub.toml").write_text('[models]\nprimary_judge = "judge"\n')
    (evalhub.folder / "my_agent.py").write_text("def answer(query, context):\n    return 'Hello.'\n")
    evalhub("run", "--cases", "cases.jsonl", "--traces", "traces.jsonl", "--suite", "core", "--name", "main")
    rating = {"case_id": "c0", "reviewer": "reviewer-3", **dict.fromkeys(DIMENSIONS, 4)}
    (evalhub.folder / "rated.jsonl").write_text(json.dumps(rating))
    evalhub("import", "ratings", "rated.jsonl", "--run", "main")

    in_order = [ROOT / "docs" / f"{name}.md" for name in ["runs", "gate", "review"]]
    others = sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/tutorial.md"})
    for page in dict.fromkeys([*in_order, *others]):
        for line in commands_of(page):
            run_as_printed(evalhub, line)
    assert (evalhub.folder / "junit.xml").exists()
    assert (evalhub.folder / "restored").is_dir()


def test_every_settings_example_is_valid(tmp_path):
    (tmp_path / "tools.json").write_text("[]")
    for block in blocks("toml", *PAGES):
        (tmp_path / "evalhub.toml").write_text(block, encoding="utf-8")
        assert parse_config(config_file.load(tmp_path / "evalhub.toml").settings).chosen()
    assert parse_config(
        read_thresholds("thresholds.yaml", blocks("yaml", "docs/gate.md")[0].encode())
    ).thresholds.pass_rate


def test_the_numbers_shown_are_the_defaults():
    shown, defaults = tomllib.loads(blocks("toml", "docs/configuration.md")[0]), Config().model_dump()
    for section in ["channel", "evaluation", "agent", "human_review"]:
        assert defaults[section].items() <= shown[section].items()


def test_the_example_rows_are_read():
    case, trace = map(json.loads, blocks("json", "docs/formats.md"))
    assert parse_case(case, UTC).required_tools == [call.name for call in parse_trace(trace, UTC).calls]


def test_the_api_example(project, live_server):
    env = {"EVALHUB_URL": live_server.url, "EVALHUB_API_KEY": create_key(project, "docs")}
    [code] = blocks("python", "docs/api.md")
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "1.0\n"


def test_the_sdk_example(tmp_path):
    [code] = blocks("python", "docs/sdk.md")
    code += "\nanswer('Where is it?', {'userId': 'u1'})"
    subprocess.run([sys.executable, "-c", code], env={"OPENAI_API_KEY": "unused"}, cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "traces.jsonl").read_text())["user_id"] == "u1"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\(((?!http)[^)]+)\)", prose)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
