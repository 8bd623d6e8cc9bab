"""Endpoints differ in the parameters that they take. Ask for the most, and give up what one rejects."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from evalhub.scoring.prompt import Prompt


@dataclass(frozen=True)
class Dialect:
    output: Literal["json_schema", "json_object", "text"] = "json_schema"
    temperature: bool = True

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
        if self.temperature and ("temperature" in complaint or self.output == "text"):
            return replace(self, temperature=False)
        if self.output == "text":
            return None
        return replace(self, output="json_object" if self.output == "json_schema" else "text")
