import json
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from evalhub.core.messages import UserError
from evalhub.core.tables.rows import Upload
from evalhub.monitoring.alerting.people import check_feedback, notice_failed_files
from evalhub.projects.projects import change_settings
from feedback import folders, periodic
from feedback.exports import feedback_rows
from feedback.models import Source, WatchedFile
from feedback.sources import missing_days, open_source
from feedback.uploads import hold_for_preview
from tests.factories import client_for
from tests.shared import shared


@pytest.fixture
def folder(project, admin):
    folders.watch(open_source(project), "daily", admin)
    return folders.inbox_of(project) / "daily"


@pytest.fixture
def tick(django_capture_on_commit_callbacks):
    def after(seconds):
        Source.objects.update(looked_at=timezone.now() - folders.LOOK_EVERY)
        WatchedFile.objects.update(unchanged_since=timezone.now() - timedelta(seconds=seconds))
        with django_capture_on_commit_callbacks(execute=True):
            periodic.run_periodic()

    return after


def test_a_file_is_read_once_and_only_when_it_is_whole(project, folder, tick):
    file = folder / "day.csv"
    file.write_text("query,dwell_time\nA,40\nB,1")
    tick(60), tick(60)
    file.write_text("query,dwell_time\nA,40\nB,15\n")
    tick(60), tick(1)
    assert not project.feedback_imports.exists()
    tick(60), tick(60)
    assert (project.feedback_imports.get().new, project.feedback_imports.get().flagged, file.exists()) == (2, 0, True)


def test_links_and_hidden_files_are_not_read(project, folder, tick, tmp_path):
    (tmp_path / "private.csv").write_text("query\nA\n")
    (folder / "link.csv").symlink_to(tmp_path / "private.csv")
    (folder / "linked").symlink_to(tmp_path)
    (folder / ".day.csv").write_text("query\nA\n")
    tick(60), tick(60)
    assert not project.feedback_imports.exists()


def test_a_folder_that_vanishes_is_reported(project, folder, tick):
    folder.rmdir()
    tick(60)
    assert "cannot read" in str(open_source(project).folder_problem)


def test_only_the_owner_points_outside_the_inbox_and_nobody_at_the_store(project, admin, tmp_path, settings):
    source, outside = open_source(project), tmp_path / "exports"
    outside.mkdir()
    for name in (str(outside), "../elsewhere"):
        with pytest.raises(UserError, match="owner"):
            folders.watch(source, name, admin)
    admin.is_superuser = True
    with pytest.raises(UserError, match="own files"):
        folders.watch(source, str(settings.MEDIA_ROOT), admin)
    folders.watch(source, str(outside), admin)
    assert open_source(project).folder == str(outside)


def test_a_lead_cannot_set_the_folder(project, lead):
    page = reverse("feedback:source", args=[project.slug, open_source(project).pk])
    client_for(lead).post(page, {"folder": "daily"})
    assert (open_source(project).folder, open_source(project).daily) == ("", False)


def test_missing_days(project, load):
    today = timezone.localdate()
    load([{"query": "A", "timestamp": str(today - timedelta(days=back))} for back in (6, 4)])
    assert missing_days(project) == {open_source(project): [today - timedelta(days=5)]}
    Source.objects.update(folder="/exports")
    assert missing_days(project)[open_source(project)][:3] == [today - timedelta(days=back) for back in (5, 3, 2)]


def test_an_abandoned_preview_is_deleted(project):
    job = hold_for_preview(project, Upload("a.csv", b"query\nA\n"), None)
    project.feedback_imports.update(created_at=timezone.now() - timedelta(hours=2))
    periodic.clean_up()
    assert not job.path.exists()


def test_the_api_takes_rows_and_no_caller_drops_a_privacy_pattern(project, api, django_capture_on_commit_callbacks):
    change_settings(project, {"privacy": {"patterns": {"member": r"M-\d+"}}})
    body = {"feedback": [{"query": "I am M-77", "rating": 2}, {"rating": 2}], "config": {"privacy": {"patterns": {}}}}
    with django_capture_on_commit_callbacks(execute=True):
        started = api.post("/api/v1/feedback", body, content_type="application/json").json()
    state = api.get(f"/api/v1/feedback/imports/{started['id']}").json()
    assert (state["status"], state["rows"], state["flagged"], state["rejected"][0]["line"]) == ("finished", 2, 1, 2)
    assert next(feedback_rows(project))["query"].startswith("I am [member:")


def test_the_command(evalhub):
    messy = shared("data/messy/feedback")
    counts = evalhub.json("import", "feedback", messy / "gb18030.csv")
    assert counts == {"rows": 8, "new": 8, "duplicates": 0, "flagged": 5, "cases_created": 5, "rejected": []}
    (evalhub.folder / "thumbs.csv").write_text("query,rating\nA,1\n")
    assert "rating_scale" in evalhub("import", "feedback", "thumbs.csv", expect=2).stderr


def test_a_watched_file_whose_every_row_is_rejected_raises_an_alert(project, folder, tick, lead):
    (folder / "bad.csv").write_text("query,rating\nA,9\n")
    tick(60), tick(60)
    (folder / "good.csv").write_text("query,rating\nB,2\n")
    tick(60), tick(60)
    notice_failed_files(), notice_failed_files(), check_feedback(project)
    assert "bad.csv" in str(project.alerts.open().get().headline)
    assert "bad.csv could not be imported" in client_for(lead).get(reverse("feedback:triage", args=[project.slug])).text
    (folder / "bad.csv").write_text("query,rating\nA,2\nC,3\n")
    tick(60), tick(60)
    notice_failed_files()
    assert not project.alerts.open()


def test_the_command_fails_when_every_row_is_rejected_and_undoes_an_import(evalhub):
    (evalhub.folder / "bad.csv").write_text("query,rating\nA,9\n")
    failed = evalhub("import", "feedback", "bad.csv", "--source", "shop", "--rejected", "out.csv", "--json", expect=2)
    assert json.loads(failed.stdout)["rejected"][0]["line"] == 2
    mended = evalhub.folder / "out.csv"
    mended.write_text(mended.read_text().replace(",9", ",1"))
    assert evalhub.json("import", "feedback", "out.csv")["flagged"] == 1
    latest = evalhub.json("import", "list")["imports"][0]
    assert (latest["source"], evalhub.json("import", "undo", str(latest["id"]))["status"]) == ("shop", "undone")


def test_the_api_undoes_an_import_once_it_has_ended(project, api, load, django_capture_on_commit_callbacks):
    job, waiting = load("query,rating\nA,2\n"), hold_for_preview(project, Upload("a.csv", b"query\nA\n"), None)
    assert api.post(f"/api/v1/feedback/imports/{waiting.pk}/undo").status_code == 400
    for status in ("undoing", "undone"):
        with django_capture_on_commit_callbacks(execute=True):
            assert api.post(f"/api/v1/feedback/imports/{job.pk}/undo").json()["status"] == status
    assert not project.feedback_events.exists()


def test_an_old_preview_does_not_overwrite_how_a_source_is_read_now(project, lead):
    client, upload = client_for(lead), Upload("a.csv", b"query,rating\nA,2\n")
    pages = [hold_for_preview(project, upload, None).get_absolute_url() for _ in range(2)]

    def send(page, shown, high):
        form = shown.context["form"].data
        return client.post(
            page, {**dict(form.items()), "scale_high": high, "import": "", "version": shown.context["version"]}
        )

    first, second = map(client.get, pages)
    send(pages[0], first, 10)
    conflict = send(pages[1], second, 7)
    assert "changed elsewhere" in conflict.text
    assert project.feedback_sources.get().mapping["rating_scale"] == [1, 10]
    send(pages[1], conflict, 7)
    assert project.feedback_sources.get().mapping["rating_scale"] == [1, 7]
