"""Is it the judge? After each main-line run, old answers are scored again. Only the judge can move their marks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.utils import timezone

from evalhub.common.names import first_free
from evalhub.core.messages import Message, message
from evalhub.core.stats import judge_drift
from evalhub.core.stats.judge_drift import AnswerMarks, Finding, Shift
from evalhub.models import JudgeCall, Result, Run
from evalhub.models.drift import JudgeCheck
from evalhub.monitoring.drift.readings import JUDGE_SCORE, SCORE, runs_before, size_of
from evalhub.runs.runs import add_results, new_run
from evalhub.runs.states import cancel

FEWEST_ANSWERS = 2
SOURCES_TRIED = 5  # runs
JUDGED = Q(judge_score__isnull=False, score__isnull=False, arbiter_failed=False)

Outcome = JudgeCheck.Outcome


class OldAnswer(NamedTuple):
    trace: int
    version: int
    failed: bool
    judge_score: float | None = None  # in its own run, unless it was picked for failing
    score: float | None = None


@dataclass(frozen=True)
class FinishedCheck:
    """A finished check, and what an incident needs to know of it."""

    check: JudgeCheck
    since: Run  # the first run after which the judge was in doubt
    shift: Shift | None = None
    score_shifts: dict[int, float] = field(default_factory=dict)  # by case version


def start_check(run: Run, *, in_reach: bool, marks_fell_from: Run | None = None) -> JudgeCheck | None:
    """None if the run has no judge, or is its suite's first. A fall in the marks goes straight to a full watch."""
    if not run.config.models.primary_judge or not runs_before(run).exists():
        return None
    check = JudgeCheck(run=run, source=_choose_source(run, marks_fell_from))
    if not in_reach or check.source is None:
        _give_up(check, message("drift.watch_unscored" if in_reach else "drift.judges_out_of_reach"))
        return check
    record = _Record(check)
    if marks_fell_from or record.doubts:
        _start_full_watch(check, record.answers)
    else:
        failed = [answer.failed for answer in record.answers]
        size = judge_drift.spot_check_size(run.results.count())
        places = judge_drift.pick_spot_check(failed, size, record.check_number)
        check.spot_check = _start_watch(check, [record.answers[place] for place in places], "judge-check")
        check.save()
    return check


def ready_to_read() -> QuerySet[JudgeCheck]:
    running = Q(spot_check__status=Run.Status.RUNNING) | Q(full_watch__status=Run.Status.RUNNING)
    return JudgeCheck.objects.filter(outcome="").exclude(running)


def read_check(check: JudgeCheck, *, suite_fell: bool) -> FinishedCheck | None:
    """Its watch has ended, one way or another. None if a full watch now follows."""
    watch = check.full_watch or check.spot_check
    if watch is None or check.source is None:
        return _give_up(check, message("drift.watch_cancelled"))
    reason = watch.status_reason or message(f"drift.watch_{'unscored' if watch.finished_at else 'cancelled'}")
    if watch.status == Run.Status.PAUSED:
        cancel(watch)  # the next run brings its own check, so nobody should pay to resume this one
    if 2 * watch.results.filter(JUDGED).count() < watch.results.count():
        return _give_up(check, reason)

    record = _Record(check)
    marks = record.marks(JUDGE_SCORE)
    if check.full_watch is None:
        if judge_drift.have_moved(marks):
            _start_full_watch(check, record.answers)
            return None
        _decide(check, Outcome.UNCHANGED, [message("standing.judge_held", n=watch.results.filter(JUDGED).count())])
        return FinishedCheck(check, check.run)

    shift = judge_drift.measure_shift(marks)
    if shift is None:
        return _give_up(check, message("drift.watch_unscored"))
    outcome = _outcome(shift, record, suite_fell=suite_fell)
    if outcome in {Outcome.UNCHANGED, Outcome.DOUBTFUL} and not shift.repeats:
        check.replies_expire_at = None  # a noisy judge's new replies would move the trend for no reason
    if outcome == Outcome.UNCHANGED:
        _decide(check, outcome, [message("standing.judge_held", n=sum(bool(answer.latest) for answer in marks))])
    else:
        code = "drift.marks_fell" if shift.change < 0 else "drift.marks_rose"
        moved = message(code, n=shift.n, size=size_of(shift.change, SCORE))
        _decide(check, outcome, [moved, *_served_model_change(check.source, watch)])
    return FinishedCheck(check, (record.doubts[0] if record.doubts else check).run, shift, record.score_shifts())


class _Record:
    """A source's old answers, and the watches that have scored them, divided by the changes that were found."""

    def __init__(self, check: JudgeCheck) -> None:
        assert check.source
        self.usual: list[int] = []  # watches of the judge as it was at first
        self.changed: list[int] | None = None  # watches since it changed, if it has not changed back
        self.doubts: list[JudgeCheck] = []
        decided = JudgeCheck.objects.filter(source=check.source).exclude(outcome__in=["", Outcome.UNCHECKED])
        self.check_number = len(decided := decided.order_by("decided_at"))
        for each in decided:
            self._add(each)
        self.latest = [pk for each in (*self.doubts, check) for pk in each.watch_ids]

        self._rows = list(
            Result.objects.filter(JUDGED, run__in=_watches_of(check.source), trace__erased=False)
            .order_by("pk")
            .values_list("run", "trace", "version", JUDGE_SCORE, SCORE, named=True)
        )
        self.answers = self._with_failures(_sample(check.source), [check.source, check.run])

    def marks(self, measure: str, *, against_usual: bool = False) -> list[AnswerMarks]:
        earlier = self.usual if against_usual or self.changed is None else self.changed
        before, now = self._marks_in(earlier, measure), self._marks_in(self.latest, measure)
        return [
            AnswerMarks(a.failed, getattr(a, measure) if earlier is self.usual else None, before[a.trace], now[a.trace])
            for a in self.answers
        ]

    def score_shifts(self) -> dict[int, float]:
        """Of the sample alone, which stands for the suite."""
        return {
            answer.version: round(fmean(marks.latest) - fmean(marks.before), 6)
            for answer, marks in zip(self.answers, self.marks(SCORE), strict=True)
            if answer.score is not None and marks.before and marks.latest
        }

    def _add(self, check: JudgeCheck) -> None:
        self.doubts.append(check)
        if check.outcome == Outcome.DOUBTFUL:
            return
        if check.outcome != Outcome.UNCHANGED:
            self.changed = [] if check.outcome == Outcome.CHANGED else None
        (self.usual if self.changed is None else self.changed).extend(pk for c in self.doubts for pk in c.watch_ids)
        self.doubts = []

    def _marks_in(self, watches: Sequence[int], measure: str) -> dict[int, list[float]]:
        marks, wanted = defaultdict(list), set(watches)
        for row in self._rows:
            if row.run in wanted:
                marks[row.trace].append(getattr(row, measure))
        return marks

    def _with_failures(self, sample: list[OldAnswer], runs: Sequence[Run]) -> list[OldAnswer]:
        """Only a failure can show a more lenient judge, so a sample with too few gets more, and keeps them."""
        sampled = {answer.trace for answer in sample}
        added = {row.version: row.trace for row in self._rows if row.trace not in sampled}
        failing = {answer.version for answer in sample if answer.failed}
        wanted = judge_drift.spot_check_size(runs[-1].results.count()) // 2
        for run in runs:
            failures = run.results.filter(JUDGED, _failed_by_judge(run), trace__erased=False).order_by("pk")
            for version, trace in failures.exclude(version__in=failing).values_list("version", "trace")[:wanted]:
                if len(failing) + len(added) < wanted and trace not in sampled:
                    added.setdefault(version, trace)
        return [*sample, *(OldAnswer(trace, version, failed=True) for version, trace in added.items())]


def _outcome(shift: Shift, record: _Record, *, suite_fell: bool) -> Outcome:
    finding = judge_drift.conclude(shift, len(record.doubts) + 1, suite_fell=suite_fell)
    if finding == Finding.UNCHANGED:
        return Outcome.UNCHANGED
    if record.changed is not None:
        from_usual = judge_drift.measure_shift(record.marks(JUDGE_SCORE, against_usual=True))
        if from_usual and judge_drift.conclude(from_usual, 1) == Finding.UNCHANGED:
            return Outcome.RESTORED
    return Outcome.CHANGED if finding == Finding.CHANGED else Outcome.DOUBTFUL


def _choose_source(run: Run, preferred: Run | None) -> Run | None:
    """The last check's source, since its answers have the most marks, until erasure or growth leaves it too small."""
    earlier = runs_before(run)
    kept = JudgeCheck.objects.filter(source__in=earlier.order_by()).select_related("source").order_by("pk").last()
    settled = earlier.exclude(judge_checks__outcome__in=[Outcome.CHANGED, Outcome.RESTORED, Outcome.DOUBTFUL])
    candidates = [each for each in (kept and kept.source, preferred, *settled[:SOURCES_TRIED]) if each]
    sizes = {each: _usable(each).values("version").distinct().count() for each in candidates}
    enough = max(FEWEST_ANSWERS, max(sizes.values(), default=0) / 2)
    return next((each for each, size in sizes.items() if size >= enough), None)


def _usable(source: Run) -> QuerySet[Result]:
    return source.results.filter(JUDGED, trace__erased=False)


def _sample(source: Run) -> list[OldAnswer]:
    """One result a case, chosen by digest. Choosing by score would make a noisy judge look changed."""
    results = _usable(source).annotate(failed=ExpressionWrapper(_failed_by_judge(source), BooleanField()))
    rows = results.order_by("version__digest", "-trial").values_list(*OldAnswer._fields)
    size = judge_drift.SPOT_CHECKS_IN_SAMPLE * judge_drift.spot_check_size(source.results.count())
    return list({answer.version: answer for answer in map(OldAnswer._make, rows)}.values())[:size]


def _failed_by_judge(run: Run) -> Q:
    return Q(floor_breach=True) | Q(judge_score__lt=run.config.evaluation.min_score)


def _watches_of(source: Run) -> QuerySet[Run]:
    return source.rescores.filter(Q(spot_check_of__isnull=False) | Q(full_watch_of__isnull=False))


def _start_full_watch(check: JudgeCheck, answers: Sequence[OldAnswer]) -> None:
    check.replies_expire_at = timezone.now()
    check.full_watch = _start_watch(check, [*answers] * judge_drift.WATCH_TRIALS, "judge-watch")
    check.save()


def _start_watch(check: JudgeCheck, answers: Sequence[OldAnswer], name: str) -> Run:
    run, trials = check.run, Counter[int]()
    config = run.config.overlaid({"evaluation": {"audit_rate": 0}})  # an audit moves no score
    old = Result.objects.filter(run__scorecard=run.scorecard_id, trace__in={answer.trace for answer in answers})
    outputs = dict(old.exclude(scorer_outputs={}).order_by("-pk").values_list("trace", "scorer_outputs"))
    name = first_free(f"{name}-{run.pk}", run.project.runs.all())
    with new_run(
        run.project, config, name, run.suite, kind=Run.Kind.WATCH, local=run.local, scorers=run.scorers
    ) as watch:
        watch.source, watch.partial = check.source, True
        results = []
        for answer in answers:
            trials[answer.version] += 1
            result = Result(run=watch, version_id=answer.version, trace_id=answer.trace, trial=trials[answer.version])
            result.scorer_outputs = outputs.get(answer.trace, {})
            results.append(result)
        add_results(results)
    return watch


def _give_up(check: JudgeCheck, reason: Message) -> FinishedCheck:
    _decide(check, Outcome.UNCHECKED, [reason])
    return FinishedCheck(check, check.run)


def _decide(check: JudgeCheck, outcome: Outcome, evidence: list[Message]) -> None:
    check.outcome, check.evidence, check.decided_at = outcome, evidence, timezone.now()
    check.save()


def _served_model_change(source: Run, watch: Run) -> list[Message]:
    old, new = _served_model(source), _served_model(watch)
    return [message("drift.judge_model", old=old, new=new)] if old and new and old != new else []


def _served_model(run: Run) -> str:
    call = JudgeCall.objects.filter(result__run=run, role=JudgeCall.Role.PRIMARY, result__judge_failed=False).last()
    return call.attempt.served_model if call else ""
