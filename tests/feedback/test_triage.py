import json
from datetime import timedelta

import pytest
from django.db import connection
from django.template import Context, Template
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from evalhub.core.records.entries import Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.models import Trace
from evalhub.projects.projects import change_settings
from feedback import drafts, periodic, ranking, topics, triage
from feedback.models import Draft
from feedback.parsing.topics import group_by_topic
from feedback.triage import save_expectations
from tests.factories import JUDGED, client_for, scored_run, url
from tests.judge import Raw


def complaints(*questions, day=1):
    return [{"id": f"{day}-{n}", "query": q, "answer": "Go away.", "rating": "down"} for n, q in enumerate(questions)]


def asking(project, question):
    return project.cases.filter(current__input=question)


def test_repeats_with_the_same_history_make_one_draft(project, load):
    with_history = {"query": "Why?", "history": [{"role": "user", "content": "Hello"}], "rating": "down"}
    load([*complaints("Why?", "why", "How?"), with_history])
    load(complaints("WHY ?", day=2))
    assert list(drafts.queue(project).order_by("pk").values_list("complaints", flat=True)) == [3, 1, 1]


def test_a_rejected_or_merged_question_does_not_return(project, load):
    load(complaints("A", "B", "C", "D"))
    triage.reject(project, asking(project, "A"))
    triage.merge(project, asking(project, "B"), asking(project, "C").get().case_id)
    triage.merge(project, asking(project, "C"), asking(project, "D").get().case_id)
    assert load(complaints("A", "B", day=2)).cases_created == 0
    assert drafts.queue(project).get().complaints == 4


def test_an_untouched_draft_leaves_after_14_days_and_only_a_new_complaint_brings_it_back(project, load, lead):
    load(complaints("Untouched", "Edited", "Accepted"))
    save_expectations(project, asking(project, "Edited").get(), "", ["Say when"], lead)
    triage.accept(project, asking(project, "Accepted"))
    Draft.objects.update(last_heard_at=timezone.now() - timedelta(days=15))
    periodic.clean_up()
    assert sorted(case.record.input for case in project.cases.all()) == ["Accepted", "Edited"]
    assert [load(complaints("Untouched", day=day)).cases_created for day in (1, 2)] == [0, 1]


def test_an_accepted_case_is_a_known_failure_until_it_first_passes(project, load, lead, judge):
    load(complaints("Where is it?"))
    case = project.cases.get()
    response = client_for(lead).post(
        url("feedback:accept", project, case.pk), {"suite": "core", "next": "//example.com"}
    )
    case.refresh_from_db()
    assert response.url == case.get_absolute_url()
    assert (case.status, case.known_failure, case.suites.get().name) == ("active", True, "core")
    assert "Go away" not in case.record.model_dump_json()
    scored_run(project, [{"case_id": case.case_id, "final_answer": "Here."}], config=JUDGED, suite="core")
    page = client_for(lead).get(url("feedback:health", project))
    assert (page.context["added"], page.context["fixed"], page.context["cases"][0][1]) == (1, 1, "pass")


def test_topics_form_in_chinese_and_english():
    subjects = [
        ["退款什么时候到账", "我的退款还没到账", "请问退款多久到账？"],
        ["发票抬头写错了", "怎么修改发票抬头", "发票可以重新开吗"],
        ["Can I change the delivery address?", "Wrong delivery address", "How do I edit my addresses for delivery"],
        ["Does the voucher work online?"],
    ]
    questions = [question for subject in subjects for question in subject]
    groups = group_by_topic([*questions, "?"], [1] * 11, cases=["退款几天能到账"])
    assert sorted(sorted(questions[place] for place in group.members) for group in groups) == sorted(
        map(sorted, subjects)
    )
    assert [group.name for group in groups if group.covered_by is not None] == ["退款还没到账"]
    assert any("发票抬头" in group.name for group in groups)


def test_the_page_shows_20_topics_in_as_many_queries_as_two(project, load, lead):
    def visit():
        topics.regroup(project)
        client = client_for(lead)
        with CaptureQueriesContext(connection) as queries:
            return len(client.get(url("feedback:triage", project)).context["cards"]), len(queries)

    load(complaints("<script>alert(1)</script>", "voucher"))
    assert b"<script>alert" not in client_for(lead).get(url("feedback:triage", project)).content
    few = visit()
    load(complaints(*(f"word{letter}x" for letter in "abcdefghijklmnopqrstuvwxyz"), day=2))
    many = visit()
    assert (few[0], many[0]) == (2, 20)
    assert many[1] <= few[1]


def test_a_grouping_that_failed_is_tried_again(project, load, monkeypatch):
    load(complaints("refund late", "refund very late"))
    with monkeypatch.context() as patch:
        patch.setattr("feedback.parsing.topics.group_by_topic", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            topics.regroup(project)
    topics.regroup(project)
    assert [size.drafts for size in ranking.ranked_topics(project, drafts.queue(project))] == [2]


def test_a_whole_topic_can_be_rejected_but_not_from_another_project(project, load, lead, outsider):
    load(complaints("refund late", "refund very late", "voucher"))
    topics.regroup(project)
    decision = {"action": "reject", "topic": asking(project, "refund late").get().draft.topic_id}
    client_for(outsider).post(url("feedback:decide", outsider.memberships.get().project), decision)
    assert drafts.queue(project).count() == 3
    client_for(lead).post(url("feedback:decide", project), decision)
    assert drafts.queue(project).get().case.record.input == "voucher"


def test_the_judge_proposes_points_without_seeing_the_bad_answer(project, load, lead, judge):
    change_settings(project, JUDGED)
    load(complaints("I am a@example.com"))
    judge.reply = lambda request: '<think>{x}</think>```json\n{"points": ["Ask for the order"]}\n```'
    page = client_for(lead).post(
        url("feedback:draft", project, project.cases.get().pk), {"propose": "", "points": "Be kind"}
    )
    assert page.context["form"]["points"].value() == "Be kind\nAsk for the order"
    assert not project.cases.get().record.expected_answer_points
    assert not any(text in json.dumps(judge.requests) for text in ("Go away", "a@example.com"))


@pytest.mark.parametrize("reply", ["Sorry.", '{"points": [1]}', Raw(200, "<html>"), Raw(401), Raw(500)])
def test_a_failed_proposal_says_so_and_keeps_what_was_typed(project, load, lead, judge, reply):
    change_settings(project, JUDGED)
    load(complaints("A"))
    judge.reply = lambda request: reply
    page = client_for(lead).post(
        url("feedback:draft", project, project.cases.get().pk), {"propose": "", "points": "Be kind"}
    )
    assert page.context["form"].non_field_errors()
    assert b"Be kind" in page.content


def test_a_live_result_becomes_a_draft_once_without_its_answer(project, lead):
    result = scored_run(project, [{"case_id": "c", "input": "Q", "final_answer": "A"}]).results.get()
    said = [("system", "Be nice"), ("user", "Hi"), ("assistant", "Hello"), ("user", "Refund?"), ("assistant", "Never.")]
    result.trace = Trace.of(project, TraceRecord(transcript=[Turn(role=role, text=text) for role, text in said]))
    result.trace.save()
    result.version = None
    result.save()
    targets = {client_for(lead).post(url("feedback:from_result", project, result.pk)).url for _ in range(2)}
    case = project.cases.get(origin="trace")
    assert targets == {url("feedback:draft", project, case.pk)}
    assert ([turn.text for turn in case.record.history], case.record.input) == (["Hi", "Hello"], "Refund?")
    assert "Never" not in case.record.model_dump_json()


def test_the_overview_s_tile_appears_only_when_something_waits(project, load):
    def tiles():
        return Template("{% load feedback %}{% feedback_waiting %}").render(Context({"project": project})).strip()

    assert not tiles()
    load(complaints("A", "B"))
    assert "<strong>2</strong>" in tiles()


@pytest.mark.parametrize("name", ["triage", "drafts", "imports", "trends", "health", "retirement"])
def test_pages_work_when_empty(project, lead, name):
    assert client_for(lead).get(url(f"feedback:{name}", project)).status_code == 200


def test_an_old_queue_does_not_accept_a_draft_that_was_rejected_since(project, lead, load):
    load([{"query": query, "rating": 2} for query in "AB"])
    first, second = project.cases.order_by("pk")
    triage.reject(project, project.cases.filter(pk=first.pk))
    form = {"action": "accept", "cases": [first.pk, second.pk]}
    page = client_for(lead).post(url("feedback:decide", project), form, follow=True)
    assert "someone had already accepted" in page.text
    assert [case.status for case in project.cases.order_by("pk")] == ["rejected", "active"]
