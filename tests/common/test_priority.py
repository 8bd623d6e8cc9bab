import os
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from django.db import transaction

from evalhub.common import priority
from evalhub.common.priority import give_way, going_first, short_batches
from evalhub.models import Role
from tests.factories import client_for, member


def sizes():
    return [len(batch) for batch in short_batches(range(200), 100)]


@contextmanager
def a_rating_in_another_thread():
    begun, may_end = threading.Event(), threading.Event()

    def rate():
        with going_first():
            begun.set()
            may_end.wait()

    thread = threading.Thread(target=rate)
    thread.start()
    begun.wait()
    try:
        yield may_end
    finally:
        may_end.set()
        thread.join()


def test_batches_are_short_only_while_people_rate(settings):
    usual_switch = sys.getswitchinterval()
    assert sizes() == [100, 100]
    with going_first():
        assert sys.getswitchinterval() < usual_switch
    assert (sizes(), sys.getswitchinterval()) == ([10] * 20, usual_switch)
    for far_off in (-3600, 3600):  # an hour ago, and before the clock was set back
        os.utime(settings.LAST_RATING_FILE, (0, time.time() + far_off))
        assert sizes() == [100, 100]


def test_the_rating_page_goes_first_and_other_pages_do_not(project, settings):
    browser = client_for(member(project, "lead", Role.LEAD))
    assert browser.get(f"/p/{project.slug}/runs/").status_code == 200
    assert not settings.LAST_RATING_FILE.exists()
    assert browser.get(f"/p/{project.slug}/rate/").status_code == 200
    assert settings.LAST_RATING_FILE.stat().st_mtime <= time.time()


def test_a_transaction_on_sqlite_begins_after_the_rating(transactional_db, monkeypatch):
    if transaction.get_connection().vendor != "sqlite":
        pytest.skip("PostgreSQL gives its locks in turn")
    monkeypatch.setattr(priority, "LONGEST_WAIT", 60)
    monkeypatch.setattr(priority, "ANNOUNCED_FOR", 60)
    with a_rating_in_another_thread() as may_end:
        threading.Timer(0.05, may_end.set).start()
        with transaction.atomic():
            assert may_end.is_set()


def test_a_job_goes_on_beside_a_rating_that_does_not_end(monkeypatch):
    monkeypatch.setattr(priority, "ANNOUNCED_FOR", 3600)
    monkeypatch.setattr(priority, "OWN_TURN", 0)
    with a_rating_in_another_thread() as may_end:
        give_way()
        assert not may_end.is_set()


def test_nothing_fails_without_the_file(settings, tmp_path):
    settings.LAST_RATING_FILE = tmp_path / "missing" / "last-rating"
    with going_first():
        assert sizes() == [100, 100]
