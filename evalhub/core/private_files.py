import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """A file that only its owner can read. It takes the target's place once it is all on the disk, or never."""
    handle, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".part")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield draft
            os.fsync(file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
