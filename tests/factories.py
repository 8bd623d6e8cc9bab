from django.test import Client
from django.urls import reverse

from evalhub.common.files import rows_as_upload
from evalhub.models import User
from evalhub.runs.runs import start_from_files
from evalhub.runs.worker import score_run

JUDGED = {"models": {"primary_judge": "judge"}}
ARBITRATED = {"models": {"primary_judge": "judge", "arbiter_judge": "arbiter"}, "evaluation": {"audit_rate": 0}}
PASSWORD = "correct horse battery"


def member(project, name, role):
    user = User.objects.create_user(name, password=PASSWORD)
    project.memberships.create(user=user, role=role)
    return user


def client_for(user):
    client = Client()
    client.force_login(user)
    return client


def url(name, project, *args):
    return reverse(name, args=[project.slug, *args])


def answers(*levels):
    """One trace for each level, which the ``judge`` fixture then gives it."""
    return [
        {"case_id": f"c{n}", "input": f"Question {n}?", "final_answer": f"Answer {n} at level {level}."}
        for n, level in enumerate(levels, 1)
    ]


def started_run(project, traces, cases=None, config=None, **options):
    case_file = None if cases is None else rows_as_upload("cases", cases)
    settings = project.config.overlaid(config or {})
    return start_from_files(project, settings, [rows_as_upload("traces", traces)], case_file, **options)


def scored_run(project, traces, cases=None, config=None, **options):
    return scored(started_run(project, traces, cases, config, **options))


def scored(run):
    score_run(run.pk)
    run.refresh_from_db()
    return run
