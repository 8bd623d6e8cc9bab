"""Flags, and leaving a person's ratings out."""

import pytest
from django.utils import translation

from evalhub.failures.occurrences import tagged_shares, tags_of
from evalhub.models import Role
from evalhub.monitoring.alerting.people import check_agreement
from evalhub.monitoring.report_page import report_page
from reviews.assignment import rateable_by
from reviews.batches import close_batch
from reviews.budgets import seconds_per_rating
from reviews.exclusions import exclude, find_reviewer, include
from reviews.exports import rating_rows
from reviews.models import Rating, ReviewItem, StoredEstimate
from reviews.report import report_on
from reviews.reviewers import side_by_side_rows
from reviews.sampling import draw_sample
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import prefer
from reviews.tags import type_named
from tests.factories import client_for, member, url
from tests.reviews.people import load, rate_next, row
from tests.reviews.test_side_by_side import runs_of, summary
from tests.shared import shared

NOTICE = "Ratings left out: "
TRUE = [1, 4, 5, 5, 4] * 12


def rows(name, levels):
    return [row(f"c{n}", name, level) for n, level in enumerate(levels, 1)]


def figures(run):
    return report_on(run, 0.6).model_dump(exclude={"reviewers", "excluded"}), StoredEstimate.objects.get(run=run).score


@pytest.fixture
def rated(large_run):
    load(large_run, *rows("ann", TRUE), *rows("bo", [2, *TRUE[1:]]))
    return large_run


def test_the_command_flags_a_reviewer_who_gives_one_level_and_leaves_them_out(evalhub, replay, tmp_path):
    folder = shared("data/empathy")
    replay("data/empathy/judge-replies.jsonl")
    config = ["--config", folder / "evalhub.toml"]
    evalhub("run", "--cases", folder / "cases.jsonl", "--traces", folder / "traces.jsonl", "--name", "e", *config)
    lines = (folder / "ratings.csv").read_text().splitlines()
    lines += [f"{line.split(',')[0]},Lazy,4,4,4,4,4,4" for line in lines if "expert1" in line]
    (tmp_path / "all.csv").write_text("\n".join(lines))
    evalhub("import", "ratings", tmp_path / "all.csv", "--run", "e", *config)

    assert evalhub.json("review", "exclude", "lazy", *config) == {"reviewer": "Lazy", "excluded": True}
    found = evalhub.json("review", "agreement", "e", *config)
    assert [(each["name"], each["n"], each["flags"]) for each in found["reviewers"]] == [
        ("Lazy", 50, ["one_level", "chance"]),
        *((f"expert{n}", 50, []) for n in (1, 2, 3)),
    ]
    said = evalhub("review", "agreement", "e", *config).stdout
    assert "50 by Lazy" in said
    assert "Score      0.549" in said


def test_excluding_gives_the_figures_without_them_and_including_restores_the_others(project, rated):
    without = figures(rated)
    load(rated, *rows("lazy", [4] * 60))
    with_them, lazy = figures(rated), find_reviewer(project, "LAZY")
    assert with_them != without

    exclude(project, lazy)
    assert figures(rated) == without
    assert not ReviewItem.objects.waiting().exists()
    assert not ReviewItem.objects.to_adjudicate().exists()
    assert {each["reviewer"] for each in rating_rows(project, rated)[0] if each.get("excluded")} == {"lazy"}
    assert load(rated, row("c1", "lazy", 4, "A later note.")).changed == 1
    assert figures(rated) == without

    include(project, lazy)
    assert figures(rated) == with_them


def test_every_page_with_peoples_figures_says_that_some_are_left_out(project, rated, lead):
    failure, client = type_named(project, "Rude"), client_for(lead)
    failure.ratings.add(Rating.objects.filter(reviewer__username="bo").first())
    pages = [url(name, project) for name in ("reviews:agreement", "failure_types", "notes")]
    pages += [
        url(name, project, rated.pk) for name in ("run", "reviews:run_agreement", "reviews:judges", "reviews:sample")
    ]
    pages += [url("failure_type", project, failure.pk)]
    for action, is_said in [("exclude", True), ("include", False)]:
        client.post(url("reviews:exclusion", project), {"reviewer": "bo", "action": action})
        assert [page for page in pages if (NOTICE in client.get(page).text) != is_said] == []
        with translation.override("en"):
            assert (NOTICE in report_page(rated, None).html) == is_said
        assert tags_of(failure).count() == tagged_shares(failure, project.runs.all())[0].found == (not is_said)


def test_an_alert_on_agreement_ends_without_the_reviewer_who_caused_it(project, rated):
    load(rated, *rows("lazy", [4] * 60))
    check_agreement(project)
    assert project.alerts.filter(kind="low_kappa", ended_at=None).exists()
    exclude(project, find_reviewer(project, "lazy"))
    check_agreement(project)
    assert not project.alerts.filter(kind="low_kappa", ended_at=None).exists()


@pytest.mark.parametrize("is_open", [True, False])
def test_only_an_open_batch_asks_someone_else(project, run, reviewer, second, is_open):
    batch = draw_sample(run, budget=4)
    for user in [reviewer, second] * 4:
        rate_next(project, user)
    if not is_open:
        close_batch(batch)
    exclude(project, second)
    assert rateable_by(project, member(project, "third", Role.REVIEWER)).count() == (4 if is_open else 0)
    assert not rateable_by(project, second).exists()
    assert not ReviewItem.objects.incomplete().exists()  # their ratings have been shown
    assert "You get no new items" in client_for(second).get(url("reviews:rate", project)).text


def test_without_the_only_reviewer_there_is_no_estimate_and_their_row_stays(project, run):
    project.config = project.config.overlaid({"human_review": {"min_reviewers": 1}})
    project.save()
    run.refresh_from_db()
    load(run, *rows("ann", [1, 2, 4, 5]))
    exclude(project, ann := find_reviewer(project, "ann"))
    report = report_on(run, 0.6)
    assert (report.estimate, StoredEstimate.objects.get().score, report.withheld) == (None, None, 0)
    assert [(each.name, each.excluded) for each in report.reviewers] == [("ann", True)]
    assert len(list(rating_rows(project, run)[0])) == 4
    include(project, ann)
    assert report_on(run, 0.6).estimate.rated == 4


def test_time_estimates_ignore_flagged_and_excluded_reviewers(project, rated):
    load(rated, *rows("lazy", [4] * 60), *rows("hasty", TRUE))
    for name, seconds in {"ann": 50, "bo": 70, "lazy": 20, "hasty": 1}.items():
        Rating.objects.filter(reviewer__username=name).update(seconds=seconds)
    assert seconds_per_rating(project) == 60
    exclude(project, find_reviewer(project, "bo"))
    assert seconds_per_rating(project) == 50


def test_preferences_are_left_out_too(project, reviewer, second):
    runs = runs_of(project, ["Poor."] * 12, ["Good."] * 12)
    for pair in Pairing(*runs).store():
        prefer(pair, reviewer, "run", seconds=20)
        prefer(pair, second, "base", seconds=1)
    assert [each.flags for each in side_by_side_rows(project)] == [[], ["too_fast"]]
    exclude(project, find_reviewer(project, "second"))
    found = summary(*runs)
    assert (found.human.wins, found.excluded, found.waiting) == (12, 12, 0)
    assert "left out" in found.sentence
    include(project, second)
    assert summary(*runs).human.ties == 12


def test_an_unknown_name_is_refused_with_the_known_ones(rated, api):
    reply = api.post("/api/v1/reviewers/exclude", {"reviewer": "anne"}, content_type="application/json")
    assert reply.status_code >= 400
    assert "ann, bo" in reply.text
