"""What comes in with a file is the same by API and by page: its encoding, and what was not read."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.services.projects import change_settings
from tests.factories import client_for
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
    assert "read as Big5, which is a guess: cases.csv" in text
    assert "no rule or judge reads: Owner." in text
    assert project.cases.get().record.input == QUESTION


@pytest.mark.parametrize(("path", "field"), PLACES)
@pytest.mark.parametrize(("region", "stated"), [("TW", ""), ("CN", "big5")])
def test_a_region_or_a_stated_encoding_decides_a_single_word(project, send, path, field, region, stated):
    change_settings(project, {"project": {"region": region}})
    text = send(path, field, "id,input\nr1,退款".encode("big5"), encoding=stated)
    assert ("a guess" in text) == (not stated)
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
