"""The checks that are too slow for every tick. Each project has them once an hour."""

from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from evalhub.formats.figures import score
from evalhub.formats.messages import say
from evalhub.models import Project
from evalhub.models.alerts import Alert, Checkup
from evalhub.monitoring.alerts.digest import write_digest
from evalhub.monitoring.alerts.incidents import end_alerts, raise_alert
from reviews.agreement import low_kappas

EVERY = timedelta(hours=1)
KAPPA_SETTLES = timedelta(days=1)


def check_next_project() -> None:
    """One a tick, so that no tick is long."""
    now = timezone.now()
    project = Project.objects.exclude(checkup__due_at__gt=now).first()
    if project is None:
        return
    Checkup.objects.get_or_create(project=project, defaults={"due_at": now})
    if Checkup.objects.filter(project=project, due_at__lte=now).update(due_at=now + EVERY):
        check_agreement(project)
        write_digest(project)


def check_agreement(project: Project) -> None:
    """One alert for a rubric, for as long as any of its dimensions is low."""
    low = low_kappas(project)
    alerts = project.alerts.filter(kind=Alert.Kind.LOW_KAPPA)
    incident = low[0].rubric.digest if low else ""
    end_alerts(alerts.exclude(incident=incident))
    # Near the threshold, every few ratings carry a kappa across it.
    if not low or alerts.filter(incident=incident, ended_at__gt=timezone.now() - KAPPA_SETTLES).exists():
        return
    threshold = score(project.config.human_review.kappa_threshold)
    headline = say("alert.low_kappa", dimensions=[each.dimension for each in low])
    evidence = [
        say("alert.kappa", dimension=each.dimension, kappa=score(each.kappa), n=each.n, threshold=threshold)
        for each in low
    ]
    path = reverse("reviews:agreement", args=[project.slug])
    raise_alert(project, Alert.Kind.LOW_KAPPA, incident, headline, evidence, path)
