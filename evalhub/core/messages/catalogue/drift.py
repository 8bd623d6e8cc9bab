from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "drift.old_answers_lower": _("Old answers now score %(size)s lower. %(cause)s"),
    "drift.old_answers_higher": _("Old answers now score %(size)s higher. %(cause)s"),
    "drift.live_fell": _("Live traffic’s pass rate fell %(size)s points since %(day)s."),
    "drift.live_rates": _(
        "The pass rate was %(before)s (n = %(of)s) on earlier days, and is now %(after)s (n = %(n)s)."
    ),
    "drift.live_causes": _("The cause may be the agent, the judge or the questions that users ask."),
    "drift.gradual": _("The drop was gradual. The latest runs are compared with the runs from %(first)s to %(last)s."),
    "drift.pass_rate_fell": _("Pass rate fell %(size)s points since %(day)s. %(cause)s"),
    "drift.score_fell": _("Score fell %(size)s since %(day)s. %(cause)s"),
    "drift.mix_pass_rate": _("The cases got harder on %(day)s, and the pass rate is %(size)s points lower."),
    "drift.mix_score": _("The cases got harder on %(day)s, and the score is %(size)s lower."),
    "drift.cause.checking": _("The judge is being checked."),
    "drift.cause.agent": _("The agent got worse."),
    "drift.cause.new_model": _("The agent’s model changed from %(old)s to %(new)s."),
    "drift.cause.judge": _("The judge got stricter."),
    "drift.cause.both": _("The agent got worse, and the judge got stricter."),
    "drift.cause.lenient": _("The judge got more lenient, which can hide a worse agent."),
    "drift.cause.both_lenient": _("The agent got worse, and the judge got more lenient."),
    "drift.cause.unclear": _("The cause may be the agent or the judge."),
    "drift.where": _("Found in the run %(run)s of the suite %(suite)s."),
    "drift.pass_rates": _("On %(n)s shared cases, the pass rate went from %(before)s to %(after)s."),
    "drift.scores": _("On %(n)s shared cases, the score went from %(before)s to %(after)s."),
    "drift.cases_that_fell": _("The cases that fell most: %(cases)s."),
    "drift.rule": _("The rule %(rule)s failed in %(now)s of %(n)s results, up from %(then)s of %(of)s."),
    "drift.agent_errors": _("The agent crashed or timed out in %(now)s of %(n)s results, up from %(then)s of %(of)s."),
    "drift.marks_held": _("The judge is not the cause: its scores did not drop."),
    "drift.judge_held": _("The judge is not the cause: %(n)s old answers were scored again, and show no such drop."),
    "drift.judge_moved": _(
        "%(n)s old answers were scored again, and their score fell by %(size)s. The suite’s score fell by %(drop)s."
    ),
    "drift.marks_fell": _("%(n)s old answers were scored again, and their score fell by %(size)s."),
    "drift.marks_rose": _("%(n)s old answers were scored again, and their score rose by %(size)s."),
    "drift.agent_too": _("The suite’s score fell by more than the change in the judge can explain."),
    "drift.stale_replies": _(
        "The run %(run)s reused %(n)s judge replies from before the change. Rescore the run to get new replies."
    ),
    "drift.judge_model": _("The judge’s model changed from %(old)s to %(new)s."),
    "drift.judge_too_noisy": _(
        "%(n)s old answers were scored again, but their scores vary too much to tell whether the judge is the cause."
    ),
    "drift.judge_unchecked": _("The judge could not be checked. %(reason)s"),
    "drift.judges_out_of_reach": _(
        "The run was scored from the command line, so its judge may differ from this server’s judge."
    ),
    "drift.watch_cancelled": _("The check was cancelled."),
    "drift.watch_unscored": _("Too few old answers could be scored again."),
    "drift.shared_held": _(
        "The agent is not the cause: the %(n)s cases shared with the previous run show no detectable drop."
    ),
    "drift.cases_came": _("New or edited cases: %(n)s, with a pass rate of %(rate)s."),
    "drift.cases_went": _("Cases no longer scored: %(n)s, which had a pass rate of %(rate)s."),
}
