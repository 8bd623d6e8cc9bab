from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from evalhub.core.adapters.nodes import decoded
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.patterns import new_deadline
from evalhub.core.records.entries import ToolCall
from evalhub.core.scoring.arguments import place, shortened
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, passed


class ToolSchema(Rule):
    title = _("Valid arguments")
    description = _("The arguments of every call must be valid JSON and match the tool’s schema.")
    always_on = True
    reasons = {
        "rule.schema.kept": _("Every call matches its tool’s schema."),
        "rule.schema.not_json": _("Step %(step)s: the arguments of %(tool)s are not valid JSON."),
        "rule.schema.encoded_twice": _(
            "Step %(step)s: the arguments of %(tool)s are encoded twice: a JSON string that holds the JSON object."
        ),
        "rule.schema.unknown_tool": _("Step %(step)s: %(tool)s is not in the agent’s tool list."),
        "rule.schema.bad_argument": _(
            "Step %(step)s: %(argument)s does not match the schema of %(tool)s: %(problem)s."
        ),
        "rule.schema.bad_arguments": _(
            "Step %(step)s: the arguments do not match the schema of %(tool)s: %(problem)s."
        ),
        "rule.schema.undecided": _(
            "Step %(step)s: checking the arguments of %(tool)s did not finish. Simplify its patterns and references."
        ),
    }

    type: Literal["tool_schema"]

    def needs_calls(self, trial: Trial) -> bool:
        return bool(trial.tools.schemas)

    def check(self, trial: Trial) -> Finding | None:
        schemas = trial.tools.schemas_by_tool
        deadline = cache(new_deadline)  # starts once jsonschema is loaded
        for call in trial.trace.calls:
            if isinstance(call.arguments, str):
                twice = call.arguments.lstrip().startswith('"') and isinstance(decoded(call.arguments), dict)
                return failed("rule.schema.encoded_twice" if twice else "rule.schema.not_json", call)
            if schemas and (mismatch := _mismatch(schemas, call, deadline)):
                return mismatch
        return passed("rule.schema.kept") if schemas and trial.trace.calls else None


def _mismatch(schemas: dict[str, Any], call: ToolCall, deadline: Callable[[], float]) -> Finding | None:
    from evalhub.core.json_schema import violation  # jsonschema is slow to load

    if call.name not in schemas:
        return failed("rule.schema.unknown_tool", call)
    try:
        error = violation(schemas[call.name], {} if call.arguments is None else call.arguments, deadline())
    except TimeoutError:
        return failed("rule.schema.undecided", call)
    if error is None:
        return None
    problem = shortened(error.message, 300)
    if error.absolute_path:
        return failed("rule.schema.bad_argument", call, argument=place(error.absolute_path), problem=problem)
    return failed("rule.schema.bad_arguments", call, problem=problem)
