import json
import shutil
import subprocess
import sys

import pytest

from tests.servers import until
from tests.site.deployments import ROOT, SERVICES


@pytest.fixture
def compose(tmp_path):
    """What Compose makes of the file, which takes no Docker engine."""
    program = shutil.which("docker-compose") or pytest.skip("needs docker-compose on the PATH")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def read(dotenv):
        (tmp_path / ".env").write_text(dotenv)
        command = [program, "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)

    return read


def test_there_is_no_default_password(compose):
    refused = compose("")
    assert refused.returncode
    assert "POSTGRES_PASSWORD" in refused.stderr


def test_only_the_web_is_published_and_on_loopback(compose):
    services = json.loads(compose("POSTGRES_PASSWORD='p@ss/w:rd'\nOPENAI_API_KEY=sk-1\n").stdout)["services"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("web", "127.0.0.1")]
    assert all(service["healthcheck"]["test"] for service in services.values())
    for name in ("web", "worker", "beat"):
        env, [volume] = services[name]["environment"], services[name]["volumes"]
        assert (env["PGPASSWORD"], env["OPENAI_API_KEY"]) == ("p@ss/w:rd", "sk-1")
        assert (volume["source"], volume["target"]) == ("home", env["EVALHUB_HOME"])


def test_the_health_checks_pass(team):
    until(lambda: team.get(f"{team.url}/readyz")["workers"] == "ok")
    script = SERVICES["web"]["healthcheck"]["test"][-1].replace("8000", str(team.port))
    subprocess.run([sys.executable, "-c", script], check=True)
    for name in ("worker", "beat"):
        team.evalhub(*SERVICES[name]["healthcheck"]["test"][2:])


def test_the_owners_link_is_printed_on_request_and_never_logged(team):
    token = team.evalhub.json("invite-owner")["link"].split("/")[-2]
    assert team.api.get(f"{team.url}/join/{token}/").is_success
    until(lambda: any("GET /join/<str:token>/ 200" in line for line in team.log))
    assert token not in "".join(team.log)


def test_a_worker_without_a_broker_is_refused(evalhub):
    assert "REDIS_URL" in evalhub("worker", expect=2).stderr
