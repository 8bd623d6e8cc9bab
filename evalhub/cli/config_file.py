"""``evalhub.toml``: settings for the project, and a few keys that only this machine may act on."""

import json
import os
import tomllib
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalhub.core.config.channels import forget_default_headers
from evalhub.core.config.errors import LOCAL_KEYS
from evalhub.core.limits import MAX_UPLOAD_BYTES, MB
from evalhub.core.messages import UserError
from evalhub.core.tables.encodings import read_text
from evalhub.core.tables.rows import Upload

DEFAULT_PATH = Path("evalhub.toml")


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    settings: dict[str, Any]  # what may be sent to a server
    local: dict[str, str] = field(default_factory=dict)
    scorers: dict[str, dict[str, str]] = field(default_factory=dict)  # by suite, and under "" those of every suite

    @property
    def folder(self) -> Path:
        return self.path.parent.resolve()

    def scorers_of(self, suite: str) -> dict[str, str]:
        return self.scorers.get("", {}) | self.scorers.get(" ".join(suite.split()) or "default", {})

    @property
    def project_name(self) -> str:
        return self.local.get("name", "default")

    def path_of(self, key: str) -> Path | None:
        return self.path.parent / self.local[key] if key in self.local else None

    @property
    def fixture(self) -> str:
        return self.local.get("fixture", "").strip()

    def apply_channel(self, env: MutableMapping[str, str] = os.environ) -> None:
        if "base_url" in self.local:
            address = env.get("OPENAI_BASE_URL", "")
            has_own_key = self.local.get("api_key_env", "OPENAI_API_KEY") != "OPENAI_API_KEY"
            if (address or has_own_key) and address.rstrip("/") != self.local["base_url"].rstrip("/"):
                forget_default_headers(env)
            env["OPENAI_BASE_URL"] = self.local["base_url"]
        if variable := self.local.get("api_key_env"):
            env["OPENAI_API_KEY"] = env.get(variable, "")


def read_file(path: Path, encoding: str = "") -> Upload:
    try:
        if (size := path.stat().st_size) > MAX_UPLOAD_BYTES:
            raise UserError("cli.too_large", megabytes=MAX_UPLOAD_BYTES // MB).at(str(path))
        with path.open("rb") as file:  # a pipe has no size, and can be read only once
            return Upload(path.name, path.absolute() if size > MB else file.read(), encoding)
    except OSError as error:
        raise UserError("cli.unreadable", cause=error.strerror).at(str(path)) from None


def load(path: Path | None) -> ConfigFile:
    if path is None and not DEFAULT_PATH.exists():
        return ConfigFile(DEFAULT_PATH, {})
    path = path or DEFAULT_PATH
    data = read_file(path).data
    try:
        return from_table(tomllib.loads(read_text(data)), path)
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError("cli.bad_toml", cause=str(error)).at(str(path)) from None
    except UserError as user_error:
        raise user_error.at(str(path)) from None


def from_table(table: Mapping[str, Any], path: Path = DEFAULT_PATH) -> ConfigFile:
    settings = json.loads(json.dumps(dict(table), default=str), parse_constant=str)  # a date or nan, refused by name
    local, scorers = _take_local_keys(settings), _take_scorers(settings)
    if local.get("fixture", "").strip() and ":" not in local["fixture"]:
        raise UserError("fixture.bad_spec")
    _read_tool_schemas(settings, path.parent)
    return ConfigFile(path, settings, local, scorers)


def _take_scorers(settings: dict[str, Any]) -> dict[str, dict[str, str]]:
    suites = settings["suites"] if isinstance(settings.get("suites"), dict) else {}
    owners = {suite: table for suite, table in (suites | {"": settings}).items() if isinstance(table, dict)}
    scorers = {suite: table.pop("scorers") for suite, table in owners.items() if "scorers" in table}
    for specs in scorers.values():
        for name, spec in specs.items() if isinstance(specs, dict) else [("NAME", None)]:
            if not (isinstance(spec, str) and ":" in spec):
                raise UserError("scorer.bad_spec", name=name)
    return scorers


def _take_local_keys(settings: dict[str, Any]) -> dict[str, str]:
    local = {}
    for section, keys in LOCAL_KEYS.items():
        table = settings.get(section)
        for key in keys:
            if isinstance(table, dict) and key in table:
                local[key] = table.pop(key)
                if not isinstance(local[key], str):
                    raise UserError("cli.needs_text", key=f"{section}.{key}")
    return local


def _read_tool_schemas(settings: dict[str, Any], folder: Path) -> None:
    match settings:
        case {"tools": {"schemas": str(name)} as tools}:
            try:
                listed = json.loads(read_text(read_file(folder / name).data), parse_constant=str)
            except ValueError as error:
                raise UserError("cli.bad_json", cause=str(error)).at(name) from None
            tools["schemas"] = listed.get("tools", [listed]) if isinstance(listed, dict) else listed
