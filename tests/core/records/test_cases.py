import io
from datetime import UTC

import pytest
from openpyxl import Workbook

from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord, ExpectedCall
from evalhub.core.records.case_rows import case_row, parse_case, read_cases
from evalhub.core.records.entries import Turn
from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import CONTENT_TYPES, write_table
from tests.shared import shared

FULL = {
    "id": 2**64 + 1,
    "User Query": "=退款\r\n呢？",
    "history": [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": "{"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "No", "is_error": True},
    ],
    "context": {"order": "007"},
    "min_score": 0.1 + 0.2,
    "expected_keywords": ["a, b"],
    "expected_calls": [],
    "known_failure": False,
    "status": "retired",
    "owner": {"team": 3},
}


def read(text):
    return read_cases([Upload("c.csv", text.encode())], UTC)


def test_a_typed_sheet_gives_whole_cases():
    sheet = (
        "ID;Query;Risk Level;Min Score;Required Tools;Expected Calls;Known Failure;Owner\n007;Hi;高;80%;a, b;a;是;Ops"
    )
    assert read(sheet) == [
        CaseRecord(
            case_id="007",
            input="Hi",
            risk_level="high",
            min_score=0.8,
            required_tools=["a", "b"],
            expected_calls=[ExpectedCall(name="a")],
            known_failure=True,
            metadata={"Owner": "Ops"},
        )
    ]


def test_no_expected_calls_differs_from_none_expected():
    assert [case.expected_calls for case in read("id,input,expected_calls\n1,a,[]\n2,b,\n")] == [[], None]


def test_messages_as_input_become_history_and_question():
    messages = [{"role": "assistant", "content": "Hello"}, {"role": "user", "content": "Hi"}]
    case = parse_case({"id": 1, "input": messages}, UTC)
    assert (case.history, case.input) == ([Turn(role="assistant", text="Hello")], "Hi")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,input\n1,a\n1,b\n", "c.csv, line 3: The case 1 is already in c.csv, line 2."),
        ("id,input\n1, \n", "c.csv, line 2: input is blank."),
        ("name,input\n1,a\n", "c.csv, line 2: There is no case_id. The columns found are: name, input."),
        ("id,input,min_score\n1,a,80\n", "c.csv, line 2: min_score: “80” is not between 0 and 1."),
        ("id,input,risk_level\n1,a,big\n", "c.csv, line 2: risk_level: “big” is not one of low, medium, high."),
        ("id,input\n", "c.csv: The file contains no cases."),
        ("", "c.csv: The file contains no cases."),
    ],
)
def test_a_broken_file_is_refused_with_line_and_cause(text, said):
    with pytest.raises(UserError) as caught:
        read(text)
    assert str(caught.value.message) == said


@pytest.mark.parametrize("format", CONTENT_TYPES)
def test_an_export_imports_back_unchanged(format):
    names = ("airline", "empathy", "refund")
    cases = read_cases([Upload(name, shared(f"data/{name}/cases.jsonl").read_bytes()) for name in names], UTC)
    cases.append(parse_case(FULL, UTC))
    again = read_cases([Upload(f"c.{format}", b"".join(write_table(map(case_row, cases), format)))], UTC)
    assert len(again) == 116
    assert again == cases
    assert [case.digest for case in again] == [case.digest for case in cases]


def test_chinese_headers_give_the_same_case():
    tables = [
        "case_id,input,category,risk_level,expected_keywords,forbidden_tools\n007,退款呢,售后,high,到账、银行,refund",
        "用例编号,问题,分类,风险等级,期望关键词,禁用工具\n007,退款呢,售后,高,到账、银行,refund",
    ]
    english, chinese = (read_cases([Upload("cases.csv", table.encode())], UTC) for table in tables)
    assert english == chinese


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"forbiden_tools": ["refund"]}, "Did you mean forbidden_tools?"),
        ({"Expected Call": ["refund"]}, "Did you mean expected_calls?"),
        ({"expected_calls": [{"name": "refund", "argumets": {"amount": 5}}]}, "Did you mean arguments?"),
        ({"forbidden_tools": "refund cancel"}, "not one tool’s name"),
        ({"forbidden_tools": ["refund, cancel"]}, "not one tool’s name"),
        ({"forbidden_tools": "refund()"}, "not one tool’s name"),
    ],
)
def test_a_slip_that_would_turn_a_check_off_is_refused(fields, words):
    with pytest.raises(UserError) as error:
        parse_case({"id": "a", "input": "Q", **fields}, UTC)
    assert words in str(error.value)


def test_a_list_may_name_a_tool_with_a_space():
    assert parse_case({"id": "a", "input": "Q", "required_tools": '["Look up"]'}, UTC).required_tools == ["Look up"]


def test_a_cell_merged_over_rows_speaks_for_each():
    book, file = Workbook(), io.BytesIO()
    for row in (["id", "input", "forbidden_tools"], ["a", "Q", "refund"], ["b", "Q"], [], ["c", "Q"]):
        book.active.append(row)
    book.active.merge_cells("C2:C4")
    book.save(file)

    cases = read_cases([Upload("cases.xlsx", file.getvalue())], UTC)
    assert [case.forbidden_tools for case in cases] == [["refund"], ["refund"], []]


@pytest.mark.parametrize("cell", ["['a' 'b']", "['a'\n 'b']", '["a" "b"]', "[u'a' u'b']", "['a', 'b']", "a、b"])
def test_tools_are_never_joined_into_one_name(cell):
    assert parse_case({"id": 1, "input": "Hi", "forbidden_tools": cell}, UTC).forbidden_tools == ["a", "b"]


@pytest.mark.parametrize(
    "cell", ["[a b]", "['a' ... 'z']", "'a','b'", "“a”", "【a】", "a\u3000b", '["a；b"]', "('a',)"]
)
def test_a_list_of_tools_that_is_unclear_is_refused(cell):
    with pytest.raises(UserError, match="forbidden_tools"):
        parse_case({"id": 1, "input": "Hi", "forbidden_tools": cell}, UTC)


def test_a_numpy_array_keeps_the_quotes_inside_its_texts():
    cell = r"""["it's 'so' 'true'" 'say "a" "b"' 'it\'s' '']"""
    case = parse_case({"id": 1, "input": "Hi", "expected_answer_points": cell}, UTC)
    assert case.expected_answer_points == ["it's 'so' 'true'", 'say "a" "b"', "it's"]


def test_passages_beside_a_context_are_not_lost():
    case = parse_case({"id": 1, "input": "Hi", "context": "a", "retrieved_contexts": ["b"]}, UTC)
    assert (case.context, case.metadata) == ("a", {"contexts": ["b"]})
