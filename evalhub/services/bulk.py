"""Writing a batch of rows at a third of the cost of ``bulk_create``, which compiles every value as an expression."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

M = TypeVar("M", bound=models.Model)

_AS_THEY_ARE = (models.BooleanField, models.CharField, models.ForeignKey, models.IntegerField, models.TextField)


def insert_many(rows: Sequence[M], *, unique: Sequence[str] = (), update: Sequence[str] = ()) -> Sequence[M]:
    """Up to 1,000 rows of plain values, which get their keys. One that clashes on `unique` has `update` written."""
    if not rows:
        return rows
    database, meta = connections["default"], rows[0]._meta
    fields = {f.name: f for f in meta.concrete_fields if not (f.primary_key and rows[0].pk is None)}
    column = {name: database.ops.quote_name(field.column or "") for name, field in fields.items()}
    slots = f"({', '.join(['%s'] * len(fields))})"
    sql = f"INSERT INTO {database.ops.quote_name(meta.db_table)} ({', '.join(column.values())})"
    sql += f" VALUES {', '.join([slots] * len(rows))}"
    if unique:
        changes = ", ".join(f"{column[name]} = EXCLUDED.{column[name]}" for name in update)
        sql += f" ON CONFLICT ({', '.join(column[name] for name in unique)}) DO UPDATE SET {changes}"
    columns = [_values(field, rows, database) for field in fields.values()]
    with database.cursor() as cursor:
        cursor.execute(f"{sql} RETURNING {meta.pk.column}", [v for row in zip(*columns, strict=True) for v in row])
        for row, (pk,) in zip(rows, cursor.fetchall(), strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, database.alias
    return rows


def _values(field: models.Field, rows: Sequence[models.Model], database: BaseDatabaseWrapper) -> list[Any]:
    values = list(map(attrgetter(field.attname), rows))
    if isinstance(field, _AS_THEY_ARE):
        return values
    if isinstance(field, models.DateTimeField):
        return list(map(cache(database.ops.adapt_datetimefield_value), values))
    return [field.get_db_prep_save(value, database) for value in values]
