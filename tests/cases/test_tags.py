import json
from importlib import import_module

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.cases.cases import save_cases
from evalhub.core.records.case import CaseRecord
from evalhub.maintenance.schema import known_migrations, models_after
from evalhub.models import CaseTag, CaseVersion
from evalhub.projects.projects import open_suite
from tests.factories import answers, client_for, scored_run
from tests.web.forms import as_shown

CASE = {"case_id": "c1", "input": "Question 1?"}


def send(api, *cases, **options):
    return api.post("/api/v1/cases", {"cases": cases, **options}, content_type="application/json").json()


def tags():
    return list(CaseTag.objects.values_list("name", flat=True))


def edit_tags(project, lead, typed):
    client, path = client_for(lead), f"{project.cases.get().get_absolute_url()}edit/"
    return client.post(path, as_shown(client.get(path).context["form"]) | {"tags": typed})


def test_tags_make_no_version_and_only_a_file_with_the_column_changes_them(api):
    send(api, CASE | {"Tags": "vip，退款 | vip"})
    assert tags() == ["vip", "退款"]
    counts = send(api, CASE | {"标签": ["smoke"]})
    assert (counts["changed"], counts["retagged"], counts["metadata"]) == (0, 1, [])
    send(api, CASE)
    assert tags() == ["smoke"]
    send(api, CASE | {"tags": ""})
    assert (tags(), CaseVersion.objects.count()) == ([], 1)


def test_an_older_file_undoes_no_tag_edit_but_can_add_a_tag(project, api, lead):
    send(api, CASE | {"tags": "a, b"})
    edit_tags(project, lead, "b\nc")
    for _ in range(2):
        assert send(api, CASE | {"tags": "a, b"})["kept_edits"] == ["c1"]
        assert tags() == ["b", "c"]
    scored_run(project, answers(5), [CASE | {"tags": "a, b, d"}])
    assert tags() == ["b", "c", "d"]
    send(api, CASE | {"tags": "a"}, force=True)
    assert (tags(), CaseVersion.objects.count()) == (["a"], 1)


def test_a_branch_and_a_trace_change_no_tags(project, api):
    send(api, CASE | {"tags": "a"})
    scored_run(project, answers(5), [CASE | {"tags": "b"}], branch="try")
    scored_run(project, [answers(5)[0] | {"tags": ["c"]}])
    assert tags() == ["a"]


def test_the_form_refuses_a_tag_that_is_too_long(project, api, lead):
    send(api, CASE)
    assert "at most 100 characters" in edit_tags(project, lead, "x" * 101).text


@pytest.mark.parametrize(
    ("metadata", "shown"),
    [
        ({"tags": "vip, 退款", "team": "payments"}, ["vip", "退款"]),
        ({"Tags": ["vip"], "suites": "default"}, ["vip"]),
        ({"标签": 7}, ["7"]),
        ({"Tags": {"team": "payments"}}, []),
        ({"tags": "[urgent] refund"}, []),
        ({"tags": []}, []),
    ],
)
def test_a_file_that_the_first_release_kept_as_metadata_still_names_its_version(project, api, metadata, shown):
    records = CaseRecord(**CASE), CaseRecord(**CASE, metadata=metadata)
    for record in records:
        [stored] = save_cases(project, [record], suite=open_suite(project))
    project.cases.update(replaced={})
    baseline = scored_run(project, answers(5), suite="default")
    import_module("evalhub.migrations.0016_fill_tags").fill_tags(models_after(known_migrations()), None)
    assert tags() == shown

    assert send(api, CASE | metadata)["unchanged"] == 1
    run = scored_run(project, answers(5), [CASE | metadata])
    assert run.results.get().version == baseline.results.get().version == stored
    exported = api.get("/api/v1/exports/cases?format=csv").getvalue()
    assert api.post("/api/v1/cases/upload", {"file": SimpleUploadedFile("c.csv", exported)}).json()["unchanged"] == 1
    assert tags() == shown
    if shown:
        assert send(api, CASE | {"team": metadata.get("team"), "tags": "other"})["unchanged"] == 1
    assert CaseVersion.objects.count() == 2


def test_the_suites_column_applies_unless_the_import_names_a_suite(project, api):
    send(api, CASE | {"suites": ["a, b", "c"]}, {"case_id": "c2", "input": "?", "suites": []})
    send(api, {"case_id": "c3", "input": "?", "suites": "a"}, suite="d")
    rows = map(json.loads, api.get("/api/v1/exports/cases").getvalue().splitlines())
    assert [row["suites"] for row in rows] == [["a, b", "c"], [], ["d"]]
