from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "week.no_run": _("Not checked this week. The latest run was on %(day)s."),
    "week.other_settings": _("The scoring settings changed, so the two weeks cannot be compared."),
    "week.too_few": _("Not enough data: a comparison needs at least %(least)s records in each week."),
    "week.lower": _("Clearly lower than last week."),
    "week.higher": _("Clearly higher than last week."),
    "week.level": _("No clear change from last week."),
}
