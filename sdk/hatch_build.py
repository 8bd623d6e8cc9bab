"""Takes the recorder's source from the main package, so that there is one copy of it."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not Path(self.root, "evalhub_sdk").exists():  # a source distribution already has it
            checkout = Path(self.root).parent
            build_data["force_include"][str(checkout / "evalhub/sdk")] = "evalhub_sdk/sdk"
            build_data["force_include"][str(checkout / "LICENSE")] = "evalhub_sdk/LICENSE"
