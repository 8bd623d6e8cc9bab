"""Suites with a past: one run a day, each followed up as the scoring task would."""

from datetime import UTC, datetime, timedelta

from evalhub.models import Run
from evalhub.monitoring.headlines import headline_of
from evalhub.monitoring.periodic import follow_up
from tests.factories import scored, started_run

FIRST_DAY = datetime(2026, 5, 1, 16, 30, tzinfo=UTC)


def cases(n, first=1, **fields):
    return [{"case_id": f"c{i}", "input": f"Question {i}?", **fields} for i in range(first, first + n)]


def play(project, suite_cases, trace_for, config=None, *, settle=True, repeat=False, **options):
    """``trace_for`` takes a case's number. Unless they ``repeat``, answers are new each day, and no reply is reused."""
    day = project.runs.filter(kind=Run.Kind.SUITE).count()
    traces = [{"case_id": case["case_id"], **trace_for(int(case["case_id"][1:]))} for case in suite_cases]
    for trace in traces:
        trace["final_answer"] = f"Day {0 if repeat else day}: {trace.get('final_answer', 'Done.')}"
    run = started_run(project, traces, suite_cases, config, **options)
    Run.objects.filter(pk=run.pk).update(created_at=FIRST_DAY + timedelta(days=day))
    follow_up(scored(run))
    while settle and (watch := project.runs.filter(kind=Run.Kind.WATCH, status=Run.Status.RUNNING).first()):
        follow_up(scored(watch))
    return run


def ruled(n, first=1, **fields):
    """Cases that need no judge: ``fails`` breaks their one rule."""
    return cases(n, first, forbidden_tools=["wipe"], **fields)


def fails(numbers, **fields):
    return lambda n: {"tool_calls": [{"name": "wipe"}] if n in numbers else [], **fields}


def poor(numbers, model="steady-1"):
    return lambda n: {"final_answer": "At level 2." if n in numbers else "Fine.", "model": model}


def drift_alerts(project):
    alerts = project.alerts.filter(kind="drift").order_by("pk")
    return [(str(alert.headline), " ".join(map(str, alert.evidence))) for alert in alerts]


def told(project):
    headline = headline_of(project.suites.get())
    return headline.trend_status, [str(sentence) for sentence in headline.sentences]
