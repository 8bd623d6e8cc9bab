"""Reviewers who rate through the pages, as fast as the server lets them."""

import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.judge import DIMENSIONS
from tests.site.deployments import ROOT
from tests.site.workload import start_run

CSRF_TOKEN = "t" * 32
LEVELS = {f"level_{place}": 4 for place in range(len(DIMENSIONS))}
SIGN_IN = """
from uuid import uuid4
from django.test import Client
from evalhub.models import Role
for _ in range({reviewers}):
    user, client = User.objects.create_user(f"reviewer-{{uuid4().hex}}"), Client()
    Project.objects.get().memberships.create(user=user, role=Role.REVIEWER)
    client.force_login(user)
    print(client.session.session_key)
"""


def rate_while(site, write, *, reviewers, items, pause=0):
    """Returns how long each accepted rating took. Any error is raised."""
    sessions, run = sign_in(site, reviewers), start_run(site, items)
    site.ended(run)
    site.post(f"{run}/sample", budget=items)
    written = threading.Event()
    with ThreadPoolExecutor(reviewers) as pool:
        rating = [pool.submit(_rate, site, session, written, pause) for session in sessions]
        try:
            write()
        finally:
            written.set()
    return [wait for future in rating for wait in future.result()]


def sign_in(site, reviewers):
    script = SIGN_IN.format(reviewers=reviewers)
    env = os.environ | site.evalhub.env | {"DJANGO_SETTINGS_MODULE": "evalhub.site.settings"}
    command = [sys.executable, ROOT / "manage.py", "shell", "--verbosity=0", "--command", script]
    return subprocess.check_output(command, env=env, text=True).split()


def ratings_by(site, session):
    """Saves the next rating each time that it is asked, and gives the seconds that the reply took."""
    cookies = {"evalhub_session": session, "csrftoken": CSRF_TOKEN}
    headers = {"X-CSRFToken": CSRF_TOKEN, "X-Workbench": "1"}
    with httpx2.Client(base_url=site.url, cookies=cookies, headers=headers, timeout=120) as browser:
        bench = browser.post("/p/default/rate/next/").raise_for_status()
        while form := re.search(r'action="(/p/default/rate/\d+/)"', bench.text):
            bench = browser.post(form[1], data=LEVELS).raise_for_status()
            yield bench.elapsed.total_seconds()


def _rate(site, session, written, pause):
    waits = []
    for wait in ratings_by(site, session):
        waits.append(wait)
        if written.wait(pause):
            break
    return waits
