import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from reviews.models import Assignment, Rating
from reviews.sampling import draw_sample
from tests.factories import PASSWORD, answers, client_for, scored_run, url
from tests.judge import DIMENSIONS
from tests.reviews.people import posted, take


@pytest.fixture
def bench(page_for, project, reviewer):
    draw_sample(scored_run(project, answers(*[5] * 20)))
    page = page_for(reviewer, url("reviews:rate", project))
    expect(page.locator(".dimension.current")).to_be_focused()
    return page


def on_show(page):
    return page.locator("#rating header code").inner_text()


def finish(page, keys):
    """Press the keys, and wait for the bench to move on."""
    before = page.locator("#rating").get_attribute("action")
    page.keyboard.type(keys)
    expect(page.locator(f'#rating[action="{before}"]')).to_have_count(0)


def digits_of(rating):
    return "".join(str(rating.levels[name]) for name in DIMENSIONS)


def test_twenty_items_by_keyboard_through_a_reload_and_a_dropped_connection(bench):
    typed = {}
    for n in range(20):
        digits = typed[on_show(bench)] = "".join(str(1 + (n + place) % 5) for place in range(5))
        bench.keyboard.type(digits[:3])
        if n == 5:
            bench.reload()
            expect(bench.locator(".dimension.current")).to_contain_text("Format")
        if n == 10:
            bench.context.set_offline(True)
            bench.keyboard.type(f"{digits[3:]}\n")
            expect(bench.get_by_text("The server cannot be reached")).to_be_visible()
            bench.context.set_offline(False)
            expect(bench.get_by_text("11 rated today, 9 left")).to_be_visible()
        else:
            finish(bench, f"{digits[3:]}\n")
    expect(bench.get_by_text("All done")).to_be_visible()
    assert {rating.item.label: digits_of(rating) for rating in Rating.objects.all()} == typed


def test_notes_steps_amending_and_skipping(bench):
    expect(bench.get_by_role("button", name="Save")).to_be_in_viewport()
    bench.keyboard.type("12\n")  # too early: nothing is sent
    bench.locator(".dimension.current").dispatch_event("keydown", {"key": "5", "isComposing": True})
    bench.keyboard.type("mn")
    bench.keyboard.type("s 5 b 不对")
    bench.keyboard.press("Escape")
    finish(bench, "345\n")

    with bench.expect_navigation():
        bench.keyboard.type("4b")
    expect(bench.get_by_text("You are amending")).to_be_visible()
    finish(bench, "5\n")
    rating = Rating.objects.get()
    assert (digits_of(rating), rating.note, rating.wrong_step) == ("52345", "s 5 b 不对", 1)

    expect(bench.locator(".dimension :checked")).to_have_value("4")
    finish(bench, "s2")
    assert Assignment.objects.filter(state="case_wrong").count() == 1


def test_an_expired_sign_in_loses_nothing(bench, reviewer):
    Session.objects.all().delete()
    bench.keyboard.type("54321\n")
    bench.get_by_label("Username").fill(reviewer.username)
    bench.get_by_label("Password").fill(PASSWORD)
    bench.get_by_role("button", name="Sign in").click()
    expect(bench.locator(".dimension :checked")).to_have_count(5)
    finish(bench, "\n")
    assert digits_of(Rating.objects.get()) == "54321"


def test_enter_shows_the_next_item_before_the_rating_has_arrived(bench):
    with bench.expect_response("**/ahead/"):
        bench.keyboard.type("1234")
    bench.route(re.compile(r"/rate/\d+/$"), lambda route: route.abort())
    finish(bench, "5\n")
    expect(bench.get_by_text("The server cannot be reached")).to_be_visible()
    assert not Rating.objects.exists()
    bench.unroute_all()
    expect(bench.get_by_text("The server cannot be reached")).to_be_hidden()
    assert digits_of(Rating.objects.get()) == "12345"


def test_a_double_submit_stores_one_rating(project, run, reviewer):
    draw_sample(run)
    client, path = client_for(reviewer), url("reviews:rate_item", project, take(project, reviewer).pk)
    client.post(path, posted(3))
    client.post(path, posted(3))
    assert (Rating.objects.count(), Assignment.objects.count()) == (1, 1)


def test_a_half_filled_form_comes_back_as_it_was(project, run, reviewer):
    draw_sample(run)
    path = url("reviews:rate_item", project, take(project, reviewer).pk)
    page = client_for(reviewer).post(path, posted(3, level_4=7, note="Keep me"))
    assert (page.status_code, page.text.count(" checked"), Rating.objects.count()) == (400, 4, 0)
    assert "Keep me" in page.text
