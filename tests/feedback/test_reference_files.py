"""Exports as people save them, from the reference data."""

import json

import pytest

from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import write_table
from evalhub.projects.projects import change_settings, create_project
from feedback.exports import rejected_rows
from feedback.uploads import import_now
from tests.feedback.exported import counts, exported
from tests.shared import shared

MESSY = shared("data/messy/feedback")
EXPECTED = json.loads((MESSY / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["same_events"])
def test_a_file_as_people_save_it_gives_the_clean_file_s_events(project, load, name):
    expected = EXPECTED["each_into_an_empty_store"]
    assert counts(load(MESSY / name), expected) == expected
    assert [key for key, row in exported(project).items() if row["reasons"]] == EXPECTED["flagged_ids"]
    clean = create_project("clean")
    import_now(clean, Upload("clean.csv", (MESSY / "clean.csv").read_bytes()))
    assert exported(project) == exported(clean)


def test_overlapping_days_count_once(load):
    load(MESSY / "clean.csv")
    expected = EXPECTED["next-day.csv, after clean.csv"]
    assert counts(load(MESSY / "next-day.csv"), expected) == expected


def test_bad_rows_do_not_stop_the_good(load):
    assert counts(load(MESSY / "bad-rows.csv"), EXPECTED["bad-rows.csv"]) == EXPECTED["bad-rows.csv"]


def test_odd_text_survives(project, load):
    job = load(MESSY / "odd-text.jsonl")
    assert counts(job, ["rows", "new", "flagged"]) | {"ids": list(exported(project))} == EXPECTED["odd-text.jsonl"]


def test_the_help_desk_imports_once(load):
    first, again = (load(shared("data/helpdesk/feedback.jsonl")) for _ in range(2))
    assert (first.rows, first.flagged) == (223, 73)
    assert (again.duplicates, again.new, again.flagged, again.cases_created) == (223, 0, 0, 0)


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_an_export_imports_back_unchanged(project, load, format):
    change_settings(project, {"project": {"time_zone": "Asia/Shanghai"}})
    load(MESSY / "odd-text.jsonl")
    history = [{"role": "user", "content": "I am ann@example.com"}, {"role": "assistant", "content": "Hello"}]
    row = {"q": "Call 13812345678", "history": history, "context": {"a": 1}, "keywords": ["a, b"], "plan": "pro"}
    row |= {"timestamp": "2026-05-24T16:30:00Z", "dwell_time": 1500, "rating": 9}
    load([row], dwell_unit="ms", rating_scale=[0, 10], columns={"query": "q"})
    before = exported(project)
    assert list(before.values())[-1]["timestamp"] == "2026-05-25T00:30:00+08:00"
    upload = Upload(f"export.{format}", b"".join(write_table(before.values(), format)))
    fresh = create_project("fresh", "Asia/Shanghai")
    assert (import_now(project, upload).duplicates, import_now(fresh, upload).new) == (4, 4)
    assert exported(project) == exported(fresh) == before


def test_mended_rejected_rows_import(project, load):
    mended = [row | {"query": "Mended", "retry_count": 1} for row in rejected_rows(load(MESSY / "bad-rows.csv"))]
    assert load(mended).new == 2
    assert "metadata" not in exported(project)["016"]
