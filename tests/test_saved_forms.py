"""A case file and a rating sheet, as people really save them, read the same as the clean ones."""

import csv
import gzip
import io
import json
from datetime import UTC

import pytest

from evalhub.core.records.case_rows import read_cases
from evalhub.core.records.scales import scale_of
from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import write_table
from reviews.rating_files import read_ratings

CASES = [
    {"case_id": "007", "input": "退货已经签收三天了，钱怎么还没退回来？", "min_score": 0.75, "known_failure": True},
    {
        "case_id": "20260524000000000014",
        "input": 'Two things; "urgent":\nlid, cable',
        "min_score": None,
        "known_failure": False,
    },
]
RATINGS = [
    {"case_id": "007", "reviewer": "审核员", "stays_on_topic": 4, "note": "没有说明到账时间，其余都好"},
    {"case_id": "20260524000000000014", "reviewer": "reviewer-2", "stays_on_topic": 1, "note": 'Says "soon";\nwhen?'},
]


def delimited(rows, delimiter=",", header=str, cell=lambda value: value):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([map(header, rows[0]), *(map(cell, row.values()) for row in rows)])
    return text.getvalue()


def lines(rows):
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)


def with_comma(value):
    return str(value).replace(".", ",") if isinstance(value, float) else value


FORMS = {
    "clean.csv": lambda rows: delimited(rows).encode(),
    "clean.jsonl.gz": lambda rows: gzip.compress(lines(rows).encode()),
    "array.json": lambda rows: json.dumps(rows, indent=2).encode(),
    "bom.csv": lambda rows: delimited(rows).encode("utf-8-sig"),
    "bom.jsonl": lambda rows: lines(rows).encode("utf-8-sig"),
    "gb18030.csv": lambda rows: delimited(rows).encode("gb18030"),
    "utf16.tsv": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "semicolons.csv": lambda rows: delimited(rows, ";", cell=with_comma).encode(),
    "title-row.csv": lambda rows: f"Week 21,,,\r\n,,,\r\n{delimited(rows)}".encode(),
    "empty-rows.csv": lambda rows: delimited(rows).replace("\r\n", "\r\n\r\n,,,\r\n").encode(),
    "typed-header.csv": lambda rows: delimited(rows, header=lambda name: f"{name.replace('_', ' ').title()} ").encode(),
    "workbook.xlsx": lambda rows: b"".join(write_table(rows, "xlsx")),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_case_file(name):
    cases = read_cases([Upload(name, FORMS[name](CASES))], UTC)
    assert [case.model_dump(include=set(CASES[0])) for case in cases] == CASES


@pytest.mark.parametrize("name", FORMS)
def test_a_rating_sheet(name):
    rows, blank = read_ratings(Upload(name, FORMS[name](RATINGS)), {"stays_on_topic": scale_of(None)}, UTC)
    assert [{"case_id": r.case_cell, "reviewer": r.reviewer, **r.levels, "note": r.note} for r in rows] == RATINGS
    assert blank == 0
