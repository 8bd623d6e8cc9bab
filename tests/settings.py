import atexit
import gc
import os
import shutil
import tempfile

import dj_database_url

gc.set_threshold(100_000)  # as the command does

# Nothing of the developer's own may reach a test: no store, no server and no judge.
for name in list(os.environ):
    if name.startswith(("EVALHUB_", "OPENAI_")) or name in {"DATABASE_URL", "REDIS_URL", "GITHUB_STEP_SUMMARY"}:
        del os.environ[name]
os.environ["EVALHUB_HOME"] = tempfile.mkdtemp(prefix="evalhub-test-")
os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = f"{tempfile.gettempdir()}/evalhub-test-hypothesis-{os.getuid()}"
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, and slow other workers
# No test needs the public certificates, and each HTTP client would spend 20 ms loading them.
if certificates := os.environ.pop("SSL_CERT_FILE", None):
    os.environ["TEST_SSL_CERT_FILE"] = certificates
atexit.register(shutil.rmtree, os.environ["EVALHUB_HOME"], ignore_errors=True)

from evalhub.site.settings import *  # noqa: E402, F403
from evalhub.site.settings import DATABASES, HOME  # noqa: E402

if url := os.environ.get("TEST_POSTGRESQL_URL"):  # see on_postgresql.py
    DATABASES["default"] = dj_database_url.parse(url)
else:
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}  # a file, so that threads lock as they do in use
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client would scan the static files
