from datetime import timedelta

import pytest
from django.db.models import TextField, Value
from django.db.models.functions import Replace
from django.utils import timezone

from evalhub.cases.cases import import_cases, main_line, save_cases
from evalhub.common import queue
from evalhub.core.messages import UserError
from evalhub.core.records.case_rows import parse_case
from evalhub.models import Case, Run, Trace
from evalhub.runs import runs, states, worker
from evalhub.runs.reports import report_of
from evalhub.runs.results import summary_of
from evalhub.runs.worker import score_run
from tests.factories import JUDGED, answers, scored, scored_run, started_run

pytestmark = pytest.mark.database_engine


def cases(*ids, **fields):
    return [
        {"case_id": case_id, "input": f"About {case_id}?", "forbidden_tools": ["wipe"], **fields} for case_id in ids
    ]


def traces(*ids, calls=()):
    return [
        {"case_id": case_id, "final_answer": "Done.", "tool_calls": [{"name": n} for n in calls]} for case_id in ids
    ]


def records(project, rows):
    return [parse_case(row, project.config.zone) for row in rows]


def verdicts(run):
    return {result.case_id: result.verdict for result in report_of(run).results}


def test_a_case_without_a_trace_is_missing(project):
    run = scored_run(project, traces("a"), cases("a", "b") + cases("old", status="retired"))
    assert verdicts(run) == {"a": "pass", "b": "missing"}
    assert (summary_of(run).pass_rate, summary_of(run).scored) == (1, 1)


def test_an_empty_run_has_no_figures(project):
    summary = summary_of(scored_run(project, []))
    assert (summary.total, summary.pass_rate, summary.score, summary.pass_hat_k) == (0, None, None, {"1": None})


@pytest.mark.parametrize(
    ("options", "words"),
    [({"cases": cases("a")}, "not in the case file"), ({"suite": "core"}, "suite core"), ({}, "is unknown")],
)
def test_a_trace_for_an_unknown_case_is_refused_before_any_write(project, options, words):
    import_cases(project, records(project, cases("a")), "core")
    with pytest.raises(UserError, match=f"traces, line 2: The case stranger .*{words}"):
        started_run(project, traces("a", "stranger"), **options)
    assert (Run.objects.count(), Trace.objects.count(), Case.objects.count()) == (0, 0, 1)


def test_stored_cases_serve_without_a_case_file(project):
    import_cases(project, records(project, cases("a", "b")))
    rewording = [traces("a", calls=["wipe"])[0] | {"input": "Put another way?"}]
    assert verdicts(scored_run(project, rewording)) == {"a": "fail", "b": "missing"}
    assert main_line(project).get(case_id="a").current.input == "About a?"


def test_a_row_of_answers_can_define_its_case(project):
    scored_run(project, answers(5))
    run = scored_run(project, [cases("x", category="refunds")[0] | traces("x", calls=["wipe"])[0]])
    assert verdicts(run) == {"x": "fail"}
    assert report_of(run).results[0].category == "refunds"


def test_an_agents_own_category_does_not_replace_the_cases(project):
    scored_run(project, traces("a"), cases("a", category="refunds"))
    run = scored_run(project, [traces("a")[0] | {"category": "billing"}])
    assert report_of(run).results[0].category == "refunds"


def test_each_trial_is_read_with_the_question_that_it_was_asked(project):
    run = scored_run(project, [answers(5)[0] | {"trial": trial, "input": f"Q{trial}"} for trial in (1, 2)])
    assert [result.conversation[0].text for result in run.results.order_by("trial")] == ["Q1", "Q2"]


def test_a_name_in_use_is_refused_and_changes_no_case(project):
    scored_run(project, traces("a"), cases("a"), name="nightly")
    with pytest.raises(UserError, match="already a run"):
        started_run(project, traces("a"), cases("a", category="edited"), name=" nightly ")
    assert main_line(project).get().versions.count() == 1


def test_an_edit_makes_a_version_and_old_results_keep_theirs(project):
    first = scored_run(project, traces("a"), cases("a"))
    counts = import_cases(project, records(project, cases("a", category="edited") + cases("b")))
    assert (counts.new, counts.changed, counts.unchanged) == (1, 1, 0)
    assert (first.results.get().version.number, main_line(project).get(case_id="a").current.number) == (1, 2)
    assert import_cases(project, records(project, cases("b"))).unchanged == 1


def test_a_branch_leaves_the_main_line_alone(project):
    main = scored_run(project, traces("a"), cases("a", known_failure=True))
    Case.objects.update(known_failure=True)
    branch = scored_run(project, traces("a", "new"), cases("a", "new", category="edited"), branch="pr-7")

    assert summary_of(branch).passed == 2
    assert [(c.case_id, c.current.category, c.known_failure) for c in main_line(project)] == [("a", "", True)]
    assert list(project.runs.on_trend()) == [main]
    assert main.suite.cases.count() == 1


def test_a_known_failure_is_gated_once_it_has_passed(project):
    marked = cases("a", known_failure=True)
    history = [scored_run(project, traces("a", calls=calls), marked) for calls in (["wipe"], [], ["wipe"])]
    assert [run.results.get().known_failure for run in history] == [True, True, False]


def test_a_case_file_does_not_unmark_a_case_from_feedback(project):
    save_cases(project, records(project, cases("a", known_failure=True)), origin=Case.Origin.FEEDBACK)
    assert scored_run(project, traces("a", calls=["wipe"]), cases("a")).results.get().known_failure


def test_rescoring_shares_the_traces_and_stays_off_the_trend(project, judge):
    source = scored_run(project, answers(4), config=JUDGED)
    stricter = scored(runs.rescore(source, source.config.overlaid({"evaluation": {"min_score": 0.8}})))

    assert (verdicts(source), verdicts(stricter)) == ({"c1": "pass"}, {"c1": "fail"})
    assert (source.rubric, Trace.objects.count()) == (stricter.rubric, 1)
    assert source.scorecard != stricter.scorecard
    assert list(project.runs.on_trend()) == [source]


def test_concurrency_and_thresholds_are_not_part_of_the_scorecard(project):
    tuned = {"evaluation": {"concurrency": 2}, "thresholds": {"pass_rate": 0.5}}
    assert started_run(project, answers(5)).scorecard == started_run(project, answers(5), config=tuned).scorecard


def test_a_task_delivered_twice_scores_once(project, judge):
    run = scored_run(project, answers(5, 5), config=JUDGED)
    score_run(run.pk)
    assert len(judge.requests) == 2


def test_a_held_run_is_left_to_its_worker_until_the_lease_lapses(project):
    run = started_run(project, traces("a"), cases("a"))
    dead_worker = worker.take(run.pk)
    assert scored(run).status == "running"

    Run.objects.update(lease_until=timezone.now())
    assert scored(run).status == "finished"
    assert not worker.renew(dead_worker)


def test_the_tick_leaves_a_commands_run_to_resume(project, django_capture_on_commit_callbacks):
    of_server, of_command = (started_run(project, traces("a"), cases("a"), local=local) for local in (False, True))
    Run.objects.update(lease_until=timezone.now() - timedelta(minutes=1))
    with django_capture_on_commit_callbacks(execute=True):
        worker.requeue_unleased()
    assert dict(Run.objects.values_list("pk", "status")) == {of_server.pk: "finished", of_command.pk: "paused"}


def test_a_cancelled_run_counts_the_rest_as_unscored(project, judge):
    run = started_run(project, answers(5, 5), config=JUDGED)
    states.cancel(run)
    assert (scored(run).status, summary_of(run).unscored, judge.requests) == ("cancelled", 2, [])


def test_a_long_run_takes_turns_and_loses_nothing(project, judge, monkeypatch):
    monkeypatch.setattr("evalhub.runs.worker.TIME_SLICE", 0.05)
    run = started_run(project, answers(*[5] * 150), config=JUDGED | {"evaluation": {"concurrency": 1}})
    while scored(run).is_running:
        assert run.lease_token is None
    assert summary_of(run).passed == len(judge.requests) == 150


def test_a_run_that_died_while_loading_does_not_keep_its_name(project):
    Run.objects.filter(pk=started_run(project, answers(5), name="nightly").pk).update(status=Run.Status.LOADING)
    assert scored_run(project, answers(5), name="nightly").status == "finished"


def test_traces_for_part_of_a_suite_never_hide_the_rest(project):
    import_cases(project, records(project, cases("a", "b")), "core")
    run = scored_run(project, traces("a"))
    assert (run.suite.name, verdicts(run)) == ("core", {"a": "pass", "b": "missing"})
    with pytest.raises(UserError, match="these suites: core"):
        started_run(project, traces("a"), suite="cor")

    import_cases(project, records(project, cases("a")), "smoke")
    with pytest.raises(UserError, match="these suites: core, smoke"):
        started_run(project, traces("a"))


def test_expectations_beside_an_answer_are_read_however_they_are_typed(project):
    row = traces("a", calls=["wipe"])[0] | {"Input": "?", "Forbidden Tools": "wipe", "Status": "success"}
    assert verdicts(scored_run(project, [row])) == {"a": "fail"}


@pytest.mark.parametrize(
    ("usage", "verdict"),
    [
        ({"token_usage": {"input": 5000}}, "fail"),
        ({"token_usage": {"total": 5000}}, "fail"),
        ({"model_calls": [{"usage": {"input": 5000, "output": 5}}, {"model": "m"}]}, "fail"),
        ({"token_usage": {"total": 50}}, "pass"),
        ({"token_usage": {"input": 50}}, "unscored"),
    ],
)
def test_a_known_part_of_the_tokens_can_break_a_limit(project, usage, verdict):
    config = {"rules": [{"type": "limits", "max_tokens": 100}]}
    assert verdicts(scored_run(project, [answers(5)[0] | usage], config=config)) == {"c1": verdict}


def test_a_long_queue_is_offered_oldest_first_and_holds_up_no_other_job_class(project, monkeypatch):
    monkeypatch.setattr(queue, "SMALL_RUN", 1)
    monkeypatch.setattr(worker, "MOST_OFFERED", 2)
    medium = [started_run(project, traces("a", "b"), cases("a", "b")) for _ in range(3)]
    small = started_run(project, traces("a"), cases("a"))
    offered = []
    monkeypatch.setattr(worker, "enqueue", lambda _, run_id: offered.append(run_id))
    worker.requeue_unleased()
    assert offered == [medium[0].pk, medium[1].pk, small.pk]


def test_clearing_a_rescore_that_died_while_loading_spares_its_source(project):
    source = scored_run(project, traces("a"), cases("a"))
    dead = runs.rescore(source, source.config)
    Run.objects.filter(pk=dead.pk).update(status="loading", source=None, created_at=timezone.now() - timedelta(days=1))
    worker.requeue_unleased()
    assert (list(Run.objects.all()), verdicts(source)) == ([source], {"a": "pass"})


def test_part_of_a_run_cannot_be_its_baseline(project):
    source = scored_run(project, traces("a", "b"), cases("a", "b"))
    part = scored(runs.rescore(source, source.config, only=source.results.filter(version__case__case_id="a")))
    with pytest.raises(UserError, match="only part"):
        states.pin_baseline(part)


def test_a_rule_that_applied_to_nothing_is_named(project):
    rules = [
        {"type": "auth_check", "name": name, "tool": "check", "guards": [guard]}
        for name, guard in [("归属", "refund"), ("misspelt", "refnd")]
    ]
    trace = {"case_id": "a", "input": "Q", "final_answer": "A", "tool_calls": ["check", "refund"]}
    assert report_of(scored_run(project, [trace], config={"rules": rules})).idle_rules == ["misspelt"]


def test_an_idle_rule_is_named_though_another_of_its_name_applied(project):
    rules = [{"type": "auth_check", "tool": "check", "guards": [guard]} for guard in ("refund", "refnd", "pay")]
    rules.append({"type": "forbidden_tools", "category": "misspelt"})
    trace = {"case_id": "a", "input": "Q", "tool_calls": ["check", "refund"], "forbidden_tools": "wipe"}
    run = scored_run(project, [trace], config={"rules": rules})
    assert report_of(run).idle_rules == ["auth_check (rules[2])", "auth_check (rules[3])", "forbidden_tools"]

    as_released = Replace(Replace("checks", Value('"number":1,')), Value('"number":0,'), output_field=TextField())
    run.results.update(checks=as_released)
    assert report_of(run).idle_rules == []


def test_a_slow_error_pattern_lets_the_lease_be_renewed_and_is_paid_for_once(project, monkeypatch):
    events = []

    def slow(pattern, text, deadline):
        events.extend(["match"] if deadline else [])
        raise TimeoutError

    renew = worker.renew
    monkeypatch.setattr("evalhub.core.scoring.tool_errors.found", slow)
    monkeypatch.setattr("evalhub.runs.worker.FEEDING", 0)
    monkeypatch.setattr("evalhub.runs.worker.RENEW_EVERY", 0)
    monkeypatch.setattr(worker, "renew", lambda *args: events.append("renew") or renew(*args))
    traces = [{"case_id": n, "input": "Q", "tool_calls": [{"name": "f", "result": "ok"}]} for n in range(3)]

    report = report_of(scored_run(project, traces, config={"tools": {"error_pattern": "error"}}))

    assert (report.status, report.summary.failed, events.count("match")) == ("finished", 3, 3)
    assert "match match" not in " ".join(events)
