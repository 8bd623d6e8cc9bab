"""Reference data that lies beside the checkout, and is never copied into it."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(path):
    """A path under ``../shared``. Without that folder the test is skipped, except in CI."""
    if not SHARED.is_dir() and not os.environ.get("CI"):
        pytest.skip("needs the reference data in ../shared", allow_module_level=True)
    return SHARED / path
