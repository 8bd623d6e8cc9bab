"""The reviewer's pages. Nothing here reads a result, so no score, stratum or run can reach them."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked, version_of
from evalhub.common.pages import page_of, user_errors_on
from evalhub.core.days import midnight
from evalhub.core.messages import UserError
from evalhub.core.scoring.prompt import SHOWN_OF_A_CASE
from evalhub.models import Role
from reviews import assignment, ratings
from reviews.assignment import State, available_for, in_progress, rateable_by
from reviews.batches import lacks_reviewers
from reviews.blindness import has_seen
from reviews.earlier_ratings import own_earlier_levels
from reviews.forms import NoteForm, RatingForm
from reviews.models import Rating, ReviewItem
from reviews.tags import save_tags, tag_fields

FRAGMENT_HEADER = "X-Workbench"  # the script asks for the rating panel alone, and swaps it in
OUTBOX_HEADER = "X-Outbox"  # saved on an earlier visit, so no rating panel is shown and no next item is wanted


@never_cache
@project_view(Role.REVIEWER)
def rate(request: ProjectRequest) -> HttpResponse:
    return _bench(request, in_progress(request.project, request.user).whole().first())


@require_POST
@project_view(Role.REVIEWER)
def take_next(request: ProjectRequest) -> HttpResponse:
    return _advance(request)


@never_cache
@project_view(Role.REVIEWER)
@locked
def rate_item(request: ProjectRequest, pk: int) -> HttpResponse:
    items = ReviewItem.objects.filter(project=request.project).whole()
    if request.method != "POST":
        return _bench(request, get_object_or_404(items, pk=pk, ratings__reviewer=request.user))

    item = get_object_or_404(items, pk=pk)
    if request.POST.get("owner") not in {None, _owner(request, item)}:
        raise PermissionDenied  # someone else has signed in since the page was shown
    skipping = request.POST.get("skip") in {State.CANNOT_TELL, State.CASE_WRONG}
    form = NoteForm(request.POST) if skipping else RatingForm(item, request.POST)
    is_late = OUTBOX_HEADER in request.headers
    with user_errors_on(request):
        _check_is_theirs(request, item)
        if not form.is_valid():
            messages.error(request, form.problem())
            return _refused(request, item, status=400)
        if isinstance(form, RatingForm):
            if _would_undo_newer(request, item, form):
                text = _(
                    "Not saved, because your rating of %(case)s was changed elsewhere, for example in another tab. "
                    "Open the item to see both versions."
                )
                if is_late:
                    messages.error(request, text % {"case": item.label})
                return _refused(request, item, status=409)
            details = {name: form.cleaned_data[name] for name in ("note", "wrong_step", "seconds")}
            ratings.rate(item, request.user, form.levels(), **details)
            save_tags(item, request.user, request.POST)
        else:
            assignment.skip(item, request.user, State(request.POST["skip"]), form.cleaned_data["note"])
        if is_late:
            messages.success(
                request,
                _("What you saved earlier for %(case)s has now been sent to the server.") % {"case": item.label},
            )
    return HttpResponse(status=204) if is_late else _advance(request)


@require_POST
@project_view(Role.REVIEWER)
def take_ahead(request: ProjectRequest, pk: int) -> HttpResponse:
    """The rating panel for the next item, so that Enter does not wait for the network."""
    item_id = assignment.claim(request.project, request.user, besides=pk)
    if item_id is None:
        return HttpResponse(status=204)
    now = _progress(request)
    then = now | {"done": now["done"] + 1, "left": now["left"] - 1, "previous": pk}
    return render(
        request, "reviews/bench.html", then | _item_context(request, ReviewItem.objects.whole().get(pk=item_id))
    )


@require_POST
@project_view(Role.REVIEWER)
def keep_item(request: ProjectRequest, pk: int) -> HttpResponse:
    assignment.renew(get_object_or_404(request.project.review_items, pk=pk), request.user)
    return HttpResponse(status=204)


@project_view(Role.REVIEWER)
def mine(request: ProjectRequest) -> HttpResponse:
    own = _own_ratings(request).select_related("item__rubric").order_by("-pk")
    rounds = request.project.calibration_rounds.order_by("-pk")[:5]
    return render(request, "reviews/mine.html", {"page": page_of(request, own), "rounds": rounds})


def _own_ratings(request: ProjectRequest) -> QuerySet[Rating]:
    return Rating.objects.filter(item__project=request.project, reviewer=request.user)


def _check_is_theirs(request: ProjectRequest, item: ReviewItem) -> None:
    """They hold it or have rated it, or lost the hold on an item that they may still take."""
    own = {"reviewer": request.user}
    if not (
        item.assignments.filter(**own).exists()
        or item.ratings.filter(**own).exists()
        or rateable_by(request.project, request.user).filter(pk=item.pk).exists()
    ):
        raise UserError("review.not_yours")


def _owner(request: ProjectRequest, item: ReviewItem) -> str:
    """Whose rating of which answer. The browser keeps drafts and unsent ratings under it."""
    return f"{request.user.pk}:{item.pk}:{item.answer_id}"


def _version(rating: Rating | None) -> str:
    return version_of(rating.changed_at.timestamp()) if rating else ""


def _would_undo_newer(request: ProjectRequest, item: ReviewItem, form: RatingForm) -> bool:
    stored = _own_ratings(request).filter(item=item).first()
    if stored is None or request.POST.get("version") in {None, _version(stored)}:
        return False
    return stored.content != (form.levels(), form.cleaned_data["note"], form.cleaned_data["wrong_step"])


def _refused(request: ProjectRequest, item: ReviewItem, status: int) -> HttpResponse:
    """What was typed comes back beside the stored rating, and sending it again applies it."""
    if OUTBOX_HEADER in request.headers:
        return HttpResponse(_version(_own_ratings(request).filter(item=item).first()), status=status)
    return _bench(request, item, RatingForm(item, request.POST), status=status)


def _advance(request: ProjectRequest) -> HttpResponse:
    item_id = assignment.claim(request.project, request.user)
    if FRAGMENT_HEADER not in request.headers:
        return redirect("reviews:rate", request.project.slug)
    return _bench(request, ReviewItem.objects.whole().get(pk=item_id) if item_id else None)


def _bench(
    request: ProjectRequest, item: ReviewItem | None, form: RatingForm | None = None, status: int = 200
) -> HttpResponse:
    own = _own_ratings(request)
    rating = own.filter(item=item).select_related("item__rubric").first() if item else None
    earlier = own.filter(pk__lt=rating.pk) if rating else own
    context: dict[str, Any] = {
        "previous": earlier.order_by("-pk").values_list("item", flat=True).first(),
        "conflict": status == 409,
        "fragment": FRAGMENT_HEADER in request.headers,
        **_progress(request),
        **(_item_context(request, item, rating, form) if item else _idle_context(request)),
    }
    return render(request, "reviews/bench.html" if context["fragment"] else "reviews/rate.html", context, status=status)


def _progress(request: ProjectRequest) -> dict[str, int]:
    today = midnight(timezone.localdate(), request.project.config.zone)
    done = _own_ratings(request).filter(created_at__gte=today).count()
    left = rateable_by(request.project, request.user).count()
    return {"done": done, "left": left, "goal": done + left}


def _item_context(
    request: ProjectRequest, item: ReviewItem, rating: Rating | None = None, form: RatingForm | None = None
) -> dict[str, Any]:
    case, entries = item.answer.case_record, item.answer.conversation
    stated = case.model_dump(include=SHOWN_OF_A_CASE - {"input"}, exclude_defaults=True)
    earlier = {} if rating or form else own_earlier_levels(item, request.user)
    tags = tag_fields(item, request.user, rating, form.data if form else {})
    form = form or RatingForm(item, given=rating)
    if earlier:
        form.suggest(earlier)
    return {
        "item": item,
        "case": case,
        "shows_case": bool(stated) or all(getattr(entry, "text", None) != case.input for entry in entries),
        "entries": entries,
        "crashed": bool(item.answer.trace_record.error),
        "form": form,
        **tags,
        "rated_before": bool(earlier),
        "amending": rating,
        "owner": _owner(request, item),
        "version": _version(rating),
        "not_blind": rating is None and has_seen(request.user, item.trace_id),
    }


def _idle_context(request: ProjectRequest) -> dict[str, Any]:
    project, user = request.project, request.user
    rated = ReviewItem.objects.filter(project=project, ratings__reviewer=user)
    return {
        "has_free": available_for(project, user).exists(),
        "need_another": rated.waiting().incomplete().count(),
        "short_handed": lacks_reviewers(project),
    }
