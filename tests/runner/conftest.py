import textwrap

import pytest

from tests.sdk.conftest import isolated, serve  # noqa: F401


@pytest.fixture
def write_agent(tmp_path, monkeypatch):
    """Write a module into the working folder, and return the spec of its `agent`."""
    monkeypatch.chdir(tmp_path)

    def write(source):
        imports = "import asyncio, os, subprocess, sys, threading, time\nfrom evalhub import sdk\n"
        (tmp_path / "shop.py").write_text(imports + textwrap.dedent(source), encoding="utf-8")
        return "shop:agent"

    return write
