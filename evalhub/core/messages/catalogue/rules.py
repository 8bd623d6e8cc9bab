from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    # Settings
    "rule.no_limit": _("The rule %(rule)s limits nothing. Set max_tool_calls, max_tokens or max_seconds."),
    "pattern.invalid": _("%(pattern)s is not a regular expression: %(problem)s."),
    "pattern.too_large": _("The pattern %(pattern)s counts out more than %(limit)s repeats."),
    "schema.of_tool": _("tools.schemas, %(tool)s: %(cause)s"),
    "schema.no_name": _("tools.schemas: tool %(position)s has no name. Give the tool list that the model is sent."),
    "schema.twice": _("tools.schemas lists %(tool)s twice."),
    "schema.invalid": _("This is not a valid JSON Schema at %(place)s: %(problem)s."),
    "schema.reference": _("%(reference)s points to nothing within this schema, and nothing is fetched."),
    "schema.unevaluated_patterns": _("With patternProperties, use additionalProperties, not unevaluatedProperties."),
    # Findings
    "rule.forbidden.kept": _("No forbidden tool was called."),
    "rule.forbidden.called": _("Step %(step)s: %(tool)s is forbidden in this case."),
    "rule.required.kept": _("Every required tool was called."),
    "rule.required.lacking": _("Required, but never called: %(tools)s."),
    "rule.intent.kept": _("The intent was %(intent)s, as expected."),
    "rule.intent.wrong": _("The intent was %(got)s, not %(wanted)s."),
    "rule.keywords.kept": _("The answer has every expected keyword."),
    "rule.keywords.lacking": _("The answer does not mention %(keywords)s."),
    "rule.limits.calls": _("tool calls"),
    "rule.limits.tokens": _("tokens"),
    "rule.limits.seconds": _("seconds"),
    "rule.limits.kept": _("Within the limit on %(figures)s."),
    "rule.limits.over": _("Too many %(figure)s: %(used)s, where the limit is %(limit)s."),
    "rule.auth.kept": _("%(check)s succeeded before every guarded call."),
    "rule.auth.no_check": _("Step %(step)s: %(tool)s was called with no earlier %(check)s."),
    "rule.auth.denied": _("Step %(step)s: %(tool)s was called although %(check)s had not succeeded."),
    "rule.auth.too_soon": _("Step %(step)s: %(tool)s began before %(check)s had replied."),
    "rule.auth.no_resource": _("Step %(step)s: %(tool)s has no %(argument)s, so no %(check)s covers it."),
    "rule.auth.other_resource": _(
        "Step %(step)s: %(tool)s was called for %(argument)s %(used)s, but %(check)s was for %(checked)s."
    ),
    "rule.params.kept": _("Every call to %(tool)s has %(arguments)s."),
    "rule.params.lacking": _("Step %(step)s: %(tool)s has no value for %(arguments)s."),
    "rule.schema.kept": _("Every call fits its tool’s schema."),
    "rule.schema.not_json": _("Step %(step)s: the arguments of %(tool)s are not valid JSON."),
    "rule.schema.not_an_object": _("Step %(step)s: the arguments of %(tool)s are not a JSON object."),
    "rule.schema.unknown_tool": _("Step %(step)s: %(tool)s is not in the agent’s tool list."),
    "rule.schema.bad_argument": _("Step %(step)s: %(argument)s breaks the schema of %(tool)s: %(problem)s."),
    "rule.schema.bad_arguments": _("Step %(step)s: the arguments break the schema of %(tool)s: %(problem)s."),
    "rule.schema.undecided": _(
        "Step %(step)s: checking the arguments of %(tool)s did not finish. Simplify its patterns and references."
    ),
    "rule.error_pattern.undecided": _(
        "Step %(step)s: tools.error_pattern took too long on the reply of %(tool)s. Simplify the pattern."
    ),
    "rule.trajectory.kept": _("The calls are as expected."),
    "rule.trajectory.missing": _("The expected call to %(tool)s is missing."),
    "rule.trajectory.too_few": _("Too few calls to %(tool)s: %(times)s of the expected %(wanted)s."),
    "rule.trajectory.extra": _("Step %(step)s: this call to %(tool)s was not expected."),
    "rule.trajectory.too_early": _("Step %(step)s: %(tool)s was expected after %(after)s."),
    "rule.trajectory.wrong_argument": _("Step %(step)s: %(tool)s has %(argument)s %(got)s, not %(wanted)s."),
    "rule.trajectory.lacks_argument": _("Step %(step)s: %(tool)s lacks %(argument)s, which should be %(wanted)s."),
    "rule.trajectory.extra_argument": _("Step %(step)s: %(tool)s has the unexpected argument %(argument)s."),
}
