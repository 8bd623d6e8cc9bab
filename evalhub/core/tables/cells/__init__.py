"""Typed values from cells or JSON. Each reader takes a value and its column's name, for the refusal.

A blank gives None, or an empty text or list.
"""

from evalhub.core.tables.cells.collections import items, mapping, sentences, structured, words
from evalhub.core.tables.cells.numbers import DecimalMark, count, decimal_mark, needs_mark, number
from evalhub.core.tables.cells.scalars import choice, excerpt, identifier, label, optional_id, text, yes_no
from evalhub.core.tables.cells.times import DateOrder, date_order, needs_order, time

__all__ = [
    "DateOrder",
    "DecimalMark",
    "choice",
    "count",
    "date_order",
    "decimal_mark",
    "excerpt",
    "identifier",
    "items",
    "label",
    "mapping",
    "needs_mark",
    "needs_order",
    "number",
    "optional_id",
    "sentences",
    "structured",
    "text",
    "time",
    "words",
    "yes_no",
]
