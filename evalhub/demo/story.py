"""Filling the demo store, through the same services and worker as real data."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from evalhub.common.files import rows_as_upload
from evalhub.demo import agent, judge, people, script
from evalhub.models import CaseVersion, Project, Role, Run, User
from evalhub.models.schedules import Agent, Schedule
from evalhub.projects.projects import change_settings, create_project, open_suite
from evalhub.runs.runs import start_from_files
from evalhub.runs.states import pin_baseline
from evalhub.site.embedded import wait_until_idle

DAYS_AGO = [30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0]
ACCOUNTS = {"lead": Role.LEAD, "reviewer-1": Role.REVIEWER, "reviewer-2": Role.REVIEWER, "admin": Role.ADMIN}
SETTINGS = {
    "models": {"primary_judge": judge.PRIMARY, "arbiter_judge": judge.ARBITER},
    "channel": {"max_retries": 0},
    "cost": {"prices": {judge.PRIMARY: {"input": 1, "output": 4}, judge.ARBITER: {"input": 3, "output": 15}}},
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
    people.review(last_good, reviewers, share=1)
    people.review(runs[-1], reviewers, share=0.5)
    people.give_feedback(project)
    people.send_live_traffic(project)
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
