"""Alerts about the two human signals: reviewers who disagree, and feedback that stops."""

import math
from datetime import date, timedelta

from django.urls import reverse
from django.utils import timezone

from evalhub.alerts.raising import end_alerts, raise_alert
from evalhub.core.days import midnight
from evalhub.core.figures import score
from evalhub.core.messages import message
from evalhub.models import Project
from evalhub.models.alerts import Alert
from feedback.models import FeedbackImport, Source
from feedback.sources import missing_days, unresolved_failures
from reviews.agreement import low_kappas
from reviews.exclusions import exclusion_note

KAPPA_SETTLES = timedelta(days=1)


def check_agreement(project: Project) -> None:
    """One alert for a rubric, for as long as any of its dimensions is low."""
    low = low_kappas(project)
    alerts = project.alerts.filter(kind=Alert.Kind.LOW_KAPPA)
    subject = low[0].rubric.digest if low else ""
    end_alerts(alerts.exclude(subject=subject))
    # Near the threshold, a few more ratings can move kappa to the other side.
    if not low or alerts.filter(subject=subject, ended_at__gt=timezone.now() - KAPPA_SETTLES).exists():
        return
    threshold = score(project.config.human_review.kappa_threshold)
    headline = message("alert.low_kappa", dimensions=[each.dimension for each in low])
    evidence = [
        message("alert.kappa", dimension=each.dimension, kappa=_rounded_down(each.kappa), n=each.n, threshold=threshold)
        for each in low
    ]
    evidence += filter(None, [exclusion_note(project)])
    path = reverse("reviews:agreement", args=[project.slug])
    raise_alert(project, Alert.Kind.LOW_KAPPA, subject, headline, evidence, path)


def check_feedback(project: Project) -> None:
    """One alert for a source's latest gap, however long it grows."""
    if project.feedback_imports.filter(status=FeedbackImport.Status.RUNNING).exists():
        return  # a running import may fill the gap
    alerts = project.alerts.filter(kind=Alert.Kind.MISSING_FEEDBACK, subject__startswith="source ")
    gaps = {_gap_name(source, days[-1]): (source, days) for source, days in missing_days(project).items()}
    end_alerts(alerts.exclude(subject__in=gaps))
    path = reverse("feedback:triage", args=[project.slug])
    for subject, (source, days) in gaps.items():
        if not alerts.filter(subject=subject).exists():  # an older gap, the latest again once a newer one is filled
            headline = message("alert.missing_feedback", source=source.name, day=str(days[-1]))
            evidence = [message("alert.missing_days", days=[str(day) for day in days])] if len(days) > 1 else []
            evidence.append(source.folder_problem or message("alert.check_export"))
            raise_alert(project, Alert.Kind.MISSING_FEEDBACK, subject, headline, evidence, path)


def notice_failed_files() -> None:
    """Nobody sees a watched file fail. The alert ends when the file has been read, or after a week."""
    alerts = Alert.objects.filter(kind=Alert.Kind.MISSING_FEEDBACK, subject__startswith="import ")
    detected = unresolved_failures(FeedbackImport.objects.filter(origin=FeedbackImport.Origin.FOLDER))
    failed = {f"import {job.pk}": job for job in detected.select_related("project", "source").defer("config")}
    raised = set(alerts.filter(ended_at=None).values_list("subject", flat=True))
    if ended := raised - failed.keys():
        end_alerts(alerts.filter(subject__in=ended))
    for subject, job in failed.items():
        if subject not in raised:
            headline = message("alert.feedback_file", file=job.file_name, source=str(job.source))
            evidence = [message("feedback.all_rejected")] if job.rejected and job.rejected == job.rows else []
            evidence.append(message("alert.see_import"))  # the cause may quote a cell, which no chat service should get
            raise_alert(job.project, Alert.Kind.MISSING_FEEDBACK, subject, headline, evidence, job.get_absolute_url())


def _rounded_down(kappa: float) -> str:
    """So that a kappa just under the threshold is never shown as equal to it."""
    return score(math.floor(round(kappa * 100, 6)) / 100)


def _gap_name(source: Source, day: date) -> str:
    """A gap is named by the last day with feedback before it, which does not change as the gap grows."""
    zone = source.project.config.zone
    before = source.events.filter(occurred_at__lt=midnight(day, zone)).latest("occurred_at")
    return f"source {source.pk} after {timezone.localdate(before.occurred_at, zone)}"
