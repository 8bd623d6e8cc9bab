"""What comes in with a file is the same by API and by page: its encoding, and what was not read."""

import csv
import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.projects.projects import change_settings
from reviews.models import Rating
from tests.factories import JUDGED, answers, client_for, scored_run, url
from tests.shared import shared

QUESTION = "請問我的訂單在哪裡？"
PLACES = [
    ("/api/v1/cases/upload", "file"),
    ("/api/v1/runs/upload", "cases"),
    ("/p/refunds/cases/import/", "file"),
    ("/p/refunds/runs/new/", "cases"),
]


@pytest.fixture
def send(api, lead):
    def send(path, field, data, traces=b"case_id,answer\nr1,Never.", **fields):
        files = {"traces": SimpleUploadedFile("answers.csv", traces)}
        files |= {field: SimpleUploadedFile("cases.csv", data)} if data else {}
        return (api if "/api/" in path else client_for(lead)).post(path, files | fields, follow=True).text

    return send


@pytest.mark.parametrize(("path", "field"), PLACES)
def test_a_guessed_encoding_and_unread_columns_are_named(project, send, path, field):
    text = send(path, field, f"id,input,Owner\nr1,{QUESTION},x".encode("big5"))
    assert "guessed the encoding Big5: cases.csv" in text
    assert "no rule or judge reads: Owner." in text
    assert project.cases.get().record.input == QUESTION


@pytest.mark.parametrize(("path", "field"), PLACES)
@pytest.mark.parametrize(("region", "stated"), [("TW", ""), ("CN", "big5")])
def test_a_region_or_a_stated_encoding_decides_a_single_word(project, send, path, field, region, stated):
    change_settings(project, {"project": {"region": region}})
    text = send(path, field, "id,input\nr1,退款".encode("big5"), encoding=stated)
    assert ("guessed" in text) == (not stated)
    assert project.cases.get().record.input == "退款"


@pytest.mark.parametrize(("path", "field"), PLACES)
def test_a_ragas_file_gives_its_reference_and_passages(project, send, path, field):
    assert "no rule or judge reads" not in send(path, field, shared("data/faults/peers/ragas-cases.csv").read_bytes())
    case = project.cases.get().record
    assert (case.expected_answer, case.context, case.metadata) == ("30 days", ["Returns are open for 30 days."], {})


def test_a_row_of_answers_states_its_case_under_the_same_names(project, send):
    send(*PLACES[1], None, traces="case_id,问题,answer,ground_truth,禁用工具\nr1,Hi,No,Yes,wipe".encode())
    case = project.cases.get().record
    assert (case.expected_answer, case.forbidden_tools) == ("Yes", ["wipe"])


def test_the_case_form_splits_names_and_names_a_field_by_its_label(project, lead):
    def save(tools):
        fields = {"case_id": "c", "input": "Hi", "forbidden_tools": tools, "suites": "smoke，nightly"}
        return client_for(lead).post("/p/refunds/cases/new/", fields).text

    assert "Forbidden tools: “wipe()”" in save("wipe()")
    save("cancel, wipe，refund")
    case = project.cases.get()
    assert case.record.forbidden_tools == ["cancel", "wipe", "refund"]
    assert {suite.name for suite in case.suites.all()} == {"smoke", "nightly"}


ANSWERS = b"case_id,input,answer,expected_answer,Owner\nr1,Hi,No,Yes,x"


@pytest.mark.parametrize(
    ("cases", "unread"), [(None, "Owner"), (ANSWERS, "Owner"), (b"id,input\nr1,Hi", "expected_answer, Owner")]
)
def test_the_unread_columns_of_answers_are_named(send, cases, unread):
    notes = json.loads(send(*PLACES[1], cases, traces=ANSWERS))["notes"]
    assert notes == [f"Kept as metadata, which no rule or judge reads: {unread}."]


def test_true_is_no_pass_mark(api):
    for body in (
        {"cases": [{"id": 1, "input": "Q", "min_score": True}]},
        {"config": {"evaluation": {"min_score": True}}},
    ):
        response = api.post("/api/v1/runs", body | {"traces": []}, content_type="application/json")
        assert (response.status_code, "min_score" in response.json()["detail"]) == (400, True)


def test_results_have_a_column_for_each_dimension_also_when_there_are_none(project, api, judge):
    def exported():
        text = b"".join(api.get("/api/v1/exports/results?format=csv").streaming_content).decode("utf-8-sig")
        return csv.DictReader(io.StringIO(text))

    change_settings(project, JUDGED | {"dimensions": {"tone": 1, "score": 1}})
    judge.reply = lambda request: json.dumps({name: {"reason": "Fair.", "score": 4} for name in ("tone", "score")})
    header = exported().fieldnames
    scored_run(project, answers(4))
    [row] = exported()
    assert list(row) == header
    assert (row["tone"], row["dimensions.score"], json.loads(row["dimensions"])["tone"]) == ("0.75", "0.75", 0.75)


@pytest.mark.parametrize(
    ("path", "fields", "said"),
    [
        ("gate/", {"thresholds__pass_rate": "85"}, "” must be between 0 and 1"),
        ("rules/", {"tools__error_pattern": "("}, "“Error pattern”: ( is not"),
        ("cost/", {"cost__currency": "x" * 9}, "“Currency” can have at most 8"),
    ],
)
def test_a_settings_form_names_a_field_by_its_label(project, lead, path, fields, said):
    assert said in client_for(lead).post(f"/p/refunds/settings/{path}", fields).text


@pytest.mark.parametrize("by_page", [False, True])
@pytest.mark.parametrize(("region", "stated"), [("TW", ""), ("CN", "big5")])
def test_ratings_take_an_encoding_too(project, send, judge, by_page, region, stated):
    change_settings(project, JUDGED | {"dimensions": {"tone": 1}, "project": {"region": region}})
    run = scored_run(project, answers(5))
    path = url("reviews:import", project, run.pk) if by_page else f"/api/v1/runs/{run.pk}/ratings/upload"
    text = send(path, "file", "case_id,reviewer,tone,note\nc1,outside,4,退款".encode("big5"), encoding=stated)
    assert (Rating.objects.get().note, "guessed the encoding" in text) == ("退款", not stated)


@pytest.mark.parametrize(("path", "field"), PLACES)
def test_an_assertion_that_was_not_converted_is_named(send, path, field):
    text = send(path, field, b"id,question,__expected\nr1,Hi,javascript: true")
    assert "The check javascript could not be converted" in text


@pytest.mark.parametrize("is_stored", [False, True])
def test_another_tools_traces_join_cases_by_their_question(project, send, is_stored):
    cases = b"id,question,__expected\nr1,Capital of France?,Paris"
    if is_stored:
        send(*PLACES[0], cases)
    traces = b"user_input,response\ncapital of France,Paris\nCapital of France?,Lyon"
    assert "by their question: 2" in send(*PLACES[1], None if is_stored else cases, traces=traces)
    results = project.runs.get().results
    assert sorted(results.values_list("version__case__case_id", "trial")) == [("r1", 1), ("r1", 2)]
