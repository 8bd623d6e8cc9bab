"""What a source remembers, what is proposed for a new one, and rejected rows on their way back."""

import csv
import io
from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import write_table
from evalhub.projects.projects import change_settings
from feedback.exports import rejected_rows
from feedback.uploads import import_now, preview_of, proposal_for
from tests.factories import client_for, url
from tests.feedback.exported import exported
from tests.shared import shared

FAULTS = shared("data/faults/feedback")
DAY_FIRST = {"id": "ref", "timestamp": "created", "query": "question", "rating": "stars"}


def downloaded(job):
    return b"".join(write_table(rejected_rows(job), "csv")).decode("utf-8-sig")


def proposed(project, text):
    return proposal_for(Upload("day.csv", text.encode()), project.config).mapping


@pytest.mark.parametrize("source", ["", "shop"])
def test_a_source_remembers_its_date_order(project, load, source):
    jobs = [load(FAULTS / f"day-first-day{day}.csv", source, columns=DAY_FIRST) for day in (1, 2)]
    assert [job.new for job in jobs] == [5, 5]
    assert exported(project)["h1"]["timestamp"].startswith("2026-12-01T01")
    assert load(FAULTS / "day-first-day2.csv", "another", columns=DAY_FIRST).rejected == 5


def test_a_source_remembers_its_decimal_mark_and_its_stars(project, load):
    load("id;query;dwell_time;rating\na;A;2,5;4\n", "shop")
    assert load("id;query;dwell_time;rating\nb;B;12.000;1\n", "shop").flagged == 1
    assert exported(project)["b"]["dwell_time"] == 12_000


def test_the_default_source_remembers_only_for_files_with_the_same_columns(load):
    load("id,query,timestamp\na,A,24/05/2026\n")
    assert load("query,timestamp\nB,03/04/2026\n").rejected == 1


def test_a_source_remembers_a_stated_encoding(project):
    assert not import_now(project, Upload("1.csv", "id,query\na,退\n".encode("big5"), "big5"), "shop").problem
    import_now(project, Upload("2.csv", "id,query\nb,換\n".encode("big5")), "shop")
    assert exported(project)["b"]["query"] == "換"
    assert "encoding" in import_now(project, Upload("3.csv", "query\n退款呢\n".encode("gbk"))).notes[0].code


def test_an_order_number_is_no_id_and_a_type_is_no_question(project, load):
    mapping = proposed(project, (FAULTS / "order-number-column.csv").read_text())
    assert (mapping["columns"].get("id"), mapping["columns"]["query"]) == (None, "咨询内容")
    job = load(FAULTS / "order-number-column.csv", **mapping)
    assert (job.new, job.flagged) == (10, 3)
    assert list(exported(project).values())[-1]["timestamp"] == "2026-12-30T19:30:00+00:00"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date,Time", "2026-05-24,9:05 PM"),
        ("Created Date,Created Time", "24/05/2026,21:05"),
        ("日期,时间", "2026年5月24日,下午9:05"),
        ("日期,时间", "2026-05-24 00:00:00,21:05:00"),
        ("Date,Time", "2026-05-24 21:05,03:00"),
        ("Date,Time", "46166,21:05"),
        ("Date,Time", "20260524,21:05"),
    ],
)
def test_a_time_beside_the_date_is_read(project, load, header, cells):
    text = f"id,query,{header}\na,A,{cells}\n"
    load(text, columns=proposed(project, text)["columns"])
    assert exported(project)["a"]["timestamp"] == "2026-05-24T21:05:00+00:00"


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([1, 2, 4, 5, 9], [1, 5]),
        ([1, 2, 3, 4, 5, 0], [1, 5]),
        ([1, 2, 9, 10], [1, 10]),
        ([1, 9, 10], [1, 10]),
        ([1, 1, 1, 5], [1, 5]),
        ([1, 1], [1, 5]),
        ([0, 1, 1, 0], [0, 1]),
        ([0, 1, 1, 0, 9], [0, 1]),
    ],
)
def test_one_stray_rating_does_not_set_the_scale(project, ratings, scale):
    assert proposed(project, "query,rating\n" + "".join(f"A,{n}\n" for n in ratings))["rating_scale"] == scale


def test_the_preview_counts_as_the_import_does(project):
    upload = Upload("day.csv", b"query,rating\n" + b"Late,2\n" * 5)
    assert preview_of(upload, project.config, project.masker, None).flagged == import_now(project, upload).flagged == 5


@pytest.mark.parametrize(("header", "cell"), [("停留时间", "soon"), ("Retry Count", "x"), ("评分", "9"), ("时间", "x")])
def test_an_error_names_the_file_s_own_header(load, header, cell):
    reason = str(load(f"问题,{header}\nA,{cell}\n").rejected_rows.get().reason)
    assert header in reason
    assert "_" not in reason


def test_cells_beyond_the_last_column_come_back(project, load):
    load = partial(load, columns={"query": "question"})
    text = downloaded(load(FAULTS / "stray-commas.csv"))
    assert list(csv.reader(io.StringIO(text)))[1][4:] == [
        "x2",
        "2026-12-29 09:05",
        "Hi",
        " my refund is late",
        " why?",
        "No idea",
        "1",
    ]
    assert "still has more cells" in str(load(text).problem)
    assert load(text.replace("Hi, my refund is late, why?", '"Hi, my refund is late, why?"')).flagged == 1


def test_broken_lines_come_back_and_are_mended_in_place(project, load):
    job = load(FAULTS / "broken-lines.jsonl")
    lines = (FAULTS / "broken-lines.jsonl").read_text().splitlines()
    assert [row["rejected_text"] for row in rejected_rows(job)] == lines[1::2]
    mended = load(downloaded(job).replace(",}", "}"))
    assert (mended.new, mended.rejected, exported(project)["j4"]["rating"]) == (1, 1, 1)
    assert [row["rejected_text"] for row in rejected_rows(mended)] == [lines[1]]


@pytest.mark.parametrize(
    "text",
    ["query,rating\nA,2\nB,2,13812345678\n", 'query,rating\nA,2\n"B" 13812345678,2\n', '{"query":"A"}\n{13812345678\n'],
)
def test_a_broken_row_is_masked(project, text):
    kept = downloaded(import_now(project, Upload("day.txt", text.encode())))
    assert "[phone:" in kept
    assert "13812345678" not in kept


def test_mended_rows_keep_their_long_ids(project, load):
    assert load(downloaded(load(FAULTS / "long-ids.csv")).replace(",坏时间,", ",2026-12-29 09:00,")).flagged == 4
    assert load((FAULTS / "long-ids.csv").read_text().replace("坏时间", "2026-12-29 09:30")).new == 0
    assert "320106198506121234" in exported(project)


@pytest.mark.parametrize("source", ["", "shop"])
def test_a_mended_row_s_number_does_not_overwrite_the_day_before(project, load, source):
    load("id,query,rating\n1,Late,2\n2,Broken,2\n", source)
    job = load("id,query,rating\n1,Lost,2\n2,Wet,9\n", source)
    assert load(downloaded(job).replace("Wet,9", "Wet,2"), source).new == 1
    assert load("id,query,rating\n1,Lost,2\n2,Wet,2\n", source).new == 0
    assert sorted(row["query"] for row in exported(project).values()) == ["Broken", "Late", "Lost", "Wet"]


def test_row_numbers_may_have_a_decimal_point(load):
    assert [load(f"id,query\n1.0,{one}\n2.0,{two}\n").new for one, two in ("AB", "BC")] == [2, 1]


def test_a_broken_line_whose_id_was_masked_counts_once(project, load):
    line = '{"id": "4532015112830366", "query": "Late", "rating": 2,}'
    job = import_now(project, Upload("day.jsonl", f'{{"query": "A"}}\n{line}\n'.encode()))
    assert load(downloaded(job).replace(",}", "}")).new == 1
    assert import_now(project, Upload("next.jsonl", line.replace(",}", "}").encode())).new == 0


def test_numbers_in_any_cell_are_masked(project, load):
    change_settings(project, {"project": {"region": "CN"}})
    job = load(FAULTS / "phones-as-numbers.xlsx", rating_scale=[1, 5])
    kept = repr([exported(project), list(rejected_rows(job))])
    assert job.new
    assert "[phone:" in kept
    assert "0000010" not in kept


def test_a_file_is_read_as_the_source_that_it_came_from(project, lead, load, api):
    for name, scale in (("stars", [1, 5]), ("thumbs", [0, 1])):
        project.feedback_sources.create(name=name, mapping={"columns": {"query": "q"}, "rating_scale": scale})
    project.feedback_sources.create(name="other", mapping={"columns": {"query": "问题"}})
    mended = downloaded(load("q,rating,retry_count\nA,1,x\n", "stars")).replace(",x", ",0")

    def upload(text):
        return {"file": SimpleUploadedFile("day.csv", text.encode())}

    def page_for(text):
        return client_for(lead).post(url("feedback:imports", project), upload(text), follow=True).text

    assert "1 of 1 feedback record would be flagged" in page_for(mended)
    assert 'value="other"' in page_for("问题,rating\nA,2\n")
    assert "several sources: stars, thumbs" in page_for("q,rating\nA,1\n")
    started = api.post("/api/v1/feedback/upload", upload(mended)).json()
    assert project.feedback_imports.get(pk=started["id"]).source.name == "stars"
