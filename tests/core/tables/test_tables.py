import gzip
import io
import json
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Upload
from tests.shared import shared

COLUMNS = {"id": (), "query": ("question",), "retry_count": ()}
READERS = {
    "id": cells.identifier,
    "timestamp": lambda value, column: cells.time(value, column, UTC),
    "query": cells.text,
    "retry_count": cells.count,
    "dwell_time": cells.number,
    "task_completion": cells.yes_no,
    "rating": cells.number,
}


def rows(data, name="f.csv"):
    return list(read_table(Upload(name, data.encode() if isinstance(data, str) else data), COLUMNS))


def values(data, name="f.csv"):
    return [row.values for row in rows(data, name)]


def refusal(data, name="f.csv"):
    with pytest.raises(UserError) as caught:
        rows(data, name)
    return str(caught.value.message)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def events(name):
    upload = Upload(name, shared(f"data/messy/feedback/{name}").read_bytes())
    table = read_table(upload, dict.fromkeys(READERS, ()))
    return [{column: read(row.values[column], column) for column, read in READERS.items()} for row in table]


@pytest.mark.parametrize(
    "name",
    [
        *("clean.jsonl", "clean.jsonl.gz", "array.json", "bom.csv", "bom.jsonl", "gb18030.csv", "utf16.tsv"),
        *("semicolons.csv", "title-row.csv", "empty-rows.csv", "typed-header.csv", "workbook.xlsx"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(name):
    assert len(events(name)) == 8
    assert events(name) == events("clean.csv")


def test_odd_text_is_made_storable_and_long_ids_stay_exact():
    first, second, _ = values(shared("data/messy/feedback/odd-text.jsonl").read_bytes(), "odd.jsonl")
    assert first["id"] == 2**64 + 1
    assert (second["query"], second["comment"], second["ex\ufffdtra"]) == ("before\ufffdafter", "half a face \ufffd", 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.csv", "sep=;\nid;query\n007;a, b\n"),
        ("f.csv", 'id, query\n007, "a, b"\n'),
        ("f.csv", 'Exported:,today\n\nID,Question,,\n007,"a, b",,\n'),
        ("f.csv", '```csv\nid,query\n007,"a, b"\n```\n'),
        ("f.csv", 'id,query\r="007","a, b"\r\ufeffid,query\r'),
        ("f.txt", "id|query\n007|a, b"),
        ("f.txt", '{"ID": "007", "question": "a, b"}'),
        ("f.json", '{\n "id": "007",\n "query": "a, b"\n}\n'),
        ("f.json", '{"data": [{"id": "007", "query": "a, b"}], "total": 1}'),
        ("f.json", '```json\n[\n{"id": "007", "query": "a, b"},\n]\n```'),
        ("f.jsonl", '# one case\n\n{"id": "007", "query": "a, b"}\n'),
    ],
)
def test_other_ways_to_write_one_row(name, text):
    assert values(text, name) == [{"id": "007", "query": "a, b"}]


@pytest.mark.parametrize(
    "text", ["好", "€5 off", "→★■a", "¿Qué?★■→", "\x1b[0mcafé", "charset=cp1252 é", "™©®😀", "привет€5こんにちは"]
)
def test_short_or_odd_utf8_is_not_taken_for_another_encoding(text):
    assert values(f"id,query\n1,{text}\n") == [{"id": "1", "query": text}]


def test_one_column_keeps_its_commas():
    assert values("query\nHello, world\n") == [{"query": "Hello, world"}]


def test_unfamiliar_columns_are_found_under_a_title():
    assert values("Report\nwho;what;when\na;query;c\n") == [{"who": "a", "what": "query", "when": "c"}]


def test_a_columns_own_name_beats_an_alias():
    assert values("question,Query,Retry Count\na,b, \n") == [{"question": "a", "query": "b", "retry_count": None}]


def test_a_row_is_placed_on_the_line_where_it_starts():
    assert [row.line for row in rows('Title\nid,query\n1,"a\nb"\n\n2,c\n')] == [3, 6]
    assert [row.line for row in rows('[\n {\n  "id": 1\n },\n {"id": 2}\n]', "f.json")] == [2, 5]


@pytest.mark.parametrize(
    ("rows", "queries"),
    [
        (['1\t"Pro plan', "2\tok", '3\tscreen 5"'], ['"Pro plan', "ok", 'screen 5"']),
        (['1\t"Pro" plan?', '2\t"last'], ['"Pro" plan?', '"last']),
        (['1\t"Pro plan', "", "2\tok", "", ""], ['"Pro plan', "ok"]),
        (['"He said', '""no"" twice"\tok'], ["ok"]),
        (['1\t"two', 'lines"', '2\t"a ""b"""'], ["two\nlines", 'a "b"']),  # as Excel saves it
    ],
)
def test_a_tsv_may_quote_its_cells_or_not(rows, queries):
    assert [row["query"] for row in values("\n".join(["id\tquery", *rows]))] == queries


def test_windows_line_ends_do_not_reach_the_text():
    assert values('id,query\r\n1,"a\r\nb"\r\n')[0]["query"] == "a\nb"


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("f.csv", "id,query\n1,a, b\n2,ok\n", "file.too_many_cells"),
        ("f.csv", 'id,query\n1,"a" b\n2,ok\n', "file.quotes"),
        ("f.jsonl", '\n{"id": 1,\n{"query": "ok"}\n', "file.invalid_json"),
        ("f.jsonl", '\n5\n{"query": "ok"}\n', "file.not_an_object"),
        ("f.jsonl", '\n{"a":' + "[" * 70 + "]" * 70 + '}\n{"query": "ok"}', "file.too_deep"),
        ("f.jsonl", '\n{"a":' + "[" * 5000 + "]" * 5000 + '}\n{"query": "ok"}', "file.too_deep"),
        ("f.jsonl", '\n{"a":' + "1" * 5000 + '}\n{"query": "ok"}', "file.number_too_long"),
    ],
    ids=lambda value: value[:24],
)
def test_a_broken_row_does_not_stop_the_next(name, text, code):
    broken, good = rows(text, name)
    assert (broken.line, broken.problem.code) == (2, code)
    assert (good.problem, good.values["query"]) == (None, "ok")


def test_nan_and_infinity_never_get_in():
    assert values('{"a": NaN, "b": [-Infinity, 1e999]}') == [{"a": None, "b": [None, None]}]


def test_a_zip_reads_like_its_tables_in_order():
    day = gzip.compress(b'{"id": "2"}\n')
    data = zipped({"b.json.gz": day, "a.csv": "id\n1\n", "README.md": "Hello", "__MACOSX/._a.csv": "x"})
    assert [(row.file, row.values["id"]) for row in rows(data, "f.zip")] == [
        ("f.zip/a.csv", "1"),
        ("f.zip/b.json.gz", "2"),
    ]


def test_a_workbook_gives_every_sheet_with_the_table_and_ids_as_shown():
    book = Workbook()
    book.active.append(["Notes for the reader"])
    for title, number in (("May", 7), ("June", 20260524000000000014)):
        sheet = book.create_sheet(title)
        sheet.append(["id", "query"])
        sheet.append([number, "a"])
        sheet["A2"].number_format = "000"
    may, june = rows(saved(book), "f.xlsx")
    assert (may.file, may.line, may.values["id"]) == ("f.xlsx [May]", 2, "007")
    with pytest.raises(UserError, match="a spreadsheet has rounded"):
        cells.identifier(june.values["id"], "id")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(b"id\n1\n" * 50)[:-12], "damaged"),
        (zipped({"xl/workbook.xml": "<"}), "damaged"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "cannot be read"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as xlsx"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"id")))), "nested"),
        (b"id,query,query\n1,a,b\n", "line 1: Two columns are named query"),
        (b'[\n{"id": 1},\n{"id": 2}', "incomplete"),
        (b'[\n{"id": 1},\n{"id" 2}]', "line 3: This is not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(data, cause):
    assert cause in refusal(data, "f")


def test_sizes_are_limited(monkeypatch):
    monkeypatch.setattr("evalhub.core.tables.reader.MAX_UPLOAD_BYTES", 500)
    monkeypatch.setattr("evalhub.core.tables.reader.MAX_UNPACKED_BYTES", 1000)
    assert "larger than" in refusal("a" * 501)
    assert "unpacks to more" in refusal(gzip.compress(b"a" * 1001))
    assert "unpacks to more" in refusal(zipped({"a.csv": "a" * 600, "b.csv": "a" * 600}))
    monkeypatch.setattr("evalhub.core.tables.encodings.MAX_LINES", 100)
    assert "more than 100 lines" in refusal("id" + "\n" * 101)


@pytest.fixture
def short_rows(monkeypatch):
    for module in ("rows", "json_rows", "delimited"):
        monkeypatch.setattr(f"evalhub.core.tables.{module}.MAX_ROW_CHARACTERS", 100_000)
    monkeypatch.setattr("evalhub.core.tables.reader._IN_MEMORY", 1000)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"f": data})], ids=["gzip", "zip"])
@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [
        (b'{"query": "', b"a", b'"}'),
        (b'[{"id": 1}, {"query": [', b"0,", b"0]}]"),
        (b'{"data": [{"query": "', b"a", b'"}]}'),
        (b'{"id": 1, "data": [', b"{},", b"{}]}"),
        (b"id,query\n", b",", b"\n"),
        (b"id,query\n1", b',"\n"', b"\n"),
        (b"", b",", b""),
    ],
)
def test_a_huge_row_is_refused_without_being_held(short_rows, pack, start, repeated, end):
    data = pack(start + repeated * (12_000_000 // len(repeated)) + end)
    tracemalloc.start()
    try:
        assert "The row is longer than" in refusal(data, "f")
        assert tracemalloc.get_traced_memory()[1] < 9_000_000
    finally:
        tracemalloc.stop()


def test_the_rows_around_a_huge_line_or_a_wide_one_are_read(short_rows):
    huge = '{"query": "' + "a" * 300_000 + '"}'
    assert [(row.line, bool(row.problem)) for row in rows(f'{huge}\n{{"id": 1}}\n', "f")] == [(1, True), (2, False)]
    wide, good = rows("id,query\n" + "," * 20_000 + "\n1,ok\n")
    assert (wide.problem.code, good.line) == ("file.row_too_wide", 3)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrap", [list, lambda items: {"total": {"n": 1}, "data": items, "next": None}])
def test_a_json_document_may_be_longer_than_a_row(short_rows, wrap, indent):
    items = [{"id": n, "query": "好" * 100} for n in range(600)]
    text = json.dumps(wrap(items), indent=indent)
    assert values(text, "f.json") == items
    assert rows(text, "f.json")[-1].line == text[: text.rindex("{")].count("\n") + 1
    assert "incomplete" in refusal(text[: text.rindex("]")], "f.json")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"<row>" + b"<c/>" * 1_400_000 + b"</row>", "The row is longer than"),
        (b'<row r="2000000000"><c><v>1</v></c></row>', "damaged"),
    ],
    ids=["cells", "row number"],
)
def test_a_workbook_that_excel_could_not_hold_is_refused(monkeypatch, row, cause):
    monkeypatch.setattr("evalhub.core.tables.workbook._LAST_ROW", 100)
    book = Workbook()
    book.active.append(["id", "query"])
    archive = zipfile.ZipFile(io.BytesIO(saved(book)))
    parts = {name: archive.read(name).replace(b"</sheetData>", row + b"</sheetData>") for name in archive.namelist()}
    assert cause in refusal(zipped(parts), "f.xlsx")


@pytest.mark.parametrize("text", ["id,Retry Count\n1,many\n", '{"Retry Count": "many"}'])
def test_an_error_names_the_files_own_header(text):
    [row] = rows(text, "f")
    with pytest.raises(UserError, match="Retry Count: “many”"):
        row.parse(lambda values: cells.count(values["retry_count"], "retry_count"))


def test_a_guessed_encoding_is_named_once_with_its_files():
    text = "id,query\n1,我的订单在哪里\n"
    data = zipped({"a.csv": text.encode("gbk"), "b.csv": text, "c.csv": text.encode("gbk")})
    guessed, stated = Upload("f.zip", data), Upload("f.zip", data, "GBK")
    for upload in (guessed, guessed, stated):
        assert {row.values["query"] for row in read_table(upload, COLUMNS)} == {"我的订单在哪里"}
    assert [note.params for note in guessed.notes] == [{"encoding": "gb18030", "files": ["f.zip/a.csv", "f.zip/c.csv"]}]
    assert stated.notes == []


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.binary(max_size=40) | st.text('id,query;"\n\r\t{}[]:1\x00好\\', max_size=40).map(str.encode),
    st.sampled_from([b"", b"id,query\n", b'{"id": 1}\n', b"\x1f\x8b", b"PK\x03\x04", b"\xff\xfe", b"\xef\xbb\xbf"]),
)
def test_any_bytes_give_storable_rows_or_a_refusal(data, start):
    try:
        said = [f"{row.problem} {cells.text(row.values)}" for row in rows(start + data, "f")]
    except UserError as refused:
        said = [str(refused.message)]
    assert b"\x00" not in "".join(said).encode()


def test_importing_the_formats_loads_no_heavy_library():
    modules = "evalhub.core.records.case_rows, evalhub.core.records.trace_rows, evalhub.core.tables.writer"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "openpyxl", "django"} & set(loaded)
