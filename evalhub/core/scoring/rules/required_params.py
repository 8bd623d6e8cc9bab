from typing import Literal

from pydantic import Field

from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.scoring.arguments import argument, is_empty, is_named
from evalhub.core.scoring.rules.base import ONE_PER_LINE, Finding, Names, Rule, Trial, failed, passed


class RequiredParams(Rule):
    title = _("Required arguments")
    description = _("Every call to a tool must have a value for certain arguments.")
    reasons = {
        "rule.params.kept": _("Every call to %(tool)s has %(arguments)s."),
        "rule.params.lacking": _("Step %(step)s: %(tool)s has no value for %(arguments)s."),
    }

    type: Literal["required_params"]
    tool: str = Field(min_length=1, title=_("Tool"))
    params: Names = Field(min_length=1, title=_("Required arguments"), description=ONE_PER_LINE)

    def check(self, trial: Trial) -> Finding | None:
        covered = [call for call in trial.trace.calls if is_named(call.name, [self.tool])]
        for call in covered:
            if lacking := [name for name in self.params if is_empty(argument(call.arguments, name))]:
                return failed("rule.params.lacking", call, arguments=lacking)
        return passed("rule.params.kept", tool=self.tool, arguments=self.params) if covered else None
