"""The ``[tools]`` settings."""

from typing import Any

from pydantic import field_validator

from evalhub.core.messages import UserError
from evalhub.core.patterns import compile_pattern
from evalhub.core.values import Value

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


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
            from evalhub.core.json_schema import validate_schema  # jsonschema is slow to load

            try:
                validate_schema(schema)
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
