"""A project with a row in every table, in which one person has said a secret word wherever a word can go."""

import json
from datetime import timedelta
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.utils import timezone

from evalhub.common.files import rows_as_upload
from evalhub.core.adapters.otlp.wire import JSON, read_export
from evalhub.core.messages import message
from evalhub.core.records.scores import ScorerOutput
from evalhub.live.assembly import QUIET, assemble_due
from evalhub.live.intake import receive_traces
from evalhub.live.spans import count_rejection, erase_spans, receive_spans
from evalhub.maintenance.backup import persistent_tables
from evalhub.models import Role
from evalhub.models.alerts import HourlyCheck
from evalhub.models.drift import Incident, Reading
from evalhub.models.judges import JudgeEndpoint
from evalhub.models.schedules import Schedule
from evalhub.projects import members
from evalhub.projects.keys import create_key
from evalhub.projects.projects import change_settings, create_project
from evalhub.runs.scorers import save_scorer_outputs
from evalhub.runs.states import pin_baseline
from evalhub.schedules.schedules import raise_failure_alert
from feedback import triage
from feedback.models import Draft, Embedding
from feedback.topics import regroup
from feedback.uploads import hold_for_preview, import_now
from reviews.assignment import State, hold, skip
from reviews.items import queue_by_hand
from reviews.models import NotesTrial, Prediction, ResultView
from reviews.periodic import refresh_estimates
from reviews.ratings import adjudicate, rate
from reviews.sampling import draw_sample
from reviews.side_by_side.judging import ask_judge, judge_pairs
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import claim_pair, draw_pairs, prefer, stop_asking
from tests.factories import JUDGED, answers, member, scored, scored_run, started_run
from tests.judge import DIMENSIONS
from tests.spans import body, refund, span

PERSON, SECRET = "ann@example.com", "xylophone"
OTHER, OTHER_WORD = "u-2", "marimba"
SETTINGS = JUDGED | {
    "project": {"time_zone": "Asia/Shanghai"},
    "evaluation": {"live_judge_rate": 1},
    "rules": [{"type": "trajectory", "mode": "strict", "arguments": "exact"}],
}


def quoting_judge(request):
    """Its reasons repeat whichever word it was shown."""
    words = " ".join(word for word in (SECRET, OTHER_WORD) if word in request["messages"][-1]["content"])
    marks = {name: {"reason": f"They said: {words}", "score": 4} for name in DIMENSIONS}
    return json.dumps(marks | {"reason": f"They said: {words}", "winner": "A"})


def talk(word, **fields):
    return {
        "input": f"我的{word}订单在哪里?",
        "final_answer": f"Your {word} is on its way.",
        "intent": word,
        "tool_calls": [{"name": "find", "arguments": {"z": word, word: 2**64 + 1, "a": 0.1}, "result": word}],
        "model_calls": [{"model": "m", "response": word, "usage": {"input": 3, "output": 4}}],
        "started_at": timezone.now().isoformat(),
        "session_id": word,
        "retrieved": [{"id": word, "text": word}],
        "scores": {"tone": {"value": 0.5, "reason": word}},
        "note": word,
    } | fields


def filled_project(judge, name="refunds", word=SECRET):
    judge.reply = quoting_judge
    project = create_project(name)
    change_settings(project, SETTINGS)
    _score(project, word)
    _live(project, word)
    _feedback(project, word)
    _review(project, word)
    _compare(project, word)
    _monitor(project, word)
    return project


def _score(project, word):
    traces = answers(5, 4, 3)
    cases = [{"case_id": trace["case_id"], "input": trace["input"]} for trace in traces]
    pin_baseline(scored_run(project, traces, cases, name="baseline"))
    replayed = [
        talk(word, case_id="007", user_id=PERSON, expected_calls=[{"name": "find", "arguments": {"z": "else"}}]),
        talk(word, case_id="crash", user_id=PERSON, error=f"No such {word}"),
        talk(OTHER_WORD, case_id=str(2**64 + 1), user_id=OTHER),
    ]
    run = started_run(project, replayed, name="replayed", scorers={"own": "digest"})
    outputs = {
        result.pk: {"own": ScorerOutput(value=True, reason=result.trace.record.intent)} for result in run.results.all()
    }
    save_scorer_outputs(run, outputs, is_last=True)
    scored(run)


def _live(project, word):
    traces = [
        talk(word, trace_id="named", user_id=PERSON),
        talk(word, trace_id="nameless", input=f"Only feedback says whose {word} this is."),
        talk(OTHER_WORD, trace_id="other", user_id=OTHER),
    ]
    receive_traces(project, traces)
    for trace_id in ("a" * 32, "b" * 32):  # the second is left waiting
        _, *children = refund(f"Refund my {word}.", trace_id)
        root = span(1, {"user.id": PERSON}, trace_id=trace_id)
        project.spans.update(received_at=timezone.now() - 2 * QUIET)
        assemble_due()
        receive_spans(project, read_export(body(root, *children), JSON))
    erase_spans(project, ["e" * 32])
    count_rejection(project, message("otlp.bad_id"), 1)
    for run in project.runs.filter(kind="live"):
        scored(run)
    triage.draft_from_result(project, project.live_traces.get(external_id="a" * 32).result)


def complaints(word):
    said = {"query": f"Why is my {word} late?", "answer": word, "comment": word, "context": {"k": word}, "x": word}
    return [
        {"id": "f1", "user_id": PERSON, "rating": 1, **said},
        {"id": "f2", "user_id": PERSON, "rating": 1, "trace_id": "nameless"},
        {"id": "f3", "rating": 5, "trace_id": "named"},
        {"id": "f4", "user_id": PERSON, "retry_count": word, "query": word},  # rejected
        {"id": "f5", "user_id": OTHER, "rating": 1, "query": f"Why is my {OTHER_WORD} broken?"},
        {"id": "f6", "user_id": PERSON, "rating": 1, "query": f"Why is my {word} so very late?"},
    ]


def _feedback(project, word):
    job = import_now(project, rows_as_upload("day.jsonl", complaints(word)))
    job.source.files.create(name="day.jsonl", stamp="1 1", unchanged_since=timezone.now())
    regroup(project)
    accepted = project.feedback_events.get(external_id="f1").case
    triage.accept(project, project.cases.filter(pk=accepted.pk), "complaints")
    scored_run(project, [{"case_id": accepted.case_id, "final_answer": word}], suite="complaints", name="complaints")
    hold_for_preview(project, rows_as_upload("next.jsonl", complaints(word)), None)


def _review(project, word):
    one, two, lead = (member(project, f"{project.slug}-{name}", Role.LEAD) for name in ("one", "two", "lead"))
    run, levels = project.runs.get(name="replayed"), dict.fromkeys(DIMENSIONS, 4)
    batch = draw_sample(run, budget=3, seed=2**63 - 1)
    batch.reviewers.add(one, two)
    item = batch.served_items.get(label="007")
    for reviewer in (one, two):
        rate(item, reviewer, levels, note=f"About {word}", seconds=1 / 3)
    failure = project.failure_types.create(name="Too vague", owner=lead)
    failure.ratings.set(item.ratings.all())
    failure.cases.add(item.version.case)
    failure.comments.create(author=lead, text="The prompt was changed.")
    adjudicate(item, lead, levels, note=word)
    waiting = queue_by_hand(project.live_traces.get(external_id="named").result)
    hold([waiting.pk], one, timezone.now() + timedelta(hours=1))
    skip(waiting, one, State.CANNOT_TELL, note=word)
    ResultView.objects.create(user=lead, trace=item.trace)
    round = project.calibration_rounds.create(rubric=run.rubric, dimensions=["format"])
    round.items.add(item)
    round.baselines_to_pin.add(run)
    refresh_estimates()

    permission = Permission.objects.get(codename="view_run")
    group = Group.objects.create(name=project.slug)
    group.permissions.add(permission)
    lead.groups.add(group)
    lead.user_permissions.add(permission)
    members.invite(project, Role.REVIEWER)
    create_key(project, "ci")


def _compare(project, word):
    again = talk(word, case_id="007", user_id=PERSON, final_answer=f"No {word} yet.")
    base = project.runs.get(name="replayed")
    case = base.results.get(version__case__case_id="007").case_record.model_dump(mode="json", exclude_defaults=True)
    pairing = Pairing(base, scored_run(project, [again], [case], name="reworded", branch="reworded"))
    judge_pairs(ask_judge(pairing, project.config).pk)
    [pair], _ = draw_pairs(pairing, reviewers=2, budget=1, seed=0)
    one, two = (project.memberships.get(user__username=f"{project.slug}-{name}").user for name in ("one", "two"))
    prefer(pair, one, "run", note=f"About {word}", seconds=2)
    claim_pair(project, two)
    stop_asking(pairing.stored)


def _monitor(project, word):
    first, last = project.runs.get(name="baseline"), project.runs.get(name="replayed")
    incident = Incident.objects.create(
        began_in=last, found_in=last, measure="score", score_drop=0.1, headline=message("drift.cause.agent")
    )
    incident.reference.add(first)
    last.judge_checks.create(source=first, outcome="unchanged", evidence=[message("standing.judge_held", n=10)])
    Reading.objects.update_or_create(run=last, defaults={"incident": incident})
    HourlyCheck.objects.get_or_create(project=project)
    project.destinations.create(name="hook", service="webhook", address="http://127.0.0.1:9/", kinds=["schedule"])

    suite, agent = project.suites.get(name="complaints"), project.agents.create(name="bare", model="m")
    schedule = Schedule.objects.create(suite=suite, agent=agent, every="never")
    failure = message("schedule.no_answer", error=f"Cannot find {word}")
    schedule.scheduled_runs.create(trigger="button", is_running=False, failure=failure)
    raise_failure_alert(schedule, failure)
    case = suite.cases.get()
    scheduled = schedule.scheduled_runs.create(trigger="button", lease_until=timezone.now() + timedelta(days=1))
    scheduled.answers.create(version=case.current, trial=1, row={"case_id": case.case_id, "final_answer": word})


def with_optional_rows(project, judge):
    """These change what the pages offer, so only the tests of the whole store add them."""
    run, item = project.runs.get(name="replayed"), project.review_items.get(label="007")
    newcomer = member(project, f"{project.slug}-newcomer", Role.REVIEWER)
    item.practices.create(reviewer=newcomer)
    project.exclusions.create(reviewer=newcomer)
    item.version.case.tags.create(name="退款")
    Prediction.objects.create(batch=run.review_batches.get(), scores={item.trace_id: 1 / 3}, examples=40)
    trial = NotesTrial.objects.create(run=project.runs.get(name="reworded"), dimension="format")
    trial.baselines_to_pin.add(run)
    for draft in Draft.objects.filter(case__project=project):
        Embedding.objects.create(draft=draft, key="k", vector=draft.case.current.record.input or "")
    JudgeEndpoint.objects.create(project=project, base_url=judge.url)
    project.tested_judges.create(fingerprint="f" * 12)
    return project


def contents():
    """Every row that a backup is meant to hold, as the database returns it."""
    with connection.cursor() as cursor:
        found = {}
        for table in persistent_tables(apps):
            cursor.execute(f'SELECT * FROM "{table._meta.db_table}" ORDER BY "{table._meta.pk.column}"')
            found[table._meta.db_table] = cursor.fetchall()
        return found


def places_of(word):
    """The tables, and the store's files, that hold it."""
    tables = {name for name, rows in contents().items() if word in str(rows).casefold()}
    files = [*Path(settings.HOME).glob("*.sqlite3*"), *Path(settings.MEDIA_ROOT).rglob("*")]
    return tables | {file.name for file in files if file.is_file() and word.encode() in file.read_bytes()}
