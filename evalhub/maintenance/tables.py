"""A table as lines of JSON that mean the same in either database."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import connection, connections
from django.db.models import ExpressionWrapper, F, Field, Model, TextField
from pydantic_core import to_json

from evalhub.common.batches import in_batches
from evalhub.models.fields import ValueField

TRANSIENT = {"sessions", "axes", "evalhub.Process", "evalhub.Submission"}  # apps and models
ROWS_AT_ONCE = 100  # a trace may have megabytes

Table = type[Model]


def lasting_tables(apps: Apps) -> list[Table]:
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if TRANSIENT.isdisjoint([model._meta.app_label, model._meta.label])]


def dump_rows(table: Table) -> Iterator[bytes]:
    # A typed value travels as its stored text: reading it would tie a backup to one release's shapes.
    columns = [
        ExpressionWrapper(F(field.attname), TextField()) if isinstance(field, ValueField) else field.attname
        for field in _fields(table)
    ]
    for row in table._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_AT_ONCE):
        yield to_json(row, inf_nan_mode="constants") + b"\n"


def column_names(table: Table) -> list[str]:
    return [str(field.column) for field in _fields(table)]


def load_rows(table: Table, columns: list[str], lines: Iterable[bytes]) -> None:
    """In place of what a new store has, such as permissions. In SQL, because saving a model would stamp it anew."""
    database = connections["default"]  # the proxy is slow to go through for every cell
    by_column = {field.column: field for field in _fields(table)}
    fields = [by_column[column] for column in columns]

    def stored(field: Field, value: Any) -> Any:
        return value if isinstance(field, ValueField) else field.get_db_prep_save(field.to_python(value), database)

    rows = ([stored(*cell) for cell in zip(fields, json.loads(line), strict=True)] for line in lines)
    names, places = ", ".join(map(connection.ops.quote_name, columns)), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {quoted_name(table)}")
        for batch in in_batches(rows, ROWS_AT_ONCE):
            cursor.executemany(f"INSERT INTO {quoted_name(table)} ({names}) VALUES ({places})", batch)


def quoted_name(table: Table) -> str:
    return connection.ops.quote_name(table._meta.db_table)


def _fields(table: Table) -> list[Field]:
    return list(table._meta.local_concrete_fields)
