"""Rule failures that have the same kind, tool and argument, such as "cancel_reservation was not called"."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from evalhub.core.messages import Message, message
from evalhub.core.records.report import FailureCount
from evalhub.core.scoring.checks import Check

PREFIX = "failure:"
# By the code of a rule's reason. Any other failure has the kind "failed".
KINDS = {
    "rule.trajectory.missing": "not_called",
    "rule.required.lacking": "not_called",
    "rule.trajectory.too_few": "too_few_calls",
    "rule.trajectory.extra": "unexpected_call",
    "rule.forbidden.called": "forbidden_call",
    "rule.schema.unknown_tool": "unknown_tool",
    "rule.trajectory.too_early": "wrong_order",
    "rule.trajectory.wrong_argument": "wrong_argument",
    "rule.schema.bad_argument": "wrong_argument",
    "rule.trajectory.lacks_argument": "missing_argument",
    "rule.params.lacking": "missing_argument",
    "rule.auth.no_resource": "missing_argument",
    "rule.trajectory.extra_argument": "unexpected_argument",
    "rule.auth.no_check": "no_check",
    "rule.auth.denied": "check_denied",
    "rule.auth.too_soon": "check_not_awaited",
    "rule.auth.same_message": "check_not_awaited",
    "rule.auth.other_resource": "other_resource",
}


class FailureGroup(NamedTuple):
    rule: str
    kind: str
    tool: str
    argument: str

    @classmethod
    def of_cause(cls, cause: str) -> "FailureGroup":
        return cls(*json.loads(cause.removeprefix(PREFIX)))

    @property
    def cause(self) -> str:
        """As it is stored on a result, and given in a URL."""
        return PREFIX + json.dumps(self, ensure_ascii=False, separators=(",", ":"))

    @property
    def label(self) -> Message:
        if self.kind == "failed" and not self.tool:
            return message("cause.rule", rule=self.rule)
        return message(f"failure.{self.kind}", **self._asdict())


def failure_groups(checks: Iterable[Check]) -> list[FailureGroup]:
    groups = []
    for check in (check for check in checks if check.required and not check.passed):
        params, kind = check.reason.params, KINDS.get(check.reason.code, "failed")
        tools = params["tools"] if isinstance(params.get("tools"), list) else [params.get("tool", "")]
        argument = _outermost(params.get("argument") or params.get("arguments") or "")
        groups += [FailureGroup(check.rule, kind, str(tool), argument) for tool in tools]
    return list(dict.fromkeys(groups))


def count_failures(causes: Iterable[str]) -> list[FailureCount]:
    """Largest first."""
    counts = Counter(cause for cause in causes if cause.startswith(PREFIX))
    return [
        FailureCount(**FailureGroup.of_cause(cause)._asdict(), count=count)
        for cause, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]


def group_of(failure: FailureCount) -> FailureGroup:
    return FailureGroup(failure.rule, failure.kind, failure.tool, failure.argument)


def _outermost(argument: str | list[str]) -> str:
    """``flights[0].date`` and ``flights[1].number`` are both ``flights``."""
    return ", ".join(argument) if isinstance(argument, list) else re.split(r"(?<=.)[.\[]", argument)[0][:100]
