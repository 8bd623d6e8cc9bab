import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from evalhub.api import api as ninja_api
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Upload
from evalhub.projects.keys import create_key
from evalhub.projects.projects import change_settings
from tests.factories import JUDGED, answers, client_for, scored_run

pytestmark = pytest.mark.database_engine

OPERATIONS = [
    (method.upper(), path.replace("{kind}", "cases"))
    for path, methods in ninja_api.get_openapi_schema()["paths"].items()
    for method in methods
]


def filled(path, pk=1):
    return re.sub(r"{\w+}", str(pk), path)


def post(client, path, **body):
    return client.post(f"/api/v1/{path}", body, content_type="application/json")


def exported(api, kind, format="jsonl"):
    return b"".join(api.get(f"/api/v1/exports/{kind}?format={format}").streaming_content)


def test_every_endpoint_needs_a_key(admin):
    strangers = [
        Client(),
        client_for(admin),
        Client(headers={"Authorization": "Bearer eh_guess"}),
        Client(headers={"evalhub.local_project": str(admin.memberships.get().project_id)}),
    ]
    for method, path in OPERATIONS:
        assert {client.generic(method, filled(path)).status_code for client in strangers} == {401}, path


def test_a_key_opens_only_its_own_project(api, outsider):
    theirs = scored_run(outsider.memberships.get().project, answers(5))
    for method, path in OPERATIONS:
        if "{run_id}" in path:
            response = api.generic(method, filled(path, theirs.pk), "{}", "application/json")
            assert response.status_code in {404, 422}, path
    assert api.get("/api/v1/runs").json()["items"] == []
    assert exported(api, "traces") == b""


def test_the_docs_load_nothing_remote(lead):
    page = client_for(lead).get("/api/v1/docs").text
    assert "/static/ninja/swagger-ui-bundle.js" in page
    assert "://" not in page


@pytest.mark.django_db(transaction=True)
def test_a_run_is_started_polled_and_reported(api, judge):
    started = post(api, "runs", name="first", traces=answers(5, 2), config=JUDGED)
    path = f"/api/v1/runs/{started.json()['id']}"

    assert started.status_code == 202
    assert api.get(path).json()["progress"] == {"total": 2, "done": 2, "retryable": 0, "unjudged": 0}
    assert [result["score"] for result in json.loads(api.get(f"{path}/report").getvalue())["results"]] == [1, 0.25]
    assert api.get("/api/v1/config").json()["config"]["models"]["primary_judge"] == ""


@pytest.mark.parametrize("channel", [{"base_url": "http://127.0.0.1:9/v1"}, {"api_key_env": "HOME"}])
def test_settings_cannot_point_the_servers_key_anywhere(api, channel):
    assert post(api, "runs", traces=answers(5), config={"channel": channel}).json()["code"] == "config.local_only"
    assert api.patch("/api/v1/config", {"channel": channel}, content_type="application/json").status_code == 400


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_exported_cases_import_back_unchanged(api, format):
    awkward = [
        {"case_id": 2**64 + 1, "input": "=SUM(A1)", "expected_calls": [], "team": "支付"},
        {"case_id": "007", "input": "nul\0 and half \ud83d", "context": {"b": 1, "a": 2}, "status": "retired"},
    ]
    assert post(api, "cases", cases=awkward).json()["new"] == 2
    before = exported(api, "cases")

    file = SimpleUploadedFile(f"cases.{format}", exported(api, "cases", format))
    assert api.post("/api/v1/cases/upload", {"file": file}).json()["unchanged"] == 2
    assert exported(api, "cases") == before
    assert "18446744073709551617" in before.decode()
    assert "支付" in before.decode()


def test_exported_results_are_whole_and_in_the_projects_zone(project, api, judge):
    change_settings(project, JUDGED | {"project": {"time_zone": "Asia/Shanghai"}})
    scored_run(project, [trace | {"started_at": "2026-05-24T16:30:00Z"} for trace in answers(*[5] * 210)])

    rows = [row.values for row in read_table(Upload("r.csv", exported(api, "results", "csv")), {"case_id": ()})]
    assert len(rows) == 210
    assert json.loads(rows[-1]["judge_calls"])[0]["marks"][0]["reason"] == "Scripted."
    assert json.loads(exported(api, "traces").splitlines()[0])["started_at"] == "2026-05-25T00:30:00+08:00"


def test_an_ingest_only_key_sends_traces_and_nothing_else(project):
    agent = Client(headers={"Authorization": f"Bearer {create_key(project, 'production', ingest_only=True)}"})
    allowed = {path for method, path in OPERATIONS if agent.generic(method, filled(path)).status_code != 403}
    assert allowed == {"/api/v1/traces"}
    assert agent.post("/v1/traces", {}, content_type="application/json").status_code == 200


def test_a_request_past_a_limit_is_told_which(api, settings, monkeypatch):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    too_large = post(api, "runs", traces=answers(*[5] * 9))
    assert (too_large.status_code, "64 MB" in too_large.text) == (413, True)

    monkeypatch.setattr("evalhub.projects.keys.MAX_REQUESTS_A_MINUTE", 0)
    too_fast = api.get("/api/v1/runs")
    assert (too_fast.status_code, "requests a minute" in too_fast.text) == (429, True)
    assert 0 < int(too_fast["Retry-After"]) <= 60
