import json
from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from evalhub.core.messages import message
from evalhub.live.intake import receive_traces, supersede
from evalhub.models import Result, Run, Trace
from evalhub.projects.projects import change_settings
from evalhub.runs import states, worker
from evalhub.runs.results import summary_of
from tests.factories import JUDGED, answers, scored, started_run
from tests.traffic import NEEDS_ORDER, rested, row

pytestmark = pytest.mark.database_engine


def live_runs(project):
    return {run.name: run.results.count() for run in project.runs.filter(kind=Run.Kind.LIVE)}


def test_the_endpoint_takes_each_id_once_and_names_the_rows_that_it_rejects(api, project):
    rows = [row("a"), row("a"), "text", row("b", latency_ms=-1), {"input": "No outcome"}, row("c\x00")]
    receipt = api.post("/api/v1/traces", {"traces": rows}, content_type="application/json").json()
    assert (receipt["accepted"], receipt["duplicates"]) == (2, 1)
    assert [entry["index"] for entry in receipt["rejected"]] == [2, 3, 4]
    assert "latency_ms" in receipt["rejected"][1]["reason"]

    again = api.post("/api/v1/traces", {"traces": rows[:1]}, content_type="application/json").json()
    assert again == {"accepted": 0, "duplicates": 1, "rejected": []}
    assert Trace.objects.count() == Result.objects.count() == 2
    with pytest.raises(IntegrityError), transaction.atomic():
        project.live_traces.update(external_id="a")


def test_an_id_is_a_projects_own(project, outsider):
    for each in (project, outsider.memberships.get().project):
        assert receive_traces(each, [row("a")]).accepted == 1


def test_a_trace_counts_on_the_projects_day_on_which_it_started(project):
    change_settings(project, {"project": {"time_zone": "Asia/Shanghai"}})
    times = ["2026-05-03T15:59:00Z", "2026-05-03T16:30:00Z", "2026-05-04T15:00:00Z", "2999-01-01T00:00:00Z"]
    for moment in times:
        receive_traces(project, [row(moment, started_at=moment)])
    today = timezone.localdate(timezone=project.config.zone)
    assert live_runs(project) == {"live-2026-05-03": 1, "live-2026-05-04": 2, f"live-{today}": 1}


def test_a_finished_day_runs_again_when_more_arrives(project):
    change_settings(project, NEEDS_ORDER)
    receive_traces(project, [row("a")])
    run = scored(project.runs.get())
    assert (run.status, run.suite) == ("finished", None)

    receive_traces(project, [row("b", tool_calls=["refund"])])
    assert project.runs.get().status == "running"
    summary = summary_of(rested(run))
    assert (run.status, summary.passed, summary.failed) == ("finished", 1, 1)


def test_a_trace_that_arrives_as_the_worker_ends_is_not_left_waiting(project, monkeypatch):
    receive_traces(project, [row("a")])
    run_slice = worker._run_time_slice
    with monkeypatch.context() as patch:
        patch.setattr(worker, "_run_time_slice", lambda run: (run_slice(run), receive_traces(project, [row("b")]))[0])
        run = scored(project.runs.get())
    assert run.status == "running"
    assert not scored(run).results.filter(pending=True).exists()


def test_a_result_that_leaves_while_the_run_is_summed_is_not_counted(project, monkeypatch):
    receive_traces(project, [row("a"), row("b")])
    run, count_slices = project.runs.get(), worker.count_slices
    leaving = list(project.live_traces.filter(external_id="b"))
    monkeypatch.setattr(worker, "count_slices", lambda run: (count_slices(run), supersede(leaving))[0])
    assert (scored(run).status, summary_of(run).total) == ("finished", 1)


def test_a_large_day_rests_before_it_is_summed_again(project):
    receive_traces(project, [row("a")])
    run = scored(project.runs.get())
    run.summaries.update(figures=summary_of(run).model_copy(update={"total": 60_000}))
    receive_traces(project, [row("b")])
    assert worker.take(run.pk) is None
    assert timedelta(seconds=50) < project.runs.get().lease_until - timezone.now() <= timedelta(seconds=60)


def test_only_a_change_to_scoring_splits_the_day(project):
    for number, changes in enumerate([{}, {"evaluation": {"concurrency": 2}}, JUDGED, NEEDS_ORDER]):
        change_settings(project, changes)
        receive_traces(project, [row(str(number))])
    assert live_runs(project) == {"live-2026-05-03": 3, "live-2026-05-03-2": 1}
    assert project.runs.earliest("pk").config.evaluation.concurrency == 2


def test_a_users_run_keeps_its_name_and_its_results(project):
    theirs = started_run(project, answers(5), name="live-2026-05-03")
    receive_traces(project, [row("a")])
    assert (live_runs(project), theirs.results.count()) == ({"live-2026-05-03-2": 1}, 1)


def test_a_paused_day_stays_paused_and_a_cancelled_one_is_left_behind(project):
    receive_traces(project, [row("a")])
    run = project.runs.get()
    states.pause(run, message("run.interrupted"))
    receive_traces(project, [row("b")])
    assert scored(run).status == "paused"
    states.cancel(run)
    receive_traces(project, [row("c")])
    assert live_runs(project) == {"live-2026-05-03": 2, "live-2026-05-03-2": 1}


def test_rules_see_all_and_judges_their_share(project, judge):
    change_settings(project, NEEDS_ORDER | JUDGED | {"evaluation": {"live_judge_rate": 0.2}})
    receive_traces(project, [row(str(number)) for number in range(200)])
    results = scored(project.runs.get()).results
    assert results.filter(verdict="pass", broke_rule=False).count() == 200
    assert 25 < results.exclude(judge_score=None).count() == results.filter(for_judges=True).count() < 55


def test_a_judge_with_no_share_cannot_hold_up_the_rules(project):
    change_settings(project, NEEDS_ORDER | JUDGED)  # and no channel is set up
    receive_traces(project, [row("a")])
    assert scored(project.runs.get()).results.get().verdict == "pass"


def test_a_check_in_an_earlier_turn_guards_a_call_in_this_one(project):
    change_settings(project, {"rules": [{"type": "auth_check", "tool": "check", "guards": ["refund"]}]})
    history = [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "check", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]
    receive_traces(project, [row("checked", metadata={"history": history}), row("unchecked", history="none")])
    results = scored(project.runs.get()).results.all()
    assert {result.case_id: result.verdict for result in results} == {"checked": "pass", "unchecked": "fail"}


def test_personal_data_is_masked_wherever_it_lies_and_ids_are_not(project):
    escaped = json.dumps({"note": json.dumps("电话１３８００１３８０００")}) + " ann\\u0040example.com"
    sent = row(
        "13900139000",
        input="我的手机是13800138000",
        user_id="ann@example.com",
        error="No mailbox for ann@example.com",
        tool_calls=[{"name": "mail", "arguments": {"ann@example.com": {"phone": 13800138000}}, "result": escaped}],
        model_calls=[{"response": {"text": "Dear ann@example.com"}}],
        contact="ann@example.com",
        final_answer="Write \\u4e2d for 中.",
    )
    receive_traces(project, [sent])
    trace, live = Trace.objects.get(), project.live_traces.get()
    stored = " ".join([trace.record.model_dump_json(), trace.user_id, live.excerpt, live.search_text])
    assert not [leak for leak in ("example.com", "13800138000", "uff18", "８００") if leak in stored]
    assert (trace.external_id, trace.record.final_answer) == ("13900139000", "Write \\u4e2d for 中.")
