import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def open_store(settings_module: str = "evalhub.site.settings") -> None:
    """Set Django up and bring the database to this release."""
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_module  # the user's own may name their agent's project
    django.setup()
    with FileLock(settings.HOME / "migration.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
