"""The audit log."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "change.unpinned": _("Unpinned %(run)s as the baseline of %(suite)s"),
    "change.run_deleted": _("Deleted the run %(run)s"),
    "change.settings": _("Changed %(keys)s"),
    "change.cases": _("Added or edited cases (%(n)s): %(cases)s"),
    "change.case_status": _("Set cases to %(status)s (%(n)s): %(cases)s"),
    "change.case_suites": _("Set the suites of %(case_id)s to: %(suites)s"),
    "change.case_tags": _("Changed the tags of cases (%(n)s): %(cases)s"),
    "change.cases_moved": _("Moved cases to the suite %(suite)s (%(n)s): %(cases)s"),
    "change.endpoint": _("Saved the judge endpoint %(address)s"),
    "change.endpoint_removed": _("Removed the judge endpoint"),
    "change.known_failures": _("Marked as known failures (%(n)s): %(cases)s"),
    "change.baseline": _("Pinned %(run)s as the baseline of %(suite)s"),
    "change.invited": _("Created an invitation for the role %(role)s"),
    "change.role": _("%(name)s has the role %(role)s"),
    "change.removed": _("Removed %(name)s"),
    "change.password_link": _("Created a password link for %(name)s"),
    "change.key_made": _("Created the key %(name)s"),
    "change.key_revoked": _("Revoked the key %(name)s"),
    "change.import_undone": _("Undid the feedback import of %(file)s"),
    "change.mapping": _("Changed how the feedback source %(source)s is read"),
    "change.erased": _("Erased a person’s data. Traces: %(traces)s, feedback: %(feedback)s, cases: %(cases)s."),
    "change.retention": _("Set the retention period, in days, to %(days)s."),
    "change.no_retention": _("Turned the retention period off."),
    "actor.person": _("%(name)s"),
    "actor.key": _("Key %(name)s"),
    "actor.link": _("Invitation link"),
    "actor.machine": _("The server’s machine"),
}
