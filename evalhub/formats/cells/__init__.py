"""Typed values from cells or JSON. Each reader takes a value and its column's name, for the refusal.

A blank gives None, or an empty text or list.
"""

from evalhub.formats.cells.collections import items, mapping, sentences, structured, words
from evalhub.formats.cells.scalars import choice, count, identifier, label, number, shown, text, yes_no
from evalhub.formats.cells.times import DateOrder, date_order, time

__all__ = [
    "DateOrder",
    "choice",
    "count",
    "date_order",
    "identifier",
    "items",
    "label",
    "mapping",
    "number",
    "sentences",
    "shown",
    "structured",
    "text",
    "time",
    "words",
    "yes_no",
]
