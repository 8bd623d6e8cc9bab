"""A case's own rules. The case holds them as plain data, in the shape of ``[[rules]]``."""

from typing import Any

from pydantic import ValidationError

from evalhub.core.config.errors import explain
from evalhub.core.limits import MAX_CASE_RULES
from evalhub.core.messages import UserError
from evalhub.core.scoring.rules import AnyRule
from evalhub.core.values import Value


class CaseRules(Value):
    rules: list[AnyRule]

    @classmethod
    def parse(cls, stated: list[Any]) -> "CaseRules":
        if len(stated) > MAX_CASE_RULES:
            raise UserError("case.too_many_rules", limit=MAX_CASE_RULES)
        try:
            return cls.model_validate({"rules": stated})
        except ValidationError as error:
            raise explain(error, {}, cls) from None

    def as_data(self) -> list[dict[str, Any]]:
        """Without defaults, so that two spellings of one rule give the case one digest."""
        return [rule.model_dump(mode="json", exclude_defaults=True) for rule in self.rules]
