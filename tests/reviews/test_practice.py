import pytest
from playwright.sync_api import expect

from reviews.blindness import has_seen
from reviews.items import queue_by_hand
from reviews.models import Rating, ReviewItem
from reviews.practice import next_exercise
from reviews.ratings import adjudicate
from reviews.report import report_on
from tests.factories import client_for, url
from tests.reviews.people import item_of, levels, load, posted, row


@pytest.fixture
def ruled(run, lead):
    """c1 and c2 have rulings, and c4 waits in the queue."""
    load(run, *(row(case, name, 3, "A reviewer’s note.") for case in ("c1", "c2", "c3") for name in ("ann", "bo")))
    for label in ("c2", "c1"):
        adjudicate(item_of(label), lead, levels(2, safety=5), "The lead’s reason.")
    queue_by_hand(run.results.get(version__case__case_id="c4"))
    return run


def test_a_newcomer_sees_each_ruling_only_after_rating_and_moves_no_figure(project, ruled, reviewer):
    client, before = client_for(reviewer), report_on(ruled, 0.6)
    for number, label in enumerate(["c1", "c2"], 1):
        page = client.post(url("reviews:next", project), follow=True).text
        assert f"Practice {number} of 2" in page
        assert "The lead’s reason." not in page
        page = client.post(url("reviews:practise", project, item_of(label).pk), posted(2)).text
        assert "match the ruling: 4 of 5" in page
        assert "The lead’s reason." in page
        assert "A reviewer’s note." not in page
        assert has_seen(reviewer, item_of(label).trace_id)
    assert client.post(url("reviews:next", project), follow=True).context["item"].label == "c4"
    assert report_on(ruled, 0.6) == before


def test_only_the_item_that_is_due_shows_its_ruling(project, ruled, reviewer):
    for label, sent in [("c2", posted(2)), ("c3", posted(2)), ("c1", {})]:
        page = client_for(reviewer).post(url("reviews:practise", project, item_of(label).pk), sent)
        assert "The lead’s reason." not in page.text


def test_an_answer_that_waits_for_a_rating_is_no_practice(project, ruled, reviewer):
    ReviewItem.objects.filter(label="c1").update(wanted=3, status=ReviewItem.Status.QUEUED)
    assert next_exercise(project, reviewer).item.label == "c2"


def test_leads_and_people_who_have_rated_do_not_practise(project, ruled, lead, reviewer):
    load(ruled, row("c3", "reviewer", 3))
    assert next_exercise(project, lead) is next_exercise(project, reviewer) is None


def test_with_no_rulings_a_newcomer_rates_at_once(project, run, reviewer):
    queue_by_hand(run.results.first())
    assert client_for(reviewer).post(url("reviews:next", project), follow=True).context["form"].rows()
    assert reviewer.assignments.exists()


def test_practice_and_then_rating_by_keyboard(page_for, project, ruled, reviewer):
    page = page_for(reviewer, url("reviews:rate", project))
    for shown in ["Practice 1 of 2", "Practice 2 of 2", "0 rated today"]:
        expect(page.get_by_text(shown)).to_be_visible()
        expect(page.locator(".dimension.current")).to_be_focused()
        page.keyboard.type("22224")
        page.keyboard.press("Enter")
        if "Practice" in shown:
            expect(page.get_by_text("match the ruling: 4 of 5")).to_be_visible()
            page.keyboard.press("Enter")
    expect(page.get_by_text("All done")).to_be_visible()
    assert [rating.item.label for rating in Rating.objects.filter(reviewer=reviewer)] == ["c4"]
