from django.core.files.uploadedfile import SimpleUploadedFile

from tests.factories import client_for, scored_run
from tests.web.forms import as_shown

CASE = {
    "case_id": "a/1",
    "input": "  退款\n到了吗 ",
    "context": {"tier": 2},
    "history": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
    "expected_calls": [],
    "expected_answer_points": ["One; two"],
    "team": "payments",
}


def upload(client, text):
    file = SimpleUploadedFile("cases.csv", text.encode("gb18030"))
    return client.post("/p/refunds/cases/import/", {"file": file}, follow=True)


def test_a_sheet_is_imported_and_searched_in_chinese(lead):
    client = client_for(lead)
    assert "2 new" in upload(client, "ID;Query\n007;退货已经签收三天了，钱怎么还没退回来？\n008;Hello\n").text
    assert [case.case_id for case in client.get("/p/refunds/cases/?q=签收").context["page"]] == ["007"]


def test_a_broken_sheet_writes_nothing(project, lead):
    assert "cases.csv, line 3" in upload(client_for(lead), "id,input,risk_level\n1,Fine,low\n2,Bad,huge\n").text
    assert not project.cases.exists()


def test_an_edit_makes_a_version_and_touches_nothing_else(project, lead):
    scored_run(project, [], [CASE])
    case, client = project.cases.get(), client_for(lead)
    before, path = case.record, f"{case.get_absolute_url()}edit/"
    shown = as_shown(client.get(path).context["form"])

    assert client.post(f"{path}?next=//elsewhere.example", shown).url == case.get_absolute_url()
    assert case.versions.count() == 1
    client.post(path, shown | {"category": "refunds", "case_id": "renamed", "known_failure": "on"})
    case.refresh_from_db()
    assert case.record == before.model_copy(update={"category": "refunds", "known_failure": True})
    assert (case.current.number, case.current.author) == (2, lead)


def test_a_new_case_cannot_overwrite_one(project, lead):
    client, form = client_for(lead), {"case_id": "a", "input": "First?", "suites": "default"}
    client.post("/p/refunds/cases/new/", form)
    assert "already a case" in client.post("/p/refunds/cases/new/", form | {"input": "Second?"}).text
    assert project.suites.get().cases.get().record.input == "First?"


def test_a_retired_case_leaves_the_next_run_and_can_return(project, lead):
    scored_run(project, [], [CASE])
    path = f"{project.cases.get().get_absolute_url()}status/"
    client_for(lead).post(path, {"retire": ""})
    assert scored_run(project, []).results.count() == 0
    client_for(lead).post(path)
    assert scored_run(project, []).results.count() == 1
