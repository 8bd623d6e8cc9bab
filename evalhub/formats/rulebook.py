"""The ``[[rules]]`` and ``[tools]`` settings."""

from typing import Annotated, Any, Literal

import regex
from pydantic import Field, field_validator

from evalhub.formats.base import Value


class BaseRule(Value):
    type: str
    name: str = ""
    weight: float = Field(1, ge=0)
    required: bool = True
    category: str = ""

    @property
    def label(self) -> str:
        return self.name or self.type


class CaseRule(BaseRule):
    """Checks the case's own expectation, or the tool schemas. Needs an entry only to change its weight or name."""

    type: Literal["forbidden_tools", "required_tools", "intent", "tool_schema", "keywords"]


class AuthCheck(BaseRule):
    type: Literal["auth_check"]
    tool: str
    success: dict[str, Any] = {}
    guards: list[str] = Field(min_length=1)
    same: list[str] = []


class RequiredParams(BaseRule):
    type: Literal["required_params"]
    tool: str
    params: list[str] = Field(min_length=1)


class Trajectory(BaseRule):
    type: Literal["trajectory"]
    mode: Literal["strict", "in_order", "unordered", "contains", "within"] = "in_order"
    arguments: Literal["exact", "partial", "ignore"] = "partial"
    tools: list[str] = ["*"]
    ignore_failed: bool = False
    expected: list[str] | None = None


class Limits(BaseRule):
    type: Literal["limits"]
    max_tool_calls: int | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=0)
    max_seconds: float | None = Field(None, ge=0)


Rule = Annotated[CaseRule | AuthCheck | RequiredParams | Trajectory | Limits, Field(discriminator="type")]


class Tools(Value):
    error_pattern: str = ""
    schemas: list[dict[str, Any]] = []  # the command line reads a path here and sends the file's content

    @field_validator("error_pattern")
    @classmethod
    def compiles(cls, pattern: str) -> str:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(str(error)) from error
        return pattern
