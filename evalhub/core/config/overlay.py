"""Laying settings over others, as plain data in the shape of ``evalhub.toml``."""

from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]
Path = tuple[str, ...]  # of one setting, such as ("rules",) or ("suites", "medical", "evaluation", "min_score")

# Mixing two of these key by key would give a rubric or a gate that nobody wrote.
REPLACED_WHOLE = {"dimensions", "rules", "thresholds"}


def lay(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    merged = dict(settings)
    for name, section in changes.items():
        if name in REPLACED_WHOLE or not isinstance(section, dict):
            merged[name] = section
        elif name == "suites":
            merged[name] = _lay_suites(merged.get(name, {}), section)
        else:
            merged[name] = merged.get(name, {}) | section
    return merged


def _lay_suites(suites: Settings, changes: Settings) -> Settings:
    """None takes a setting away from a suite, which then follows the project again."""
    merged = dict(suites)
    for name, change in changes.items():
        own = _without_none(lay(suites.get(name, {}), change)) if isinstance(change, dict) else change
        merged[name] = None if change and own == {} else own
    return {name: own for name, own in merged.items() if own is not None}


def _without_none(own: Settings) -> Settings:
    kept = {}
    for name, section in own.items():
        if name not in REPLACED_WHOLE and isinstance(section, dict) and section:
            kept[name] = {key: value for key, value in section.items() if value is not None} or None
        else:
            kept[name] = section
    return {name: section for name, section in kept.items() if section is not None}


def paths_of(settings: Mapping[str, Any]) -> list[Path]:
    paths: list[Path] = []
    for name, section in settings.items():
        if name in REPLACED_WHOLE or not isinstance(section, dict):
            paths.append((name,))
        elif name == "suites":
            paths += [(name, suite, *path) for suite, own in section.items() for path in paths_of(own or {})]
        else:
            paths += [(name, key) for key in section]
    return paths


def keys_of(settings: Mapping[str, Any]) -> list[str]:
    return [".".join(path) for path in paths_of(settings)]


def value_at(settings: Any, path: Path) -> Any:
    """None where there is none."""
    for part in path:
        settings = (settings or {}).get(part)
    return settings


def nested(values: Mapping[Path, Any]) -> Settings:
    settings: Settings = {}
    for (*parents, last), value in values.items():
        table = settings
        for part in parents:
            table = table.setdefault(part, {})
        table[last] = value
    return settings


def differences(old: Settings, new: Settings) -> Settings:
    """The least changes that, laid over ``old``, give ``new``."""
    paths = [*paths_of(new), *(path for path in paths_of(old) if path[0] == "suites")]
    return nested({path: value_at(new, path) for path in paths if value_at(new, path) != value_at(old, path)})
