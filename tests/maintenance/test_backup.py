import json
import sqlite3
import stat
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection, connections

from evalhub.core.messages import UserError
from evalhub.maintenance import backup
from evalhub.maintenance.backup import MANIFEST, back_up, persistent_tables, restore
from evalhub.models import Project, Trace
from evalhub.monitoring.exports import export
from evalhub.projects.projects import create_project, open_project
from tests.command import Command
from tests.maintenance.stores import contents
from tests.servers import PostgreSQL

KINDS = ["cases", "traces", "results", "ratings", "feedback"]


@pytest.fixture
def saved(store, tmp_path):
    back_up(tmp_path / "saved.zip")
    return tmp_path / "saved.zip"


def empty_the_store():
    call_command("flush", interactive=False)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def change_manifest(path, change):
    members = members_of(path)
    manifest = json.loads(members[MANIFEST])
    change(manifest)
    repack(path, members | {MANIFEST: json.dumps(manifest)})


def test_only_what_is_transient_is_left_out():
    left_out = set(apps.get_models(include_auto_created=True)) - set(persistent_tables(apps))
    assert {model.__name__ for model in left_out if model._meta.app_label != "axes"} == {
        "Session",
        "Process",
        "Submission",
    }


def test_every_row_and_upload_comes_back_exactly(store, tmp_path):
    Trace.objects.create(pk=2**62 + 1, project=store, record=Trace.objects.first().record)
    before, upload = contents(), store.feedback_imports.get(status="preview").path
    assert [name for name, rows in before.items() if not rows] == []  # a new table needs a row in stores.py
    uploaded = upload.read_bytes()
    back_up(tmp_path / "saved.zip")
    empty_the_store()
    upload.unlink()
    restore(tmp_path / "saved.zip")
    assert (contents(), upload.read_bytes()) == (before, uploaded)
    assert create_project("next").pk > store.pk


def test_a_store_moves_to_postgresql_and_back_with_every_export_the_same(store, saved, tmp_path):
    (tmp_path / "evalhub.toml").write_text('[project]\nname = "refunds"')
    with PostgreSQL() as server:
        team = Command(tmp_path, {"DATABASE_URL": server.url})
        team("restore", saved)
        for kind in KINDS:
            before = b"".join(export(store, kind, "jsonl", run=None)).decode()
            assert team("export", kind).stdout == before != ""
        team("backup", "again.zip")
        team("key", "create", "next")  # its id must be free
        assert "already contains data" in team("restore", saved, expect=2).stderr
    assert members_of(tmp_path / "again.zip") | {MANIFEST: ""} == members_of(saved) | {MANIFEST: ""}


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(store, tmp_path, monkeypatch):
    dump_rows = backup.dump_rows

    def dump_while_others_write(table):
        with closing(connections.create_connection("default")) as other, other.cursor() as cursor:
            cursor.execute("UPDATE evalhub_run SET agent_model = 'too late'")
        return dump_rows(table)

    monkeypatch.setattr(backup, "dump_rows", dump_while_others_write)
    back_up(tmp_path / "saved.zip")
    assert store.runs.first().agent_model == "too late"
    assert b"too late" not in members_of(tmp_path / "saved.zip")["tables/evalhub_run.jsonl"]


def test_an_existing_file_is_replaced_only_on_request_and_only_by_a_whole_backup(saved, monkeypatch):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    before = saved.read_bytes()
    with pytest.raises(UserError, match="--replace"):
        back_up(saved)
    with monkeypatch.context() as patch:
        patch.setattr(backup, "dump_rows", lambda table: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            back_up(saved, replace=True)
    assert (saved.read_bytes(), list(saved.parent.glob(".*"))) == (before, [])
    back_up(saved, replace=True)
    assert saved.read_bytes() != before


def test_a_restore_never_overwrites(saved):
    before = contents()
    with pytest.raises(UserError, match="already contains data"):
        restore(saved)
    assert contents() == before


def test_a_project_that_a_command_only_made_is_no_obstacle(saved):
    before = contents()
    empty_the_store()
    open_project("looked at")

    restore(saved)
    assert contents() == before


def test_a_bad_file_is_refused_and_leaves_the_store_as_it_was(saved):
    empty_the_store()
    before, whole, members, table = contents(), saved.read_bytes(), members_of(saved), "tables/reviews_rating.jsonl"
    with zipfile.ZipFile(saved) as archive:
        inside = archive.getinfo(table).header_offset + 100
    for spoil in [
        lambda: saved.write_bytes(b""),
        lambda: saved.write_bytes(whole[:-1000]),
        lambda: saved.write_bytes(whole[:inside] + bytes(8) + whole[inside + 8 :]),
        lambda: repack(saved, {"sheet.xml": "a spreadsheet"}),
        lambda: repack(saved, members | {table: members[table].splitlines()[0]}),
        lambda: repack(saved, members) or change_manifest(saved, lambda m: m["uploads"].append("../outside")),
    ]:
        spoil()
        with pytest.raises(UserError, match="not an EvalHub backup"):
            restore(saved)
        assert contents() == before
    repack(saved, members)
    restore(saved)
    assert Project.objects.exists()


def test_a_backup_from_a_newer_release_is_refused(saved):
    change_manifest(saved, lambda manifest: manifest["migrations"].append(["evalhub", "9999_future"]))
    empty_the_store()
    with pytest.raises(UserError, match="newer release"):
        restore(saved)


@pytest.fixture
def next_release(settings, tmp_path, monkeypatch):
    """Call it to give reviews one more migration, which renames a column, rewrites it and names it back."""
    folder = tmp_path / tmp_path.name
    folder.mkdir()
    (folder / "__init__.py").touch()
    present = sorted(Path(apps.get_app_config("reviews").path).glob("migrations/0*.py"))
    for migration in present:
        (folder / migration.name).write_bytes(migration.read_bytes())
    (folder / "9999_next.py").write_text(f"""
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("reviews", "{present[-1].stem}")]
    operations = [
        migrations.RenameField("ruling", "note", "remark"),
        migrations.RunSQL("UPDATE reviews_ruling SET remark = 'migrated'"),
        migrations.RenameField("ruling", "remark", "note"),
    ]
""")
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda: setattr(settings, "MIGRATION_MODULES", {"reviews": folder.name})
    connection.cursor().execute("DELETE FROM django_migrations WHERE name = '9999_next'")


def test_a_backup_from_an_older_release_loads_through_the_migrations(store, saved, next_release):
    empty_the_store()
    next_release()
    call_command("migrate", verbosity=0)  # as a new server does before anyone can restore
    restore(saved)
    assert store.review_items.get(label="007").ruling.note == "migrated"


def test_there_is_nothing_to_back_up_in_a_mistyped_folder(evalhub, tmp_path):
    evalhub.cold = True
    assert "no database" in evalhub("backup", "saved.zip", expect=2).stderr
    assert not (tmp_path / "saved.zip").exists()


def test_the_embedded_store_is_copied_before_a_migration_and_a_newer_one_is_refused(evalhub, tmp_path):
    def sql(path, script):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            return [database.execute(statement).fetchall() for statement in script.split(";")][-1]

    store = tmp_path / "home/evalhub.sqlite3"
    Command(tmp_path, cold=True)("key", "create", "first")
    assert not list(store.parent.glob("before-upgrade-*"))
    sql(store, "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'")
    evalhub("key", "create", "second")
    [copy] = store.parent.glob("before-upgrade-*")
    assert sql(copy, "SELECT name FROM evalhub_apikey") == [("first",)]

    evalhub("erase", "anyone", "--yes")
    assert not copy.exists()
    sql(store, "INSERT INTO django_migrations (app, name, applied) VALUES ('evalhub', '9999_future', '2030-01-01')")
    assert "newer release" in evalhub("key", "create", "third", expect=2).stderr
