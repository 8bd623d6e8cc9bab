"""The sentences that explain a suite's trend status."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "standing.not_read_yet": _("The latest run is being compared with earlier ones."),
    "standing.too_early": _("Too early to tell whether the agent is changing."),
    "standing.warm_up": _("The first %(runs)s runs are only used to measure how much the results normally vary."),
    "standing.new_scorecard": _("Too early to tell: the scoring settings changed, so earlier runs cannot be compared."),
    "standing.too_few_scored": _("Not enough data: the latest run scored %(scored)s of %(total)s results."),
    "standing.too_few_shared": _(
        "Not enough data: the latest run shares fewer than %(least)s unedited cases with earlier runs."
    ),
    "standing.rate_lower": _("Pass rate is %(size)s points below the runs since %(day)s, on %(n)s shared cases."),
    "standing.score_lower": _("Score is %(size)s below the runs since %(day)s, on %(n)s shared cases."),
    "standing.rate_higher": _("Pass rate is %(size)s points above the runs since %(day)s, on %(n)s shared cases."),
    "standing.score_higher": _("Score is %(size)s above the runs since %(day)s, on %(n)s shared cases."),
    "standing.slipping": _("Recent runs scored lower than the earlier runs since %(day)s, on %(n)s shared cases."),
    "standing.unconfirmed": _("There is no alert yet: more runs will show whether the drop continues."),
    "standing.steady": _("Steady: no detectable change from the runs since %(day)s, on %(n)s shared cases."),
    "standing.margin": _(
        "A drop of up to %(size)s points is still possible: the latest run alone is not enough to detect it."
    ),
    "standing.unended": _("A drop began on %(day)s, with different scoring settings. No run has shown that it ended."),
    "standing.recovered": _("The drop that began on %(day)s is over."),
    "standing.not_answering": _("The agent is not answering: the run %(run)s has no answer in its %(n)s results."),
    "standing.launch_unanswered": _("The agent is not answering. Scheduled runs that could not start: %(n)s."),
    "standing.launch_failed": _("The suite is not being checked. Scheduled runs that could not start: %(n)s."),
    "standing.paused": _("The latest run, %(run)s, is paused, so it has not been compared with earlier ones."),
    "standing.judge_checking": _("The results have not dropped. The judge is still being checked."),
    "standing.judge_unchecked": _("The results have not dropped, but the judge could not be checked."),
    "standing.judge_never_checked": _("The judge was not checked after this run."),
    "standing.judge_doubtful": _("The judge may have changed. It will be checked again after the next run."),
    "standing.judge_held": _("The judge scored %(n)s old answers again, with no detectable change."),
    "standing.judge_restored": _("The judge scores old answers as it did before %(day)s."),
}
