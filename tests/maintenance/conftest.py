import pytest
from django.db import connection

from tests.maintenance.stores import filled_project, with_optional_rows


@pytest.fixture
def store(transactional_db, judge):
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA secure_delete = OFF")  # as most builds have it
    return with_optional_rows(filled_project(judge), judge)
