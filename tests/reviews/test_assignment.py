from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import product
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from evalhub.core.messages import UserError
from evalhub.models import Role
from evalhub.projects.projects import change_settings
from reviews.agreement import agreement_of
from reviews.assignment import State, claim, reassign, renew, reserve, skip, skipped_by_all
from reviews.batches import close_batch, participants_in, with_progress
from reviews.exports import rating_rows
from reviews.items import queue_by_hand, requeue, stop_waiting
from reviews.models import Assignment, Rating
from reviews.ratings import rate
from reviews.sampling import draw_sample
from tests.factories import answers, client_for, member, scored_run, url
from tests.reviews.people import levels, posted, rate_next, take

pytestmark = pytest.mark.database_engine


def lapse():
    Assignment.objects.update(held_until=timezone.now() - timedelta(seconds=1))


def at_once(work, users):
    barrier = Barrier(len(users))

    def one(user):
        barrier.wait()
        try:
            return work(user)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(users)) as pool:
        return list(pool.map(one, users))


@pytest.fixture
def item(run):
    return queue_by_hand(run.results.first())


def test_ten_reviewers_at_once_get_exactly_two_assignments(transactional_db, project):
    item = queue_by_hand(scored_run(project, answers(5)).results.get())
    users = [member(project, f"r{n}", Role.REVIEWER) for n in range(10)]
    assert at_once(lambda user: claim(project, user), users).count(item.pk) == 2
    holder = item.assignments.first().reviewer
    at_once(lambda user: rate(item, user, levels(3)), [holder] * 4)
    assert Rating.objects.count() == 1


def test_an_item_with_one_rating_comes_first(project, run, reviewer, second):
    last = draw_sample(run).members.last().item
    rate(last, reviewer, levels(3))
    assert take(project, second) == last
    assert take(project, reviewer) != last


def test_held_items_are_reserved_not_done(project, item, reviewer, second, lead):
    assert take(project, reviewer) == take(project, second) == take(project, reviewer) == item
    assert take(project, lead) is None
    page = client_for(lead).get(url("reviews:rate", project)).text
    assert "Reserved by others" in page
    assert "All done" not in page


def test_a_lapsed_hold_frees_its_place_and_its_late_rating_is_kept(project, item, reviewer, second, lead):
    take(project, reviewer)
    lapse()
    assert take(project, second) == take(project, lead) == item
    renew(item, reviewer)
    assert take(project, reviewer) is None
    with pytest.raises(UserError, match="Other reviewers took"):
        rate(item, member(project, "never-given-it", Role.REVIEWER), levels(3))
    for user in (reviewer, second, lead):
        rate(item, user, levels(3))
    assert item.ratings.count() == 3


def test_a_late_rating_counts_while_there_is_room(project, item, reviewer):
    take(project, reviewer)
    lapse()
    rate(item, reviewer, levels(3))
    assert item.ratings.count() == 1
    assert not item.assignments.exists()


def test_cannot_tell_passes_the_item_on(project, item, reviewer, second, lead):
    skip(take(project, reviewer), reviewer, State.CANNOT_TELL)
    assert take(project, reviewer) is None
    assert take(project, second) == take(project, lead) == item


def test_a_wrong_case_waits_for_the_lead(project, item, reviewer, second, lead):
    skip(take(project, reviewer), reviewer, State.CASE_WRONG, "The order number is missing.")
    assert take(project, second) is None
    assert "The order number is missing." in client_for(lead).get(url("reviews:item", project, item.pk)).text
    requeue(item)
    assert take(project, second) == take(project, reviewer) == item


def test_only_the_named_are_offered_a_batch_until_it_is_reassigned(project, run, reviewer, second, lead):
    batch = draw_sample(run)
    batch.reviewers.set([reviewer, lead])
    held = reserve(batch, reviewer)
    assert take(project, second) is None
    reassign(batch, reviewer, second)
    assert set(second.assignments.values_list("item", flat=True)) == set(held)
    assert take(project, reviewer) is None


def test_whoever_hands_over_to_nobody_in_particular_is_no_longer_named(project, run, reviewer, second):
    batch = draw_sample(run)
    batch.reviewers.set([reviewer, second])
    reserve(batch, reviewer)
    reassign(batch, reviewer, None)
    assert (take(project, reviewer), list(batch.reviewers.all())) == (None, [second])
    reassign(batch, second, None)
    assert take(project, reviewer) is None


def test_dropped_items_leave_nothing_outstanding(project, run):
    batch = draw_sample(run)
    stop_waiting(project, batch.served_items.all())
    assert with_progress(project.review_batches.all()).get().outstanding == 0


def test_the_lead_sees_who_is_behind_and_their_pace(project, large_run, reviewer, second):
    batch = draw_sample(large_run)
    batch.reviewers.set([reviewer, second])
    for seconds in (10, 20, 30, 40, 500):
        rate_next(project, reviewer, seconds=seconds)
    seen = [(worker.rated, worker.median_seconds, worker.behind) for worker in participants_in(batch)]
    assert seen == [(5, 30, False), (0, None, True)]


def test_a_team_of_one_rates_and_is_told_what_needs_another(project, run, lead):
    draw_sample(run)
    for _ in range(4):
        rate_next(project, lead)
    client = client_for(lead)
    assert "4 items that you rated need a second reviewer" in client.get(url("reviews:rate", project)).text
    client.post(url("reviews:stop_waiting", project))
    assert project.review_items.complete().count() == 4


@pytest.mark.parametrize("how", ["stop waiting", "reassign", "close"])
def test_a_rating_in_progress_outlives_what_the_lead_does(project, run, reviewer, second, lead, how):
    batch = draw_sample(run)
    item = rate_next(project, reviewer)
    assert take(project, second) == item
    action, client = {"action": how, "leaving": second.pk, "taking": lead.pk}, client_for(second)
    client_for(lead).post(url("reviews:stop_waiting", project) if " " in how else batch.get_absolute_url(), action)
    assert how == "reassign" or client.get(url("reviews:rate", project)).context["item"] == item
    client.post(url("reviews:rate_item", project, item.pk), posted(2))
    assert [rating.reviewer for rating in item.ratings.all()] == [reviewer, second]


def test_stop_waiting_leaves_what_was_begun_after_its_page_was_shown(project, run, reviewer, lead):
    draw_sample(run)
    counted, later = rate_next(project, reviewer), rate_next(project, reviewer)
    client_for(lead).post(url("reviews:stop_waiting", project), {"items": f"{counted.pk} "})
    assert list(project.review_items.begun()) == [later]


@pytest.mark.parametrize("how", ["draw again", "close, then draw", "the batch's button"])
def test_a_third_reviewer_is_offered_items_that_two_have_finished(project, run, reviewer, second, lead, how):
    batch = draw_sample(run)
    batch.reviewers.set([reviewer, second])
    for user, level in product([reviewer, second], [1, 2, 4, 5]):
        rate_next(project, user, level)
    third = member(project, "third", Role.REVIEWER)
    change_settings(project, {"human_review": {"min_reviewers": 3}})
    if how == "close, then draw":
        close_batch(batch)
    path = batch.get_absolute_url() if "button" in how else url("reviews:sample", project, run.pk)
    client_for(lead).post(path, {"action": "more"})

    assert (agreement_of(run.rubric)["accuracy"].n, rating_rows(project)[1]) == (4, 0)  # nothing is hidden again
    assert take(project, reviewer) is None
    for _ in range(4):
        rate_next(project, third)
    assert take(project, lead) is None
    assert [pair.n for pair in agreement_of(run.rubric)["accuracy"].pairs] == [4, 4, 4]


@pytest.mark.parametrize("named", [True, False])
def test_an_item_that_everyone_skipped_is_listed_with_the_notes(project, run, reviewer, second, lead, named):
    draw_sample(run).reviewers.set([reviewer, second] if named else [])
    skip(item := take(project, reviewer), reviewer, State.CANNOT_TELL, "Which order?")
    assert not skipped_by_all(project)
    skip(take(project, second), second, State.CANNOT_TELL, "看不懂")
    client = client_for(lead)
    for path in url("reviews:batches", project), item.get_absolute_url():
        assert all(note in client.get(path).text for note in ["Which order?", "看不懂"])
    client.post(url("reviews:answer_flag", project, item.pk))
    assert not skipped_by_all(project)
    assert item.pk in reserve(item.batch, reviewer)
