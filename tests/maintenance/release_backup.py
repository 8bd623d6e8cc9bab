"""``make release-backup`` runs this file, which needs the tests' fixtures. ``make test`` does not collect it."""

from importlib.metadata import version

from evalhub.maintenance.backup import back_up
from tests.maintenance.test_releases import RELEASES


def test_write_the_backup_of_this_release(store):
    path = RELEASES / f"{version('evalhub')}.zip"
    assert not path.exists(), f"{path.name} exists. A release's backup is never replaced."
    back_up(path)
