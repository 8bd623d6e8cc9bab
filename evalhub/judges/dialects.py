"""Endpoints differ in the parameters that they take. Ask for the most, and give up what one rejects."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from evalhub.core.scoring.prompt import Prompt

NAMES_A_PARAMETER = re.compile("temperature|response.?format|schema|json.object|structured output", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    output: Literal["json_schema", "json_object", "text"] = "json_schema"
    temperature: bool = True

    @classmethod
    def beside(cls, parameters: Mapping[str, Any]) -> "Dialect":
        """The first one to try. It leaves out what the user's own parameters set, which is never given up."""
        return cls("text" if "response_format" in parameters else "json_schema", "temperature" not in parameters)

    def parameters(self, prompt: Prompt) -> dict[str, Any]:
        parameters: dict[str, Any] = {"temperature": 0} if self.temperature else {}
        if self.output == "json_schema":
            schema = {"name": "verdict", "strict": True, "schema": prompt.schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.output == "json_object":
            parameters["response_format"] = {"type": "json_object"}
        return parameters

    def plainer(self, complaint: str) -> "Dialect | None":
        """The next one to try after a 400. Many endpoints do not say which parameter they mind."""
        if self.temperature and ("temperature" in complaint.casefold() or self.output == "text"):
            return replace(self, temperature=False)
        if self.output == "text":
            return None
        return replace(self, output="json_object" if self.output == "json_schema" else "text")

    def dropped_from(self, first: "Dialect") -> list[str]:
        dropped = {"temperature": self.temperature != first.temperature, "json_schema": self.output != first.output}
        return [name for name, is_dropped in dropped.items() if is_dropped]
