import io
from datetime import datetime
from itertools import count
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from evalhub.core.messages import UserError
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import CONTENT_TYPES, write_table

ROWS = [
    {"id": 2**64 + 1, "text": "=1+1", "score": -0.5},
    {"id": "007", "at": datetime(2026, 5, 25, 0, 30, tzinfo=ZoneInfo("Asia/Shanghai")), "tags": ["退款"]},
]
PIECES = [*"=+-@'\",;\t\r\n 好😀\x07\x1b\ufeff\uffff\u2028", "_x000D_", "_x0041", "#N/A", '="1"', "007"]


def written(rows, format):
    return b"".join(write_table(rows, format))


def test_csv_opens_in_excel_with_every_column_and_no_formula():
    assert written(ROWS, "csv").decode().splitlines() == [
        "\ufeffid,text,score,at,tags",
        "18446744073709551617,'=1+1,-0.5,,",
        '007,,,2026-05-25T00:30:00+08:00,"[""退款""]"',
    ]


def test_xlsx_holds_text_as_text_and_numbers_as_numbers():
    sheet = load_workbook(io.BytesIO(written(ROWS, "xlsx"))).active
    cells = [(cell.value, cell.data_type) for cell in sheet[2][:3]]
    assert cells == [("18446744073709551617", "s"), ("=1+1", "s"), (-0.5, "n")]


def test_jsonl_streams_readable_chinese():
    rows = ({"n": n, "text": "退款", "score": float("nan")} for n in count())
    assert next(write_table(rows, "jsonl")).decode() == '{"n": 0, "text": "退款", "score": null}\n'


@pytest.mark.parametrize("format", CONTENT_TYPES)
def test_an_empty_export_reads_back_empty(format):
    assert list(read_table(Upload(f"e.{format}", written([], format)), {})) == []


@pytest.mark.parametrize("format", CONTENT_TYPES)
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join).filter(str.strip), min_size=1, max_size=12))
@example(["😀\r" * 20_000 + " " * 70_000 + "=end", "short"])
def test_any_text_reads_back_unchanged(format, texts):
    rows = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    table = read_table(Upload(f"e.{format}", written(rows, format)), {"id": (), "text": ()})
    assert [row.values for row in table] == rows


def test_more_rows_than_a_sheet_holds_are_refused_before_the_first_byte(monkeypatch):
    monkeypatch.setattr("evalhub.core.tables.writer.EXCEL_ROWS", 2)
    with pytest.raises(UserError, match="do not fit in an Excel sheet"):
        write_table(ROWS, "xlsx")


def test_a_table_with_no_rows_has_a_header():
    assert b"".join(write_table([], "csv", ["case_id", "input"])).decode("utf-8-sig") == "case_id,input\n"
