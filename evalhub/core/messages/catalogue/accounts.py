from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "account.unknown": _("There is no account named %(name)s."),
    "account.beyond_admin": _(
        "%(name)s also belongs to a project that you do not administer. Ask the server’s owner for the link."
    ),
    "account.sso_failed": _("Single sign-on failed. Try again. The server’s log has the cause."),
    "account.sso_unknown": _(
        "No account here is linked to that identity. Open an invitation link, or sign in with your password and link the identity from the menu."
    ),
    "account.sso_taken": _("That identity is linked to another account."),
    "invitation.used": _("This link has already been used. Ask an admin for a new one."),
    "key.too_fast": _("A key can make at most %(limit)s requests a minute. Wait, or send more rows in each request."),
    "key.ingest_or_admin": _("A key that only sends traces cannot also be an admin key."),
    "role.reviewer": _("reviewer"),
    "role.lead": _("lead"),
    "role.admin": _("admin"),
}
