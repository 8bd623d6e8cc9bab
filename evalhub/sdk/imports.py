"""Changing a library when the agent imports it. Importing it first would be slow, and would read its settings early."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from evalhub.sdk.errors import log_exceptions


def when_imported(name: str, change: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        change(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, change))


class _Finder:
    def __init__(self, name: str, change: Callable[[ModuleType], None]) -> None:
        self.name, self.change, self.is_searching = name, change, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self.name or self.is_searching:  # another library's finder may ask all the others too
            return None
        self.is_searching = True
        try:
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in sys.meta_path)), None)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self.change)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, change: Callable[[ModuleType], None]) -> None:
        self.loader, self.change = loader, change

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        with log_exceptions():
            self.change(module)
