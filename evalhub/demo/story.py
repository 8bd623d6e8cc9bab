"""Filling the demo store with scripted runs, reviewers and users, through the same code and worker as real data."""

import random
from datetime import timedelta
from itertools import product
from typing import Any

from django.db import transaction
from django.utils import timezone

from evalhub.common.conflicts import project_transaction
from evalhub.common.files import rows_as_upload
from evalhub.core.records.rubric import DEFAULT_DIMENSIONS
from evalhub.core.scoring.failure_groups import group_of
from evalhub.demo import agent, judge, script, topics
from evalhub.failures.checks import start_checking
from evalhub.live.intake import receive_traces
from evalhub.models import CaseVersion, Project, Role, Run, User
from evalhub.models.schedules import Agent, Schedule
from evalhub.projects.projects import change_settings, create_project, open_suite
from evalhub.runs.results import summary_of
from evalhub.runs.runs import start_from_files
from evalhub.runs.states import pin_baseline
from evalhub.site.embedded import wait_until_idle
from feedback.topics import regroup
from feedback.uploads import import_now
from reviews import periodic
from reviews.batches import close_batch
from reviews.models import Preference, Rating, ReviewBatch
from reviews.ratings import rate
from reviews.sampling import draw_sample
from reviews.side_by_side.judging import ask_judge
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import draw_pairs, store_preferences

DAYS_AGO = [30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0]
ACCOUNTS = {"lead": Role.LEAD, "reviewer-1": Role.REVIEWER, "reviewer-2": Role.REVIEWER, "admin": Role.ADMIN}
SETTINGS = {
    "models": {"primary_judge": judge.PRIMARY, "arbiter_judge": judge.ARBITER, "embedding": topics.EMBEDDING},
    "dimensions": {
        **{dimension.name: {} for dimension in DEFAULT_DIMENSIONS},
        script.YES_NO_CHECK: {
            "scale": "yes_no",
            "weight": 0,
            "description": "Every claim agrees with the tool results.",
        },
    },
    "channel": {"max_retries": 0},
    "cost": {
        "prices": {
            judge.PRIMARY: {"input": 1, "output": 4},
            judge.ARBITER: {"input": 3, "output": 15},
            agent.OLD_MODEL: {"input": 3, "output": 15},
            agent.NEW_MODEL: {"input": 1, "output": 4},
        }
    },
    "rules": [
        {
            "type": "auth_check",
            "name": "ownership",
            "tool": "checkOrderOwner",
            "success": {"authorized": True},
            "guards": ["queryRefundStatus", "cancelRefund", "createReturn"],
            "same": ["orderId"],
        },
        {
            "type": "auth_check",
            "name": "confirmation",
            "tool": "userConfirm",
            "success": {"confirmed": True},
            "guards": ["cancelRefund"],
        },
        {"type": "required_params", "tool": "queryRefundStatus", "params": ["orderId"]},
    ],
}

NOTES = {
    "wrong": "Scripted: it claims something that the tool results contradict.",
    "thin": "Scripted: too vague, with no next step for the customer.",
}
TROUBLE: list[dict[str, Any]] = [{"retry_count": 4}, {"dwell_time": 1.5}, {"task_completion": False}, {"rating": 1}]
CONTENT: dict[str, Any] = {"retry_count": 0, "dwell_time": 25, "task_completion": True}


def fill(endpoint: str) -> list[User]:
    project = create_project("Refund agent")
    change_settings(project, SETTINGS)
    users = {name: User.objects.create_user(name) for name in ACCOUNTS}
    for name, role in ACCOUNTS.items():
        project.memberships.create(user=users[name], role=role)

    runs = [_score_a_day(project, days_ago) for days_ago in DAYS_AGO]
    last_good = runs[DAYS_AGO.index(agent.MODEL_CHANGED) - 1]
    pin_baseline(last_good)
    scripted = Agent.objects.create(project=project, name="Scripted refund agent", url=f"{endpoint}/agent")
    Schedule.objects.create(suite=open_suite(project), agent=scripted, every=Schedule.Every.NEVER)

    reviewers = [users["reviewer-1"], users["reviewer-2"]]
    review(last_good, reviewers, share=1)
    review(runs[-1], reviewers, share=0.5)
    compare(last_good, runs[-1], reviewers)
    name_failures(runs[-1], users["lead"])
    check_a_second_suite(project)
    give_feedback(project)
    send_live_traffic(project)
    wait_until_idle()
    return list(users.values())


def _score_a_day(project: Project, days_ago: int) -> Run:
    now = timezone.now()
    when = now - timedelta(days=days_ago)
    model = agent.model_of(days_ago)
    cases = script.cases()
    traces = [agent.answer(case["case_id"], case["input"], model, str(days_ago)) for case in cases]
    with transaction.atomic():  # so that the run is backdated before the worker sees it
        files = [rows_as_upload("traces", traces)], rows_as_upload("cases", cases)
        run = start_from_files(project, project.config, *files, name=f"nightly-{when:%m-%d}")
        project.runs.filter(pk=run.pk).update(created_at=when)
        if days_ago == DAYS_AGO[0]:
            project.cases.update(created_at=when, status_changed_at=when)
            CaseVersion.objects.update(created_at=when - timedelta(hours=1))
    wait_until_idle()
    project.alerts.filter(created_at__gt=now).update(created_at=when)
    run.refresh_from_db()
    return run


def review(run: Run, reviewers: list[User], *, share: float) -> None:
    """Both reviewers rate a share of the sample, and the first gets a little ahead."""
    batch = draw_sample(run, seed=1)
    items = [member.item for member in batch.members.select_related("item__trace")]
    for lead_by, reviewer in zip([2, 0], reviewers, strict=True):
        for item in items[: round(share * len(items)) + lead_by]:
            dice = random.Random(f"{reviewer} {item.label}")
            quality, deserved = script.truth_about(item.trace.record.final_answer)
            # The two read "format" differently, which gives a calibration round something to fix.
            levels = {name: max(1, level - (dice.random() < 0.12)) for name, level in deserved.items()}
            levels |= {"format": dice.randint(3, 5), script.YES_NO_CHECK: deserved[script.YES_NO_CHECK]}
            at = min(timezone.now(), run.created_at + timedelta(hours=3))
            rate(item, reviewer, levels, note=NOTES.get(quality, ""), seconds=dice.randint(25, 70), at=at)
    ReviewBatch.objects.filter(pk=batch.pk).update(created_at=run.created_at)
    if share == 1:
        close_batch(batch)
    periodic.run_periodic()


def compare(base: Run, run: Run, reviewers: list[User]) -> None:
    """The judge compares every pair, and both reviewers rate a sample."""
    pairing = Pairing(base, run)
    ask_judge(pairing, run.project.config)
    drawn, _ = draw_pairs(pairing, len(reviewers), budget=15, seed=1)
    preferences = []
    for pair, reviewer in product(pairing.stored.filter(pk__in=[pair.pk for pair in drawn]).whole(), reviewers):
        dice = random.Random(f"{reviewer} {pair}")
        old, new = (
            judge.merit_of(one.record.final_answer, len(one.record.transcript)) for one in (pair.base, pair.run)
        )
        preferred = "tie" if old == new or dice.random() < 0.1 else "run" if new > old else "base"
        preferences.append(Preference(pair=pair, reviewer=reviewer, preferred=preferred, seconds=dice.randint(10, 30)))
    with project_transaction(run.project_id):
        store_preferences(preferences)


def name_failures(run: Run, lead: User) -> None:
    """One type that the judge checks for, and one that a rule finds."""
    types = run.project.failure_types
    invented = types.create(
        name="Contradicts the tools", description="It says what no tool result supports.", owner=lead
    )
    invented.ratings.set(Rating.objects.filter(note=NOTES["wrong"]))
    start_checking(invented)
    skipped = next(each for each in summary_of(run).failures if each.rule == "ownership")
    unchecked = types.create(name="Skips the ownership check", rule_cause=group_of(skipped).cause, owner=lead)
    unchecked.comments.create(author=lead, text="Scripted: this began with the new model.")


def check_a_second_suite(project: Project) -> None:
    """Rules alone score it, and it does not change."""
    change_settings(project, {"suites": {"store-hours": {"models": {"primary_judge": "", "arbiter_judge": ""}}}})
    rows = [
        {"case_id": f"hours-{n}", "input": f"When does store {n} open?", "final_answer": "Scripted: at 9:00."}
        | {"tool_calls": [], "case_rules": [{"type": "answer", "match": "contains", "value": "9:00" if n else "10:00"}]}
        for n in range(20)
    ]
    for days_ago in (12, 9, 6, 3, 0):
        when = timezone.now() - timedelta(days=days_ago, minutes=1)
        with transaction.atomic():
            traces = [rows_as_upload("traces", rows)]
            run = start_from_files(
                project, project.config, traces, None, suite="store-hours", name=f"hours-{when:%m-%d}"
            )
            project.runs.filter(pk=run.pk).update(created_at=when)
        wait_until_idle()


def give_feedback(project: Project) -> None:
    dice = random.Random("feedback")
    for days_ago in (range(14, 1, -1), [1]):
        rows = [_event(dice, day, n) for day in days_ago for n in range(40)]
        import_now(project, rows_as_upload("scripted-feedback.jsonl", rows), source="Scripted export")
    regroup(project)


def send_live_traffic(project: Project) -> None:
    traces = [
        agent.answer(case["case_id"], case["input"], agent.NEW_MODEL, "live")
        | {"case_id": None, "trace_id": f"live-{n:03}", "input": case["input"]}
        for n, case in enumerate(script.cases()[:30])
    ]
    receive_traces(project, traces)


def _event(dice: random.Random, days_ago: int, n: int) -> dict[str, Any]:
    case = dice.choice(script.cases())
    if dice.random() < 0.25:
        case = {"case_id": "unknown", "input": topics.question_on(days_ago, dice)}
    model = agent.model_of(days_ago)
    answer = agent.answer(case["case_id"], case["input"], model, f"{days_ago} {n}")["final_answer"]
    quality, _ = script.truth_about(answer)
    signals = CONTENT | (dice.choice([{}, {"rating": 5}]) if quality == "good" else dice.choice(TROUBLE))
    when = timezone.now() - timedelta(days=days_ago)
    return {"id": f"{days_ago}-{n}", "timestamp": when.isoformat(), "query": case["input"], "answer": answer, **signals}
