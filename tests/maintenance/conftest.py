import pytest
from django.db import connection

from tests.maintenance.stores import filled_project


@pytest.fixture
def store(transactional_db, judge):
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA secure_delete = OFF")  # as most builds have it
    return filled_project(judge)
