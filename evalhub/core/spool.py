"""A list that is kept in a temporary file, so that a large import can be checked to its end before it is stored."""

import pickle
import weakref
from array import array
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from evalhub.core.limits import MB

T = TypeVar("T")


class Spool(Generic[T]):
    """Memory holds eight bytes for each item. The file has no name, so only this object reads what it pickled."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._file = SpooledTemporaryFile(MB)  # noqa: SIM115 - closed when the spool is dropped
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0])
        self._is_at_end = True
        self.extend(items)

    def append(self, item: T) -> None:
        if not self._is_at_end:  # seeking each time would defeat the file's buffer
            self._file.seek(self._offsets[-1])
            self._is_at_end = True
        self._offsets.append(self._offsets[-1] + self._file.write(pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, place: int) -> T:
        start, end = self._offsets[place : place + 2]
        self._is_at_end = False
        self._file.seek(start)
        item: T = pickle.loads(self._file.read(end - start))
        return item

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))
