from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "cell.too_long": _("%(column)s: “%(value)s” is longer than %(limit)s characters."),
    "cell.not_an_id": _("%(column)s: “%(value)s” is not an id. Use text or a number."),
    "cell.id_rounded": _(
        "%(column)s: “%(value)s” is an id that a spreadsheet has rounded, so its last digits are lost. Format the column as text and enter the ids again."
    ),
    "cell.id_became_date": _(
        "%(column)s: “%(value)s” is an id that a spreadsheet has turned into a date. Format the column as text and enter the ids again."
    ),
    "cell.not_a_number": _("%(column)s: “%(value)s” is not a number."),
    "cell.ambiguous_number": _(
        "%(column)s: in “%(value)s” the comma could be a thousands separator or a decimal mark. Write it as 1234 or as 1.234."
    ),
    "cell.negative": _("%(column)s: “%(value)s” is below zero."),
    "cell.not_a_count": _("%(column)s: “%(value)s” is not a whole number from %(least)s to %(most)s."),
    "cell.not_yes_or_no": _("%(column)s: “%(value)s” is neither yes nor no."),
    "cell.not_a_choice": _("%(column)s: “%(value)s” is not one of %(choices)s."),
    "cell.not_a_time": _(
        "%(column)s: “%(value)s” is not a time. Write it as 2026-05-24 09:05. To give a time zone, add an offset such as +08:00."
    ),
    "cell.ambiguous_date": _(
        "%(column)s: “%(value)s” could mean more than one date. Write the year first and in full, as in 2026-05-24."
    ),
    "cell.invalid_json": _("%(column)s: “%(value)s” cannot be read. %(cause)s"),
    "cell.not_an_object": _("%(column)s: “%(value)s” is not a JSON object."),
    "cell.not_a_list": _("%(column)s: “%(value)s” is not a list of texts."),
    "row.column_missing": _("There is no %(column)s. The columns found are: %(found)s."),
    "row.blank": _("%(column)s is blank."),
}
