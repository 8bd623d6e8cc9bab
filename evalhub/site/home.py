"""The folder that holds the embedded database and the secret key."""

import os
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock

from evalhub.upkeep.private_files import written_whole


def home_folder() -> Path:
    folder = Path(os.environ.get("EVALHUB_HOME") or platformdirs.user_data_dir("evalhub")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        if not path.exists():
            with written_whole(path) as draft:
                draft.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
