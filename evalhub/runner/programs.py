"""Finding the program that the user names."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from evalhub.core.messages import UserError


def find_program(name: str, folder: Path, env: Mapping[str, str]) -> str:
    """Links are not followed, because a virtual environment's Python is a link."""
    path = Path(name).expanduser()
    is_path = path.name != name
    if found := shutil.which(str(folder / path) if is_path else name, path=env.get("PATH")):
        return found
    raise UserError("agent.no_program", program=name)


def find_python(name: str, folder: Path, env: Mapping[str, str]) -> str:
    """An interpreter, or the folder of a virtual environment."""
    inside = (folder / Path(name).expanduser() / path for path in ("bin/python", "Scripts/python.exe"))
    return find_program(str(next(filter(Path.is_file, inside), name)), folder, env)
