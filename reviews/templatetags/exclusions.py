from django import template
from django.utils.html import format_html

from evalhub.models import Project, Run
from reviews.exclusions import exclusion_note

register = template.Library()


@register.simple_tag
def exclusion_notice(project: Project, run: Run | None = None) -> str:
    """Goes beside any figure that rests on people's ratings."""
    note = exclusion_note(project, run or None)
    return format_html('<p class="notice warning">{}</p>', note) if note else ""
