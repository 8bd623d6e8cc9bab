import pytest

from evalhub.core.messages import UserError
from evalhub.maintenance.deletion import delete_project
from feedback.folders import inbox_of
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
