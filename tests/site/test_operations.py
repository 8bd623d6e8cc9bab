import logging
import sys
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from evalhub.common import processes
from evalhub.core.messages import message
from evalhub.models import User
from evalhub.models.operations import LoggedError, Process
from evalhub.projects.keys import new_token
from evalhub.runs import states
from evalhub.site.home import secret_key
from evalhub.site.logs import DiscreetFormatter
from tests.factories import answers, client_for, started_run


@pytest.fixture
def owner(db):
    return client_for(User.objects.create_superuser("owner"))


def test_probes_answer_a_checker_with_its_own_host_and_no_tls(db, settings):
    settings.SECURE_SSL_REDIRECT = True
    checker = Client(headers={"Host": "10.1.2.3:8000"})
    assert checker.get("/healthz").json() == {"status": "ok"}
    assert checker.get("/readyz").json() == {"status": "ok", "workers": "stalled"}
    assert checker.get("/sign-in/").status_code == 400


def test_the_page_is_for_the_servers_owner_alone(admin):
    assert client_for(admin).get("/operations/").status_code == 403


def test_the_page_names_the_part_that_is_missing(owner):
    assert "No worker is running" in owner.get("/operations/").text
    processes.report(Process.Role.WORKER, [])
    assert "not receiving the scheduler’s messages" in owner.get("/operations/").text
    processes.note_tick()
    assert "1 worker is running" in owner.get("/operations/").text

    Process.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert "Not responding" in owner.get("/operations/").text
    assert not processes.is_alive_here("worker")


def test_the_page_shows_the_queue_and_the_failures(project, owner):
    processes.report(Process.Role.WEB, [LoggedError(timezone.now(), "django.request", "KeyError")])
    for _ in range(5):
        started_run(project, answers(5, 5, 5))
        states.pause(started_run(project, answers(5)), message("channel.quota_spent"))
    page = owner.get("/operations/")
    assert (page.context["backlog"].runs, page.context["backlog"].results) == (5, 15)
    assert (page.text.count("Paused run"), page.text.count("Waiting for a worker")) == (5, 5)
    assert "KeyError" in page.text


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("Internal Server Error: /join/{}/", new_token()),
        ("Bearer eh_{} was refused", new_token()),
        ("Cannot connect to redis://:{}@redis:6379/0", "hunter2"),
        ("postgresql://evalhub:{}@postgres/evalhub", "p@ss"),
        ("Incorrect API key provided: {}", "sk-from-the-environment"),
    ],
    ids=["invitation", "key", "redis", "postgresql", "channel"],
)
def test_a_secret_reaches_no_line_and_no_traceback(line, secret, monkeypatch):
    monkeypatch.setenv("EVALHUB_CHANNEL_BACKUP_API_KEY", "sk-from-the-environment")
    error = ValueError(line.format(secret))
    record = logging.makeLogRecord({"msg": "%s", "args": (error,), "exc_info": (ValueError, error, None)})
    logged = DiscreetFormatter().format(record)
    assert (secret in logged, logged.count("[secret]")) == (False, 2)


def test_a_secret_key_that_could_not_be_written_whole_is_never_read(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        with pytest.raises(OSError, match="No space"):
            secret_key(tmp_path)
    assert not (tmp_path / "secret-key").exists()
    assert len(secret_key(tmp_path)) > 50
    assert secret_key(tmp_path) == secret_key(tmp_path)
    assert sys.platform == "win32" or (tmp_path / "secret-key").stat().st_mode & 0o777 == 0o600
