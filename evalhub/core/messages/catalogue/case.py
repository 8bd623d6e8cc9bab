from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "case.none_in_file": _("The file contains no cases."),
    "case.repeated": _("The case %(case_id)s is already in %(file)s, line %(line)s."),
    "case.input_not_from_user": _("input: a list of messages must end with a user message."),
    "case.min_score": _("min_score: “%(value)s” is not between 0 and 1."),
    "case.bad_rule": _("%(column)s: %(cause)s"),
    "case.too_many_rules": _("A case can have at most %(limit)s rules."),
    "case.rule_unchecked": _("The case’s rule %(rule)s has nothing to compare: the case or the trace lacks the value."),
    "case.use_answer_rule": _(
        'The case has an expected_answer. To compare the answer with it, add a rule with type = "answer".'
    ),
    "case.metadata": _("Kept as metadata, which no rule or judge reads: %(names)s."),
    "case.misspelt_column": _(
        "%(name)s is not a field, so nothing would check it. Did you mean %(nearest)s? If not, choose a clearly different name."
    ),
    "case.one_tool_or_several": _(
        "%(column)s: “%(value)s” is not one tool’s name. Put commas between tools, and leave out “()”. If a name has a space, write a JSON list."
    ),
    "import.kept_edits": _(
        "These cases were edited in the browser, and the file still has their old values. The edits were kept (%(n)s): %(cases)s."
    ),
    "case.bad_tags": _("A case can have at most %(n)s tags, each of at most %(limit)s characters."),
    "case.none_selected": _("Select at least one case."),
    "case.no_tag_given": _("Enter at least one tag."),
    "case.no_suite_given": _("Enter the suite to move the cases to."),
    "case.selection_changed": _(
        "Nothing was done, because these cases changed after you opened the page. Check the list and select them again."
    ),
    "import.retagged": _("Cases whose tags changed: %(n)s. Tags make no new version."),
    "history.tags": _("Tags changed to: %(tags)s"),
    "history.no_tags": _("All tags removed"),
    "history.status": _("Status changed to %(status)s"),
    "history.marked": _("Marked as a known failure"),
    "history.unmarked": _("No longer marked as a known failure"),
    "history.suites": _("Suites changed to: %(suites)s"),
    "history.no_suites": _("Removed from every suite"),
    "status.draft": _("draft"),
    "status.active": _("active"),
    "status.retired": _("retired"),
    "status.rejected": _("rejected"),
    "suite.unknown": _("There is no suite named %(name)s."),
}
