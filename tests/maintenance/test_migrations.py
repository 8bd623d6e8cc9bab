import pytest
from django.core.management import call_command

pytestmark = pytest.mark.database_engine


def test_the_migrations_describe_the_models(db, capsys):
    call_command("makemigrations", dry_run=True)
    assert capsys.readouterr().out == "No changes detected\n"
