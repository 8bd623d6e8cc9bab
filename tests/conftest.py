import asyncio
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from django.db import connection, models
from django.test import Client, override_settings

from evalhub.models import Role
from evalhub.projects.keys import create_key
from evalhub.projects.projects import create_project
from tests.command import Command
from tests.factories import PASSWORD, member
from tests.judge import Judge
from tests.migrated_store import copy_migrated_store
from tests.shared import shared


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings):
    """On SQLite, Django finds a database that is already migrated, in a folder that goes when the tests end."""
    if connection.vendor == "sqlite":
        copy_migrated_store(Path(connection.settings_dict["TEST"]["NAME"]))
    return connection.vendor == "sqlite"


@pytest.fixture
def project(db):
    return create_project("refunds")


@pytest.fixture
def reviewer(project):
    return member(project, "reviewer", Role.REVIEWER)


@pytest.fixture
def lead(project):
    return member(project, "lead", Role.LEAD)


@pytest.fixture
def admin(project):
    return member(project, "admin", Role.ADMIN)


@pytest.fixture
def outsider(db):
    return member(create_project("elsewhere"), "outsider", Role.ADMIN)


@pytest.fixture
def api(project):
    return Client(headers={"Authorization": f"Bearer {create_key(project, 'tests')}"})


@pytest.fixture(autouse=True)
def _lengths_as_on_postgresql(monkeypatch):
    """SQLite stores text of any length in any column, so it would hide a value that PostgreSQL refuses."""

    def checked(field, value, connection):
        if isinstance(value, str) and field.max_length:
            assert len(value) <= field.max_length, f"too long for {field}: {value}"
        return models.Field.get_db_prep_save(field, value, connection)

    monkeypatch.setattr(models.CharField, "get_db_prep_save", checked)


@pytest.fixture(autouse=True)
def _inline_tasks(monkeypatch):
    """A task runs as soon as its transaction commits. Only tests of the command start a worker."""

    def run(name, ids):
        module, _, task = name.rpartition(".")
        getattr(import_module(module), task)(*ids)

    monkeypatch.setattr("evalhub.common.queue._send", run)


@pytest.fixture(autouse=True)
def _own_files(tmp_path):
    with override_settings(MEDIA_ROOT=tmp_path / "uploads", LAST_RATING_FILE=tmp_path / "last-rating"):
        yield


@pytest.fixture
def judge(monkeypatch):
    monkeypatch.setattr("evalhub.judges.client.FIRST_BACKOFF", 0.001)
    monkeypatch.setattr("evalhub.judges.client._dialects", {})
    with Judge() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
        server.shutdown()


@pytest.fixture
def replay(monkeypatch):
    """Call it with a file of recorded replies under ``../shared``."""
    monkeypatch.setattr("evalhub.judges.client.FIRST_BACKOFF", 0.001)
    servers = []

    def start(replies):
        arguments = [sys.executable, shared("tools/replay_judge.py"), shared(replies)]
        servers.append(subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
        monkeypatch.setenv("OPENAI_BASE_URL", servers[-1].stdout.readline().strip())

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def evalhub(tmp_path):
    return Command(tmp_path)


@pytest.fixture(scope="session")
def _chromium():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser, loop = playwright.chromium.launch(executable_path=chromium), asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def browser(_chromium, monkeypatch):
    """One Chromium serves every test. Playwright's event loop is hidden between them, as others run their own."""
    browser, loop = _chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    asyncio._set_running_loop(loop)
    yield browser
    for context in browser.contexts:
        context.close()
    asyncio._set_running_loop(None)


@pytest.fixture
def new_page(browser):
    """Each page has its own profile. A script error, or anything that the security policy blocks, fails the test."""
    problems = []

    def open_page():
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        return page

    yield open_page
    assert not problems


@pytest.fixture
def page_for(transactional_db, live_server, new_page):
    def sign_in(user, path="/"):
        page = new_page()
        page.goto(f"{live_server.url}/sign-in/?next={path}")
        page.get_by_label("Username").fill(user.username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        return page

    return sign_in
