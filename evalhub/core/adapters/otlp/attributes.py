"""A span's attributes. It tracks which ones the conventions have read, so that none is dropped unnoticed."""

from functools import lru_cache
from typing import Any

from evalhub.core.adapters.nodes import is_blank
from evalhub.core.adapters.otlp.spans import SentSpan
from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.limits import MAX_COUNT, MAX_ID_LENGTH

HIDDEN = "__REDACTED__"
_WRAPPERS = ("message", "message_content", "tool_call")  # OpenInference names each level twice
_LONGEST_KEY = 120  # which also bounds how deep the messages nest


class SpanAttributes:
    def __init__(self, span: SentSpan) -> None:
        self.span = span
        self.values = {key: value for key, value in span.attributes.items() if value != HIDDEN}
        self._untaken = dict(self.values)
        self._keys = "\n".join(self.values)  # one search of this tells that no key has a prefix

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def peek(self, *keys: str) -> Any:
        for key in keys:
            if (value := self.values.get(key)) is not None:
                return value
        return None

    def take(self, *keys: str) -> Any:
        """The first of these that is stated. One that holds something else stays unread."""
        if self.values.keys().isdisjoint(keys):  # as for all the conventions that the span does not follow
            return None
        value = self.peek(*keys)
        for key in keys:
            if self.values.get(key) == value:
                self._untaken.pop(key, None)
        return value

    def label(self, *keys: str) -> str:
        return as_text(self.take(*keys)).strip()[:MAX_ID_LENGTH]

    def count(self, *keys: str) -> int | None:
        try:
            count = int(self.take(*keys))
        except (TypeError, ValueError):
            return None
        return count if 0 <= count <= MAX_COUNT else None

    def peek_object(self, key: str) -> dict[str, Any]:
        data = decode_if_json(self.peek(key))
        return data if isinstance(data, dict) else {}

    def indexed(self, name: str) -> list[Any]:
        """Take the list that keys such as ``name.0.tool_calls.1.id`` spell. Indexes may have gaps."""
        tree: dict[str, Any] = {}
        if (prefix := f"{name}.") not in self._keys:
            return []
        for key in [key for key in self._untaken if key.startswith(prefix) and len(key) <= _LONGEST_KEY]:
            if _plant(tree, _path(key.removeprefix(prefix)), self.values[key]):
                del self._untaken[key]
        return _as_list(tree)

    def leftovers(self) -> dict[str, Any]:
        return {key: value for key, value in self._untaken.items() if not is_blank(value)}


@lru_cache(maxsize=4096)
def _path(key: str) -> tuple[str, ...]:
    *branches, leaf = key.split(".")
    return (*(branch for branch in branches if branch not in _WRAPPERS), leaf)


def _plant(tree: dict[str, Any], path: tuple[str, ...], value: Any) -> bool:
    """False if the path starts with no index, or another value is in its way."""
    if not path[0].isdecimal():
        return False
    for branch in path[:-1]:
        tree = tree.setdefault(branch, {})
        if not isinstance(tree, dict):
            return False
    return bool(tree.setdefault(path[-1], value) == value)


def _as_list(node: dict[str, Any]) -> list[Any]:
    return [_with_lists(node[index]) for index in sorted(node, key=lambda index: (len(index), index))]


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(map(str.isdecimal, node)):
        return _as_list(node)
    return node | {key: _with_lists(value) for key, value in node.items() if isinstance(value, dict)}
