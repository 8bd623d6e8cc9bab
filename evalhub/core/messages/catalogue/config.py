from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "config.at_least": _("%(key)s must be at least %(limit)g."),
    "config.above": _("%(key)s must be above %(limit)g."),
    "config.at_most": _("%(key)s must be at most %(limit)g."),
    "config.too_long": _("%(key)s can have at most %(limit)s characters."),
    "config.one_of": _("%(key)s must be one of %(choices)s."),
    "config.needed": _("%(key)s is required."),
    "config.needs_list": _(
        "%(key)s must be a list. Put the values in square brackets. For rules, put a [[rules]] heading above each rule."
    ),
    "config.wrong_kind": _("%(key)s cannot take a value such as %(value)s."),
    "config.unknown_key": _("%(key)s is not a setting. Did you mean %(nearest)s?"),
    "config.unknown_rule": _("%(key)s: there is no rule of type %(type)s. Did you mean %(nearest)s?"),
    "config.unknown_region": _("%(name)s is not a country code. Use two letters, such as CN or US."),
    "config.unknown_zone": _("%(name)s is not a time zone. Use a name such as Asia/Shanghai or UTC."),
    "config.local_only": _("%(key)s can only be set in a local evalhub.toml. A server does not accept it."),
    "config.not_a_suite_table": _("%(key)s is not a table that a suite can have. Did you mean %(nearest)s?"),
    "config.project_wide": _("%(key)s applies to the whole project. A suite cannot set it."),
    "config.too_many_suites": _("At most %(limit)s suites can have their own settings."),
    "config.suite_misspelt": _(
        "The suite “%(suite)s” has no settings of its own, but there are settings for “%(nearest)s”. Correct the name "
        'that is misspelt. If these are two suites, add an empty [suites."%(suite)s"] table to the settings.'
    ),
    "config.suite_without_settings": _(
        "The suite “%(suite)s” has no settings of its own, so it uses the project’s. Check whether it should use the "
        "settings for: %(names)s."
    ),
    "config.suite_settings": _("The suite “%(suite)s” uses its own settings for: %(keys)s."),
    "push.unknown_suites": _("There are settings for suites that do not exist yet. Check these names: %(names)s."),
    "config.arbiter_alone": _("An arbiter needs a primary judge: set models.primary_judge."),
    "config.scale_labels": _("A scale needs 2 to 10 different labels, worst first. This one has %(labels)s."),
    "config.no_weight": _("At least one dimension needs a weight above 0."),
    "config.dimension_name": _(
        "“%(name)s” cannot be the name of a dimension: it is empty, is used twice, or is the name of a column in rating files."
    ),
    "config.reserved_parameter": _("models.parameters cannot set %(name)s for %(model)s, because EvalHub sets it."),
    "masking.kind": _(
        "%(kind)s cannot be the name of a privacy pattern. Use up to 30 lower-case letters and underscores."
    ),
    "masking.too_slow": _("The privacy pattern %(kind)s takes too long to match. Simplify it, then try again."),
    "push.kept_edits": _(
        "These settings were edited in the browser, and have not changed in the file. The edits were kept: %(keys)s."
    ),
    "threshold.malformed": _(
        "thresholds.%(name)s: “%(limit)s” is neither a number nor a formula such as baseline * 1.2."
    ),
    "threshold.not_a_share": _(
        "thresholds.%(name)s must be between 0 and 1: write 85%% as 0.85, and 2 points as 0.02."
    ),
    "threshold.out_of_range": _("thresholds.%(name)s must be a number from 0 to 1,000,000,000,000."),
    "threshold.already_relative": _(
        "thresholds.%(name)s is already relative to the baseline. Give a number, not a formula."
    ),
    "threshold.file_too_large": _("A thresholds file can be at most %(limit)s kB."),
    "threshold.unreadable": _("The thresholds cannot be read: %(problem)s"),
    "threshold.no_heading": _("Put all limits under the heading thresholds, with one name and value on each line."),
    "threshold.outside_heading": _("%(name)s is outside the thresholds heading. Indent it."),
    "threshold.nested": _("Line %(line)s needs one value: a number, or a formula such as baseline * 1.2."),
    "threshold.needs_min_or_max": _("thresholds.%(name)s needs a minimum, or a table with min or max."),
    "threshold.twice": _("%(name)s is set twice."),
}
