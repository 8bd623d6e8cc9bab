import re
from collections.abc import Callable
from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst
from django.utils.translation import gettext

from evalhub.common.conflicts import version_input, version_of
from evalhub.core.figures import amount, money, percent, percent_range, points, score, score_range
from evalhub.core.json_text import laid_out
from evalhub.core.messages import translated
from evalhub.core.records.rubric import Criterion
from evalhub.core.records.scores import Score
from evalhub.models import Result
from evalhub.web.case_forms import RISKS, changed_fields
from evalhub.web.chart_columns import chart_columns
from evalhub.web.markdown import to_html

SPACE_AFTER_FULL_WIDTH_STOP = re.compile(r"([。：？！](?:</\w+>)*)\s+")

register = template.Library()
register.filter(laid_out)
register.filter(translated)
register.filter(changed_fields)
register.simple_tag(version_input)
register.simple_tag(chart_columns)
register.filter(version_of)


def _add_figure(spell: Callable[[Any], str]) -> None:
    # A template turns a missing attribute into "", which is as unknown as None.
    register.filter(spell.__name__, lambda value: spell(None if value == "" else value))


for _spell in (percent, percent_range, score, score_range, points, amount, money):
    _add_figure(_spell)


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(to_html(text))


@register.filter
def as_fields(value: Any) -> list[tuple[str, str]]:
    """An object's labelled fields, or nothing for any other value."""
    return [(name, laid_out(item)) for name, item in value.items()] if isinstance(value, dict) else []


@register.filter(is_safe=True)
def sentences(text: str) -> str:
    """For sentences that a template sets side by side: English needs the space between them, and Chinese has none."""
    return SPACE_AFTER_FULL_WIDTH_STOP.sub(r"\1", text)


@register.filter
def dimension_name(name: str) -> str:
    return capfirst(translated(name).replace("_", " "))


@register.filter
def dimension_names(names: list[str]) -> str:
    return gettext(", ").join(map(dimension_name, names))


@register.filter
def label_on(level: int, criterion: Criterion) -> int | str:
    return criterion.scale.label(level)


@register.filter
def entries_of(mapping: dict[str, Any]) -> Any:
    """In a template, ``levels.items`` would be the level of a dimension named "items"."""
    return mapping.items()


@register.filter
def verdict_name(verdict: str) -> str:
    return str(Result.Verdict(verdict).label)


@register.filter
def risk_name(risk: str | None) -> str:
    return str(dict(RISKS).get(risk or "", risk))


@register.filter
def reason_of(scores: dict[str, Score], name: str) -> str:
    return scores[name].reason if name in scores else ""
