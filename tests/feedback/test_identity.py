"""A piece of feedback counts once, whatever row number, file or source it comes with."""

import io
import random
import zipfile

import pytest

from evalhub.common.files import rows_as_upload
from evalhub.core.tables.rows import Upload
from evalhub.maintenance.erasing import erase_events
from evalhub.maintenance.erasure import erase
from evalhub.projects.projects import change_settings
from feedback import events, importing
from feedback.models import Draft, FeedbackImport
from feedback.sources import open_source
from feedback.uploads import import_now, start_import
from tests.feedback.exported import exported
from tests.maintenance.stores import places_of
from tests.shared import shared

FAULTS = shared("data/faults/feedback")
DAYS = [(FAULTS / f"row-numbers-day{day}.csv").read_text(encoding="utf-8-sig") for day in (1, 2)]
AT = "2026-05-24 09:15"


def ratings(project):
    return [row["rating"] for row in exported(project).values()]


def undo(job):
    importing.undo_import(job)
    importing.process_import(job.pk)


@pytest.mark.parametrize("columns", [{}, {"id": ""}])
@pytest.mark.parametrize("header", ["序号", "id", "#", "", "position"])
@pytest.mark.parametrize("with_time", [True, False])
def test_row_numbers_are_no_part_of_it(project, load, header, columns, with_time):
    first, second = (day.replace("序号", header).replace("时间", "时间" if with_time else "when") for day in DAYS)
    assert [load(day, columns=columns).new for day in (first, second, first, second)] == [6, 3, 0, 0]
    assert sorted(ratings(project)) == [1] * 4 + [5] * 5


def test_overlapping_exports_in_one_zip(project):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, day in enumerate(DAYS):
            archive.writestr(f"{number}.csv", day)
    assert import_now(project, Upload("days.zip", packed.getvalue())).new == 9


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ({"timestamp": AT}, {"timestamp": AT, "rating": 5}, 1),
        ({"timestamp": AT, "exported_at": "1"}, {"timestamp": AT, "exported_at": "2", "plan": "pro"}, 1),
        ({"timestamp": AT, "user_id": "u"}, {"timestamp": AT, "customer": "u"}, 1),
        ({"timestamp": AT}, {"timestamp": AT, "id": "k7"}, 1),
        ({"timestamp": AT, "id": "k7"}, {"timestamp": AT}, 1),
        ({"timestamp": AT, "id": "k7", "user_id": "u"}, {"timestamp": AT, "id": "x9", "user_id": "u"}, 1),
        ({"timestamp": AT, "id": "k7"}, {"timestamp": AT, "id": "x9"}, 2),
        ({"timestamp": AT, "user_id": "u"}, {"timestamp": AT, "user_id": "v"}, 2),
        ({"timestamp": AT, "order_id": "a"}, {"timestamp": AT, "order_id": "b"}, 2),
        ({"timestamp": AT, "query": "Order 1"}, {"timestamp": AT, "query": "Order 2"}, 2),
        ({"timestamp": "2026-05-24"}, {"timestamp": "2026-05-24", "rating": 5}, 2),
        ({"shop": "a"}, {"shop": "b"}, 2),
        ({"answer": "Soon"}, {"answer": "Never"}, 2),
        ({"row": 17}, {"row": 40}, 1),
    ],
)
def test_what_tells_two_rows_from_two_sources_apart(project, load, first, second, count):
    for source, row in (("app", first), ("web", second), ("app", first)):
        load([{"query": "Where is it?", "rating": 2} | row], source)
    assert project.feedback_events.count() == count


@pytest.mark.parametrize("when", [{}, {"timestamp": AT}])
@pytest.mark.parametrize("pattern", [r"VIP-\d+", "Marlowe"])
def test_masking_more_changes_nothing(project, load, when, pattern):
    rows = [{"query": f"I am Marlowe, VIP-{n}, ann@example.com", "rating": 2, **when} for n in (77, 78)]
    load(rows)
    change_settings(project, {"privacy": {"patterns": {"member": pattern}}})
    again = load(rows)
    assert (again.new, again.cases_created) == (0, 0)


def test_a_file_read_in_other_units_is_the_same_feedback(project, load):
    columns, flagged = {"timestamp": "time", "query": "question", "dwell_time": "dwell"}, []
    for unit in ("s", "ms", "s"):
        load(FAULTS / "no-ids.csv", columns=columns, dwell_unit=unit)
        flagged.append(project.feedback_events.filter(flagged=True).count())
    assert (project.feedback_events.count(), flagged, project.cases.count()) == (5, [0, 4, 0], 0)


@pytest.mark.parametrize("more", [{}, {"timestamp": "2026-05-24"}, {"user_id": "u"}])
def test_equal_complaints_with_no_time_of_day_each_count(load, more):
    row = {"query": "Where is it?", "rating": 2, **more}
    assert [load([row] * count).new for count in (5, 5, 3, 6)] == [5, 0, 0, 1]
    assert Draft.objects.get().complaints == 6


def test_equal_complaints_are_matched_one_to_one_across_batches(load):
    assert load([{"row": n, "query": "Hello", "rating": 2} for n in range(1100)]).new == 1100
    assert load([{"row": n, "query": "Hello", "rating": 2} for n in range(5000, 6150)]).new == 50


def test_equal_complaints_keep_their_numbers_when_a_worker_stops(project, monkeypatch):
    job = start_import(open_source(project), rows_as_upload("day", [{"query": "Hello", "rating": 2}] * 1002))
    monkeypatch.setattr(importing.shutting_down, "is_set", iter([False, True, False]).__next__)
    for count in (1000, 1002):
        importing.process_import(job.pk)
        assert project.feedback_events.count() == count


def test_raw_events_with_row_numbers_are_not_counted_again(project, load):
    rows = [{"event": event, "conversation_id": "c", "timestamp": AT, "query": "A"} for event in ("ask", "re", "re")]
    for first in (1, 8):
        load([row | {"row": n} for n, row in enumerate(rows, first)], events={"asked": "ask", "retried": "re"})
    assert exported(project)["c"]["retry_count"] == 2


def test_an_erased_row_does_not_come_back_under_another_number(project, load):
    load(DAYS[0])
    erase_events(project, project.feedback_events.values_list("pk", flat=True))
    assert load(DAYS[1]).new == 3


@pytest.mark.parametrize(
    ("again", "rule"),
    [
        ("id,query,rating,state\na,A,2,open\nb,B,9,open\n", {}),
        ("id,query,rating,state\na,A,2,open\nb,B,4,open\n", {}),  # mended in place
        ("rating;id;query\n2;a;A\n", {}),
        ("id,query,rating,state\na,A,2,open\nb,B,9,open\n", {"max_bad_rating": 3}),
    ],
)
def test_a_row_that_comes_again_undoes_no_correction(project, load, again, rule):
    load("id,query,rating,state\na,A,2,open\nb,B,9,open\n")
    load("id,rating,state\na,5,closed\n")
    job = load(again, **rule)
    assert (exported(project)["a"]["rating"], exported(project)["a"]["metadata"]) == (5, {"state": "closed"})
    assert "corrected them: 1" in str(job.notes[-1])


def test_only_a_lone_row_from_an_application_may_go_back_to_an_earlier_rating(project, load):
    down, up = ([{"id": "a", "query": "A", "rating": rating}] for rating in ("down", "up"))
    load(down), load(up), load(down)
    assert ratings(project) == ["up"]
    job = start_import(open_source(project), rows_as_upload("feedback", down), origin=FeedbackImport.Origin.ROWS)
    importing.process_import(job.pk)
    assert ratings(project) == ["down"]


def test_the_last_row_of_one_file_wins(project, load):
    rows = [{"id": "a", "query": "A", "rating": rating} for rating in (2, 5, 2)]
    load(rows), load(rows)
    assert ratings(project) == [2]


def test_undo_keeps_what_another_import_brought_and_what_people_did(project, load):
    first, second = map(load, DAYS)
    project.cases.filter(current__input__contains="第1个").update(status="active")
    undo(first)
    assert sorted(row["user_id"] for row in exported(project).values()) == [f"u{n}" for n in range(3, 9)]
    undo(second)
    assert (exported(project), [case.status for case in project.cases.all()]) == ({}, ["active"])
    assert load(DAYS[0]).new == 6


@pytest.mark.parametrize("seed", range(5))
def test_undo_leaves_what_the_other_imports_would_have_made(project, load, seed):
    dice = random.Random(seed)
    rows = [
        {"id": f"k{n % 4}", "query": f"Q{n % 4}", "rating": dice.randint(2, 4), "comment": str(n)} for n in range(12)
    ]
    files = [rows[:5], rows[3:8], rows[8:]]
    jobs, undone = list(map(load, files)), dice.randrange(3)
    undo(jobs[undone])
    after = exported(project), sorted(Draft.objects.values_list("case__case_id", "complaints"))
    project.feedback_events.all().delete()
    project.cases.all().delete()
    for rows in files[:undone] + files[undone + 1 :]:
        load(rows)
    assert after == (exported(project), sorted(Draft.objects.values_list("case__case_id", "complaints")))


def test_undo_does_not_let_erased_words_back_in(project, load):
    job = load(DAYS[0])
    erase_events(project, project.feedback_events.values_list("pk", flat=True))
    undo(job)
    assert (events.touched_by(job), load(DAYS[0]).new) == ([], 0)


@pytest.mark.parametrize("user", ["ann", "bob"])
def test_erasure_reaches_the_rows_that_are_kept_for_an_undo(transactional_db, project, load, user):
    load([{"id": "a", "query": "A", "user_id": "ann", "comment": "xylophone"}])
    load([{"id": "a", "user_id": user, "comment": "Fine now"}])
    assert "feedback_feedbackevent" in places_of("xylophone")
    erase(project, ["ann"])
    assert "feedback_feedbackevent" not in places_of("xylophone")
