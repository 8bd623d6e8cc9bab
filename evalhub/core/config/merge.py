"""Three-way merges of settings, so that a file or a page changes only what its author changed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evalhub.core.config.overlay import Path, nested, paths_of, value_at
from evalhub.core.config.settings import Config, parse_config
from evalhub.core.messages import UserError
from evalhub.core.values import digest

_ABSENT: Any = object()


@dataclass(frozen=True)
class MergedFile:
    config: Config
    kept: list[str]  # the keys at which an edit stands in place of the file's value
    pushed: dict[str, Any]  # what files have said so far, for the next merge


def merge(base: Any, stored: Any, incoming: Any) -> Any:
    """``stored``, with the changes from ``base`` to ``incoming``. Where both changed a value, ``incoming`` wins."""
    if stored == base:
        return incoming
    if incoming == base:
        return stored
    if not all(isinstance(side, dict) for side in (base, stored, incoming)):
        return incoming
    merged = {key: merge(*(side.get(key, _ABSENT) for side in (base, stored, incoming))) for key in incoming | stored}
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def merge_file(stored: Config, pushed: Mapping[str, Any], file: Mapping[str, Any]) -> MergedFile:
    """A setting that the file gives as it did last time keeps its stored value."""
    as_filed = stored.overlaid(file)
    ours, theirs = stored.model_dump(mode="json"), as_filed.model_dump(mode="json")
    edits: dict[Path, Any] = {}
    said = {path: value_at(theirs, path) for path in paths_of(file)}
    for path, value in said.items():
        key, now = ".".join(path), value_at(ours, path)
        sides = (_with_defaults(path, pushed[key]) if key in pushed else now, now, value)
        are_rules = path[-1] == "rules" and None not in sides  # a suite may have none of its own
        if (merged := (_merge_rules if are_rules else merge)(*sides)) != value:
            edits[path] = merged
    return MergedFile(
        as_filed.overlaid(nested(edits)),
        kept=[".".join(path) for path in edits],
        pushed={**pushed, **{".".join(path): value for path, value in said.items()}},
    )


def rules_by_key(rules: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each under a key that stays the same while its details change, and while other rules come and go."""
    keyed, seen = {}, Counter[str]()
    for rule in rules:
        identity = digest([rule.get(part) for part in ("type", "name", "category", "tool")])[:12]
        seen[identity] += 1
        keyed[f"{identity}-{seen[identity]}"] = rule
    return keyed


def _merge_rules(*sides: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return list(merge(*map(rules_by_key, sides)).values())


def _with_defaults(path: Path, value: Any) -> Any:
    """A rule or a price may have gained keys since an earlier release stored it."""
    try:
        return value_at(parse_config(nested({path: value})).model_dump(mode="json"), path)
    except UserError:  # it is valid only beside another key, as an arbiter is
        return value
