"""An empty SQLite store with every migration applied, made once and kept until a migration changes."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).parents[1]
CACHE = Path(tempfile.gettempdir()) / f"evalhub-test-stores-{os.getuid()}"
MIGRATE = """
from django.db import connection
from evalhub.site.store import open_store
open_store()
connection.close()
"""


def copy_migrated_store(target):
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copy(_template(), target)


@cache
def _template():
    digest = hashlib.sha256(f"{version('django')} {version('django-axes')}".encode())
    for path in sorted(ROOT.glob("*/migrations/*.py")):
        digest.update(str(path.relative_to(ROOT)).encode() + path.read_bytes())
    template = CACHE / f"{digest.hexdigest()}.sqlite3"
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with FileLock(template.with_suffix(".lock")):
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as home:
                env = os.environ | {"EVALHUB_HOME": home, "DATABASE_URL": ""}
                subprocess.run([sys.executable, "-c", MIGRATE], cwd=ROOT, env=env, check=True)
                Path(home, "evalhub.sqlite3").rename(template)
    return template
