from evalhub.formats.catalogue.marking import gettext_noop as _

TEXTS = {
    "in_file": _("%(file)s: %(cause)s"),
    "at_line": _("%(file)s, line %(line)s: %(cause)s"),
    "config.invalid": _("%(key)s: %(problem)s"),
    "config.unknown_key": _("%(key)s is not a setting. Did you mean %(nearest)s?"),
    "config.unknown_rule": _("%(key)s: there is no rule of type %(type)s. Did you mean %(nearest)s?"),
    "config.unknown_zone": _("%(name)s is not a time zone. Use a name such as Asia/Shanghai or UTC."),
    "config.local_only": _("%(key)s belongs in a local evalhub.toml. A server does not take it."),
    "config.arbiter_alone": _("An arbiter needs a primary judge: set models.primary_judge."),
    "config.no_weight": _("At least one dimension needs a weight above 0."),
    "config.dimension_name": _("“%(name)s” cannot name a dimension: it is empty, used twice or a rating column."),
}
