from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.core.messages import UserError
from evalhub.core.records.entries import Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.models import Run, Trace
from evalhub.projects.projects import change_settings
from evalhub.runs.runs import add_results, new_run, rescore, result_of
from reviews.batches import close_batch
from reviews.exports import rating_rows
from reviews.items import queue_by_hand
from reviews.models import ReviewBatch, ReviewItem
from reviews.sampling import draw_sample, sample_within_weekly_budget
from tests.factories import JUDGED, answers, scored, scored_run, started_run
from tests.reviews.people import load, rate_next, row, take


def labels(batch):
    return list(batch.members.values_list("item__label", flat=True))


def live_run(project, name):
    with new_run(project, project.config, name, None, kind=Run.Kind.LIVE) as run:
        said = [Turn(role="user", text="Hi"), Turn(role="assistant", text="Hello", step=1)]
        add_results(result_of(run, TraceRecord(trace_id=f"{name}-{n}", transcript=said)) for n in range(3))
    return scored(run)


def test_the_default_is_every_failure_and_some_passes(large_run):
    drawn = Counter(draw_sample(large_run).members.values_list("stratum", "probability"))
    assert drawn == {("failed", 1): 12, ("passed", 10 / 48): 10}


def test_a_seed_repeats_the_sample_and_another_replaces_it(large_run):
    first = draw_sample(large_run, budget=20, seed=1)
    order = labels(first)
    assert draw_sample(large_run, budget=20, seed=1) == first
    assert labels(draw_sample(large_run, budget=20, seed=2)) != order
    assert labels(draw_sample(large_run, budget=20, seed=1)) == order
    assert ReviewBatch.objects.filter(closed_at=None).count() == 1
    assert ReviewItem.objects.waiting().count() == 20


def test_a_larger_budget_keeps_what_has_been_rated(project, large_run, reviewer):
    draw_sample(large_run, budget=10)
    rated = {rate_next(project, reviewer).label for _ in range(10)}
    larger = labels(draw_sample(large_run, budget=25))
    assert len(larger) == 25
    assert rated <= set(larger)


def test_refusals_say_what_would_work(project, large_run):
    with pytest.raises(UserError, match="at least 10"):
        draw_sample(large_run, budget=9)
    with pytest.raises(UserError, match="not fully scored"):
        draw_sample(started_run(project, answers(5), suite="other"))


def test_a_result_queued_by_every_route_is_one_item(run):
    queue_by_hand(run.results.first())
    queue_by_hand(run.results.first())
    draw_sample(run)
    load(run, row("c1", "ann", 3))
    draw_sample(scored(rescore(run, run.config.overlaid({"evaluation": {"min_score": 0.1}}))))
    assert ReviewItem.objects.count() == 4


def test_closing_keeps_what_is_started_and_drops_the_rest(project, run, reviewer):
    batch = draw_sample(run)
    started = {rate_next(project, reviewer), take(project, reviewer)}
    close_batch(batch)
    assert set(ReviewItem.objects.waiting()) == started
    assert batch.members.count() == 2


def test_the_weekly_budget_is_never_exceeded(project, large_run, reviewer, second):
    change_settings(project, {"human_review": {"weekly_budget": 15}})
    assert sample_within_weekly_budget(large_run).members.count() == 15
    assert sample_within_weekly_budget(large_run) is None
    for user in [reviewer, second] * 15:
        rate_next(project, user)
    later = scored_run(project, answers(1, 5), config=JUDGED)
    assert sample_within_weekly_budget(later) is None
    ReviewBatch.objects.update(created_at=timezone.now() - timedelta(days=8))
    assert sample_within_weekly_budget(later).members.count() == 2


def test_an_automatic_sample_replaces_an_untouched_batch_but_not_work_in_progress(project, reviewer):
    change_settings(project, {"human_review": {"weekly_budget": 3}})
    assert sample_within_weekly_budget(live_run(project, "monday"))
    assert sample_within_weekly_budget(live_run(project, "tuesday"))
    assert rate_next(project, reviewer).label.startswith("tuesday")
    change_settings(project, {"human_review": {"weekly_budget": 100}})
    assert sample_within_weekly_budget(live_run(project, "wednesday")) is None


def test_live_answers_are_named_by_their_trace_ids(project):
    run = live_run(project, "monday")
    load(run, row("monday-1", "ann", 3), row("monday-1", "bo", 4))
    assert [each["case_id"] for each in rating_rows(project, run)[0]] == ["monday-1"] * 2


def test_an_erased_answer_is_never_queued_but_an_earlier_sheet_keeps_its_levels(project, run):
    erased = run.results.first()
    Trace.objects.filter(pk=erased.trace_id).update(erased=True)
    draw_sample(run)
    with pytest.raises(UserError):
        queue_by_hand(erased)
    load(run, row("c1", "ann", 3, "Their address is wrong"))
    assert {item.label for item in ReviewItem.objects.waiting()} == {"c2", "c3", "c4"}
    [exported] = rating_rows(project)[0]
    assert exported["accuracy"] == 3
    assert "address" not in exported["note"]
