from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from django.db import models
from pydantic import TypeAdapter

T = TypeVar("T")


class ValueField(models.Field[T, T]):
    """A typed value kept as JSON text, because ``jsonb`` reorders keys and SQLite's JSON escapes Chinese."""

    def __init__(self, shape: Any = Any, *, sparse: bool = False, shared: bool = False, **kwargs: Any) -> None:
        """``shared`` is for an immutable value that many rows repeat. Each text is then parsed only once."""
        self.shape, self.sparse, self.shared = shape, sparse, shared
        super().__init__(**kwargs)

    @cached_property
    def adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.shape)

    @cached_property
    def _parse(self) -> Callable[[str], T]:
        return lru_cache(64)(self.adapter.validate_json) if self.shared else self.adapter.validate_json

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, text: str | None, *_: Any) -> T | None:
        return None if text is None else self._parse(text)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else self.adapter.dump_json(value, exclude_unset=self.sparse).decode()

    def deconstruct(self) -> Any:
        # Migrations see plain JSON, so that they keep working when a shape changes.
        name, path, args, kwargs = super().deconstruct()
        kwargs.pop("default", None)
        return name, path, args, kwargs
