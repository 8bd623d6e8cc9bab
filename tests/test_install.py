"""The package works away from its checkout, with its templates, static files and translations."""

import os
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.command import Command

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="downloads the build tools, so it runs in CI only")


def from_a_wheel(folder):
    subprocess.run([UV, "build", "--quiet", "--out-dir", folder / "dist", ROOT], check=True)  # by way of an sdist
    return next(folder.glob("dist/*.whl"))


def from_git(folder):
    return f"evalhub @ git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_an_installed_copy_runs_and_serves_the_demo(tmp_path, source):
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    install = [UV, "pip", "install", "--quiet", "--python", python, "--constraints", ROOT / "requirements.lock"]
    subprocess.run([*install, source(tmp_path)], check=True)
    evalhub = Command(tmp_path, program=python.with_name("evalhub"))

    evalhub("init")
    assert evalhub.json("run", "--traces", "eval/traces.jsonl")["summary"]["passed"] == 2
    with evalhub.started("demo", "--port", 0) as demo, httpx2.Client(follow_redirects=True) as browser:
        link = next(line for line in demo.stdout if "/demo/" in line).split()[-1]
        page = browser.get(link, headers={"Accept-Language": "zh-CN"})
        assert "通过率" in page.text
        assert browser.get(page.url.join("/static/evalhub.css")).status_code == 200
