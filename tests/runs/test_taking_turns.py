import sqlite3
import threading
from contextlib import ExitStack
from datetime import timedelta

import psycopg.errors
import pytest
from django.db import OperationalError

from evalhub import tasks
from evalhub.common.outages import is_outage
from evalhub.common.queue import SLOTS, JobClass, NoFreeSlot, slot_for
from evalhub.models import Run
from evalhub.runs import worker
from evalhub.runs.results import summary_of
from tests.factories import JUDGED, answers, scored, started_run
from tests.servers import PATIENCE
from tests.site.workload import Turnstile

pytestmark = pytest.mark.database_engine


def failure(cause):
    error = OperationalError()
    error.__cause__ = cause
    return error


def test_a_run_waits_only_for_runs_of_its_own_size(project, monkeypatch):
    monkeypatch.setattr("evalhub.common.queue.SMALL_RUN", 1)
    small, larger = started_run(project, answers(5)), started_run(project, answers(5, 5))
    with ExitStack() as slots:
        for _ in range(SLOTS):
            slots.enter_context(slot_for(JobClass.MEDIUM_RUNS))
        tasks.score_run(small.pk)
        with pytest.raises(NoFreeSlot):
            tasks.score_run(larger.pk)
    assert dict(Run.objects.values_list("pk", "status")) == {small.pk: "finished", larger.pk: "running"}


def test_a_slot_goes_to_the_run_that_has_waited_longest(project, django_capture_on_commit_callbacks):
    playing, first, second = (started_run(project, answers(5)) for _ in range(3))
    with django_capture_on_commit_callbacks(execute=True):
        worker.hand_back(worker.take(playing.pk))
    assert set(Run.objects.filter(status="running")) == {playing, second}
    assert first.results.get().pending is False


@pytest.mark.parametrize(("is_server", "status"), [(True, "finished"), (False, "running")])
def test_a_server_fills_a_freed_slot_at_once_and_a_command_does_not(project, monkeypatch, is_server, status):
    monkeypatch.setattr(worker.serving, "is_set", lambda: is_server)
    monkeypatch.setattr("evalhub.common.queue.SMALL_RUN", 1)
    runs = [started_run(project, answers(*levels)) for levels in ([5], [5, 5], [5])]
    tasks.score_run(runs[0].pk)
    assert list(Run.objects.order_by("pk").values_list("status", flat=True)) == ["finished", "running", status]


def test_calls_stop_when_the_database_outwaits_the_lease(project, judge, monkeypatch):
    judge.reply, dropped = Turnstile(), threading.Event()
    run = started_run(project, answers(*[5] * 10), config=JUDGED | {"evaluation": {"concurrency": 2}})
    drop_calls, held = worker.TimeSlice.drop_calls, Run.held

    def stall(leased):
        assert dropped.wait(PATIENCE)
        return held(leased)

    with monkeypatch.context() as patch:
        patch.setattr(worker, "LEASE", timedelta(seconds=0.5))
        patch.setattr(Run, "held", stall)
        patch.setattr(worker.TimeSlice, "drop_calls", lambda time_slice: (drop_calls(time_slice), dropped.set()))
        assert scored(run).is_running
    judge.reply.admit()
    assert summary_of(scored(run)).passed == 10


def test_only_an_error_that_passes_is_tried_again():
    with pytest.raises(sqlite3.OperationalError) as mistake:
        sqlite3.connect(":memory:").execute("SELECT nothing_here")
    passing = [psycopg.OperationalError(), psycopg.errors.AdminShutdown(), psycopg.errors.DeadlockDetected()]
    lasting = [psycopg.errors.ProgramLimitExceeded(), mistake.value]
    assert [is_outage(failure(cause)) for cause in passing + lasting] == [True] * 3 + [False] * 2
