from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from evalhub.core.messages import UserError
from evalhub.core.tables import cells

SHANGHAI = ZoneInfo("Asia/Shanghai")


def time(value, column, order=None):
    return cells.time(value, column, SHANGHAI, order)


@pytest.mark.parametrize(
    ("read", "value", "expected"),
    [
        (cells.identifier, " 007 ", "007"),
        (cells.identifier, 2**64 + 1, "18446744073709551617"),
        (cells.identifier, 7.0, "7"),
        (cells.identifier, "12e45", "12e45"),
        (cells.number, "12,5", 12.5),
        (cells.number, "0,125", 0.125),
        (cells.number, "1.234", 1.234),
        (cells.number, "1,234.5", 1234.5),
        (cells.number, "1.234,5", 1234.5),
        (cells.number, "1\u00a0234", 1234),
        (cells.number, "1,234,567", 1234567),
        (cells.number, "１２", 12),
        (cells.number, "N/A", None),
        (cells.count, "3.0", 3),
        (cells.count, 0, 0),
        (cells.yes_no, "是", True),
        (cells.yes_no, " NO", False),
        (cells.yes_no, 0, False),
        (cells.yes_no, None, None),
        (cells.words, "退款、三天，a; b", ["退款", "三天", "a", "b"]),
        (cells.words, "1,000 yuan, refund", ["1,000 yuan", "refund"]),
        (cells.words, "['a', 'b']", ["a", "b"]),
        (cells.words, ["a, b", 7], ["a, b", "7"]),
        (cells.sentences, "Says sorry, then helps; gives a date", ["Says sorry, then helps", "gives a date"]),
        (cells.sentences, "1. One; still one\n2. Two", ["One; still one", "Two"]),
        (cells.items, "[]", []),
        (cells.items, None, None),
        (cells.mapping, '{"a": NaN}', {"a": None}),
    ],
)
def test_values_are_read_as_people_type_them(read, value, expected):
    assert read(value, "c") == expected


@pytest.mark.parametrize(
    "value",
    [
        *("2026-05-24 16:30", "2026-05-24T08:30:00Z", "2026/5/24 16:30", "2026.05.24 16:30:00", "20260524163000"),
        *("202605241630", "2026年5月24日 星期日 16:30"),
        *("2026年5月24日 16:30", "2026年5月24日16时30分", "2026/5/24 下午4:30", "2026-05-24 16:30:00 UTC+8"),
        *("May 24, 2026 4:30 PM", "24-May-2026 16:30", "Sun, 24 May 2026 08:30:00 GMT", "2026-05-24 08:30:00 UTC"),
        *("24/05/2026 16:30", "5/24/2026 4:30 PM", "5/24/26 16:30", "24.05.2026 16:30"),
        *(1779611400, "1779611400000", 1779611400.0, 46166.6875, datetime.fromisoformat("2026-05-24 16:30")),
    ],
)
def test_one_moment_in_its_spellings(value):
    assert time(value, "c") == datetime(2026, 5, 24, 16, 30, tzinfo=SHANGHAI)


@pytest.mark.parametrize(
    ("read", "value", "code"),
    [
        (cells.identifier, "2.02E+19", "id_rounded"),
        (cells.identifier, 2.02e19, "id_rounded"),
        (cells.identifier, date(2026, 1, 2), "id_became_date"),
        (cells.identifier, "a" * 201, "too_long"),
        (cells.identifier, ["a"], "not_an_id"),
        (cells.number, "1,234", "ambiguous_number"),
        *((cells.number, value, "not_a_number") for value in ("many", "inf", "1e999", "1_0", "1,2,3", True)),
        *((cells.count, value, "not_a_count") for value in (-1, "2.5", 2**40)),
        (cells.yes_no, "maybe", "not_yes_or_no"),
        (cells.words, '["a", ', "invalid_json"),
        (cells.words, [{"a": 1}], "not_a_list"),
        (cells.mapping, "5", "not_an_object"),
        *((time, value, "ambiguous_date") for value in ("03/04/2026", "26/05/24")),
        *((time, value, "not_a_time") for value in ("May 24", "May 2026", "16:30", 5, "2026-02-30", "2026/24/05")),
        *((time, value, "not_a_time") for value in ("2026-05-24 16:30 CST", "0001-01-01", "2026/5/24 1:00 +99:00")),
    ],
)
def test_a_refusal_names_the_column(read, value, code):
    with pytest.raises(UserError) as caught:
        read(value, "the_column")
    assert caught.value.message.code == f"cell.{code}"
    assert str(caught.value.message).startswith("the_column: ")


@pytest.mark.parametrize(("clue", "month"), [("24/05/2026", 4), ("05/24/2026", 3)])
def test_other_rows_settle_the_order_of_a_date(clue, month):
    assert time("03/04/2026", "c", cells.date_order(["03/04/2026", None, clue])).month == month


@pytest.mark.parametrize(("clue", "expected"), [("12,5", [1234, 1.234]), ("1,800.5", [1.234, 1234])])
def test_other_rows_settle_the_decimal_mark(clue, expected):
    mark = cells.decimal_mark(["1.234", "1,234", 2.5, clue])
    assert [cells.number(value, "c", mark) for value in ("1.234", "1,234")] == expected


def test_rows_that_disagree_settle_nothing():
    assert cells.date_order(["24/05/2026", "05/24/2026"]) is None
    assert cells.decimal_mark(["1,5", "1.5"]) is None


@pytest.mark.parametrize(
    "value",
    [
        "24.05.2026 09.05",
        "24.5.2026 9.05.00",
        "2026-05-24 09:05:00 +0800 CST",
        "Sun May 24 2026 09:05:00 GMT+0800 (中国标准时间)",
        "Sun May 24 2026 03:05:00 GMT+0200 (Central European Summer Time)",
    ],
)
def test_a_dotted_clock_and_a_zone_named_after_its_offset(value):
    assert time(value, "at") == datetime(2026, 5, 24, 9, 5, tzinfo=SHANGHAI)


def test_twelve_at_night_is_not_taken_for_noon():
    with pytest.raises(UserError):
        time("2026年5月24日 晚上12:30", "at")


def test_a_name_is_blank_only_where_it_cannot_be_meant():
    assert [cells.label(name, "intent") for name in ["N/A", "-", "NULL", "NA", "None"]] == ["", "", "", "NA", "None"]
    assert cells.identifier("null", "case_id") == "null"
