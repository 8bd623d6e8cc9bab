from itertools import product

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.common.conflicts import version_of
from evalhub.core.messages import UserError
from evalhub.core.tables.writer import write_table
from evalhub.projects.projects import change_settings
from evalhub.runs.states import pin_baseline
from reviews.agreement import agreement_of, current_rubric, low_kappas
from reviews.calibration import open_round, revise_rubric
from reviews.estimates import human_verdicts
from reviews.periodic import run_periodic
from reviews.ratings import rate
from reviews.sheets import sheet_rows
from tests.factories import JUDGED, answers, client_for, scored, scored_run, url
from tests.reviews.people import levels, load, posted, row


def disagree(run, count):
    """Two people who disagree on accuracy alone, most of all on every third case."""
    rows = [
        f"c{n},{name},{accuracy},{1 + n % 5},{1 + n % 5},{1 + n % 5},{1 + n % 5},Note of {name}"
        for n in range(1, count + 1)
        for name, accuracy in [("ann", 2 + n % 2), ("bo", 3 - n % 2 if n % 3 else 5)]
    ]
    load(run, *rows)


@pytest.fixture
def round(large_run):
    disagree(large_run, 30)
    return open_round(large_run.rubric)


def form_on(client, round):
    [form] = client.get(round.get_absolute_url()).context["forms"]
    return {field.html_name: field.value() for field in form} | {"d0-version": ".".join(form._versions)}


def reworded(round):
    return [round.rubric.criteria[0].model_copy(update={"examples": ["A wrong date is a 2."]})]


def test_a_round_shows_reviewers_the_most_argued_items_and_no_judge(project, round, reviewer):
    assert round.dimensions == ["accuracy"]
    assert {item.label for item in round.items.all()} == {f"c{n}" for n in range(3, 31, 3)}
    assert open_round(round.rubric) == round
    page = client_for(reviewer).get(url("reviews:read_round", project, round.pk)).text
    assert "Note of bo" in page
    assert "Scripted." not in page
    assert "Save the new rubric" not in page


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_round_on_a_suites_own_rubric_leaves_the_projects_alone(project, judge, is_stored):
    dimensions = project.config.as_table(project.config.dimensions)
    dimensions["accuracy"]["description"] = "Doses are right."
    settings = JUDGED | {"suites": {"medical": {"dimensions": dimensions}}}
    before = change_settings(project, settings if is_stored else {}).dimensions
    run = scored_run(project, answers(*[5] * 30), config=settings, suite="medical")
    disagree(run, 30)
    round = open_round(run.rubric)
    revise_rubric(round, reworded(round))

    project.refresh_from_db()
    assert project.config.dimensions == before
    assert [d.criterion for d in project.config.for_suite("medical").dimensions] == round.new_rubric.criteria
    assert round.new_rubric.criteria[0].examples == ["A wrong date is a 2."]


def test_sharpening_makes_a_rubric_and_rescores_the_baseline(project, large_run, round, lead):
    pin_baseline(large_run)
    client = client_for(lead)
    untouched = form_on(client, round)
    assert "Nothing has changed" in client.post(round.get_absolute_url(), untouched).text
    client.post(round.get_absolute_url(), untouched | {"d0-anchor_3": "One date or sum is wrong."})

    project.refresh_from_db()
    round.refresh_from_db()
    assert project.config.dimensions[0].anchors[3] == "One date or sum is wrong."
    assert [(d.weight, d.floor) for d in project.config.dimensions] == [
        (d.weight, d.floor) for d in large_run.config.dimensions
    ]
    assert current_rubric(project) == round.new_rubric != round.rubric
    assert low_kappas(project) == []

    rescored = scored(large_run.rescores.get())
    run_periodic()
    assert (project.suites.get().baseline, rescored.rubric) == (rescored, round.new_rubric)


def test_the_new_kappa_is_measured_on_fresh_items_alone(project, round, reviewer, second, lead):
    revise_rubric(round, reworded(round))
    members = list(round.batch.members.all())
    assert {m.item.label for m in members if m.stratum == "fresh"} == {f"c{n}" for n in range(31, 61)}
    for member in members:
        for user in (reviewer, second):
            rate(member.item, user, levels(1 + member.position % 5))
    assert len(members) == 40
    assert agreement_of(round.new_rubric)["accuracy"].n == 30
    assert "Agree enough" in client_for(lead).get(round.get_absolute_url()).text
    with pytest.raises(UserError, match="already"):
        revise_rubric(round, reworded(round))


def test_a_round_with_no_unrated_answers_says_so_first_and_takes_a_later_runs(project, judge, lead, reviewer, second):
    run, client = scored_run(project, answers(*[5] * 30), config=JUDGED), client_for(lead)
    disagree(run, 30)
    assert "Available now: 0." in client.get(url("reviews:agreement", project)).text
    round = open_round(run.rubric)
    path = round.get_absolute_url()
    assert "Available now: 0." in client.get(path).text
    revise_rubric(round, reworded(round))
    assert "Run the suite again, then" in client.post(path, {"action": "add"}, follow=True).text
    [(before, _)] = client.get(path).context["changes"]

    later = scored_run(project, answers(*[5] * 30), config=run.config.chosen())  # the same answers, and the old rubric
    assert "rated with the old level descriptions" in client.get(url("reviews:sample", project, later.pk)).text
    client.post(path, {"action": "add"})
    for member in round.batch.members.all():
        for user in (reviewer, second):
            rate(member.item, user, levels(1 + member.position % 5))
    load(later, *(row("c1", name, 3) for name in "ab"))
    [(still, after)] = client.get(path).context["changes"]
    assert (still, after.found.n, after.found.weighted_kappa.value) == (before, 20, 1)  # without the ten discussed


@pytest.mark.parametrize("target", ["round", "run"])
def test_a_round_can_be_rated_by_sheet(project, large_run, round, lead, reviewer, api, target):
    revise_rubric(round, reworded(round))
    client = client_for(lead)
    assert "Reserve items and download" in client.get(round.batch.get_absolute_url()).text
    asked = {"reviewer": "ann", "format": "csv", "limit": 1}
    sheet = api.post(f"/api/v1/runs/{large_run.pk}/sheet", asked, content_type="application/json")
    assert b"A wrong date is a 2." in sheet.getvalue()
    rows = [each | levels(4) for each in sheet_rows(round.batch, reviewer)]
    path = (
        url("reviews:import", project, large_run.pk)
        if target == "run"
        else url("reviews:round_import", project, round.pk)
    )

    def upload(rows):
        return client.post(path, {"file": SimpleUploadedFile("a.csv", b"".join(write_table(rows, "csv")))})

    assert "not in the calibration round" in upload([rows[0], rows[1] | {"case_id": "c1"}]).text
    upload(rows)
    assert [rating.item.rubric_id for rating in reviewer.ratings.all()] == [round.new_rubric_id] * 40


def test_a_ruling_on_a_discussed_item_moves_its_runs_estimate(project, large_run, round, lead, reviewer, second):
    revise_rubric(round, reworded(round))
    discussed, *_, fresh = (member.item for member in round.batch.members.all())
    for item, (user, level) in product([discussed, fresh], [(reviewer, 1), (second, 5)]):
        rate(item, user, levels(level))
    client = client_for(lead)
    assert discussed.get_absolute_url() in client.get(round.get_absolute_url()).text
    client.post(discussed.get_absolute_url(), posted(5, version=version_of(None)))
    assert (
        "Keep me" in client.post(discussed.get_absolute_url(), posted(1, note="Keep me", version=version_of(None))).text
    )
    assert human_verdicts(large_run)[discussed.trace_id] == (1, True)
    assert "will count in an estimate only after" in client.get(fresh.get_absolute_url()).text


def test_an_edit_under_settings_becomes_part_of_the_rounds_rubric(project, large_run, round, lead, reviewer):
    pin_baseline(large_run)
    client, path = client_for(lead), round.get_absolute_url()
    stale = form_on(client, round)
    change_settings(project, {"dimensions": {"accuracy": {"description": "Edited."}, "tone": 1}})
    assert "someone changed this data" in client.post(path, stale | {"d0-anchor_3": "Typed."}).text
    client.post(path, form_on(client, round))
    round.refresh_from_db()
    assert round.new_rubric.criteria[0].description == "Edited."
    assert large_run.rescores.get().rubric == round.new_rubric
    rate(round.batch.members.first().item, reviewer, {"accuracy": 3, "tone": 4})
    assert client.get(path).context["changes"]


@pytest.mark.parametrize("sharpened", [False, True])
def test_a_round_can_be_cancelled(project, round, lead, sharpened):
    if sharpened:
        revise_rubric(round, reworded(round))
    else:
        change_settings(project, {"dimensions": {"tone": 1}})
        with pytest.raises(UserError, match="Cancel the round"):
            revise_rubric(round, [])
    page = client_for(lead).post(round.get_absolute_url(), {"action": "cancel"}, follow=True).text
    assert "Start a calibration round" in page
    assert not project.review_items.waiting()
