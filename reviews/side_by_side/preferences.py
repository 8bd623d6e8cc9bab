"""Asking people: drawing pairs, giving them out in the Rate queue, and storing what each person prefers."""

import random
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from evalhub.common.bulk import update_many
from evalhub.common.conflicts import lock_project, project_transaction
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import erase_text
from evalhub.core.stats.win_rate import FEWEST_RATED
from evalhub.core.values import digest
from evalhub.models import Project, User
from reviews.assignment import is_counted
from reviews.models import LEASE, AnswerPair, PairAssignment, PairQuerySet, Preference, ResultView
from reviews.ratings import Effect
from reviews.side_by_side.pairing import Pairing

USUAL_BUDGET = 100  # pairs, for a margin of about 10 points


def draw_pairs(pairing: Pairing, reviewers: int, budget: int | None, seed: int) -> tuple[list[AnswerPair], int]:
    """The sample in its random order, and how many pairs it was drawn from.

    Drawing again makes the same sample longer or shorter, so nobody can draw until they like the result.
    """
    pairing.store()
    with project_transaction(pairing.run.project_id):
        pairs = list(pairing.stored.readable().filter(obvious="").order_by("label", "trial"))
        if not pairs:
            raise UserError("pairs.nothing_to_read")
        budget = USUAL_BUDGET if budget is None else budget
        if budget < (minimum := min(FEWEST_RATED, len(pairs))):
            raise UserError("review.budget_too_small", budget=budget, minimum=minimum)
        drawn = sorted((pair for pair in pairs if pair.position is not None), key=lambda pair: pair.position or 0)
        rest = [pair for pair in pairs if pair.position is None]
        random.Random(seed).shuffle(rest)
        order, now = [*drawn, *rest][: max(budget, len(drawn))], timezone.now()
        for position, pair in enumerate(order):
            pair.rated_before_draw |= pair.position is None and pair.rated > 0
            pair.queued_at = pair.queued_at if pair.wanted else now
            pair.position, pair.wanted = position, reviewers if position < budget else 0
        update_many(order, ["position", "rated_before_draw", "queued_at", "wanted"])
    return order[:budget], len(pairs)


def stop_asking(pairs: PairQuerySet) -> None:
    """Their preferences are then shown. Whoever has one of them open can still save."""
    pairs.waiting().update(wanted=0)


def _holds() -> QuerySet[PairAssignment]:
    return PairAssignment.objects.filter(skipped=False, held_until__gt=timezone.now())


def pairs_rateable_by(project: Project, user: User) -> PairQuerySet:
    """The waiting pairs that this person may rate, free or not."""
    own = {"pair": OuterRef("pk"), "reviewer": user}
    done = Exists(Preference.objects.filter(**own)) | Exists(PairAssignment.objects.filter(**own, skipped=True))
    return AnswerPair.objects.filter(~done, is_counted(project, user), project=project).waiting()


def pairs_available_for(project: Project, user: User) -> PairQuerySet:
    """What this person has begun comes first, then what another has rated, so that kappa arrives early."""
    others = _holds().filter(pair=OuterRef("pk")).exclude(reviewer=user)
    held = Coalesce(Subquery(others.values("pair").annotate(n=Count("pk")).values("n")), 0)
    begun = Exists(PairAssignment.objects.filter(pair=OuterRef("pk"), reviewer=user))
    free = pairs_rateable_by(project, user).alias(taken=F("rated") + held, begun=begun).filter(taken__lt=F("wanted"))
    return free.order_by("-begun", "-rated", "queued_at", "position", "pk")


def pair_in_progress(project: Project, user: User) -> AnswerPair | None:
    return pairs_available_for(project, user).filter(assignments__reviewer=user).whole().first()


@transaction.atomic
def claim_pair(project: Project, user: User) -> AnswerPair | None:
    lock_project(project.pk)
    if pair := pairs_available_for(project, user).whole().first():
        pair.assignments.update_or_create(reviewer=user, defaults={"held_until": timezone.now() + LEASE})
    return pair


def has_seen_pair(user: User, pair: AnswerPair) -> bool:
    return ResultView.objects.filter(user=user, trace__in=[pair.base_id, pair.run_id]).exists()


def skip_pair(pair: AnswerPair, user: User) -> None:
    pair.assignments.filter(reviewer=user).update(skipped=True)


@transaction.atomic
def prefer(pair: AnswerPair, reviewer: User, preferred: str, note: str = "", seconds: float | None = None) -> None:
    """Add or amend one's own preference, however late and however many others the pair has."""
    lock_project(pair.project_id)
    if not AnswerPair.objects.filter(pk=pair.pk).readable().exists():
        raise UserError("blanked.trace")
    store_preferences([Preference(pair=pair, reviewer=reviewer, preferred=preferred, note=note, seconds=seconds)])


def store_preferences(preferences: Sequence[Preference]) -> Counter[Effect]:
    """Call it under the project's lock."""
    pairs = AnswerPair.objects.filter(pk__in={each.pair_id for each in preferences})
    stored = {(each.pair_id, each.reviewer_id): each for each in Preference.objects.filter(pair__in=pairs)}
    readable = set(pairs.readable().values_list("pk", flat=True))
    traces = {trace for each in preferences for trace in (each.pair.base_id, each.pair.run_id)}
    seen = set(ResultView.objects.filter(trace__in=traces).values_list("trace", "user"))

    effects: Counter[Effect] = Counter()
    changed = []
    for each in preferences:
        old = stored.get((each.pair_id, each.reviewer_id))
        each.note = each.note if each.pair_id in readable else erase_text(each.note)
        if old and old.content == each.content:
            effects["unchanged"] += 1
            continue
        each.blind &= seen.isdisjoint((trace, each.reviewer_id) for trace in (each.pair.base_id, each.pair.run_id))
        if old:
            each.blind = old.blind and (each.blind or each.preferred == old.preferred)
            each.history = [
                *old.history,
                *each.history,
                *(fingerprint(*old.content, at) for at in (None, old.changed_at)),
            ]
        effects["changed" if old else "new"] += 1
        changed.append(each)

    Preference.objects.bulk_create(
        changed,
        update_conflicts=True,
        unique_fields=["pair", "reviewer"],
        update_fields=["preferred", "blind", "note", "changed_at", "history"],
    )
    recount_pairs(pairs)
    answered = Preference.objects.filter(pair=OuterRef("pair"), reviewer=OuterRef("reviewer"))
    PairAssignment.objects.filter(Exists(answered), pair__in=pairs).delete()
    return effects


def recount_pairs(pairs: PairQuerySet) -> None:
    """Also after a reviewer is left out or taken back, so that the queue asks for the right number of people."""
    given = Preference.objects.counted().filter(pair=OuterRef("pk")).order_by().values("pair").annotate(n=Count("pk"))
    pairs.update(rated=Coalesce(Subquery(given.values("n")), 0))


def fingerprint(preferred: str, note: str, at: datetime | None) -> str:
    """Names one version of a preference, as a row of a file would give it."""
    return digest([preferred, note.split(), at and at.astimezone(UTC).isoformat()])[:12]
