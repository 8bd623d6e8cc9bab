from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "alert.quoted": _("%(text)s"),
    "alert.gate_failed": _("The run %(run)s failed the gate."),
    "alert.branch_gate_failed": _("The run %(run)s, on the branch %(branch)s, failed the gate."),
    "alert.baseline": _("The baseline is %(baseline)s."),
    "alert.newly_failing": _("Newly failing: %(cases)s."),
    "alert.run_finished": _("The run %(run)s has finished."),
    "alert.judge_failed": _("The judge gave no score for %(failed)s of the %(total)s results of %(run)s."),
    "alert.resume_to_retry": _(
        "Each result shows the cause. Fix the cause, then resume the run to score these results."
    ),
    "alert.run_paused": _("The run %(run)s is paused."),
    "alert.still_to_score": _("Results not scored yet: %(waiting)s of %(total)s."),
    "alert.pass_rate": _("The pass rate is %(rate)s (n = %(n)s)."),
    "alert.pass_rate_between": _("The pass rate is %(rate)s (n = %(n)s, 95%% interval %(interval)s)."),
    "alert.nothing_scored": _("No result was scored, so there is no pass rate."),
    "alert.pass_rate_of_some": _(
        "%(pass_rate)s This rate does not include %(unscored)s unscored and %(missing)s missing results."
    ),
    "alert.low_kappa": _("Reviewers do not agree enough on %(dimensions)s."),
    "alert.kappa": _("%(dimension)s: weighted kappa is %(kappa)s (n = %(n)s). The required minimum is %(threshold)s."),
    "alert.missing_feedback": _("No feedback came from the source %(source)s for %(day)s."),
    "alert.missing_days": _("Recent days without feedback: %(days)s."),
    "alert.check_export": _("Check the job that exports this feedback. A late file can still be imported."),
    "alert.several": _("%(n)s alerts since the last message."),
    "alert.test": _("This is a test. Alerts will arrive here."),
    "alert.feedback_file": _("The file %(file)s of the source %(source)s could not be imported."),
    "alert.see_import": _("The import page shows the cause. Correct the file, and EvalHub will read it again."),
    "digest.headline": _("The week from %(first)s to %(last)s."),
    "digest.suite": _("Runs of the suite %(suite)s: %(runs)s. The latest run is %(run)s. %(pass_rate)s"),
    "digest.live": _("Live traffic: %(rate)s passed (n = %(n)s). Not scored: %(unscored)s."),
    "digest.live_unscored": _("Live traffic: no result was scored (n = %(n)s)."),
    "digest.standing": _("The suite %(suite)s today: %(standing)s"),
    "digest.feedback": _("Feedback: %(rate)s of events were flagged (n = %(n)s)."),
    "digest.ratings": _("Ratings given: %(n)s."),
    "digest.open_alerts": _("Open alerts: %(n)s."),
    "digest.still_open": _("Still open: %(headline)s"),
}
