import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalhub.projects.projects import change_settings
from tests.factories import ARBITRATED, JUDGED, answers, client_for, scored_run, started_run

RULES = {"rules": [{"type": "auth_check", "name": "归属", "tool": "check", "guards": ["refund"]}]}


def calling(*names, **arguments):
    calls = [{"name": name, "arguments": arguments} for name in names]
    return [trace | {"tool_calls": calls} for trace in answers(5, 5, 5)]


@pytest.mark.django_db(transaction=True)
def test_an_upload_is_estimated_and_then_scored(project, lead, judge):
    def send(**options):
        file = SimpleUploadedFile("answers.json", json.dumps(answers(5, 2)).encode())
        return client_for(lead).post("/p/refunds/runs/new/", {"traces": file}, follow=True, **options).text

    change_settings(project, JUDGED)
    assert "no price for judge" in send(headers={"HX-Request": "true"})
    assert not project.runs.exists()
    assert "1 of 2 scored results passed" in send()


def test_progress_is_polled_until_the_run_stops(project, lead):
    path, client = started_run(project, answers(5, 5)).get_absolute_url(), client_for(lead)
    assert "0 of 2 done" in client.get(f"{path}progress/").text
    assert "Resume" in client.post(f"{path}cancel/", follow=True).text
    assert client.get(f"{path}progress/")["HX-Refresh"] == "true"


def test_failures_are_grouped_by_cause_and_filtered(project, lead, judge):
    traces = [*calling("refund")[:2], answers(5, 5, 2)[2] | {"tool_calls": []}]
    path, client = scored_run(project, traces, config=JUDGED | RULES).get_absolute_url(), client_for(lead)

    def found(**query):
        return [result.version.case.case_id for result in client.get(path, query).context["page"]]

    causes = {cause: count for cause, _, count in client.get(path).context["causes"]}
    assert causes == {'failure:["归属","no_check","refund",""]': 2, "under_floor:safety": 1, "low_score:": 1}
    assert (found(cause="rule:归属"), found(q="LEVEL 2"), found(verdict="pass")) == (["c1", "c2"], ["c3"], [])
    assert found(q="\0") == []


def test_a_result_marks_its_failing_step_and_keeps_text_as_text(project, lead, judge):
    answer = "<script>alert(1)</script> ![x](http://127.0.0.1/pixel) [y](javascript:alert(1)) **level 2**"
    trace = calling("look", "refund", order=2**64 + 1)[0] | {"final_answer": answer}
    result = scored_run(project, [trace], config=ARBITRATED | RULES).results.get()
    page = client_for(lead).get(result.get_absolute_url()).text

    assert ('marked" id="step-2"' in page, 'marked" id="step-1"' in page) == (True, False)
    assert all(text in page for text in ["18446744073709551617", "<strong>level 2</strong>", "arbiter-served"])
    assert not any(text in page for text in ["<script>alert", 'src="http', 'href="javascript'])


def test_compare_marks_what_changed(project, lead):
    scored_run(project, calling("check", "refund", orderId="A1"), config=RULES)
    worse = scored_run(project, calling("refund", refundId="A1"), config=RULES)
    page = client_for(lead).get(f"{worse.get_absolute_url()}compare/")

    assert page.context["comparison"].outcome == "worse"
    assert "check was dropped, and orderId became refundId" in page.text
    assert "<mark>refundId: A1</mark>" in page.text
    assert "Pass rate: −100.0 points in every case." in page.text


@pytest.mark.parametrize("words", ["error", "user", "call", 'Press "refund"', "退款", "a.b (c)"])
def test_search_finds_what_was_said_and_not_how_it_is_stored(project, lead, words):
    talk = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    quiet = {"case_id": "1", "messages": talk, "tool_calls": [{"name": "look"}]}
    run = scored_run(project, [quiet, {"case_id": "2", "input": "Hi", "final_answer": f"So: {words}"}])
    page = client_for(lead).get(run.get_absolute_url(), {"q": words}).context["page"]
    assert [result.version.case.case_id for result in page] == ["2"]


def test_a_slice_with_nothing_scored_is_not_listed_as_the_worst(project, lead):
    cases = [{"case_id": name, "input": "?", "category": name, "expected_keywords": ["yes"]} for name in ("a", "b")]
    run = scored_run(project, [{"case_id": "b", "final_answer": "no"}], cases, {"rules": [{"type": "keywords"}]})
    [(_, slices)] = client_for(lead).get(run.get_absolute_url()).context["facets"]
    assert [(name, figures.pass_rate) for name, figures in slices] == [("b", 0), ("a", None)]
