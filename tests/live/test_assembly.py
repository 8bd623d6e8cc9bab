from datetime import timedelta

import pytest
from django.db.models import F

from evalhub.core.adapters.otlp.wire import JSON, read_export
from evalhub.live import assembly
from evalhub.live.assembly import KEPT, QUIET, ROOTLESS, assemble_due
from evalhub.live.intake import receive_traces
from evalhub.live.spans import receive_spans
from evalhub.models import JudgeCall, Result, Run
from evalhub.models.spans import Span
from evalhub.projects.projects import change_settings
from evalhub.runs.results import summary_of
from tests.factories import JUDGED
from tests.spans import TRACE_ID, body, chat, refund, says, span, tool
from tests.traffic import NEEDS_ORDER, rested

pytestmark = pytest.mark.database_engine

ALL_JUDGED = JUDGED | {"evaluation": {"live_judge_rate": 1}}


def send(project, *spans):
    receive_spans(project, read_export(body(*spans), JSON))


def tick_after(wait):
    Span.objects.update(received_at=F("received_at") - wait)
    assemble_due()


def rejections(project):
    return dict(project.rejections.values_list("code", "count"))


def test_a_trace_waits_for_its_root_and_then_for_quiet(project):
    root, first, *rest = refund()
    send(project, first)
    tick_after(QUIET)
    send(project, root)
    tick_after(QUIET / 2)
    send(project, *rest)
    tick_after(QUIET / 2)
    assert not project.live_traces.exists()
    tick_after(QUIET / 2)
    assert project.live_traces.get().complete


def test_without_its_root_a_trace_times_out_and_passes_no_rule_about_calls(project):
    change_settings(project, NEEDS_ORDER)
    send(project, *refund()[1:])
    tick_after(ROOTLESS)
    result = rested(project.runs.get()).results.get()
    assert (result.verdict, [reason.code for reason in result.reasons]) == ("unscored", ["verdict.incomplete_trace"])
    assert (result.latency_ms, result.tokens) == (None, None)


@pytest.mark.parametrize(
    "model_span",
    [
        span(2, {"gen_ai.operation.name": "chat"}),
        chat(2, [says("user", "Refund A1.")], {"parts": ["Let me look.", {"type": "tool_call", "name": "refund"}]}),
    ],
    ids=["no content", "no answer yet"],
)
def test_an_incomplete_trace_with_nothing_to_judge_is_not_judged(project, judge, model_span):
    change_settings(project, ALL_JUDGED)
    send(project, span(1), model_span)
    tick_after(QUIET)
    assert rested(project.runs.get()).results.get().verdict == "unscored"
    assert not JudgeCall.objects.exists()


def test_a_late_span_replaces_the_trace_in_the_counts_and_destroys_nothing(project, reviewer):
    change_settings(project, NEEDS_ORDER)
    send(project, *refund())
    tick_after(QUIET)
    run = rested(project.runs.get())
    earlier = run.results.get()
    item = earlier.trace.review_items.create(project=project, rubric=run.rubric, run=run, required_ratings=1, wanted=1)
    item.ratings.create(reviewer=reviewer, levels={"accuracy": 5}, first_levels={"accuracy": 5})

    send(project, tool(5, "refund", {"reason": "again"}))
    tick_after(QUIET)
    summary = summary_of(rested(run))
    assert (run.status, summary.total, summary.failed) == ("finished", 1, 1)
    assert project.live_traces.get().result.trace != earlier.trace
    earlier.refresh_from_db()
    assert (earlier.verdict, earlier.run.status, earlier.run.branch) == ("pass", "cancelled", "superseded")
    assert earlier.trace.review_items.get().ratings.count() == 1


def test_a_trace_superseded_under_new_settings_leaves_its_old_run(project):
    send(project, *refund())
    tick_after(QUIET)
    run = rested(project.runs.get())
    change_settings(project, NEEDS_ORDER)
    send(project, tool(5, "mail", {}))
    tick_after(QUIET)
    assert summary_of(rested(run)).total == 0
    assert Result.objects.filter(run__branch="").count() == 1


def test_a_late_span_that_changes_nothing_makes_no_new_trace(project):
    for spans in (refund(), [span(9)], refund()):
        send(project, *spans)
        tick_after(QUIET)
    assert (Result.objects.count(), Run.objects.count(), rejections(project)) == (1, 1, {})


def test_a_span_that_comes_after_the_rest_were_swept_leaves_the_trace_alone(project):
    send(project, *refund())
    tick_after(QUIET)
    tick_after(KEPT)
    assert not Span.objects.exists()
    send(project, tool(5, "mail", {}))
    tick_after(ROOTLESS)
    assert (Result.objects.count(), rejections(project)) == (1, {"otlp.too_late": 1})


def test_spans_do_not_replace_a_trace_that_the_sdk_sent(project):
    receive_traces(project, [{"trace_id": TRACE_ID, "final_answer": "From the SDK"}])
    send(project, *refund())
    tick_after(QUIET)
    assert Result.objects.get().trace.record.final_answer == "From the SDK"


def test_two_ticks_at_once_make_one_trace(project, monkeypatch):
    store = assembly._store

    def overtaken(*arguments):
        monkeypatch.setattr(assembly, "_store", store)
        assemble_due()
        store(*arguments)

    monkeypatch.setattr(assembly, "_store", overtaken)
    send(project, *refund())
    tick_after(QUIET)
    assert (Result.objects.count(), rejections(project)) == (1, {})


def test_traffic_with_no_agent_in_it_is_counted_and_not_scored(project):
    send(project, span(1, {"http.route": "/healthz"}), span(2))
    tick_after(QUIET)
    assert (Result.objects.count(), rejections(project)) == (0, {"otlp.not_ai": 2})


def test_one_trace_that_cannot_be_rebuilt_stops_no_other(project, monkeypatch):
    rebuild = assembly.rebuild
    monkeypatch.setattr(assembly, "rebuild", lambda id, *a, **k: 1 / 0 if id == TRACE_ID else rebuild(id, *a, **k))
    send(project, *refund(), *refund(trace_id="ab" * 16))
    tick_after(QUIET)
    assert (Result.objects.count(), rejections(project)) == (1, {"otlp.unreadable": 4})


def test_a_trace_past_the_span_limit_is_incomplete(project, monkeypatch):
    monkeypatch.setattr(assembly, "MAX_SPANS", 4)
    send(project, *refund(), tool(5, "mail", {}))
    tick_after(QUIET)
    assert not project.live_traces.get().complete


def test_spans_are_masked_before_they_are_stored_and_other_attributes_are_not_kept(project):
    asked = says("user", "我的手机是13800138000，邮箱 张三@example.com")
    failed = {"status": {"code": 2, "message": "No mailbox for ann@example.com"}}
    send(
        project,
        span(1, {"user.id": "ann@example.com", "http.request.header.authorization": "Bearer secret"}),
        chat(2, [asked], says("assistant", "好")),
        tool(3, "mail", {"body": '{"to": "ann\\u0040example.com"}'}, **failed),
        span(4, {"app.step": {"name": "mail", "arguments": {"to": "bob@example.com"}}}),
        chat(5, [asked], {"role": "assistant", "parts": [{"type": "eve@example.com"}]}),
    )
    stored = " ".join(row.record.model_dump_json() for row in Span.objects.all())
    assert "app.step" in stored
    assert "我的手机是[phone:" in stored
    assert not [leak for leak in ("example.com", "13800138000", "secret") if leak in stored]


def test_an_idle_tick_only_reads(project, django_assert_num_queries):
    send(project, *refund())
    with django_assert_num_queries(3):
        assemble_due()


@pytest.mark.parametrize("count", [2, 20])
def test_queries_do_not_grow_with_the_traces(project, django_assert_max_num_queries, count):
    for number in range(1, count + 1):
        send(project, *refund(trace_id=f"{number:032x}"))
    with django_assert_max_num_queries(40):
        tick_after(QUIET + timedelta(seconds=1))
    assert project.live_traces.count() == count
