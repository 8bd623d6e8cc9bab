"""The ``[[rules]]`` and ``[tools]`` settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from evalhub.core.messages import UserError
from evalhub.core.patterns import compile_pattern
from evalhub.core.values import Count, Number, Value, split_names

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")

Names = Annotated[list[str], AfterValidator(split_names)]


class BaseRule(Value):
    type: str
    name: str = ""
    weight: Number = Field(1, ge=0)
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
    tool: str = Field(min_length=1)
    success: dict[str, Any] = {}
    guards: Names = Field(min_length=1)
    same: Names = []


class RequiredParams(BaseRule):
    type: Literal["required_params"]
    tool: str = Field(min_length=1)
    params: Names = Field(min_length=1)


class Trajectory(BaseRule):
    type: Literal["trajectory"]
    mode: Literal["strict", "in_order", "unordered", "contains", "within"] = "in_order"
    arguments: Literal["exact", "partial", "ignore"] = "partial"
    tools: Names = Field(["*"], min_length=1)
    ignore_failed: bool = False
    expected: Names | None = None


class Limits(BaseRule):
    type: Literal["limits"]
    max_tool_calls: Count | None = Field(None, ge=0)
    max_tokens: Count | None = Field(None, ge=0)
    max_seconds: Number | None = Field(None, ge=0)

    @model_validator(mode="after")
    def limits_something(self) -> Self:
        if self.max_tool_calls is None and self.max_tokens is None and self.max_seconds is None:
            raise UserError("rule.no_limit", rule=self.label)
        return self


Rule = Annotated[CaseRule | AuthCheck | RequiredParams | Trajectory | Limits, Field(discriminator="type")]


class Tools(Value):
    error_pattern: str = ""
    schemas: list[dict[str, Any]] = []  # the command line reads a path here and sends the file's content

    @field_validator("error_pattern")
    @classmethod
    def compiles(cls, pattern: str) -> str:
        try:
            compile_pattern(pattern)
        except UserError as error:
            raise error.at("tools.error_pattern") from None
        return pattern

    @field_validator("schemas")
    @classmethod
    def can_be_applied(cls, tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for name, schema in _schemas_by_tool(tools).items():
            from evalhub.core.json_schema import vet_schema  # jsonschema is slow to load

            try:
                vet_schema(schema)
            except UserError as error:
                raise UserError("schema.of_tool", tool=name, cause=error.message) from None
        return tools

    @property
    def schemas_by_tool(self) -> dict[str, Any]:
        return _schemas_by_tool(self.schemas)


def _schemas_by_tool(tools: list[dict[str, Any]]) -> dict[str, Any]:
    """Read a tool list in the form of OpenAI's chat or Responses API, of Anthropic's, or of MCP."""
    schemas: dict[str, Any] = {}
    for position, entry in enumerate(tools, 1):
        tool = entry["function"] if isinstance(entry.get("function"), dict) else entry
        name = tool.get("name") or tool.get("type")  # a built-in tool, such as web_search, has only a type
        if not isinstance(name, str) or name in ("function", "object"):
            raise UserError("schema.no_name", position=position)
        if name in schemas:
            raise UserError("schema.twice", tool=name)
        schemas[name] = next((tool[key] for key in _SCHEMA_KEYS if tool.get(key) is not None), {})
    return schemas
