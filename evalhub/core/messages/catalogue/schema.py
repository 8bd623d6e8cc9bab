from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "schema.of_tool": _("tools.schemas, %(tool)s: %(cause)s"),
    "schema.no_name": _(
        "tools.schemas: tool %(position)s has no name. Give the same tool list that you send to the model."
    ),
    "schema.twice": _("tools.schemas lists %(tool)s twice."),
    "schema.invalid": _("This is not a valid JSON Schema at %(place)s: %(problem)s."),
    "schema.reference": _("%(reference)s is not defined in this schema. EvalHub does not load external references."),
    "schema.unevaluated_patterns": _("With patternProperties, use additionalProperties, not unevaluatedProperties."),
    "pattern.invalid": _("%(pattern)s is not a regular expression: %(problem)s."),
    "pattern.too_large": _("The pattern %(pattern)s expands to more than %(limit)s repeats."),
}
