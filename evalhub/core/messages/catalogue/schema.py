from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "pattern.invalid": _("%(pattern)s is not a regular expression: %(problem)s."),
    "pattern.too_large": _("The pattern %(pattern)s counts out more than %(limit)s repeats."),
    "schema.of_tool": _("tools.schemas, %(tool)s: %(cause)s"),
    "schema.no_name": _("tools.schemas: tool %(position)s has no name. Give the tool list that the model is sent."),
    "schema.twice": _("tools.schemas lists %(tool)s twice."),
    "schema.invalid": _("This is not a valid JSON Schema at %(place)s: %(problem)s."),
    "schema.reference": _("%(reference)s points to nothing within this schema, and nothing is fetched."),
    "schema.unevaluated_patterns": _("With patternProperties, use additionalProperties, not unevaluatedProperties."),
}
