import pytest

from evalhub.common.conflicts import version_of
from evalhub.core.messages import UserError
from evalhub.live.intake import receive_traces
from evalhub.projects.projects import change_settings
from evalhub.runs.runs import rescore
from reviews.agreement import agreement_of
from reviews.assignment import State, skip
from reviews.batches import close_batch
from reviews.budgets import offers_for
from reviews.estimates import Evidence, estimate_of, stored_estimates
from reviews.exports import rating_rows
from reviews.items import drop
from reviews.judges import try_judges
from reviews.models import ReviewItem
from reviews.periodic import run_periodic
from reviews.ratings import rate
from reviews.sampling import draw_sample
from tests import traffic
from tests.factories import JUDGED, answers, client_for, scored, scored_run, url
from tests.reviews.people import item_of, levels, load, posted, rate_next, row, take


def rate_sample(batch, user):
    """People fail the failures and pass the passes, each with the extreme level."""
    for member in batch.members.all():
        rate(member.item, user, levels(1 if member.stratum == "failed" else 5))


def test_a_sample_rich_in_failures_does_not_drag_the_estimate_down(large_run, reviewer):
    rate_sample(draw_sample(large_run), reviewer)
    found = estimate_of(large_run)
    assert (found.rated, found.total) == (22, 60)
    assert found.pass_rate.value == found.score.value == pytest.approx(48 / 60)


def test_items_picked_by_hand_give_no_estimate(large_run, api):
    load(large_run, *(row(f"c{n}", "ann", 5) for n in range(1, 30)))
    batch = draw_sample(large_run, budget=30, seed=1)
    found = api.get(f"/api/v1/runs/{large_run.pk}/agreement").json()
    assert found["estimate"] is None
    assert found["ratings_needed"] == {"failed": 2, "passed": 2}
    close_batch(batch)
    assert estimate_of(large_run) is None


def test_a_rescored_run_keeps_the_strata_that_the_sample_was_drawn_from(large_run, reviewer):
    rate_sample(draw_sample(large_run), reviewer)
    lenient = scored(
        rescore(large_run, large_run.config.overlaid({"dimensions": {**levels(1), "safety": {"floor": 0}}}))
    )
    strict = scored(rescore(large_run, large_run.config.overlaid({"evaluation": {"min_score": 0.9}})))
    assert estimate_of(lenient).score.value == estimate_of(strict).score.value == pytest.approx(48 / 60)


def test_people_cannot_pass_an_answer_that_broke_a_rule(project, judge):
    traces = [trace | {"tool_calls": [{"name": "refund"}]} for trace in answers(5, 5)]
    cases = [{"case_id": "c1", "input": "?", "forbidden_tools": ["refund"]}, {"case_id": "c2", "input": "?"}]
    run = scored_run(project, traces, cases, config=JUDGED)
    load(run, row("c1", "ann", 5), row("c2", "ann", 5))
    assert (estimate_of(run).score.value, estimate_of(run).pass_rate.value) == (1, 0.5)


def test_people_cannot_pass_an_answer_whose_rules_could_not_be_checked(project, judge, lead):
    traces = [trace | {"tool_calls": calls} for trace, calls in zip(answers(5, 5, 5), [None, [], []], strict=True)]
    cases = [{"case_id": trace["case_id"], "input": "?", "forbidden_tools": ["refund"]} for trace in traces]
    run = scored_run(project, traces, cases, config=JUDGED)
    load(run, row("c1", "ann", 5), row("c2", "ann", 5), row("c3", "ann", 1))
    assert (estimate_of(run).pass_rate.value, estimate_of(run).total) == (0.5, 2)
    assert "1 of 3 answers are not counted" in client_for(lead).get(run.get_absolute_url()).text


def test_a_live_day_that_grew_since_its_sample_is_no_census(project, lead, reviewer):
    change_settings(project, traffic.NEEDS_ORDER)
    receive_traces(project, [traffic.row("early-1"), traffic.row("early-2")])
    rate_sample(draw_sample(traffic.rested(project.runs.get())), reviewer)
    receive_traces(project, [traffic.row(f"late-{n}") for n in range(30)])
    run = traffic.rested(project.runs.get())
    assert "30 of 32 answers are not counted" in client_for(lead).get(run.get_absolute_url()).text
    assert "Reviewers have rated every" not in client_for(lead).get(url("reviews:sample", project, run.pk)).text


def test_a_ruling_stands_in_for_the_mean_and_the_ratings_stay(project, run, lead):
    load(
        run, *(row(f"c{n}", name, 5) for n in (1, 2, 3) for name in "ab"), row("c4", "a", 5), row("c4", "b", 1, "Rude")
    )
    assert estimate_of(run).score.value == 0.875
    assert list(ReviewItem.objects.to_adjudicate()) == [item_of("c4")]

    client, path = client_for(lead), item_of("c4").get_absolute_url()
    page = client.get(path).text
    assert "Rude" in page
    assert "Scripted." in page
    client.post(path, posted(1))
    assert estimate_of(run).score.value == 0.75
    *_, ruled = rating_rows(project)[0]
    assert (ruled["ruled_by"], ruled["ruled_levels"]) == ("lead", levels(1))
    assert not ReviewItem.objects.to_adjudicate().exists()
    assert [rating.levels for rating in item_of("c4").ratings.all()] == [levels(5), levels(1)]


def test_the_tick_keeps_the_stored_estimate_fresh(project, run, reviewer, django_assert_num_queries):
    draw_sample(run)
    rate_next(project, reviewer, 5)
    run_periodic()
    assert stored_estimates([run])[run.pk].score is None
    for _ in range(3):
        rate_next(project, reviewer, 1)
    run_periodic()
    with django_assert_num_queries(1):
        stored = stored_estimates([run])[run.pk]
    assert (stored.pass_rate.value, stored.score.n) == (0.25, 4)


def test_more_ratings_buy_a_narrower_interval_at_the_teams_own_pace(project, large_run, reviewer, lead):
    draw_sample(large_run, budget=12)
    for level in [2, 5] * 6:
        rate_next(project, reviewer, level, seconds=60)
    offers = list(offers_for(Evidence(large_run)))
    widths = [offer.precision.pass_rate for offer in offers if offer.budget]
    assert widths == sorted(widths, reverse=True)
    assert (offers[-1].items, offers[-1].ratings, offers[-1].seconds, widths[-1]) == (60, 96, 96 * 60, 0)
    assert (
        "reduces the margin of error of the pass rate from ±"
        in client_for(lead).get(url("reviews:sample", project, large_run.pk)).text
    )
    assert "Reviewers spent 12 minutes" in client_for(lead).get(large_run.get_absolute_url()).text


def test_rating_a_whole_run_is_offered_without_a_margin(project, lead, judge):
    run = scored_run(project, answers(1, 1, 1), config=JUDGED)
    assert (
        "Rating all 3 answers takes 6 more ratings" in client_for(lead).get(url("reviews:sample", project, run.pk)).text
    )


def test_the_rated_answers_alone_give_no_estimate_and_cost_no_new_rating(large_run, reviewer, lead):
    rate_sample(draw_sample(large_run), reviewer)
    part = scored(try_judges(large_run, large_run.config))
    assert estimate_of(part) is None
    with pytest.raises(UserError, match="only some"):
        draw_sample(part)
    assert "no longer in the run" not in client_for(lead).get(url("compare", part.project, part.pk)).text

    lenient = scored(rescore(large_run, large_run.config.overlaid({"evaluation": {"min_score": 0}, "rules": []})))
    *_, everything = offers_for(Evidence(lenient))
    assert (everything.items, everything.ratings) == (60, 2 * (60 - 22))


def test_a_dropped_item_leaves_every_figure_until_it_is_put_back(project, run, reviewer, second, lead):
    batch = draw_sample(run)
    load(run, *(row(f"c{n}", name, 5) for n in (1, 2, 3) for name in "ab"), row("c4", "a", 1))
    assert estimate_of(run).pass_rate.value == 0.75
    skip(item := take(project, reviewer), reviewer, State.CASE_WRONG)
    client, path = client_for(lead), url("reviews:answer_flag", project, item.pk)
    client.post(path, {"drop": ""})
    load(run, row("c4", "b", 5))  # a sheet that was still out
    run_periodic()
    assert (estimate_of(run).total, stored_estimates([run])[run.pk].pass_rate.value) == (3, 1)
    assert (agreement_of(run.rubric)["accuracy"].n, ReviewItem.objects.to_adjudicate().count()) == (3, 0)
    assert "1 of 4 answers are not counted" in client.get(run.get_absolute_url()).text
    assert client.get(url("reviews:judges", project, run.pk)).context["checked_count"] == 1
    assert (batch.members.count(), draw_sample(run).members.count()) == (4, 3)

    client.post(path, {"version": version_of("case_wrong")})  # from the page before it was dropped
    assert estimate_of(run).total == 3
    client.post(path, {"version": version_of("dropped")})
    assert estimate_of(run).total == agreement_of(run.rubric)["accuracy"].n == 4


def test_dropping_an_item_keeps_the_rest_of_its_sample(large_run, reviewer):
    batch = draw_sample(large_run, budget=12)
    rate_sample(batch, reviewer)
    drop(batch.members.first().item)
    rate_sample(draw_sample(large_run, budget=20), reviewer)
    assert (estimate_of(large_run).rated, estimate_of(large_run).total, reviewer.ratings.count()) == (20, 59, 21)


def test_a_budget_draws_only_answers_that_the_estimate_counts(project, judge, reviewer):
    traces = [trace | {"tool_calls": [] if n % 2 else None} for n, trace in enumerate(answers(*[5] * 40))]
    cases = [{"case_id": trace["case_id"], "input": "?", "forbidden_tools": ["refund"]} for trace in traces]
    run = scored_run(project, traces, cases, config=JUDGED)
    assert max(offer.items for offer in offers_for(Evidence(run)) if offer.budget) == 20
    rate_sample(draw_sample(run, budget=12), reviewer)
    assert estimate_of(run).rated == 12
    assert draw_sample(run).members.filter(stratum="unscored").count() == 20  # they still count for agreement
    with pytest.raises(UserError, match="Draw the default sample"):
        draw_sample(scored_run(project, traces[:1], cases[:1], config=JUDGED, suite="other"), budget=5)
