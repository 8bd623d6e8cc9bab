"""Matching the answers of two runs: the same version of a case, in the same trial."""

from functools import cached_property
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from evalhub.common.bulk import in_batches
from evalhub.common.conflicts import project_transaction
from evalhub.core.messages import UserError
from evalhub.core.scoring.pairwise import answer_digest, obvious_outcome
from evalhub.models import Result, Run, Trace
from evalhub.runs.comparing import original
from evalhub.runs.saved_figures import saved
from reviews.models import AnswerPair, Outcome, PairJudging, PairQuerySet

OPPOSITE: dict[str, str] = {Outcome.BASE: Outcome.RUN, Outcome.RUN: Outcome.BASE}


class Match(NamedTuple):
    case_id: str
    trial: int
    version_id: int
    base_trace: int
    run_trace: int


class Matching(NamedTuple):
    matches: list[Match]
    unmatched: int  # answers that the other run lacks, or gave to another version of the case


class Pairing:
    def __init__(self, base: Run, run: Run) -> None:
        self.base, self.run = base, run

    @cached_property
    def _matching(self) -> Matching:
        return saved(Matching, lambda: _match(self.base, self.run), self.run, self.base)

    @property
    def matches(self) -> list[Match]:
        return self._matching.matches

    @property
    def unmatched(self) -> int:
        return self._matching.unmatched

    @property
    def stored(self) -> PairQuerySet:
        def between(first: Run, second: Run) -> Q:
            # With two lists of traces, SQLite would look up every combination of the two.
            answered = Result.objects.filter(trace=OuterRef("run"), run=second)
            return Q(Exists(answered), base__in=first.results.values("trace"))

        return AnswerPair.objects.filter(between(self.base, self.run) | between(self.run, self.base))

    @cached_property
    def pairs(self) -> list[AnswerPair]:
        """Empty until the judge or people are first asked."""
        stored = {frozenset([pair.base_id, pair.run_id]): pair for pair in self.stored}
        return [pair for match in self.matches if (pair := stored.get(frozenset([match.base_trace, match.run_trace])))]

    @cached_property
    def _base_traces(self) -> set[int]:
        return {match.base_trace for match in self.matches}

    def is_reversed(self, pair: AnswerPair) -> bool:
        """The pair was stored when the two runs were compared the other way round."""
        return pair.base_id not in self._base_traces

    def oriented(self, pair: AnswerPair, outcome: str) -> str:
        """From the stored pair's terms to this comparison's, or back."""
        return OPPOSITE.get(outcome, outcome) if self.is_reversed(pair) else outcome

    @cached_property
    def judging(self) -> PairJudging | None:
        """The latest, whichever way round it was asked for."""
        base, run = original(self.base), original(self.run)
        return PairJudging.objects.filter(Q(base=base, run=run) | Q(base=run, run=base)).order_by("pk").last()

    def store(self) -> list[AnswerPair]:
        """Every pair, made where there is none."""
        self._check()
        known = {trace for pair in self.pairs for trace in (pair.base_id, pair.run_id)}
        for some in in_batches([match for match in self.matches if match.run_trace not in known], 100):
            traces = Trace.objects.in_bulk([pk for match in some for pk in (match.base_trace, match.run_trace)])
            drafts = [_draft(match, traces[match.base_trace], traces[match.run_trace]) for match in some]
            with project_transaction(self.run.project_id):
                mirrored = AnswerPair.objects.filter(base__in=[match.run_trace for match in some])
                taken = set(mirrored.values_list("run", "base"))  # by a request for the other order, meanwhile
                new = [pair for pair in drafts if (pair.base_id, pair.run_id) not in taken]
                AnswerPair.objects.bulk_create(new, ignore_conflicts=True)
        del self.pairs
        return self.pairs

    def _check(self) -> None:
        if self.base == self.run:
            raise UserError("pairs.same_run")
        if partial := next((one for one in (self.base, self.run) if one.partial), None):
            raise UserError("pairs.partial_run", name=partial.name)
        if not self.matches:
            raise UserError("pairs.none_shared", base=self.base.name, run=self.run.name)


def _match(base: Run, run: Run) -> Matching:
    rows = Result.objects.filter(run__in=[base, run], version__isnull=False).order_by("pk")
    found = list(rows.values_list("run", "version__case__case_id", "trial", "version", "trace"))
    before, after = (
        {(case_id, trial): (version, trace) for run_id, case_id, trial, version, trace in found if run_id == one.pk}
        for one in (base, run)
    )
    matches = [
        Match(*key, version, base_trace, trace)
        for key, (version, trace) in after.items()
        for base_version, base_trace in [before.get(key, (None, None))]
        if trace and base_trace and version == base_version
    ]
    return Matching(matches, len(before.keys() | after.keys()) - len(matches))


def reversed_answer_id(answer_id: str) -> str:
    prefix, base, run = answer_id.split("-")
    return f"{prefix}-{run}-{base}"


def _draft(match: Match, base: Trace, run: Trace) -> AnswerPair:
    is_erased = base.erased or run.erased  # erased answers all look identical
    return AnswerPair(
        project_id=run.project_id,
        version_id=match.version_id,
        base_id=base.pk,
        run_id=run.pk,
        label=match.case_id,
        trial=match.trial,
        answer_id=f"p-{answer_digest(base.record)[:8]}-{answer_digest(run.record)[:8]}",
        obvious="" if is_erased else obvious_outcome(base.record, run.record) or "",
    )
