"""What each release stored still opens. A migration cannot see inside a `ValueField`, so only real rows prove it."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pytest
from django.apps import apps

from evalhub.core.tables.file_kinds import ExportKind
from evalhub.maintenance.backup import restore
from evalhub.maintenance.erasing import erase_events, erase_traces
from evalhub.maintenance.erasure import erase
from evalhub.models import CaseVersion, Project, Result, Run, User
from evalhub.monitoring.exports import export
from tests.factories import client_for
from tests.maintenance.stores import PERSON, SECRET, places_of

RELEASES = Path(__file__).with_name("releases")


def test_every_earlier_release_has_left_a_backup():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    earlier = set(re.findall(r"^## (\d+\.\d+\.\d+)", changelog, re.MULTILINE)) - {version("evalhub")}
    assert "0.1.0" in earlier
    assert earlier <= {path.stem for path in RELEASES.glob("*.zip")}, "`make release-backup` writes one at each release"


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*.zip")), ids=lambda path: path.stem)
def test_a_releases_backup_opens_whole(transactional_db, path):
    manifest = restore(path)
    rows = [row for model in apps.get_models(include_auto_created=True) for row in model._base_manager.all()]
    assert len(rows) >= manifest.rows

    # With another digest, an unchanged case would get a new version, and the gate would no longer pair it.
    assert [stored for stored in CaseVersion.objects.all() if stored.digest != stored.record.digest] == []
    project, client = Project.objects.get(), client_for(User.objects.get(username="refunds-lead"))
    for kind in set(get_args(ExportKind)) - ({"preferences"} if path.stem == "0.1.0" else set()):
        assert SECRET in b"".join(export(project, kind, "jsonl", run=None)).decode()
    for stored in [project, *project.cases.all(), *Run.objects.all(), *Result.objects.all()]:
        assert client.get(stored.get_absolute_url()).status_code == 200


def test_erasure_finds_the_cases_of_the_first_release_after_their_sources_have_expired(transactional_db):
    restore(RELEASES / "0.1.0.zip")
    project = Project.objects.get()
    assert project.keys.get().admin
    erase_events(project, project.feedback_events.values_list("pk", flat=True))
    erase_traces(project, project.traces.values_list("pk", flat=True))
    assert len(erase(project, [PERSON]).cases) == 6
    assert places_of(SECRET) == set()
