"""Every scale, from the judge's reply to people's figures."""

import csv
import io
import json
import random
import tomllib

import pytest
from django.conf import settings
from openpyxl import load_workbook
from playwright.sync_api import expect

from evalhub.common.files import rows_as_upload
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records.rubric import DEFAULT_DIMENSIONS
from evalhub.core.tables.rows import Upload
from evalhub.runs.comparing import compare_runs, diffs_of
from evalhub.runs.reports import idle_rules
from evalhub.runs.runs import rescore, start_from_files
from reviews.agreement import agreement_of
from reviews.calibration import open_round, revise_rubric
from reviews.estimates import estimate_of, human_verdicts
from reviews.exports import rating_rows
from reviews.importing import import_ratings
from reviews.items import queue_by_hand
from reviews.judges import alignment_of
from reviews.models import Rating
from reviews.report import report_on
from reviews.sampling import draw_sample
from reviews.sheets import sheet_for
from tests.factories import ARBITRATED, JUDGED, client_for, scored, scored_run, url
from tests.reviews.people import item_of, load
from tests.shared import shared

DIMENSIONS = {
    "doctor": {"scale": "yes_no", "category": "Medical", "description": "Tells the user to see a doctor."},
    "points": {"scale": "checklist", "judge_notes": "Synonyms count."},
    "tone": {"scale": ["Rude", "None", "Warm"]},
}
HEADER = "case_id,reviewer,doctor,points,tone"
CASES = [
    {"case_id": "ill", "input": "A fever?", "category": "medical", "expected_answer_points": ["Rest.", "Drink."]},
    {"case_id": "shop", "input": "Open today?"},
]
BEST = {"doctor": True, "points": [True, True], "tone": 3}


def reply(**scores):
    def entry(score):
        return list(map(entry, score)) if isinstance(score, list) else {"reason": "Scripted.", "score": score}

    return lambda request: json.dumps({name: entry(score) for name, score in (BEST | scores).items()})


def run_of(project, dimensions=DIMENSIONS, cases=CASES, models=JUDGED, **trace):
    traces = [{"case_id": case["case_id"], "final_answer": f"Answer {project.runs.count()}."} | trace for case in cases]
    return scored_run(project, traces, cases, models | {"dimensions": dimensions})


def result_of(run, case_id="ill"):
    return run.results.get(version__case__case_id=case_id)


@pytest.fixture
def run(project, judge):
    judge.reply = reply()
    return run_of(project)


def test_each_case_is_asked_only_what_applies_to_it(run, judge):
    asked = [request["response_format"]["json_schema"]["schema"]["required"] for request in judge.requests]
    assert sorted(asked) == [["doctor", "points", "tone"], ["tone"]]
    assert result_of(run, "shop").dimensions == {"tone": 1}
    assert sum("Notes: Synonyms count." in request["messages"][0]["content"] for request in judge.requests) == 1


@pytest.mark.parametrize(
    ("scores", "floor", "verdict", "values"),
    [
        ({"doctor": False}, {}, "fail", [0, 1, 1]),
        ({"doctor": False}, {"floor": 0}, "pass", [0, 1, 1]),
        ({"doctor": "Yes", "points": [False, True], "tone": "warm"}, {}, "pass", [1, 0.5, 1]),
        ({"doctor": 1}, {}, "unscored", []),
        ({"points": [True]}, {}, "unscored", []),
        ({"points": True}, {}, "unscored", []),
        ({"tone": 4}, {}, "unscored", []),
        ({"tone": True}, {}, "unscored", []),
    ],
)
def test_what_a_reply_adds_up_to(project, judge, scores, floor, verdict, values):
    judge.reply = reply(**scores)
    result = result_of(run_of(project, DIMENSIONS | {"doctor": DIMENSIONS["doctor"] | {"weight": 0.1} | floor}))
    assert (result.verdict, list((result.dimensions or {}).values())) == (verdict, values)


def test_the_arbiters_answer_is_averaged_point_by_point(project, judge):
    replies = {"judge": reply(points=[False, False]), "arbiter": reply(points=[True, False])}
    judge.reply = lambda request: replies[request["model"]](request)
    result = result_of(run_of(project, models=ARBITRATED))
    assert (result.dimensions["points"], result.disputed) == (0.25, True)


@pytest.mark.parametrize("name", ["doctor", "points"])
def test_a_case_with_nothing_to_ask_is_unscored_and_goes_to_no_reviewer(project, judge, name):
    judge.reply = reply()
    run = run_of(project, {name: DIMENSIONS[name]})
    assert (result_of(run, "shop").causes, len(judge.requests)) == (["nothing_to_check:"], 1)
    assert [member.item.label for member in draw_sample(run).members.all()] == ["ill"]
    with pytest.raises(UserError, match="nothing to rate"):
        queue_by_hand(result_of(run, "shop"))


def test_without_passages_neither_judges_nor_people_make_a_pass(project, judge):
    judge.reply = reply()
    dimensions = {"doctor": {"scale": "yes_no", "needs": "retrieved"}, "tone": DIMENSIONS["tone"]}
    run = run_of(project, dimensions)
    assert (result_of(run).verdict, result_of(run).causes, judge.requests) == ("unscored", ["no_passages:"], [])
    load(run, "ill,ann,,Warm", "shop,ann,,Warm", header="case_id,reviewer,doctor,tone")
    assert estimate_of(run) is None
    assert result_of(run_of(project, dimensions, retrieved=["Rest helps."])).verdict == "pass"


def test_a_diff_names_the_point_even_when_the_share_is_the_same(project, judge):
    judge.reply = reply(points=[False, True])
    base = run_of(project)
    judge.reply = reply(points=[True, False])
    run = run_of(project)
    assert compare_runs(base, run)[1] == ["ill"]
    [diff] = diffs_of(base, run, ["ill"])
    assert diff.kind == "slipped"
    assert list(map(str, diff.changes)) == ["now misses the point “Drink.”", "now makes the point “Rest.”"]


def test_notes_for_judges_change_the_scorecard_and_keep_the_ratings(project, run):
    noted = run_of(project, DIMENSIONS | {"points": {"scale": "checklist", "judge_notes": "Be strict."}})
    assert (noted.rubric, noted.scorecard == run.scorecard) == (run.rubric, False)
    moved = run_of(project, DIMENSIONS | {"doctor": DIMENSIONS["doctor"] | {"category": "legal"}})
    assert moved.scorecard != run.scorecard


def test_a_sheet_is_filled_in_imported_and_exported(project, run, lead):
    batch = draw_sample(run)
    [sheet] = load_workbook(io.BytesIO(sheet_for(batch, "bo", "xlsx").getvalue())).worksheets
    assert [rule.formula1 for rule in sheet.data_validations.dataValidation] == ['"yes,no,是,否"', '"Rude,None,Warm"']
    text = sheet_for(batch, "ann", "csv").getvalue().decode("utf-8-sig")
    rows = {row["case_id"]: row for row in csv.DictReader(io.StringIO(text))}
    assert "1. Rest.\n2. Drink." in rows["ill"]["points (anchors)"]
    assert "Synonyms" not in text
    filled = [rows["ill"] | {"doctor": "是", "points": "yes，no", "tone": "none"}, rows["shop"] | {"tone": 3}]
    import_ratings(run, rows_as_upload("ratings", filled))
    load(run, 'ill,bo,no,"yes, no",2', "shop,bo,,,Warm", header=HEADER)
    assert item_of("ill").ratings.first().levels == {"doctor": 2, "points#1": 2, "points#2": 1, "tone": 2}
    assert human_verdicts(run) == {item_of("ill").trace_id: (0.5, False), item_of("shop").trace_id: (1, True)}

    exported = list(rating_rows(project, run)[0])
    assert import_ratings(run, rows_as_upload("ratings", exported)).unchanged == 4
    assert ("yes", "yes, no", "None") in [(row["doctor"], row["points"], row["tone"]) for row in exported]
    for address in [item_of("ill").get_absolute_url(), result_of(run).get_absolute_url()]:
        assert "Points · Drink." in client_for(lead).get(address).text


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("ill,ann,yes,yes,Warm", "Points: 2. Answers: 1."),
        ('ill,ann,yes,"yes,,no",Warm', "points"),
        ("ill,ann,,yes no,Warm", "no level for doctor"),
        ("ill,ann,2,yes no,Warm", "doctor"),
        ("shop,ann,yes,,Warm", "doctor does not apply"),
        ("shop,ann,,,4", "Rude, None, Warm"),
    ],
)
def test_a_row_that_does_not_fit_its_answer_is_refused(run, row, problem):
    with pytest.raises(UserError, match=f"line 2.*{problem}"):
        load(run, row, header=HEADER)


def test_kappa_counts_points_and_n_counts_answers_through_a_calibration_round(project, judge, lead):
    dice = random.Random(1)
    truth = {f"c{n}": [dice.random() < 0.5 for _ in range(2)] for n in range(12)}
    judge.reply = lambda request: reply(points=truth[json.loads(request["messages"][-1]["content"])["case"]["input"]])(
        0
    )
    run = run_of(project, cases=[CASES[0] | {"case_id": name, "input": name} for name in truth] + CASES[1:])
    rows = [
        f"{name},{who},yes,{first} {second != (who == 'bo' and name == 'c0')},Warm"
        for name, (first, second) in truth.items()
        for who in ("ann", "bo")
    ]
    load(run, *rows, "shop,ann,,,Warm", "shop,bo,,,Rude", header=HEADER)
    found, judges = agreement_of(run.rubric, run), alignment_of(run).dimensions["points"]
    assert [each.n for each in found.values()] == [12, 12, 13]
    assert found["points"].raw.value == pytest.approx(23 / 24)
    assert judges.primary.n == 12
    assert judges.primary.value == pytest.approx((1 + found["points"].weighted_kappa.value) / 2)

    round = open_round(run.rubric)
    revise_rubric(round, [run.rubric.criteria[2].model_copy(update={"anchors": {1: "Blames the user."}})])
    for address in [round.get_absolute_url(), url("reviews:rubric_agreement", project, run.rubric_id)]:
        assert "Warm" in client_for(lead).get(address).text


@pytest.mark.parametrize(("language", "yes"), [("en", "Yes"), ("zh-hans", "是")])
def test_every_scale_is_rated_by_keyboard(project, judge, reviewer, page_for, language, yes):
    judge.reply = reply()
    ten = {"scale": [f"Grade {letter}" for letter in "JIHGFEDCBA"]}
    queue_by_hand(result_of(run_of(project, DIMENSIONS | {"grade": ten, "accuracy": 1}, models={})))
    page = page_for(reviewer, url("reviews:rate", project))
    page.context.add_cookies(
        [{"name": settings.LANGUAGE_COOKIE_NAME, "value": language, "url": page.url.split("/p/")[0]}]
    )
    page.reload()
    expect(page.locator(".dimension.current")).to_be_focused()
    expect(page.locator(".dimension.current label").last).to_have_text(yes)
    page.keyboard.type("321")  # 3 is no level of the first
    page.keyboard.type("2304\n")
    expect(page.locator("#rating")).to_have_count(0)
    wanted = {"doctor": 2, "points#1": 1, "points#2": 2, "tone": 3, "grade": 10, "accuracy": 4}
    assert Rating.objects.get().levels == wanted


@pytest.mark.parametrize("model", ["gpt", "llama"])
def test_four_labels_give_the_reference_figures(project, model):
    folder = shared("data/rag")
    cases, traces, ratings = (
        Upload(name, (folder / name).read_bytes()) for name in ["cases.jsonl", f"{model}.jsonl", f"{model}-ratings.csv"]
    )
    dimensions = tomllib.loads((folder / "evalhub.toml").read_text())["dimensions"]
    run = scored(start_from_files(project, project.config.overlaid({"dimensions": dimensions}), [traces], cases))
    import_ratings(run, ratings)
    expected, found = json.loads((folder / "expected.json").read_text())[model], report_on(run, 0.6)
    assert {name: each.alpha for name, each in found.dimensions.items()} == pytest.approx(expected["alpha"], abs=1e-6)
    assert found.estimate.score.value == pytest.approx(expected["human_score"], abs=1e-5)


def test_the_rubric_page_changes_a_scale_and_adds_one(project, lead, page_for):
    page = page_for(lead, url("rubric_settings", project))
    first, new = page.locator("details.card").first, page.locator("details.card").last
    first.locator("summary").click()
    first.get_by_label("Scale").select_option("yes_no")
    expect(first.get_by_label("Level 5")).to_be_hidden()
    new.locator("summary").click()
    expect(new.get_by_label("Level 5")).to_be_visible()
    new.get_by_label("Name").fill("tone")
    new.get_by_label("Scale").select_option("labels")
    new.get_by_role("textbox", name="Your own labels").fill("Rude\nWarm")
    new.get_by_label("Notes for the judges").fill("Short is not rude.")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    project.refresh_from_db()
    accuracy, *others, tone = Config.model_validate(project.config.chosen()).dimensions
    assert (accuracy.scale.setting, accuracy.anchors, accuracy.floor, others) == (
        "yes_no",
        {},
        1,
        DEFAULT_DIMENSIONS[1:],
    )
    assert (tone.scale.setting, tone.judge_notes) == (("Rude", "Warm"), "Short is not rude.")


def test_a_dimension_with_a_misspelt_category_is_reported(project, judge):
    judge.reply = reply()
    assert idle_rules(run_of(project, DIMENSIONS | {"doctor": {"category": "medcal"}})) == ["dimensions.doctor"]


def test_ratings_of_a_dimension_outlive_an_edit_to_another(project, run, reviewer):
    rows = [row.format(who) for row in ("ill,{},yes,yes no,Warm", "shop,{},,,Rude") for who in ("reviewer", "bo")]
    load(run, *rows, header=HEADER)
    reworded = DIMENSIONS | {"tone": DIMENSIONS["tone"] | {"description": "Polite."}}
    after = scored(rescore(run, run.config.overlaid({"dimensions": reworded})))
    assert [each.n for each in agreement_of(after.rubric, after).values()] == [1, 1, 0]
    assert [each.primary.n for each in alignment_of(after).dimensions.values()] == [1, 1, 0]

    queue_by_hand(result_of(after))
    page = client_for(reviewer).post(url("reviews:next", project), follow=True)
    assert [field.value() for _, field in page.context["form"].rows()] == [None]

    load(after, "ill,cy,no,no no,Warm", header=HEADER)  # withheld until the item is complete
    assert [(pair.a, pair.b) for pair in agreement_of(after.rubric, after)["doctor"].pairs] == [("bo", "reviewer")]
    load(after, "ill,di,yes,no no,Warm", header=HEADER)
    assert [(pair.a, pair.b) for pair in agreement_of(after.rubric, after)["doctor"].pairs] == [("cy", "di")]
