"""What the judge and each person said about single pairs, for the lead."""

from collections.abc import Collection
from dataclasses import dataclass, field

from evalhub.core.messages import Message
from evalhub.core.scoring.pairwise import choice_in
from reviews.models import PairCall, Preference
from reviews.side_by_side.summary import Choices


@dataclass(frozen=True)
class Reply:
    choice: str  # blank after an error
    reason: str | Message | None


@dataclass
class Opinions:
    judge: str
    replies: dict[bool, Reply] = field(default_factory=dict)  # by whether the base's answer was A
    people: list[tuple[str, Preference]] = field(default_factory=list)


def opinions_on(choices: Choices, trace_ids: Collection[int | None]) -> dict[tuple[int | None, int | None], Opinions]:
    """By the base's trace and the run's. Preferences stay hidden while their pair waits for another reviewer."""
    pairing = choices.pairing
    pairs = {pair.pk: pair for pair in pairing.pairs if pair.base_id in trace_ids or pair.run_id in trace_ids}
    found = {pk: Opinions(choices.judge.get(pk, "")) for pk in pairs}
    calls = PairCall.objects.filter(verdict__judging=pairing.judging, verdict__pair__in=pairs)
    for pk, base_first, attempt in calls.values_list("verdict__pair", "base_first", "attempt"):
        base_first = base_first != pairing.is_reversed(pairs[pk])
        replies = (Reply(choice_in(mark, base_first=base_first), mark.reason) for mark in attempt.marks)
        found[pk].replies[base_first] = next(replies, Reply("", attempt.error))
    for each in Preference.objects.counted().visible().filter(pair__in=pairs).select_related("reviewer"):
        found[each.pair_id].people.append((pairing.oriented(pairs[each.pair_id], each.preferred), each))
    return {
        (pair.run_id, pair.base_id) if pairing.is_reversed(pair) else (pair.base_id, pair.run_id): found[pk]
        for pk, pair in pairs.items()
    }
