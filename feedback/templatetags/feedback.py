from typing import Any

from django import template

from feedback import drafts
from feedback.models import FeedbackImport
from feedback.sources import missing_days

register = template.Library()


@register.inclusion_tag("feedback/waiting.html", takes_context=True)
def feedback_waiting(context: template.Context) -> dict[str, Any]:
    project = context["project"]
    latest = project.feedback_imports.exclude(status=FeedbackImport.Status.PREVIEW).order_by("created_at").last()
    return {
        "project": project,
        "drafts": drafts.queue(project).count(),
        "missing": sum(map(len, missing_days(project).values())),
        "failed": latest if latest and latest.problem else None,
    }
