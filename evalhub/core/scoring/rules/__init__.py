"""The table of rules. Each is a module here with its settings, its check and its reasons."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Union, get_args

from pydantic import Field

from evalhub.core.messages.catalogue import CATALOGUE
from evalhub.core.scoring.rules.base import Rule

# Rules that are always on are checked in this order.
RULES: list[type[Rule]] = [
    resolve_name(f"{__name__}.{path}")
    for path in [
        "auth_check:AuthCheck",
        "required_params:RequiredParams",
        "limits:Limits",
        "keywords:Keywords",
        "answer:Answer",
        "forbidden_tools:ForbiddenTools",
        "required_tools:RequiredTools",
        "intent:Intent",
        "tool_schema:ToolSchema",
        "trajectory:Trajectory",
        "retrieval:Retrieval",
        "score:ScoreRange",
        "unconverted:Unconverted",
    ]
]
RULE_TYPES: dict[str, type[Rule]] = {get_args(rule.model_fields["type"].annotation)[0]: rule for rule in RULES}
CATALOGUE.update({code: text for rule in RULES for code, text in rule.reasons.items()})

if TYPE_CHECKING:
    AnyRule = Rule
else:
    AnyRule = Annotated[Union[*RULES], Field(discriminator="type")]
