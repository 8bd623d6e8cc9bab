"""Writing many rows: in batches, and at a third of the cost of ``bulk_create``. Single rows go through the ORM."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from operator import attrgetter, methodcaller
from typing import Any, TypeVar

from django.db import connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

T = TypeVar("T")

M = TypeVar("M", bound=models.Model)

MOST_VALUES = 32_000  # in one statement, for SQLite
_AS_THEY_ARE = (models.BooleanField, models.CharField, models.FloatField, models.IntegerField, models.TextField)


def in_batches(items: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """Imports commit a batch at a time, so that none holds SQLite's one write lock for long."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def insert_many(rows: Sequence[M], *, unique: Sequence[str] = (), update: Sequence[str] = ()) -> Sequence[M]:
    """Rows of plain values, which get their keys.

    One that clashes on `unique` has `update` written. With nothing to update it is dropped, and no row gets its key.
    """
    if not rows:
        return rows
    database, meta = connections["default"], rows[0]._meta
    fields = {f.name: f for f in meta.concrete_fields if not (f.primary_key and rows[0].pk is None)}
    column = {name: database.ops.quote_name(field.column or "") for name, field in fields.items()}
    table, names = database.ops.quote_name(meta.db_table), ", ".join(column.values())
    clash = _on_conflict([column[name] for name in unique], [column[name] for name in update])
    with database.cursor() as cursor:
        for batch in in_batches(rows, MOST_VALUES // len(fields)):
            values = list(zip(*(_values(field, batch, database) for field in fields.values()), strict=True))
            if database.vendor == "postgresql":  # whose driver is slow with thousands of placeholders
                source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
                parameters = [_as_json([field.column for field in fields.values()], values)]
            else:
                source = "VALUES " + ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(batch))
                parameters = list(chain.from_iterable(values))
            cursor.execute(f"INSERT INTO {table} ({names}) {source} {clash} RETURNING {meta.pk.column}", parameters)
            keys = cursor.fetchall()
            if update or not unique:
                for row, (pk,) in zip(batch, keys, strict=True):
                    row.pk, row._state.adding, row._state.db = pk, False, database.alias
    return rows


def insert_rows(
    template: models.Model, fields: Sequence[str], rows: Sequence[tuple[Any, ...]], *, skip_repeats: bool = False
) -> Sequence[int]:
    """One batch of rows like ``template``, each with its own values for ``fields``. Returns their keys.

    No model instance is made, which would cost more than the insert. So a value is as its column holds it: a key for
    a related row, and JSON text for a ``ValueField``.

    With ``skip_repeats``, a row that breaks a unique constraint is left out, and no keys are returned.
    """
    if not rows:
        return []
    database, meta = connections["default"], template._meta
    own = _fields_named(type(template), fields)
    shared = [field for field in meta.concrete_fields if not field.primary_key and field not in own]
    same = tuple(_values(field, [template], database)[0] for field in shared)
    columns, values = [field.column for field in (*own, *shared)], [row + same for row in rows]
    quote = database.ops.quote_name
    table, names = quote(meta.db_table), ", ".join(quote(column or "") for column in columns)
    ending = "ON CONFLICT DO NOTHING" if skip_repeats else ""
    with transaction.atomic(savepoint=False), database.cursor() as cursor:
        if database.vendor == "postgresql":
            source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
            ending = ending or f"RETURNING {meta.pk.column}"
            cursor.execute(f"INSERT INTO {table} ({names}) {source} {ending}", [_as_json(columns, values)])
            return [] if skip_repeats else [pk for (pk,) in cursor.fetchall()]
        cursor.executemany(
            f"INSERT INTO {table} ({names}) VALUES ({', '.join(['%s'] * len(columns))}) {ending}", values
        )
        if skip_repeats:
            return []
        cursor.execute("SELECT last_insert_rowid()")
        [last] = cursor.fetchone()
        return range(last - len(rows) + 1, last + 1)  # SQLite has one writer, so the keys follow each other


def update_many(rows: Sequence[models.Model], fields: Sequence[str]) -> None:
    """Not ``bulk_update``, which builds a CASE for every cell. A row that has been deleted stays deleted."""
    if rows:
        model, database = type(rows[0]), connections["default"]
        written = [*_fields_named(model, fields), model._meta.pk]
        update_rows(model, fields, list(zip(*(_values(field, rows, database) for field in written), strict=True)))


def update_rows(model: type[models.Model], fields: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row has its values for ``fields``, as for ``insert_rows``, and then its key."""
    if not rows:
        return
    database, meta = connections["default"], model._meta
    quote = database.ops.quote_name
    written = [*_fields_named(model, fields), meta.pk]
    table, (*columns, key) = quote(meta.db_table), [quote(field.column or "") for field in written]
    with transaction.atomic(savepoint=False), database.cursor() as cursor:
        for values in in_batches(rows, MOST_VALUES // len(written)):
            if database.vendor == "postgresql":
                changes = ", ".join(f"{column} = sent.{column}" for column in columns)
                source = f"json_populate_recordset(NULL::{table}, %s) AS sent"
                cursor.execute(
                    f"UPDATE {table} SET {changes} FROM {source} WHERE {table}.{key} = sent.{key}",
                    [_as_json([field.column for field in written], values)],
                )
            else:
                changes = ", ".join(f"{column} = %s" for column in columns)
                cursor.executemany(f"UPDATE {table} SET {changes} WHERE {key} = %s", values)


@cache
def encoder_of(model: type[models.Model], field: str) -> Callable[[Any], Any]:
    """From a field's value to what ``insert_rows`` and ``update_rows`` take."""
    return _fields_named(model, [field])[0].get_prep_value


def _fields_named(model: type[models.Model], names: Sequence[str]) -> list[models.Field]:
    known = {field.name: field for field in model._meta.concrete_fields}
    return [known[name] for name in names]


def _on_conflict(unique: list[str], update: list[str]) -> str:
    if not unique:
        return ""
    changes = ", ".join(f"{column} = EXCLUDED.{column}" for column in update)
    return f"ON CONFLICT ({', '.join(unique)}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"


def _as_json(columns: list[str | None], values: list[tuple[Any, ...]]) -> str:
    records = [dict(zip(columns, row, strict=True)) for row in values]
    return json.dumps(records, ensure_ascii=False, default=methodcaller("isoformat"))


def _values(field: models.Field, rows: Sequence[models.Model], database: BaseDatabaseWrapper) -> list[Any]:
    if isinstance(field, models.ForeignKey):
        return [_key(field, row) for row in rows]
    values = list(map(attrgetter(field.attname), rows))
    if isinstance(field, _AS_THEY_ARE):
        return values
    if isinstance(field, models.DateTimeField):
        return list(map(cache(database.ops.adapt_datetimefield_value), values))
    return [field.get_db_prep_save(value, database) for value in values]


def _key(field: models.ForeignKey, row: models.Model) -> Any:
    """The other row may have got its key only after this one was made."""
    if getattr(row, field.attname) is None and (other := field.get_cached_value(row, default=None)):
        setattr(row, field.name, other)
    return getattr(row, field.attname)
