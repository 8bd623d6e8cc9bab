"""Ratings outlive an edit to another dimension."""

import pytest

from evalhub.common.files import rows_as_upload
from evalhub.core.messages import UserError
from evalhub.runs.runs import rescore
from reviews.agreement import agreement_of
from reviews.assignment import claim
from reviews.estimates import Evidence, estimate_of, human_verdicts
from reviews.exports import rating_rows
from reviews.importing import import_ratings
from reviews.items import queue_by_hand
from reviews.models import Rating, ReviewItem
from reviews.ratings import adjudicate, rate
from reviews.report import report_on
from reviews.sampling import ask_for_missing, draw_sample
from reviews.sheets import sheet_rows
from tests.factories import client_for, scored, url
from tests.judge import DIMENSIONS
from tests.reviews.people import item_of, levels, load, row

REWORDED = {"format": {"description": "Tidy."}}


def edited(run, changes, without=None):
    table = {d.name: d.model_dump() | changes.get(d.name, {}) for d in run.config.dimensions if d.name != without}
    return scored(rescore(run, run.config.overlaid({"dimensions": table})))


def rate_all(run, labels, level=3):
    load(run, *(row(label, name, level) for label in labels for name in ("ann", "bo")))


def rate_format(run, labels, level=3):
    rows = (f"{label},{name},{level}" for label in labels for name in ("ann", "cy"))
    return load(run, *rows, header="case_id,reviewer,format")


def labels_of(batch):
    return set(batch.members.values_list("item__label", flat=True))


@pytest.fixture
def sampled(large_run):
    rate_all(large_run, labels := labels_of(draw_sample(large_run, budget=12, seed=1)))
    return large_run, labels


def test_notes_for_the_judges_or_a_removed_dimension_cost_no_rating(sampled):
    run, _ = sampled
    for after in (edited(run, {"format": {"judge_notes": "Be strict."}}), edited(run, {}, without="format")):
        assert (estimate_of(after).rated, estimate_of(after).score.value) == (12, pytest.approx(0.5))
    draw_sample(after, budget=12)
    assert not ReviewItem.objects.waiting().exists()
    assert estimate_of(after).rated == 12


def test_the_same_sample_is_asked_only_for_the_reworded_dimension(project, sampled, reviewer, lead):
    run, labels = sampled
    after = edited(run, REWORDED)
    report = report_on(after, 0.6)
    assert (report.estimate, report.missing_dimensions) == (None, ["format"])
    assert {name: each.n for name, each in agreement_of(after.rubric).items()} == levels(12, format=0)

    client_for(lead).post(url("reviews:sample", project, after.pk), {"missing": "1"})
    batch = after.review_batches.get()
    assert labels_of(batch) == labels
    [sheet] = sheet_rows(batch, lead, 1)
    assert [name for name in DIMENSIONS if sheet[name] is None] == ["format"]
    client = client_for(reviewer)
    context = client.post(url("reviews:next", project), follow=True).context
    [(question, field)] = context["form"].rows()
    client.post(url("reviews:rate_item", project, context["item"].pk), {field.name: 5})
    assert Rating.objects.get(reviewer=reviewer).levels == {question.key: 5} == {"format": 5}

    rate_format(after, labels, 5)
    assert (estimate_of(after).rated, estimate_of(after).score.value) == (12, pytest.approx(0.55))
    assert estimate_of(run).score.value == pytest.approx(0.5)
    with pytest.raises(UserError, match="no rated sample that lacks"):
        ask_for_missing(after)


def test_a_new_draw_from_the_same_strata_keeps_the_earlier_sample(sampled):
    run, labels = sampled
    assert labels <= labels_of(draw_sample(edited(run, REWORDED), budget=20))


def test_answers_picked_by_hand_from_the_earlier_sample_are_no_sample(sampled):
    run, labels = sampled
    rate_format(after := edited(run, REWORDED), sorted(labels)[1:])
    assert estimate_of(after) is None


def test_an_export_has_all_valid_levels_and_imports_back_unchanged(project, run):
    rate_all(run, ["c1", "c2"])
    rate_format(after := edited(run, REWORDED), ["c1"], 5)
    rows = list(rating_rows(project, after)[0])
    assert sorted((each["case_id"], each["reviewer"], each["accuracy"], each["format"]) for each in rows) == [
        ("c1", "ann", 3, 5),
        ("c1", "bo", 3, None),
        ("c1", "cy", None, 5),
        ("c2", "ann", 3, None),
        ("c2", "bo", 3, None),
    ]
    counts = import_ratings(after, rows_as_upload("ratings", rows))
    assert (counts.new, counts.changed, counts.unchanged) == (0, 0, 5)
    with pytest.raises(UserError, match="no level for accuracy"):
        rate_format(after, ["c3"])


def test_a_ruling_outlives_the_edit_and_a_rating_needs_what_is_missing(project, run, lead, reviewer):
    rate_all(run, ["c1", "c2", "c3", "c4"])
    adjudicate(item_of("c4"), lead, levels(5))
    after = edited(run, REWORDED)
    assert Evidence(after).unfinished() == (4, ["format"])
    item = queue_by_hand(after.results.get(version__case__case_id="c4"))
    claim(project, reviewer)
    with pytest.raises(UserError, match="each of these: format"):
        rate(item, reviewer, {"accuracy": 5})
    rate_format(after, ["c4"], 1)
    assert human_verdicts(after) == {item.trace_id: (0.9, True)}
    assert not item_of("c4", rubric=after.rubric).split
