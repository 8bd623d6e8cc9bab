"""What users install works with the declared libraries alone, away from the checkout and the test tools."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.command import Command
from tests.judge import Judge
from tests.servers import until
from tests.site.deployments import Team
from tests.site.workload import assert_scored_once, start_import, start_run

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="downloads every library, so it runs in CI only")


def as_the_image(folder, venv):
    """The Dockerfile's COPY and RUN steps, with a bare virtual environment in place of the image's Python."""
    subprocess.run([UV, "venv", "--quiet", "--seed", "--python", sys.executable, venv], check=True)
    env = os.environ | {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{os.environ['PATH']}"}
    context = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    steps = (ROOT / "Dockerfile").read_text().replace("\\\n", "").replace("/source", f"{folder}/source")
    for instruction, text in re.findall(r"^(COPY|RUN) (.+)", steps, re.MULTILINE):
        if instruction == "COPY":
            *names, target = text.split()
            copy(context if names == ["."] else names, Path(target))
        else:
            # These options choose where and how fast, not what. The image's user and its folder are not made here.
            script = re.sub(r" --(system|no-cache|compile-bytecode)\b", "", text)
            subprocess.run(["sh", "-c", f"useradd() {{ :; }}; install() {{ :; }}; {script}"], env=env, check=True)


def copy(names, target):
    target.mkdir(exist_ok=True)
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__", "*.mo"))
        else:
            shutil.copy(ROOT / name, target)


def as_a_wheel_with_the_oldest_libraries(folder, venv):
    subprocess.run([UV, "build", "--quiet", "--out-dir", folder / "dist", ROOT], check=True)  # by way of an sdist
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    oldest = ["--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml"]
    subprocess.run([UV, "pip", "install", "--quiet", "--python", venv, *oldest, *folder.glob("dist/*.whl")], check=True)


@pytest.mark.parametrize("install", [as_the_image, as_a_wheel_with_the_oldest_libraries])
def test_an_installed_copy_scores_a_run_in_team_mode_and_serves_the_demo(tmp_path, install, monkeypatch):
    if certificates := os.environ.get("TEST_SSL_CERT_FILE"):  # see settings.py
        monkeypatch.setenv("SSL_CERT_FILE", certificates)
    install(tmp_path, tmp_path / "venv")
    program = tmp_path / "venv/bin/evalhub"

    with Judge() as judge, Team(tmp_path, judge, program) as team:
        assert_scored_once(team, start_run(team, 3), 3)
        assert team.ended(start_import(team, 3))["status"] == "finished"
        until(lambda: team.get(f"{team.url}/readyz")["workers"] == "ok")  # a tick has gone from beat to the worker
        judge.shutdown()

    with Command(tmp_path, program=program).started("demo", "--port", 0) as demo, httpx2.Client() as browser:
        link = next(line for line in demo.stdout if "/demo/" in line).split()[-1]
        page = browser.get(link, headers={"Accept-Language": "zh-CN"}, follow_redirects=True)
        assert "通过率" in page.text
        assert browser.get(page.url.join("/static/evalhub.css")).status_code == 200
