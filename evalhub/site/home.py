"""The folder that holds the embedded database and the secret key."""

import os
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock


def home_folder() -> Path:
    folder = Path(os.environ.get("EVALHUB_HOME") or platformdirs.user_data_dir("evalhub")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        if not path.exists():
            _write_whole(path, secrets.token_urlsafe(50))
        return path.read_text().strip()


def _write_whole(path: Path, text: str) -> None:
    """Neither a crash nor a full disk leaves half of it under its name."""
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
