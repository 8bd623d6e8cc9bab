from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "review.run_not_scored": _(
        "The run %(name)s is not fully scored. Wait for the run or resume it, then draw the sample."
    ),
    "review.partial_run": _(
        "%(name)s contains only some of another run’s answers. Draw the sample from that other run."
    ),
    "review.nothing_to_sample": _("The run %(name)s has no answers to rate."),
    "review.nothing_to_read": _("This result has no answer to rate."),
    "review.budget_too_small": _(
        "A budget of %(budget)s is too small: every kind of result needs a few ratings. Allow at least %(minimum)s."
    ),
    "review.no_sample": _("The run %(name)s has no review sample yet. Draw one first."),
    "review.empty_sheet": _(
        "No items are left for %(reviewer)s: they have rated every item, other reviewers have reserved the rest, or the batch is for other reviewers."
    ),
    "review.nothing_rated": _("No reviewer has rated this run’s answers yet."),
    "review.not_yours": _("This item is no longer assigned to you."),
    "review.no_place": _("Other reviewers took this item while you were away, so your rating was not saved."),
    "review.not_complete": _("This item still needs a reviewer’s rating, so you cannot make a ruling yet."),
    "review.levels_needed": _("A rating needs a level for each of these: %(dimensions)s."),
    "review.nothing_argued": _(
        "Reviewers gave the same levels on every complete item, so there is nothing to discuss."
    ),
    "review.rubric_unchanged": _("Nothing has changed. Edit a level description or add an example first."),
    "review.round_finished": _("This round already has its new rubric."),
    "review.round_not_rated": _("This round has nothing to rate until its new rubric is saved."),
    "review.dimensions_gone": _("The rubric under Settings no longer has this round’s dimensions. Cancel the round."),
    "review.no_fresh_answers": _("No new answers were found. Run the suite again, then add its answers."),
    "review.nothing_to_estimate": _(
        "No answer in the run %(name)s can be used for an estimate, because no trace recorded the tool calls that a rule needs. Draw the default sample to measure agreement."
    ),
    "review.nothing_missing": _("The run %(name)s has no rated sample that lacks a dimension. Draw a new sample."),
    "review.missing_alone": _("The missing dimensions are asked of the earlier sample. Give no other sampling option."),
    "review.unknown_reviewer": _("Nobody named %(name)s has rated in this project. Reviewers: %(known)s."),
    "review.no_reviewers": _("Nobody has rated in this project yet."),
    "review.excluded": _("A lead has left some people’s ratings out of these figures. Ratings left out: %(n)s."),
    "review.sheet_format": _("A sheet is a .csv or an .xlsx file."),
    "review.sheet_exists": _("%(file)s already exists and may contain ratings. Choose another name."),
    "ratings.none_in_file": _("There are no ratings in this file."),
    "ratings.columns_missing": _("The run’s rubric needs a column for %(columns)s. The file has %(found)s."),
    "ratings.not_a_level": _("%(column)s is “%(value)s”, but a level is a whole number from 1 to 5."),
    "ratings.half_filled": _("There is no level for %(columns)s. Fill in every dimension, or leave all blank."),
    "ratings.not_asked": _("%(column)s does not apply to this answer. Leave its cell empty."),
    "ratings.point_count": _(
        "%(column)s needs one yes or no for each expected point, such as “yes, no”. Points: %(n)s. Answers: %(given)s."
    ),
    "review.nothing_to_ask": _("No dimension of the rubric applies to this answer, so there is nothing to rate."),
    "ratings.unknown_case": _("The run %(run)s has no answer to the case %(case_id)s in trial %(trial)s."),
    "ratings.other_answer": _(
        "This row does not match the run %(run)s: it rates a different answer to %(case_id)s, or uses a different rubric."
    ),
    "ratings.not_in_round": _(
        "This row’s answer to %(case_id)s is not in the calibration round. Use the round’s sheet, with its answer_id."
    ),
    "ratings.outdated": _(
        "These lines were not applied, because their ratings were changed later: %(lines)s. To change those ratings again, edit a new export."
    ),
    "ratings.repeated": _("%(reviewer)s has rated this answer differently on line %(line)s. Keep one of the rows."),
    "ratings.outsider": _("%(name)s is an account outside this project. Invite them first, or use another name."),
}
