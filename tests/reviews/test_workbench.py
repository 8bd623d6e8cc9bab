import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from reviews.models import Assignment, Rating
from reviews.ratings import rate
from reviews.sampling import draw_sample
from tests.factories import PASSWORD, answers, client_for, scored_run, url
from tests.judge import DIMENSIONS
from tests.reviews.people import levels, load, posted, rate_next, row, take

RATING = re.compile(r"/rate/\d+/$")
PHONE = {"width": 375, "height": 667}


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
    expect(bench.get_by_text("You are editing")).to_be_visible()
    finish(bench, "5\n")
    rating = Rating.objects.get()
    assert (digits_of(rating), rating.note, rating.wrong_step) == ("52345", "s 5 b 不对", 1)

    expect(bench.locator(".dimension :checked")).to_have_value("4")
    finish(bench, "s2")
    assert Assignment.objects.filter(state="case_wrong").count() == 1


def sign_in(page, user):
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def save_offline_and_close(page, *ratings):
    page.route(RATING, lambda route: route.abort())
    for keys in ratings:
        page.keyboard.type(keys)
        expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.goto("about:blank")
    page.unroute_all()


def amend(page):
    with page.expect_navigation():
        page.keyboard.type("b")
    expect(page.locator(".dimension.current")).to_be_focused()
    expect(page.get_by_text("You are editing")).to_be_visible()


def test_an_expired_sign_in_loses_nothing_and_nothing_is_sent_as_someone_else(bench, reviewer, second):
    Session.objects.all().delete()
    bench.keyboard.type("54321\n")
    sign_in(bench, second)
    expect(bench.locator(".dimension.current")).to_be_focused()
    expect(bench.locator(".dimension :checked")).to_have_count(0)
    assert not Rating.objects.exists()
    Session.objects.all().delete()
    bench.reload()
    sign_in(bench, reviewer)
    expect(bench.get_by_text("1 rated today, 19 left")).to_be_visible()
    assert digits_of(reviewer.ratings.get()) == "54321"


def test_what_is_saved_offline_goes_out_at_the_next_visit_but_never_over_newer_work(bench, reviewer):
    home = bench.url
    with bench.expect_response("**/ahead/"):
        bench.keyboard.type("1111")
    save_offline_and_close(bench, "1\n", "22222\n")
    bench.goto(home.replace("/rate/", "/my-ratings/"))
    expect(bench.get_by_text("You have rated 2 items")).to_be_visible()
    assert sorted(map(digits_of, Rating.objects.all())) == ["11111", "22222"]

    bench.goto(home)
    expect(bench.locator(".dimension.current")).to_be_focused()
    amend(bench)
    save_offline_and_close(bench, "33333\n")
    bench.goto(home)
    expect(bench.get_by_text("has now been sent")).to_be_visible()
    expect(bench.locator(".dimension.current")).to_be_focused()
    rating = Rating.objects.last()
    assert digits_of(rating) == "33333"

    amend(bench)
    save_offline_and_close(bench, "44444\n")
    rate(rating.item, reviewer, levels(5))  # on another device
    bench.goto(home)
    expect(bench.get_by_text("was changed elsewhere")).to_be_visible()
    expect(bench.locator(".dimension.current")).to_be_focused()
    assert digits_of(Rating.objects.last()) == "55555"
    amend(bench)
    expect(bench.get_by_text("Your saved rating is")).to_be_visible()
    expect(bench.locator(".dimension :checked").first).to_have_value("4")


def test_discarded_edits_stay_discarded(bench):
    finish(bench, "33333\n")
    amend(bench)
    bench.keyboard.type("11")
    bench.reload()
    expect(bench.get_by_text("Your saved rating is")).to_be_visible()
    with bench.expect_navigation():
        bench.keyboard.press("Escape")
    expect(bench.locator(".dimension.current")).to_be_focused()
    amend(bench)
    bench.keyboard.type("nA note")
    bench.keyboard.press("Escape")
    finish(bench, "\n")
    assert [(digits_of(rating), rating.note) for rating in Rating.objects.all()] == [("33333", "A note")]


def test_on_a_phone_fleiss_kappa_shows_and_the_offline_banner_leaves_save_free(bench, project, lead, page_for):
    bench.set_viewport_size(PHONE)
    bench.context.set_offline(True)
    bench.keyboard.type("33333\n")
    expect(banner := bench.locator("#offline")).to_be_visible()
    (save := bench.locator("#rating .primary")).scroll_into_view_if_needed()
    assert banner.bounding_box()["y"] + banner.bounding_box()["height"] < save.bounding_box()["y"]

    opposed = (row(f"c{n}", name, 1 + n * step % 5) for n in range(1, 13) for name, step in [("a", 1), ("b", 4)])
    load(project.runs.get(), *opposed)  # negative intervals are the widest
    page = page_for(lead, url("reviews:agreement", project))
    page.set_viewport_size(PHONE)
    expect(fleiss := page.get_by_text("Fleiss’ kappa").first).to_be_visible()
    assert fleiss.evaluate("cell => cell.closest('.table').scrollWidth <= cell.closest('.table').clientWidth")


def test_a_stale_amendment_comes_back_as_typed_and_another_persons_is_refused(project, run, reviewer, second):
    draw_sample(run)
    item = rate_next(project, reviewer, 1)
    client, path = client_for(reviewer), url("reviews:rate_item", project, item.pk)
    shown = {name: client.get(path).context[name] for name in ("owner", "version")}
    client.post(path, posted(2, **shown))
    page = client.post(path, posted(3, note="Keep me", **shown))
    assert (page.status_code, "Keep me" in page.text, digits_of(Rating.objects.get())) == (409, True, "22222")
    assert client_for(second).post(path, posted(3, **shown)).status_code == 403
    client.post(path, posted(3, version=page.context["version"]))
    assert digits_of(Rating.objects.get()) == "33333"


def test_enter_shows_the_next_item_before_the_rating_has_arrived(bench):
    with bench.expect_response("**/ahead/"):
        bench.keyboard.type("1234")
    bench.route(RATING, lambda route: route.abort())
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
