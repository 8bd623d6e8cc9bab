"""The reviewer's pages. Nothing here reads a result, so no score, stratum or run can reach them."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked, version_of
from evalhub.common.pages import page_of, user_errors_on
from evalhub.common.priority import goes_first
from evalhub.core.days import midnight
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry
from evalhub.core.scoring.pairwise import shown_of
from evalhub.core.scoring.prompt import SHOWN_OF_A_CASE
from evalhub.models import Role
from reviews import assignment, ratings
from reviews.assignment import State, available_for, in_progress, rateable_by
from reviews.batches import lacks_reviewers
from reviews.blindness import has_seen
from reviews.earlier_ratings import own_earlier_levels
from reviews.forms import NoteForm, PreferenceForm, RatingForm
from reviews.models import AnswerPair, Outcome, Preference, Rating, ReviewItem
from reviews.practice import next_exercise
from reviews.side_by_side import preferences
from reviews.side_by_side.preferences import claim_pair, pair_in_progress, pairs_available_for, pairs_rateable_by
from reviews.tags import save_tags, tag_fields
from reviews.views.headers import FRAGMENT_HEADER, OUTBOX_HEADER
from reviews.views.practice import exercise_page

LATEST_CHOICES = 50

Work = ReviewItem | AnswerPair


@goes_first
@never_cache
@project_view(Role.REVIEWER)
def rate(request: ProjectRequest) -> HttpResponse:
    item = in_progress(request.project, request.user).whole().first()
    work = item or pair_in_progress(request.project, request.user)
    if not work and (exercise := next_exercise(request.project, request.user)):
        return exercise_page(request, exercise)
    return _bench(request, work)


@goes_first
@require_POST
@project_view(Role.REVIEWER)
def take_next(request: ProjectRequest) -> HttpResponse:
    return _advance(request)


@goes_first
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
    with user_errors_on(request):
        _check_is_theirs(request, item)
        if not form.is_valid():
            messages.error(request, form.problem())
            return _refused(request, item, status=400)
        if isinstance(form, RatingForm):
            if _would_undo_newer(request, item, form):
                return _conflict(request, item)
            details = {name: form.cleaned_data[name] for name in ("note", "wrong_step", "seconds")}
            ratings.rate(item, request.user, form.levels(), **details)
            save_tags(item, request.user, request.POST)
        else:
            assignment.skip(item, request.user, State(request.POST["skip"]), form.cleaned_data["note"])
        _note_if_late(request, item)
    return _after_saving(request)


@goes_first
@never_cache
@project_view(Role.REVIEWER)
@locked
def rate_pair(request: ProjectRequest, pk: int) -> HttpResponse:
    pairs, user = request.project.answer_pairs.whole(), request.user
    if request.method != "POST":
        return _bench(request, get_object_or_404(pairs, pk=pk, preferences__reviewer=user))

    pair = get_object_or_404(pairs, pk=pk)
    if request.POST.get("owner") not in {None, _owner(request, pair)}:
        raise PermissionDenied
    form, stored = PreferenceForm(request.POST), _own(request, pair)
    with user_errors_on(request):
        if not (stored or pair.assignments.filter(reviewer=user).exists()):
            raise UserError("review.not_yours")
        if "skip" in request.POST:
            preferences.skip_pair(pair, user)
        elif not form.is_valid():
            messages.error(request, form.problem())
            return _refused(request, pair, status=400)
        else:
            content = str(pair.sides_for(user.pk)[form.cleaned_data["side"]]), form.cleaned_data["note"]
            if stored and request.POST.get("version") not in {None, _version(stored)} and stored.content != content:
                return _conflict(request, pair)
            preferences.prefer(pair, user, *content, seconds=form.cleaned_data["seconds"])
        _note_if_late(request, pair)
    return _after_saving(request)


@goes_first
@require_POST
@project_view(Role.REVIEWER)
def take_ahead(request: ProjectRequest, pk: int) -> HttpResponse:
    """The rating panel for the next item, so that Enter does not wait for the network."""
    pair_is_next = pairs_available_for(request.project, request.user).exists()
    item_id = None if pair_is_next else assignment.claim(request.project, request.user, besides=pk)
    if item_id is None:
        return HttpResponse(status=204)
    now = _progress(request)
    then = now | {"done": now["done"] + 1, "left": now["left"] - 1, "previous": _url(request, "reviews:rate_item", pk)}
    return render(
        request, "reviews/bench.html", then | _item_context(request, ReviewItem.objects.whole().get(pk=item_id))
    )


@goes_first
@require_POST
@project_view(Role.REVIEWER)
def keep_item(request: ProjectRequest, pk: int) -> HttpResponse:
    assignment.renew(get_object_or_404(request.project.review_items, pk=pk), request.user)
    return HttpResponse(status=204)


@project_view(Role.REVIEWER)
def mine(request: ProjectRequest) -> HttpResponse:
    own = _own_ratings(request).select_related("item__rubric").order_by("-pk")
    rounds = request.project.calibration_rounds.order_by("-pk")[:5]
    choices = _own_preferences(request).select_related("pair").order_by("-pk")[:LATEST_CHOICES]
    return render(request, "reviews/mine.html", {"page": page_of(request, own), "rounds": rounds, "choices": choices})


def _own_ratings(request: ProjectRequest) -> QuerySet[Rating]:
    return Rating.objects.filter(item__project=request.project, reviewer=request.user)


def _own_preferences(request: ProjectRequest) -> QuerySet[Preference]:
    return Preference.objects.filter(pair__project=request.project, reviewer=request.user)


def _own(request: ProjectRequest, work: Work) -> Rating | Preference | None:
    if isinstance(work, AnswerPair):
        return _own_preferences(request).filter(pair=work).select_related("pair").first()
    return _own_ratings(request).filter(item=work).select_related("item__rubric").first()


def _check_is_theirs(request: ProjectRequest, item: ReviewItem) -> None:
    """They hold it or have rated it, or lost the hold on an item that they may still take."""
    own = {"reviewer": request.user}
    if not (
        item.assignments.filter(**own).exists()
        or item.ratings.filter(**own).exists()
        or rateable_by(request.project, request.user).filter(pk=item.pk).exists()
    ):
        raise UserError("review.not_yours")


def _owner(request: ProjectRequest, work: Work) -> str:
    """Whose rating of which answer. The browser keeps drafts and unsent ratings under it."""
    # A pair's own id names the base's answer first, so the page gets a keyed digest of it.
    answer_id = f"pair-{version_of([work.answer_id, work.seed])}" if isinstance(work, AnswerPair) else work.answer_id
    return f"{request.user.pk}:{work.pk}:{answer_id}"


def _version(rating: Rating | Preference | None) -> str:
    return version_of(rating.changed_at.timestamp()) if rating else ""


def _would_undo_newer(request: ProjectRequest, item: ReviewItem, form: RatingForm) -> bool:
    stored = _own_ratings(request).filter(item=item).first()
    if stored is None or request.POST.get("version") in {None, _version(stored)}:
        return False
    return stored.content != (form.levels(), form.cleaned_data["note"], form.cleaned_data["wrong_step"])


def _conflict(request: ProjectRequest, work: Work) -> HttpResponse:
    if OUTBOX_HEADER in request.headers:
        text = _(
            "Not saved, because your rating of %(case)s was changed elsewhere, for example in another tab. "
            "Open the item to see both versions."
        )
        messages.error(request, text % {"case": work.label})
    return _refused(request, work, status=409)


def _refused(request: ProjectRequest, work: Work, status: int) -> HttpResponse:
    """What was typed comes back beside the stored rating, and sending it again applies it."""
    if OUTBOX_HEADER in request.headers:
        return HttpResponse(_version(_own(request, work)), status=status)
    return _bench(request, work, status=status)


def _note_if_late(request: ProjectRequest, work: Work) -> None:
    if OUTBOX_HEADER in request.headers:
        text = _("What you saved earlier for %(case)s has now been sent to the server.")
        messages.success(request, text % {"case": work.label})


def _after_saving(request: ProjectRequest) -> HttpResponse:
    return HttpResponse(status=204) if OUTBOX_HEADER in request.headers else _advance(request)


def _advance(request: ProjectRequest) -> HttpResponse:
    exercise = next_exercise(request.project, request.user)
    work = None if exercise else _claim(request)
    if FRAGMENT_HEADER not in request.headers:
        return redirect("reviews:rate", request.project.slug)
    return exercise_page(request, exercise) if exercise else _bench(request, work)


def _claim(request: ProjectRequest) -> Work | None:
    """Pairs go before items that this person has not begun: they are quick, and a release may be waiting for them."""
    project, user = request.project, request.user
    if pairs_available_for(project, user).exists() and not in_progress(project, user).exists():
        return claim_pair(project, user)
    item_id = assignment.claim(project, user)
    return ReviewItem.objects.whole().get(pk=item_id) if item_id else claim_pair(project, user)


def _bench(request: ProjectRequest, work: Work | None, status: int = 200) -> HttpResponse:
    given = _own(request, work) if work else None
    typed = request.POST if status != 200 else None
    context: dict[str, Any] = {
        "previous": _previous(request, given),
        "conflict": status == 409,
        "fragment": FRAGMENT_HEADER in request.headers,
        **_progress(request),
    }
    if isinstance(work, AnswerPair):
        context |= _pair_context(request, work, given, typed)
    elif work:
        assert not isinstance(given, Preference)
        context |= _item_context(request, work, given, RatingForm(work, typed) if typed else None)
    else:
        context |= _idle_context(request)
    return render(request, "reviews/bench.html" if context["fragment"] else "reviews/rate.html", context, status=status)


def _previous(request: ProjectRequest, given: Rating | Preference | None) -> str | None:
    """The address of what this person rated before it, or else last."""
    earlier = {"created_at__lt": given.created_at} if given else {}
    latest = [
        (last[0], _url(request, view, last[1]))
        for view, own in [
            ("reviews:rate_item", _own_ratings(request).values_list("created_at", "item")),
            ("reviews:rate_pair", _own_preferences(request).values_list("created_at", "pair")),
        ]
        if (last := own.filter(**earlier).order_by("created_at", "pk").last())
    ]
    return max(latest)[1] if latest else None


def _url(request: ProjectRequest, view: str, pk: int) -> str:
    return reverse(view, args=[request.project.slug, pk])


def _progress(request: ProjectRequest) -> dict[str, int]:
    project, user = request.project, request.user
    today = midnight(timezone.localdate(), project.config.zone)
    done = sum(own.filter(created_at__gte=today).count() for own in (_own_ratings(request), _own_preferences(request)))
    left = rateable_by(project, user).count() + pairs_rateable_by(project, user).count()
    return {"done": done, "left": left, "goal": done + left}


def _pair_context(
    request: ProjectRequest, pair: AnswerPair, given: Rating | Preference | None, typed: QueryDict | None
) -> dict[str, Any]:
    """Everything is in the order of left and right, so the template cannot tell the versions apart."""
    traces = [pair.base.record, pair.run.record]
    left, right = traces if pair.sides_for(request.user.pk)["left"] == Outcome.BASE else traces[::-1]
    case = pair.version.record
    shown = shown_of(case, left, right)
    return {
        "pair": {"pk": pair.pk, "label": pair.label},
        "case": case,
        "shows_case": _shows_case(case, shown.opening),
        "opening": shown.opening,
        "answers": zip(["left", "right"], shown.answers, [left.retrieved, right.retrieved], strict=True),
        "form": PreferenceForm(typed, initial={"note": given.note if given else ""}),
        "amending": given,
        "owner": _owner(request, pair),
        "version": _version(given),
        "not_blind": given is None and preferences.has_seen_pair(request.user, pair),
    }


def _shows_case(case: CaseRecord, entries: list[Entry]) -> bool:
    stated = case.model_dump(include=SHOWN_OF_A_CASE - {"input"}, exclude_defaults=True)
    return bool(stated) or all(getattr(entry, "text", None) != case.input for entry in entries)


def _item_context(
    request: ProjectRequest, item: ReviewItem, rating: Rating | None = None, form: RatingForm | None = None
) -> dict[str, Any]:
    case, entries = item.answer.case_record, item.answer.conversation
    earlier = {} if rating or form else own_earlier_levels(item, request.user)
    tags = tag_fields(item, request.user, rating, form.data if form else {})
    form = form or RatingForm(item, given=rating)
    if earlier:
        form.suggest(earlier)
    return {
        "item": item,
        "case": case,
        "shows_case": _shows_case(case, entries),
        "entries": entries,
        "crashed": bool(item.answer.trace_record.error),
        "form": form,
        **tags,
        "rated_before": any(question.key in earlier for question in form.questions.values()),
        "amending": rating,
        "owner": _owner(request, item),
        "version": _version(rating),
        "not_blind": rating is None and has_seen(request.user, item.trace_id),
    }


def _idle_context(request: ProjectRequest) -> dict[str, Any]:
    project, user = request.project, request.user
    rated = ReviewItem.objects.filter(project=project, ratings__reviewer=user)
    return {
        "has_free": available_for(project, user).exists() or pairs_available_for(project, user).exists(),
        "need_another": rated.waiting().incomplete().count(),
        "is_excluded": project.exclusions.filter(reviewer=user).exists(),
        "short_handed": lacks_reviewers(project),
    }
