"""What the run, result and overview pages show of reviews, and the filters of this app's own pages."""

from collections.abc import Iterable, Sequence
from math import ceil, floor
from typing import Any

from django import template
from django.db.models import Count, F, Q, Sum
from django.utils.translation import gettext, ngettext, pgettext

from evalhub.cases.latest_results import latest_run
from evalhub.core import figures
from evalhub.core.records.rubric import Criterion, Question
from evalhub.core.scoring.reply import Mark
from evalhub.core.stats.estimate import estimate, shortfall
from evalhub.models import Case, Result, Rubric, Run
from reviews.agreement import low_kappas
from reviews.assignment import rateable_by, skipped_by_all
from reviews.blindness import failing_cases_in, note_cases_shown, note_shown, visible
from reviews.budgets import offers_for
from reviews.earlier_ratings import earlier_items, levels_on, unchanged
from reviews.estimates import Evidence
from reviews.models import Levels, Rating, ReviewItem, Ruling
from reviews.side_by_side.preferences import pairs_rateable_by

register = template.Library()


@register.simple_tag(takes_context=True)
def verdict_shown(context: template.RequestContext, result: Result) -> str:
    if not result.pending:
        note_shown(context.request, [result.trace_id])
    return ""


@register.simple_tag(takes_context=True)
def gate_shown(context: template.RequestContext, run: Run, decision: Any) -> str:
    named = failing_cases_in(condition.message for condition in decision.conditions)
    note_cases_shown(context.request, [(named, Run.objects.filter(pk=run.pk))])
    return ""


@register.simple_tag(takes_context=True)
def latest_verdicts_shown(context: template.RequestContext, cases: Iterable[Case]) -> str:
    listed = Case.objects.filter(pk__in=[case.pk for case in cases])
    shown = set(listed.values_list("pk", latest_run(context["project"])))
    results = Result.objects.filter(version__case__in=listed, run__in={run for _, run in shown if run})
    rows = results.values_list("version__case", "run", "trace")
    note_shown(context.request, [trace for case, run, trace in rows if (case, run) in shown])
    return ""


@register.inclusion_tag("reviews/run_review.html")
def run_review(run: Run) -> dict[str, Any]:
    if run.partial or (run.is_running and run.kind != Run.Kind.LIVE):
        return {}
    items, evidence = ReviewItem.objects.of_run(run), Evidence(run)
    observations = evidence.observations()
    judged = [each.judge_score for each in observations if each.judge_score is not None]
    in_review = items.exclude(rated=0, status=ReviewItem.Status.IDLE).exclude(status=ReviewItem.Status.DROPPED)
    progress = in_review.aggregate(
        items=Count("pk"), complete=Count("pk", filter=Q(rated__gte=F("wanted"))), ratings=Sum("rated")
    )
    return {
        "run": run,
        "slug": run.project.slug,
        "answered": evidence.answered,
        "left_out": evidence.left_out_of(observations),
        "estimate": estimate(observations),
        "judge_score": sum(judged) / len(judged) if judged else None,
        "needed": shortfall(observations),
        "unfinished": evidence.unfinished(),
        "progress": progress,
        "time": Rating.objects.counted().filter(item__in=items).aggregate(spent=Sum("seconds"), timed=Count("seconds")),
        "batch": run.review_batches.defer("frame").order_by("pk").last(),
        "offer": next(offers_for(evidence), None),
    }


@register.inclusion_tag("reviews/result_ratings.html", takes_context=True)
def result_ratings(context: template.Context, result: Result) -> dict[str, Any]:
    same = {"trace": result.trace_id, "version": result.version_id, "rubric": result.run.rubric_id}
    item = ReviewItem.objects.filter(**same).select_related("rubric").first()
    given = Rating.objects.with_exclusion().select_related("reviewer", "item__rubric")
    ratings = list(visible(given.filter(item=item), context["user"])) if item else []
    earlier = list(given.filter(item__in=earlier_items(result.run.rubric, [result.trace_id])))
    for rating in earlier:
        rating.levels = levels_on(unchanged(rating.item.rubric, result.run.rubric), rating.levels)
    return {
        "result": result,
        "slug": result.run.project.slug,
        "item": item,
        "ratings": ratings,
        "earlier": [rating for rating in earlier if rating.levels],
        "withheld": item.rated - sum(not getattr(rating, "is_excluded", False) for rating in ratings) if item else 0,
        "ruling": Ruling.objects.filter(item=item).select_related("lead", "item__rubric").first() if item else None,
    }


@register.inclusion_tag("reviews/waiting.html", takes_context=True)
def reviews_waiting(context: template.Context) -> dict[str, Any]:
    project = context["project"]
    items = ReviewItem.objects.filter(project=project)
    return {
        "slug": project.slug,
        "waiting": items.waiting().count() + project.answer_pairs.waiting().count(),
        "for_you": rateable_by(project, context["user"]).exists()
        or pairs_rateable_by(project, context["user"]).exists(),
        "to_adjudicate": items.to_adjudicate().count(),
        "case_wrong": items.case_wrong().count(),
        "skipped": skipped_by_all(project).count(),
        "low": len(low_kappas(project)),
    }


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return figures.UNKNOWN
    if seconds < 90:
        return ngettext("%(n)s second", "%(n)s seconds", round(seconds)) % {"n": round(seconds)}
    if seconds < 90 * 60:
        return ngettext("%(n)s minute", "%(n)s minutes", round(seconds / 60)) % {"n": round(seconds / 60)}
    return gettext("%(n)s hours") % {"n": f"{round(seconds / 1800) / 2:g}"}


@register.filter
def margin(half_width: float | Sequence[float]) -> str:
    """How far an interval reaches either way, in hundredths. Only a certainty is ±0."""
    reach = 100 * (half_width if isinstance(half_width, float | int) else (half_width[1] - half_width[0]) / 2)
    return f"±{max(reach, 0.1):.1f}" if 0 < reach < 1 else f"±{reach:.0f}"


@register.filter
def answers_to_rate(needed: dict[str, int]) -> str:
    """The ratings that each stratum still needs, as a list that fits into a sentence."""

    def phrase(stratum: str, n: int) -> str:
        return {
            "disputed": ngettext("%(n)s more disputed answer", "%(n)s more disputed answers", n),
            "failed": ngettext("%(n)s more failed answer", "%(n)s more failed answers", n),
            "unscored": ngettext("%(n)s more unscored answer", "%(n)s more unscored answers", n),
            "passed": ngettext("%(n)s more passed answer", "%(n)s more passed answers", n),
        }[stratum] % {"n": n}

    return gettext(", ").join(phrase(stratum, n) for stratum, n in needed.items())


@register.filter
def stratum_name(stratum: str) -> str:
    return {
        "disputed": gettext("Disputed"),
        "failed": gettext("Failed"),
        "unscored": gettext("Unscored"),
        "passed": gettext("Passed"),
        "discussed": gettext("Discussed in the calibration round"),
        "fresh": gettext("New sample"),
    }[stratum]


@register.filter
def side_name(side: str) -> str:
    return {"left": pgettext("side", "Left"), "right": gettext("Right"), "tie": gettext("Tie")}[side]


@register.filter
def labelled(levels: Levels, rubric: Rubric) -> list[tuple[str, str]]:
    return [(c.name, level_of(levels, c)) for c in rubric.criteria if c.keys_in(levels)]


@register.filter
def level_of(levels: Levels, criterion: Criterion) -> str:
    return "/".join(str(criterion.scale.label(levels[key])) for key in criterion.keys_in(levels)) or figures.UNKNOWN


@register.filter
def level_on(level: float, criterion: Criterion) -> int | str:
    """A mean of levels may fall between two labels."""
    low, high = (criterion.scale.label(near) for near in (floor(level), ceil(level)))
    if low == high:
        return low
    return f"{level:.1f}" if isinstance(low, int) else f"{low} / {high}"


@register.filter
def answer_to(levels: Levels, question: Question) -> int | str:
    return question.criterion.scale.label(levels[question.key]) if question.key in levels else figures.UNKNOWN


@register.filter
def with_questions(marks: list[Mark], result: Result) -> list[tuple[Question, Mark]]:
    by_key = {mark.dimension: mark for mark in marks}
    return [(question, by_key[question.key]) for question in result.questions if question.key in by_key]


@register.filter
def zipped(first: Iterable[Any], second: Iterable[Any]) -> Iterable[tuple[Any, Any]]:
    return zip(first, second, strict=True)
