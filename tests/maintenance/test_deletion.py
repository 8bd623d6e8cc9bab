from datetime import timedelta

import pytest

from evalhub.common.progress import own_progress
from evalhub.core.messages import UserError
from evalhub.maintenance import deletion
from evalhub.maintenance.deletion import delete_project
from evalhub.runs.runs import rescore
from evalhub.runs.worker import requeue_unleased
from feedback.folders import inbox_of
from tests.factories import answers, scored_run
from tests.maintenance.stores import contents, filled_project, places_of

pytestmark = pytest.mark.database_engine

OF_THE_SERVER = ("auth_", "django_", "evalhub_user")


def project_rows():
    return {name: rows for name, rows in contents().items() if not name.startswith(OF_THE_SERVER)}


def test_a_deleted_project_leaves_no_row_upload_or_byte_and_takes_nothing_else(store, judge, monkeypatch):
    monkeypatch.setattr("evalhub.maintenance.deletion.BATCH", 3)
    store.spans.update(waiting=False)  # or filling the next project would make a trace of them
    before = project_rows()
    doomed = filled_project(judge, "doomed", "vibraphone")
    inbox_of(doomed).mkdir(parents=True)
    (inbox_of(doomed) / "day.csv").write_text("query\n")

    assert delete_project(doomed, "doomed")
    assert places_of("vibraphone") == set()
    assert not inbox_of(doomed).exists()
    assert project_rows() == before
    assert store.feedback_imports.get(status="preview").path.exists()


def test_the_name_must_be_typed(store):
    with pytest.raises(UserError, match="exactly"):
        delete_project(store, "Refunds")
    assert store.keys.exists()


def test_a_run_is_hidden_at_once_and_the_tick_finishes_an_interrupted_deletion(project, judge, monkeypatch):
    run = scored_run(project, answers(5, 5, 2, 2))
    shared = rescore(run, run.config, only=run.results.filter(pk=run.results.earliest("pk").pk))
    run.created_at -= timedelta(days=1)
    run.save()
    delete_results, batches = deletion._delete_results, iter([True, False])

    def killed_at_the_second_batch(*keys):
        if not next(batches, True):
            raise KeyboardInterrupt
        delete_results(*keys)

    monkeypatch.setattr(deletion, "BATCH", 2)
    monkeypatch.setattr(deletion, "_delete_results", killed_at_the_second_batch)
    with pytest.raises(KeyboardInterrupt):
        deletion.delete_run(run)
    assert list(project.runs.loaded()) == [shared]

    requeue_unleased()  # which must not take it for an abandoned load
    deletion.finish_deleting_runs()
    assert run.results.count() == 2
    project.runs.filter(pk=run.pk).update(lease_until=run.created_at)
    deletion.finish_deleting_runs()
    assert list(project.runs.all()) == [shared]
    assert project.traces.get() == shared.results.get().trace


def test_a_deletion_reports_its_progress_until_it_ends(store, monkeypatch):
    project_id, seen = store.pk, []
    monkeypatch.setattr("evalhub.common.progress.SAVE_EVERY", -1)
    monkeypatch.setattr(deletion, "vacuum", lambda: seen.append(own_progress(project_id)))
    delete_project(store, store.name)
    assert 0 < seen[0].done <= seen[0].total
    assert own_progress(project_id).total is None
