"""``pytest -p tests.on_postgresql`` runs the tests that use Django's database on a throwaway PostgreSQL."""

import os
from contextlib import ExitStack

import pytest

from tests.servers import PostgreSQL

DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}


@pytest.hookimpl(tryfirst=True)  # before the settings are read
def pytest_load_initial_conftests(early_config):
    if "PYTEST_XDIST_WORKER" not in os.environ:
        stack = ExitStack()
        early_config.add_cleanup(stack.close)
        os.environ["TEST_POSTGRESQL_URL"] = stack.enter_context(PostgreSQL()).url


def pytest_collection_modifyitems(items):
    """Without those in a browser: they are slow, and test the page more than its queries."""
    items[:] = [test for test in items if _uses_the_database(test) and "browser" not in test.fixturenames]


def _uses_the_database(test):
    return DATABASE_FIXTURES & {*test.fixturenames} or test.get_closest_marker("django_db")
