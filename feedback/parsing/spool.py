"""Rows kept on disk between two passes. Parsing a file again costs more, and for a workbook far more."""

import dataclasses
import pickle
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import IO

from evalhub.core.tables.rows import Row

_AT_ONCE = 100
_FIELDS = attrgetter(*(field.name for field in dataclasses.fields(Row)))  # a tuple is much quicker to pickle


def spooling(rows: Iterator[Row], file: IO[bytes]) -> Iterator[Row]:
    while batch := list(islice(rows, _AT_ONCE)):
        pickle.dump(list(map(_FIELDS, batch)), file)
        yield from batch


def spooled(file: IO[bytes]) -> Iterator[Row]:
    """Only for a temporary file that `spooling` wrote."""
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield from (Row(*fields) for fields in pickle.load(file))
