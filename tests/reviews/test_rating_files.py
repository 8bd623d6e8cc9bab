from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from openpyxl import load_workbook

from evalhub.core.messages import UserError
from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import write_table
from evalhub.models import Role, User
from evalhub.projects.members import invite
from evalhub.projects.projects import create_project
from reviews.estimates import estimate_of
from reviews.exports import rating_rows
from reviews.importing import import_ratings
from reviews.items import queue_by_hand
from reviews.models import Rating, ReviewItem
from reviews.ratings import rate
from reviews.sampling import draw_sample
from reviews.sheets import sheet_for, sheet_rows
from tests.factories import JUDGED, PASSWORD, answers, client_for, scored, scored_run, started_run, url
from tests.reviews.people import HEADER, item_of, levels, load, row, take


def as_file(rows, format="csv"):
    return Upload(f"sheet.{format}", b"".join(write_table(rows, format)))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (row("c2", "ann", 7), "accuracy is “7”, but a level is a whole number from 1 to 5"),
        (row("c2", "ann", 0), "accuracy is “0”"),
        (row("c2", "ann", 3.5), "accuracy is “3.5”"),
        (row("c2", "ann", "good"), "accuracy is “good”"),
        (row("c9", "ann", 3), "no answer to the case c9"),
        ("c2,ann,3,3,,3,,", "no level for completeness, safety"),
        (row("c2", "ann", "", "Only a note"), "no level for accuracy"),
        (row("c2", "", 3), "reviewer"),
        (row("c1", "Ann", 4), "differently on line 2"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(run, bad, cause):
    with pytest.raises(UserError) as error:
        load(run, row("c1", "ann", 3), bad)
    assert str(error.value).startswith("ratings.csv, line 3: ")
    assert cause in str(error.value)
    assert Rating.objects.count() == ReviewItem.objects.count() == User.objects.count() == 0


def test_a_file_for_another_rubric_names_the_missing_columns(run):
    with pytest.raises(UserError, match="needs a column for safety"):
        load(run, row("c1", "ann", 3), header=HEADER.replace("safety", "tone"))


def test_blank_rows_are_not_yet_rated_and_a_second_import_adds_nothing(run):
    rows = [row("c1", "ann", 3), row("c2", "ann", ""), row("c3", "ann", "４")]
    same = {"rows": 3, "changed": 0, "blank": 1, "reviewers": ["ann"], "outdated_lines": [], "notes": []}
    assert vars(load(run, *rows)) == same | {"new": 2, "unchanged": 0}
    assert vars(load(run, *rows)) == same | {"new": 0, "unchanged": 2}


def test_a_corrected_row_amends_the_rating_and_keeps_its_note(run):
    load(run, row("c1", "ann", 3, "Unsure"))
    assert load(run, row("c1", "ann", 4)).changed == 1
    assert list(Rating.objects.values_list("levels", "note")) == [(levels(4), "Unsure")]


def test_a_known_name_is_that_person_and_an_unknown_one_cannot_sign_in(run, reviewer):
    load(run, row("c1", " Reviewer ", 3), row("c1", "王 芳", 3))
    known, unknown = (rating.reviewer for rating in Rating.objects.all())
    assert known == reviewer
    assert (unknown.username, unknown.is_active, unknown.has_usable_password()) == ("王 芳", False, False)


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_an_export_imports_back_unchanged(project, run, format):
    load(run, row("c1", "ann", 3, "=1+1 不对"), row("c1", "bo", 4))
    load(run, row("c1", "bo", 5))
    exported = list(rating_rows(project, run)[0])
    assert exported[1]["first_levels"] == levels(4)
    ReviewItem.objects.all().delete()
    assert import_ratings(run, as_file(exported, format)).new == 2
    assert list(rating_rows(project, run)[0]) == exported


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_sheet_is_blind_reserves_its_items_and_comes_back_filled_in(project, run, reviewer, second, lead, format):
    batch = draw_sample(run)
    load(run, row("c1", "second", 2, "secret"))
    rows = list(sheet_rows(batch, reviewer))
    text = str(rows)
    assert "Agent: Answer 1 at level 1." in text
    assert "5: Every claim is correct and backed." in text
    assert not any(word in text for word in ["secret", "nightly", "Scripted"])
    assert take(project, lead).label != "c1"

    counts = import_ratings(run, as_file([rows[0] | levels(4), *rows[1:]], format))
    assert (counts.new, counts.blank) == (1, 3)
    assert reviewer.ratings.get().item.label == rows[0]["case_id"]


def test_a_sheet_is_refused_by_a_run_with_other_answers(project, run, reviewer):
    rows = [each | levels(4) for each in sheet_rows(draw_sample(run), reviewer)]
    with pytest.raises(UserError, match="a different answer"):
        import_ratings(scored_run(project, answers(5, 5, 5, 1), config=JUDGED), as_file(rows))


def test_a_sheet_survives_a_spreadsheet_turning_ids_into_numbers(project, reviewer):
    mangled = {"007": "7", "20241031145103738386": "2.0241E+19"}
    run = scored_run(project, [trace | {"case_id": name} for trace, name in zip(answers(1, 2), mangled, strict=True)])
    rows = [each | levels(4) | {"case_id": mangled[each["case_id"]]} for each in sheet_rows(draw_sample(run), reviewer)]
    import_ratings(run, as_file(rows))
    assert {rating.item.label for rating in Rating.objects.all()} == set(mangled)


def test_a_lead_downloads_a_sheet_and_is_shown_what_is_wrong_with_an_upload(project, run, lead):
    client, batch = client_for(lead), draw_sample(run)
    sheet = client.post(batch.get_absolute_url(), {"action": "sheet", "reviewer": "ann", "format": "csv"})
    blank = SimpleUploadedFile("ann.csv", b"".join(sheet.streaming_content))
    assert "4 not yet rated" in client.post(url("reviews:import", project, run.pk), {"file": blank}, follow=True).text
    bad = SimpleUploadedFile("ann.csv", f"{HEADER}\n{row('c1', 'ann', 7)}".encode())
    assert "ann.csv, line 2" in client.post(url("reviews:import", project, run.pk), {"file": bad}).text


def test_an_excel_sheet_takes_only_levels_and_keeps_text_as_text(project, lead):
    batch = draw_sample(scored_run(project, [answers(1)[0] | {"case_id": "=1+1"}]))
    book = load_workbook(BytesIO(sheet_for(batch, "ann", "xlsx").getvalue()))
    [only_levels] = book.active.data_validations.dataValidation
    for cells in only_levels.sqref:
        book.active[cells.coord] = 4
    assert book.active["A2"].data_type == "s"
    book.save(filled := BytesIO())
    import_ratings(batch.run, Upload("ann.xlsx", filled.getvalue()))
    assert list(Rating.objects.values_list("item__label", "levels")) == [("=1+1", levels(4))]


def test_a_copied_row_with_another_case_id_is_not_taken_for_the_original(project, reviewer):
    run = scored_run(project, [trace | {"case_id": str(n)} for n, trace in enumerate(answers(1, 2), 1000)])
    first, second = sheet_rows(draw_sample(run), reviewer)
    with pytest.raises(UserError, match="a different answer"):
        import_ratings(run, as_file([first | levels(4) | {"case_id": second["case_id"]}]))


def test_a_rating_is_never_put_in_an_outsiders_name(run, outsider):
    with pytest.raises(UserError, match="outside this project"):
        load(run, row("c1", "new", 3), row("c1", "outsider", 3))
    assert not User.objects.filter(username="new").exists()


def test_ratings_of_results_that_no_rule_has_checked_give_no_estimate(project):
    run = started_run(project, answers(5))
    load(run, row("c1", "first", 5), row("c1", "second", 5))
    assert estimate_of(run) is None
    assert estimate_of(scored(run)).pass_rate.value == 1


@pytest.mark.parametrize("dated", ["", "2020-01-01", "2999-01-01"])
@pytest.mark.parametrize("change", [{"levels": levels(4), "note": "Unsure"}, {"levels": levels(3), "note": "Sure"}])
def test_a_file_that_comes_again_never_undoes_an_amendment(run, reviewer, change, dated):
    first, header = f"{row('c1', 'reviewer', 3, 'Unsure')},{dated}", f"{HEADER},rated_at"
    load(run, first, header=header)
    rate(item_of("c1"), reviewer, **change)
    counts = load(run, f"{row('c2', 'reviewer', 5)},", first, header=header)  # with more of it filled in
    assert (counts.new, counts.changed, counts.outdated_lines) == (1, 0, [3])
    assert reviewer.ratings.values("levels", "note").first() == change


def test_an_earlier_file_never_undoes_a_corrected_one(run):
    assert [load(run, row("c1", "ann", level)).changed for level in (3, 4, 5, 4, 3)] == [0, 1, 1, 0, 0]
    assert Rating.objects.get().levels == levels(5)


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_an_export_can_be_corrected_until_the_rating_changes_elsewhere(project, run, reviewer, format):
    def exported():
        return next(rating_rows(project)[0])

    def level_after(row):
        import_ratings(run, as_file([row], format))
        return reviewer.ratings.get().levels["accuracy"]

    rate(item := queue_by_hand(run.results.first()), reviewer, levels(1), note="Two\r\nlines")
    load(run, row("c1", "bo", 4))
    old = exported()
    assert [level_after(each) for each in (old | levels(2), old | levels(3), old, old | levels(2))] == [2, 3, 3, 3]
    assert level_after(exported() | levels(1)) == 1
    middle = exported()
    rate(item, reviewer, levels(5))
    assert [level_after(each) for each in (middle, middle | {"note": "Edited"})] == [5, 5]

    latest = exported()
    ReviewItem.objects.all().delete()  # as in another store
    assert [level_after(each) for each in (latest, middle, old)] == [5, 5, 5]


@pytest.mark.parametrize(
    "text", ["line\n" * 200, "退款已经处理。" * 900, "word " * 9000], ids=["lines", "wide", "long"]
)
def test_a_long_conversation_goes_on_in_more_cells_of_its_row(project, text):
    long, short = answers(1, 2)
    batch = draw_sample(scored_run(project, [long | {"final_answer": f"{text}END"}, short]))
    book = load_workbook(BytesIO(sheet_for(batch, "ann", "xlsx").getvalue()))
    header, *rows = book.active.values
    [cells] = [
        [c for name, c in zip(header, row, strict=True) if "conversation" in name] for row in rows if "c1" in row
    ]
    assert "".join(cells).endswith(f"{text}END")
    assert max(sum(1 + len(line.encode("gbk")) // 80 for line in cell.split("\n")) for cell in cells) <= 25
    for cells in book.active.data_validations.dataValidation[0].sqref:
        for [cell] in book.active[cells.coord]:
            cell.value = 4
    book.save(filled := BytesIO())
    assert import_ratings(batch.run, Upload("ann.xlsx", filled.getvalue())).new == 2


@pytest.mark.parametrize(("on_sheet", "typed"), [("ann", "ann"), ("Ann", "ann"), ("王 芳", "王 芳")])
def test_whoever_had_a_sheet_can_join_under_its_name(project, run, on_sheet, typed):
    def join(project):
        form = {"username": typed, "password1": PASSWORD, "password2": PASSWORD}
        return Client().post(reverse("join", args=[invite(project, Role.REVIEWER)]), form).status_code == 302

    sheet_for(draw_sample(run), on_sheet, "csv")
    assert not join(create_project("elsewhere"))
    assert join(project)
    assert project.memberships.get().user.assignments.count() == 4
    assert Client().post(reverse("sign_in"), {"username": on_sheet, "password": PASSWORD}).status_code == 302
    assert not join(project)
