"""The queries of every page and endpoint. A new URL fails here until it is given its ceiling."""

import json
import re
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from evalhub.alerts.raising import raise_alert
from evalhub.common.files import rows_as_upload
from evalhub.core.messages import message
from evalhub.live.intake import receive_traces
from evalhub.models import Role, Suite, User
from evalhub.models.alerts import Alert
from evalhub.monitoring.periodic import follow_up
from evalhub.monitoring.run_figures import compute_ahead
from evalhub.projects import members
from evalhub.projects.keys import create_key
from evalhub.runs.reports import report_of
from evalhub.runs.states import pause
from evalhub.web.settings.rules import _keys
from feedback.models import Draft
from feedback.topics import regroup
from feedback.uploads import import_now
from reviews import budgets
from reviews.assignment import hold
from reviews.models import NotesTrial
from reviews.periodic import refresh_estimates
from reviews.ratings import rate
from reviews.sampling import draw_sample
from reviews.side_by_side.judging import ask_judge, stop_judging
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import prefer
from tests.factories import answers, client_for, scored_run, started_run
from tests.judge import DIMENSIONS, by_answer
from tests.maintenance.stores import PERSON, filled_project
from tests.spans import body, refund
from tests.traffic import rested, row
from tests.web.test_access import FOR_KEYS, URLS

pytestmark = pytest.mark.database_engine

CEILINGS = """
    operations=18  home=3  projects=3  sign_in=2  sign_out=7  password=2  set_language=2  otlp=4  overview=35  runs=6
    new_run=4  cancel_run=9  resume_run=12  rescore_run=21  pin_run=11  run=35  run_progress=4  result=14  compare=19
    session=8  unpin_run=7  delete_run=8  run_gate=10  api:unpin_run=6  schedules=7  new_schedule=7  edit_schedule=8
    run_schedule=7  delete_schedule=18  new_agent=3  edit_agent=5  test_agent=7  delete_agent=20  cases=14  new_case=3
    import_cases=4  case=17  edit_case=6  case_status=9  traces=16  alerts=9  dismiss_alert=7  resend_alert=7
    destinations=4  add_destination=3  edit_destination=4  test_destination=9  remove_destination=10  settings=6
    adopt_settings=10  rubric_settings=4  rule_settings=4  new_rule=3  edit_rule=3  gate_settings=4  review_settings=3
    cost_settings=3  project_settings=3  members=5  change_member=8  withdraw_invitation=6  keys=4  revoke_key=6
    changes=5  data_settings=3  export=10  form_progress=3  api:show_progress=1  follow_project=10  act_on_cases=5
    judge_endpoint=4  remove_endpoint=9  test_judge=8  failure_types=6  new_failure_type=7  failure_type=20
    failure_action=8  failure_comment=6  notes=10  report_page=25  api:make_report_page=39

    api:openapi-json=2  api:openapi-view=2  api:show_config=1  api:push_config=5  api:preview_config=1
    api:list_suites=2  api:add_cases=16  api:upload_cases=16  api:list_runs=3  api:start_run=25  api:upload_run=25
    api:estimate_run=8  api:show_run=5  api:show_report=8  api:show_short_report=11  api:cancel_run=7  api:pause_run=7
    api:resume_run=8  api:rescore_run=19  api:diff_run=11  api:gate_run=14  api:pin_run=5  api:send_traces=14
    api:sample_run=12  api:make_sheet=14  api:add_ratings=40  api:upload_ratings=40  api:show_agreement=27
    api:add_feedback=6  api:upload_feedback=6  api:get_import=3  api:download_rejected=4  api:export_rows=5
    api:preview=24  api:get_test_spans=1  api:show_edits=2  api:erase_people=156  api:list_scorer_inputs=3
    api:send_scorer_outputs=6

    reviews:rate=16  reviews:next=11  reviews:rate_item=14  reviews:ahead=18  reviews:keep=9  reviews:mine=7
    reviews:improve_judge=28  reviews:adopt_notes=23  reviews:read_round=11  reviews:batches=16  reviews:stop_waiting=11
    reviews:batch=21  reviews:sample=32  reviews:import=6  reviews:queue=13  reviews:item=15  reviews:answer_flag=17
    reviews:agreement=33  reviews:rubric_agreement=34  reviews:open_round=8  reviews:round=16  reviews:run_agreement=27
    reviews:judges=20  reviews:round_import=6  reviews:rate_pair=11  reviews:side_by_side=5  api:show_side_by_side=10
    api:judge_pairs=17  api:sample_pairs=9  api:add_preferences=17  api:upload_preferences=17  reviews:practise=9
    reviews:exclusion=6  api:exclude_reviewer=55  api:include_reviewer=4

    feedback:triage=30  feedback:decide=13  feedback:drafts=10  feedback:draft=8  feedback:accept=25
    feedback:rename_topic=23  feedback:from_result=9  feedback:imports=13  feedback:import=6  feedback:rejected=6
    feedback:source=5  feedback:trends=8  feedback:health=18  feedback:retirement=10  feedback:undo=10  api:undo=5
    api:list_imports=2  api:diff_run_against_file=6  api:gate_run_against_file=10  api:make_report_page_against_file=27
"""
MOST = {name: int(count) for name, count in re.findall(r"(\S+)=(\d+)", CEILINGS)}

# Each takes a token from outside, or is another URL's second spelling.
NOT_COUNTED = {"join", "reset_password", "sso", "sso_return", "api:api-root", "None"}

# It computes the estimate of each run that the reviewer rated again, before it answers.
GROWING = ["api:exclude_reviewer"]

# What a page must leave alone, because it is large or grows with the store.
UNREAD = {
    "overview": ['FROM "evalhub_result"'],
    "runs": ["evalhub_result"],
    "run": ['"evalhub_trace"."record"', "evalhub_judgecall"],
    "run_gate": ['"evalhub_result"."checks"'],
    "traces": ["search_text", 'JOIN "evalhub_trace"', '"evalhub_trace"."record"'],
}

TRACES, FEEDBACK = answers(5, 2), [{"id": "new", "rating": 1, "query": "Where is it?"}]
RATINGS = [{"case_id": "c1", "reviewer": "outside", **dict.fromkeys(DIMENSIONS, 3)}]
PREFERENCES = [{"case_id": "c2", "reviewer": "outside", "preferred": "run"}]
FILES = {
    "api:upload_preferences": ("file", PREFERENCES),
    "api:show_edits": ("file", [{"case_id": "c1", "input": "Why?"}]),
    "api:upload_cases": ("file", [{"case_id": "new", "input": "Why?"}]),
    "api:upload_run": ("traces", TRACES),
    "api:estimate_run": ("traces", TRACES),
    "api:upload_ratings": ("file", RATINGS),
    "api:upload_feedback": ("file", FEEDBACK),
}


def grow(project, owner, size):
    """Adds that many rows to every list, and returns a run of that size. Its last item is the owner's to rate."""
    traces = answers(*[5, 2, 2] * size)
    cases = [{"case_id": trace["case_id"], "input": trace["input"]} for trace in traces]
    for n in range(size):
        follow_up(scored_run(project, answers(5, 5, 5), cases))
        pause(started_run(project, answers(5), cases), message("channel.quota_spent"))
        raise_alert(project, Alert.Kind.FINISHED_RUN, f"{size} {n}", message("run.interrupted"), [], "/")
        project.memberships.create(user=User.objects.create_user(f"member-{size}-{n}"), role=Role.REVIEWER)
        members.invite(project, Role.REVIEWER)
        create_key(project, f"key {size} {n}")
    receive_traces(project, [row(f"{size} {n}", session_id="one") for n in range(size)])
    rested(project.runs.filter(kind="live").latest("pk"))
    words = [{"id": f"{size} {n}", "rating": 1, "query": f"word{chr(97 + n) * size}x"} for n in range(size)]
    import_now(project, rows_as_upload("more.jsonl", words))
    regroup(project)

    run = scored_run(project, traces, cases)
    follow_up(run)
    *items, last = draw_sample(run, seed=0).served_items.order_by("label")
    for item in items:
        rate(item, owner, dict.fromkeys(DIMENSIONS, 5), seconds=5)
        rate(item, User.objects.get(username=f"member-{size}-0"), dict.fromkeys(DIMENSIONS, 1))
    refresh_estimates()
    pairing = Pairing(earlier_than(run), run)
    prefer(next(pair for pair in pairing.store() if not pair.obvious), owner, "base")
    stop_judging(ask_judge(pairing, project.config))
    hold([last.pk], owner, timezone.now() + timedelta(hours=1))
    compute_ahead(run)
    return run


def earlier_than(run):
    return run.suite.runs.on_trend().filter(pk__lt=run.pk).latest("pk")


def address(route, run):
    """Each id is that of the newest thing of the kind that the route names just before it."""
    project = run.project
    things = {
        "runs|adopt": run,
        "results|from-result": run.results.first(),
        "sessions": project.live_traces.filter(session_id="one").last().result,
        "schedules": project.suites.get(name="complaints").schedule,
        "agents": project.agents.get(),
        "cases": project.cases.get(case_id="c1"),
        "alerts": project.alerts.last(),
        "destinations": project.destinations.get(),
        "members": project.memberships.last(),
        "invitations": project.invitations.last(),
        "keys": project.keys.first(),
        "rate|items": run.review_batches.get().served_items.order_by("label").first(),
        "against": earlier_than(run),
        "pairs": project.answer_pairs.filter(preferences__isnull=False).last(),
        "batches": run.review_batches.get(),
        "rounds": project.calibration_rounds.get(),
        "rubrics": run.rubric,
        "failures": project.failure_types.first(),
        "drafts": Draft.objects.last().case,
        "imports": project.feedback_imports.earliest("created_at"),
        "topics": project.feedback_topics.first(),
        "sources": project.feedback_sources.first(),
    }
    for kinds, thing in things.items():
        route = re.sub(rf"/({kinds})/<[^>]+>", rf"/\1/{thing.pk}", route)
    words = {
        "<str:slug>": project.slug,
        "<slug:service>": "webhook",
        "test-spans": f"test-spans?trace_id={'a' * 32}",
        "new/<slug:kind>": "new/limits",
        "<slug:key>": _keys(project.config.rules)[0],
        "<slug:kind>.<slug:format>": f"results.csv?run={run.pk}",
        "<kind>": f"results?run_id={run.pk}",
    }
    for slot, word in words.items():
        route = route.replace(slot, word)
    return route


def ask(client, name, path, run):
    """By GET where that is allowed, and otherwise by POST."""
    against = {"baseline_id": run.project.runs.on_trend().filter(suite=run.suite).earliest("pk").pk}
    bodies = {
        "api:add_cases": {"cases": FILES["api:upload_cases"][1]},
        "api:start_run": {"traces": TRACES},
        "api:send_scorer_outputs": {"outputs": {}, "is_last": True},
        "api:diff_run": against,
        "api:gate_run": against,
        "api:send_traces": {"traces": [row("new")]},
        "api:add_ratings": {"ratings": RATINGS},
        "api:add_preferences": {"preferences": PREFERENCES},
        "api:add_feedback": {"feedback": FEEDBACK},
        "api:make_sheet": {"reviewer": "outside", "format": "csv"},
        "api:exclude_reviewer": {"reviewer": "owner"},
        "api:include_reviewer": {"reviewer": "owner"},
        "api:preview": {"user_ids": [PERSON]},
        "api:erase_people": {"user_ids": [PERSON]},
        "otlp": body(*refund("Refund it.", "c" * 32)),
    }
    if name == "reviews:adopt_notes":
        NotesTrial.objects.create(run=run, dimension="accuracy")
    if name.endswith("_against_file"):
        saved = SimpleUploadedFile("base.json", report_of(earlier_than(run)).model_dump_json().encode())
    with CaptureQueriesContext(connection) as queries:
        if name in FILES:
            field, rows = FILES[name]
            response = client.post(path, {field: SimpleUploadedFile("rows.json", json.dumps(rows).encode())})
        elif name.endswith("_against_file"):
            response = client.post(path, {"baseline": saved})
        elif name == "feedback:decide":
            response = client.post(
                path, {"action": "reject", "cases": list(Draft.objects.values_list("pk", flat=True))}
            )
        elif name == "api:unpin_run":
            Suite.objects.filter(pk=run.suite_id).update(baseline=run)
            response = client.post(path)
        elif name == "api:push_config":
            response = client.patch(path, {"evaluation": {"min_score": 0.5}}, content_type="application/json")
        elif name in bodies or (response := client.get(path)).status_code == 405:
            response = client.post(path, bodies.get(name, {}), content_type="application/json")
        response.getvalue()  # a download makes its queries as it is read
    assert response.status_code < 400, name
    return [query["sql"] for query in queries if "SAVEPOINT" not in query["sql"]]


def queries_of_every_url(run, owner):
    api, found = Client(headers={"Authorization": f"Bearer {create_key(run.project, run.name, admin=True)}"}), {}
    for name, route in URLS:
        if name in NOT_COUNTED:
            continue
        cache.clear()
        with transaction.atomic():
            client = api if (name, route) in FOR_KEYS else client_for(owner)
            found[name] = ask(client, name, address(route, run), run)
            transaction.set_rollback(True)
    return found


def test_queries_stay_under_their_ceilings_and_do_not_grow_with_the_rows(db, judge, monkeypatch):
    monkeypatch.setattr(budgets, "FEWEST_TIMES", 1)  # or only the larger store would ask how long a rating takes
    project, owner = filled_project(judge), User.objects.create_superuser("owner")
    judge.reply = by_answer
    few, many = (queries_of_every_url(grow(project, owner, size), owner) for size in (2, 5))

    assert many.keys() == MOST.keys()
    assert [name for name, made in many.items() if len(made) > len(few[name])] == GROWING
    over = " ".join(f"{name}={len(made)}" for name, made in many.items() if len(made) > MOST[name])
    assert not over, over
    assert [(name, part) for name, parts in UNREAD.items() for part in parts if part in " ".join(many[name])] == []
