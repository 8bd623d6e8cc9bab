"""The folder that holds the embedded database and the secret key."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from evalhub.core.private_files import atomic_write


def home_folder() -> Path:
    folder = Path(os.environ.get("EVALHUB_HOME") or platformdirs.user_data_dir("evalhub")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in [folder, *folder.glob("*.sqlite3*")]:
        _make_private(path)
    return folder


def _make_private(path: Path) -> None:
    """A folder that is meant to be shared, such as /tmp or a volume that another user owns, is left as it is."""
    with suppress(PermissionError, FileNotFoundError):
        mode = path.stat().st_mode
        if mode & 0o077 and not mode & stat.S_ISVTX:
            path.chmod(mode & 0o700)


def database_file(folder: Path) -> Path:
    """Made here, because SQLite would let everyone read it. Its log takes the same permissions."""
    path = folder / "evalhub.sqlite3"
    if not path.exists():  # closing a file would release the locks that this process holds on it
        path.touch(mode=0o600)
    return path


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        if not path.exists():
            with atomic_write(path) as draft:
                draft.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
