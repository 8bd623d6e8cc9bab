"""``pytest -p tests.on_postgresql`` runs the tests that depend on the database engine on a throwaway PostgreSQL."""

import os
from contextlib import ExitStack

import pytest

from tests.servers import PostgreSQL


@pytest.hookimpl(tryfirst=True)  # before the settings are read
def pytest_load_initial_conftests(early_config):
    if "PYTEST_XDIST_WORKER" not in os.environ:
        stack = ExitStack()
        early_config.add_cleanup(stack.close)
        os.environ["TEST_POSTGRESQL_URL"] = stack.enter_context(PostgreSQL()).url


def pytest_collection_modifyitems(items):
    """Tests that commit need no marker, since locks and isolation differ. Those in a browser test the page instead."""
    items[:] = [test for test in items if "browser" not in test.fixturenames and (_commits(test) or _is_marked(test))]


def _commits(test):
    database = test.get_closest_marker("django_db")
    return {"transactional_db", "live_server"} & {*test.fixturenames} or (
        database and database.kwargs.get("transaction")
    )


def _is_marked(test):
    uses_the_database = "db" in test.fixturenames or test.get_closest_marker("django_db")
    return uses_the_database and test.get_closest_marker("database_engine")
