"""The figures of a side-by-side comparison, and the sentence that sums them up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import Field

from evalhub.core import figures
from evalhub.core.records.report import too_few_scored
from evalhub.core.scoring.cost import total
from evalhub.core.stats.agreement import agreement
from evalhub.core.stats.intervals import Interval
from evalhub.core.stats.win_rate import PairObservation, WinRate, corrected_win_rate, win_rate
from evalhub.core.values import Value
from evalhub.models import Run
from reviews.models import AnswerPair, Outcome, Preference
from reviews.side_by_side.judging import bills_of_judging
from reviews.side_by_side.pairing import Pairing

VALUES: dict[str, float] = {Outcome.RUN: 1, Outcome.TIE: 0.5, Outcome.INCONSISTENT: 0.5, Outcome.BASE: 0}
LEVELS: dict[str, int] = {Outcome.BASE: 1, Outcome.TIE: 2, Outcome.RUN: 3}


class PeoplesChoice(Value):
    n: int = Field(description="The pairs that people rated, and that the win rate uses.")
    wins: int
    losses: int
    ties: int
    win_rate: float = Field(description="For all pairs, unless `representative` is false.")
    ci: Interval
    representative: bool = Field(description="People rated every pair, or a random sample.")
    corrected: bool = Field(description="People rated a sample, and their choices correct the judge's.")
    outside_sample: int = Field(description="Rated pairs that the win rate leaves out.")
    not_blind: int
    kappa: float | None = Field(description="Weighted, between reviewers.")
    kappa_ci: Interval | None
    kappa_n: int
    judge_agrees: int = Field(description="Of `judge_n` pairs. An inconsistent pair counts as a tie.")
    judge_n: int


class SideBySide(Value):
    base: str
    run: str
    pairs: int
    wins: int
    losses: int
    ties: int
    inconsistent: int
    unscored: int
    win_rate: float | None
    win_rate_ci: Interval | None
    human: PeoplesChoice | None
    obvious: int = Field(description="Pairs that nobody read: identical answers, or an agent's error.")
    unmatched: int = Field(description="Answers that are in no pair.")
    untested: int = Field(description="Unscored pairs in which the simulated user or a fixture failed.")
    excluded: int = Field(description="Preferences that are left out with their reviewer.")
    waiting: int = Field(description="Pairs in the Rate queue.")
    judge: str | None
    status: str | None = Field(description="Of the judge's work: running, paused, cancelled or finished.")
    status_reason: str | None
    pending: int = Field(description="Among the unscored, those that the judge has not been asked about.")
    cost: float | None
    currency: str | None
    sentence: str = ""
    notes: list[str] = []


def closing_sentence(base: Run, run: Run) -> str:
    """In the active language. Empty if neither the judge nor people have compared the two runs."""
    return Choices(Pairing(base, run)).summary().sentence


@dataclass
class Choices:
    """What the judge and people chose, by the id of each pair, in the terms of this comparison."""

    pairing: Pairing

    @cached_property
    def _pairs(self) -> dict[int, AnswerPair]:
        return {pair.pk: pair for pair in self.pairing.pairs}

    @cached_property
    def judge(self) -> dict[int, str]:
        judging = self.pairing.judging
        outcomes = judging.verdicts.values_list("pair", "outcome") if judging else []
        return {pk: self.pairing.oriented(self._pairs[pk], outcome) for pk, outcome in outcomes if pk in self._pairs}

    @cached_property
    def _votes(self) -> dict[int, list[tuple[int, str, bool]]]:
        votes = defaultdict(list)
        given = (
            Preference.objects.counted().filter(pair__in=self.pairing.stored)
            if self._pairs
            else Preference.objects.none()
        )
        for pk, reviewer, preferred, blind in given.values_list("pair", "reviewer", "preferred", "blind"):
            votes[pk].append((reviewer, self.pairing.oriented(self._pairs[pk], preferred), blind))
        return dict(votes)

    @cached_property
    def people(self) -> dict[int, str]:
        return {pk: _majority(choice for _, choice, _ in votes) for pk, votes in self._votes.items()}

    def summary(self) -> SideBySide:
        pairing, judging, counts = self.pairing, self.pairing.judging, Counter(self.judge.values())
        rate = self._win_rate({pk: outcome for pk, outcome in self.judge.items() if outcome in VALUES})
        spent = bills_of_judging(judging) if judging else None
        found = SideBySide(
            base=pairing.base.name,
            run=pairing.run.name,
            pairs=len(pairing.matches),
            wins=counts[Outcome.RUN],
            losses=counts[Outcome.BASE],
            ties=counts[Outcome.TIE],
            inconsistent=counts[Outcome.INCONSISTENT],
            unscored=len(pairing.matches) - sum(counts[outcome] for outcome in VALUES),
            win_rate=rate and rate.value,
            win_rate_ci=rate and rate.interval,
            human=self._peoples_choice(),
            obvious=sum(pair.obvious in VALUES for pair in pairing.pairs),
            unmatched=pairing.unmatched,
            waiting=sum(pair.is_waiting for pair in pairing.pairs),
            untested=sum(pair.obvious == Outcome.UNSCORED for pair in pairing.pairs),
            excluded=Preference.objects.excluded().filter(pair__in=pairing.stored).count() if self._pairs else 0,
            judge=judging and judging.config.models.primary_judge,
            status=judging and judging.status,
            status_reason=str(judging.status_reason) if judging and judging.status_reason else None,
            pending=counts[""],
            cost=None if spent is None else total(bill.cost for bill in spent),
            currency=judging and judging.config.cost.currency,
        )
        return found.model_copy(update={"sentence": _sentence(found), "notes": list(_notes(found))})

    def _win_rate(self, outcomes: dict[int, str]) -> WinRate | None:
        return win_rate((self._pairs[pk].label, VALUES[outcome]) for pk, outcome in outcomes.items())

    def _sample(self) -> dict[int, str]:
        """People's choices on all pairs if they rated all, and otherwise on the random sample."""
        to_read = [pair for pair in self._pairs.values() if not pair.obvious]
        if all(pair.pk in self.people for pair in to_read):
            return self.people
        drawn = sorted((pair for pair in to_read if pair.position is not None), key=lambda pair: pair.position or 0)
        # Pairs that were rated before the draw were picked by hand. They join the sample as the queue reaches them.
        is_reached = all(pair.pk in self.people for pair in drawn)
        while drawn and not is_reached and (drawn[-1].rated_before_draw or drawn[-1].pk not in self.people):
            drawn.pop()
        return {pair.pk: self.people[pair.pk] for pair in drawn if pair.pk in self.people}

    def _peoples_choice(self) -> PeoplesChoice | None:
        sample = self._sample()
        comparable = [pair for pair in self._pairs.values() if pair.obvious != Outcome.UNSCORED]
        estimate = corrected_win_rate([self._observation(pair, sample) for pair in comparable])
        used = sample if estimate else self.people
        if not (rate := estimate or self._win_rate(used)):
            return None
        blind = {
            pk: {str(who): choice for who, choice, is_blind in votes if is_blind} for pk, votes in self._votes.items()
        }
        kappa = agreement(
            ({who: LEVELS[choice] for who, choice in votes.items()} for votes in blind.values()), 3
        ).weighted_kappa
        agrees = [
            VALUES[self.judge[pk]] == VALUES[_majority(votes.values())]
            for pk, votes in blind.items()
            if votes and self.judge.get(pk) in VALUES
        ]
        counts, unread = (
            Counter(used.values()),
            [pk for pk, pair in self._pairs.items() if not (pair.obvious or pk in used)],
        )
        return PeoplesChoice(
            n=len(used),
            wins=counts[Outcome.RUN],
            losses=counts[Outcome.BASE],
            ties=counts[Outcome.TIE],
            win_rate=rate.value,
            ci=rate.interval,
            representative=estimate is not None,
            corrected=estimate is not None and any(self.judge.get(pk) in VALUES for pk in unread),
            outside_sample=len(self.people) - len(used),
            not_blind=sum(not is_blind for pk in used for *_, is_blind in self._votes[pk]),
            kappa=kappa.value,
            kappa_ci=kappa.interval,
            kappa_n=kappa.n,
            judge_agrees=sum(agrees),
            judge_n=len(agrees),
        )

    def _observation(self, pair: AnswerPair, sample: dict[int, str]) -> PairObservation:
        people = self.pairing.oriented(pair, pair.obvious) or sample.get(pair.pk, "")
        return PairObservation(
            pair.label, VALUES.get(self.judge.get(pair.pk, "")), VALUES.get(people), bool(pair.obvious)
        )


def _majority(choices: Iterable[str]) -> str:
    share = fmean(VALUES[choice] for choice in choices)
    return Outcome.TIE if share == 0.5 else Outcome.RUN if share > 0.5 else Outcome.BASE


def _sentence(found: SideBySide) -> str:
    names = {"run": found.run, "base": found.base}
    if people := found.human:
        clauses = [_peoples_clause(people, found), *_trust_clauses(people)]
    elif found.win_rate_ci:
        text = _("The judge prefers %(run)s in %(wins)s of %(n)s pairs and %(base)s in %(losses)s: %(rate)s")
        rate = _rate(_("a win rate of %(rate)s, likely %(range)s"), found.win_rate, found.win_rate_ci)
        # Like a run, a comparison concludes nothing from a part that may not be like the rest.
        if not too_few_scored(scored := found.pairs - found.unscored, found.pairs):
            rate += _conclusion(found, found.win_rate_ci)
        counts = {"wins": found.wins, "losses": found.losses, "n": scored, "rate": rate}
        clauses = [text % (names | counts), _("people have not checked the judge")]
    else:
        return ""
    clauses += [_("some people’s choices are left out")] if found.excluded else []
    return _("%(clauses)s.") % {"clauses": _("; ").join(clauses)}


def _peoples_clause(people: PeoplesChoice, found: SideBySide) -> str:
    if not people.representative:
        wording = _("a win rate of %(rate)s, likely %(range)s, on pairs that are not a random sample")
    elif people.corrected:
        wording = _("a human-corrected win rate of %(rate)s over all %(pairs)s pairs, likely %(range)s")
    elif people.n < found.pairs - found.untested:
        wording = _("a win rate of %(rate)s over all %(pairs)s pairs, likely %(range)s")
    else:
        wording = _("a win rate of %(rate)s, likely %(range)s")
    rate = _rate(wording, people.win_rate, people.ci, found.pairs - found.untested)
    rate += _conclusion(found, people.ci) if people.representative else ""
    counts = {"wins": people.wins, "losses": people.losses, "n": people.n, "rate": rate}
    text = _("People prefer %(run)s in %(wins)s of %(n)s pairs and %(base)s in %(losses)s: %(rate)s")
    return text % ({"run": found.run, "base": found.base} | counts)


def _rate(wording: str, rate: float | None, interval: Interval, pairs: int = 0) -> str:
    return wording % {"rate": figures.percent(rate), "range": figures.percent_range(interval), "pairs": pairs}


def _conclusion(found: SideBySide, interval: Interval) -> str:
    low, high = interval
    if low <= 0.5 <= high:
        return _(", so neither is clearly better")
    return _(", so %(run)s is better") % {"run": found.run if low > 0.5 else found.base}


def _trust_clauses(people: PeoplesChoice) -> Iterator[str]:
    if people.kappa is not None:
        yield _("the reviewers’ kappa is %(kappa)s (n = %(n)s)") % {
            "kappa": figures.score(people.kappa),
            "n": people.kappa_n,
        }
    elif people.kappa_n:
        yield _("the reviewers’ kappa is unknown, because their choices do not vary")
    else:
        yield _("the reviewers’ kappa is unknown, because no pair has two blind ratings")
    if people.judge_n:
        yield _("the judge agrees with people on %(agrees)s of %(n)s") % {
            "agrees": people.judge_agrees,
            "n": people.judge_n,
        }


def _notes(found: SideBySide) -> Iterator[str]:
    """What the figures leave out, or take for granted."""
    if n := found.obvious:
        yield ngettext(
            "%(n)s pair needed no reading: identical answers are a tie, and an agent’s error is a loss for it.",
            "%(n)s pairs needed no reading: identical answers are a tie, and an agent’s error is a loss for it.",
            n,
        ) % {"n": n}
    if n := found.untested:
        yield ngettext(
            "%(n)s pair is left out, because the simulated user or a fixture failed.",
            "%(n)s pairs are left out, because the simulated user or a fixture failed.",
            n,
        ) % {"n": n}
    if n := found.excluded:
        yield ngettext(
            "%(n)s choice is not counted, because its reviewer is left out.",
            "%(n)s choices are not counted, because their reviewers are left out.",
            n,
        ) % {"n": n}
    if n := found.unmatched:
        yield ngettext(
            "%(n)s result is in no pair, because an answer is missing or the case was edited.",
            "%(n)s results are in no pair, because an answer is missing or the case was edited.",
            n,
        ) % {"n": n}
    if n := found.human.outside_sample if found.human else 0:
        yield ngettext(
            "%(n)s rated pair is outside the random sample, so the win rate leaves it out.",
            "%(n)s rated pairs are outside the random sample, so the win rate leaves them out.",
            n,
        ) % {"n": n}
    if n := found.human.not_blind if found.human else 0:
        yield ngettext(
            "%(n)s choice was not blind. It counts in the win rate, and not in agreement.",
            "%(n)s choices were not blind. They count in the win rate, and not in agreement.",
            n,
        ) % {"n": n}
