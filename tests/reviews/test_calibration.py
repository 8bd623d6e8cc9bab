import pytest

from evalhub.formats.messages import Refusal
from evalhub.services.projects import change_settings
from evalhub.services.run_states import pin_baseline
from reviews.agreement import agreement_of, current_rubric, low_kappas
from reviews.calibration import open_round, sharpen
from reviews.due import do_what_is_due
from reviews.ratings import rate
from tests.factories import client_for, scored, url
from tests.reviews.people import levels, load


@pytest.fixture
def round(large_run):
    """Two people who disagree on accuracy alone, most of all on every third case."""
    rows = [
        f"c{n},{name},{accuracy},{1 + n % 5},{1 + n % 5},{1 + n % 5},{1 + n % 5},Note of {name}"
        for n in range(1, 31)
        for name, accuracy in [("ann", 2 + n % 2), ("bo", 3 - n % 2 if n % 3 else 5)]
    ]
    load(large_run, *rows)
    return open_round(large_run.rubric)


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


def test_sharpening_makes_a_rubric_and_rescores_the_baseline(project, large_run, round, lead):
    pin_baseline(large_run)
    client = client_for(lead)
    [form] = client.get(round.get_absolute_url()).context["forms"]
    untouched = {field.html_name: field.value() for field in form}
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
    do_what_is_due()
    assert (project.suites.get().baseline, rescored.rubric) == (rescored, round.new_rubric)


def test_the_new_kappa_is_measured_on_fresh_items_alone(project, round, reviewer, second, lead):
    sharpen(round, reworded(round))
    members = list(round.batch.members.all())
    assert {m.item.label for m in members if m.stratum == "fresh"} == {f"c{n}" for n in range(31, 61)}
    for member in members:
        for user in (reviewer, second):
            rate(member.item, user, levels(1 + member.position % 5))
    assert len(members) == 40
    assert agreement_of(round.new_rubric)["accuracy"].n == 30
    assert "Agree enough" in client_for(lead).get(round.get_absolute_url()).text
    with pytest.raises(Refusal, match="already"):
        sharpen(round, reworded(round))


def test_a_round_cannot_undo_a_later_edit_of_the_rubric(project, round):
    change_settings(project, {"dimensions": {"tone": 1}})
    with pytest.raises(Refusal, match="another rubric"):
        sharpen(round, reworded(round))
