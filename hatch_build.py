"""Compiles the translations for every build, so that installing needs no gettext and git holds no binary."""

from pathlib import Path
from typing import Any

import polib
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for source in Path(self.root, "locale").rglob("*.po"):
            polib.pofile(str(source)).save_as_mofile(str(source.with_suffix(".mo")))
        if version != "editable":  # a checkout reads them where they lie
            build_data["force_include"] |= {name: f"evalhub/{name}" for name in ["locale", "static", "templates"]}
