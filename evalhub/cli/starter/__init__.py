"""The files that ``evalhub init`` writes."""

import json
import shlex
from importlib.resources import files
from pathlib import Path

from evalhub.cli.config_file import DEFAULT_PATH
from evalhub.core.messages import UserError


def write_starter(config: Path | None, *, rag: bool = False) -> tuple[list[Path], str]:
    """Returns the files, and the command that scores them. Writes nothing if any of them exists."""
    settings = config or DEFAULT_PATH
    folder = settings.parent
    sources = {
        settings: "evalhub.toml",
        folder / "eval" / "cases.jsonl": "cases.jsonl",
        folder / "eval" / "traces.jsonl": "traces.jsonl",
    }
    if taken := [str(path) for path in sources if path.exists()]:
        raise UserError("cli.would_overwrite", files=taken)

    name = json.dumps(folder.resolve().name[:100] or "default", ensure_ascii=False)
    for path, source in sources.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        text = files(__name__).joinpath(f"rag/{source}" if rag else source).read_text(encoding="utf-8")
        path.write_text(text.replace('"my-agent"', name), encoding="utf-8")
    option = ["--config", str(config)] if config else []
    return list(sources), shlex.join(["evalhub", "run", *option, "--traces", str(folder / "eval" / "traces.jsonl")])
