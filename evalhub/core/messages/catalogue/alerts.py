from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    # What an alert says
    "alert.quoted": _("%(text)s"),
    "alert.gate_failed": _("The run %(run)s failed the gate."),
    "alert.branch_gate_failed": _("The run %(run)s, on the branch %(branch)s, failed the gate."),
    "alert.baseline": _("The baseline is %(baseline)s."),
    "alert.newly_failing": _("Newly failing: %(cases)s."),
    "alert.run_finished": _("The run %(run)s has finished."),
    "alert.judge_failed": _("The judge gave no score for %(failed)s of the %(total)s results of %(run)s."),
    "alert.resume_to_retry": _("Each result gives the cause. Once that is mended, resume the run to score them."),
    "alert.run_paused": _("The run %(run)s is paused."),
    "alert.still_to_score": _("Results that wait to be scored: %(waiting)s of %(total)s."),
    "alert.pass_rate": _("The pass rate is %(rate)s (n = %(n)s)."),
    "alert.pass_rate_between": _("The pass rate is %(rate)s (n = %(n)s, 95%% interval %(interval)s)."),
    "alert.nothing_scored": _("No result was scored, so there is no pass rate."),
    "alert.pass_rate_of_some": _("%(pass_rate)s It leaves out %(unscored)s unscored and %(missing)s missing."),
    "alert.low_kappa": _("Reviewers do not agree enough on %(dimensions)s."),
    "alert.kappa": _("%(dimension)s: weighted kappa is %(kappa)s (n = %(n)s), where %(threshold)s is needed."),
    "alert.missing_feedback": _("No feedback came from the source %(source)s for %(day)s."),
    "alert.missing_days": _("Recent days without feedback: %(days)s."),
    "alert.check_export": _("Check the job that exports it. A late file can still be imported."),
    "alert.several": _("%(n)s alerts since the last message."),
    "alert.test": _("This is a test. Alerts will arrive here."),
    # The weekly digest
    "digest.headline": _("The week from %(first)s to %(last)s."),
    "digest.suite": _("Runs of the suite %(suite)s: %(runs)s, the last being %(run)s. %(pass_rate)s"),
    "digest.live": _("Live traffic: %(rate)s passed (n = %(n)s). Not scored: %(unscored)s."),
    "digest.live_unscored": _("Live traffic: no result was scored (n = %(n)s)."),
    "digest.standing": _("The suite %(suite)s today: %(standing)s"),
    "digest.feedback": _("Feedback: %(rate)s of events were flagged (n = %(n)s)."),
    "digest.ratings": _("Ratings given: %(n)s."),
    "digest.open_alerts": _("Open alerts: %(n)s."),
    "digest.still_open": _("Still open: %(headline)s"),
    # Why a message did not arrive
    "delivery.unreachable": _("The address could not be reached. Check it, and this server’s network and proxy."),
    "delivery.timed_out": _("No whole reply came within %(seconds)g seconds."),
    "delivery.rate_limited": _("The service is limiting how many messages it takes."),
    "delivery.out_of_order": _("The service is busy or out of order (code %(code)s)."),
    "delivery.redirected": _("The address redirects (code %(code)s), and no redirect is followed. Enter the last one."),
    "delivery.forbidden": _("The service does not let this address post (code %(code)s). Check its permissions."),
    "delivery.gone": _("The address is wrong, or its bot or group is gone (code %(code)s). Enter a new address."),
    "delivery.refused": _("The service refused the message (code %(code)s)."),
    "delivery.unconfirmed": _(
        "The reply is not the one that this service gives. Check that the address belongs to it."
    ),
    "delivery.bad_signature": _("The signature was refused (code %(code)s). Check the secret and this server’s clock."),
    "delivery.ip_not_allowed": _("The bot does not allow this server’s IP address (code %(code)s)."),
    "delivery.keyword_missing": _("The bot demands a keyword (code %(code)s). Add EvalHub to its keywords."),
    "delivery.security_settings": _(
        "The bot’s security settings refused the message (code %(code)s). Check the secret, this server’s clock and "
        "IP address, and that EvalHub is one of its keywords."
    ),
    "delivery.crashed": _("Sending stopped on an internal error (%(error)s)."),
    "mail.unset": _("This server cannot send e-mail yet. Set EVALHUB_SMTP_HOST and EVALHUB_MAIL_FROM, and restart it."),
    "mail.unreachable": _("The mail server could not be reached. Check EVALHUB_SMTP_HOST and EVALHUB_SMTP_PORT."),
    "mail.insecure": _(
        "The mail server offers no trusted encryption, or no sign-in. Check its certificate, EVALHUB_SMTP_PORT and "
        "EVALHUB_SMTP_TLS."
    ),
    "mail.sign_in": _(
        "The mail server refused the sign-in (code %(code)s). Check EVALHUB_SMTP_USER and EVALHUB_SMTP_PASSWORD."
    ),
    "mail.sender": _("The mail server refused the sender (code %(code)s). Check EVALHUB_MAIL_FROM and the sign-in."),
    "mail.recipient": _("The mail server refused the recipient (code %(code)s). Check the address."),
    "destination.name_taken": _("There is already a destination named %(name)s."),
    "destination.busy": _("A message has just gone to %(name)s. Try again in a few seconds."),
}
