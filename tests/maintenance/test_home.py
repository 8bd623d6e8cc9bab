import pytest

from evalhub.site.home import database_file, home_folder


@pytest.mark.parametrize(("mode", "expected"), [(0o755, 0o700), (0o1777, 0o777)])
def test_the_store_is_private_in_a_folder_that_existed(tmp_path, monkeypatch, mode, expected):
    monkeypatch.setenv("EVALHUB_HOME", str(tmp_path))
    tmp_path.chmod(mode)
    old_copy = tmp_path / "before-upgrade-0020.sqlite3"
    old_copy.touch(0o644)
    paths = [home_folder(), database_file(tmp_path), old_copy]
    assert [path.stat().st_mode & 0o777 for path in paths] == [expected, 0o600, 0o600]
