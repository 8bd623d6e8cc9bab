import pytest

from evalhub.common.files import rows_as_upload
from evalhub.core.tables.rows import Upload
from evalhub.projects.projects import change_settings
from feedback.uploads import import_now


@pytest.fixture(autouse=True)
def _own_folders(settings, tmp_path):
    settings.HOME = tmp_path / "home"
    settings.MEDIA_ROOT = settings.HOME / "uploads"


@pytest.fixture
def load(project):
    """Imports rows, CSV text or a path, under these `[feedback]` settings."""

    def run(content, source="", **feedback):
        change_settings(project, {"feedback": feedback})
        if isinstance(content, list):
            return import_now(project, rows_as_upload("rows.jsonl", content), source)
        if isinstance(content, str):
            return import_now(project, Upload("rows.csv", content.encode()), source)
        return import_now(project, Upload(content.name, content.read_bytes()), source)

    return run
