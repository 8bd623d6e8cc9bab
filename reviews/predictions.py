"""Learning from the ratings of other answers what people would score a run's answers, for its estimate."""

from collections.abc import Iterator
from itertools import islice

from django.db.models import Q, QuerySet

from evalhub.core.records.rubric import level_values
from evalhub.core.records.scores import values_of
from evalhub.models import Result, Run
from reviews.estimates import human_verdicts
from reviews.models import Prediction, ReviewBatch, ReviewItem

RECENT_RUNS = 20
MOST_EXAMPLES = 1000

Features = dict[str, float]


def store_prediction(batch: ReviewBatch, run: Run) -> None:
    """At the draw and never again. One that had seen the sample's ratings would give too narrow an interval."""
    if not (examples := list(islice(_examples_for(run), MOST_EXAMPLES))):
        return
    from evalhub.core.stats.prediction import predict

    answers = _features(run, run.results.all())
    if scores := predict(examples, list(answers.values())):
        Prediction.objects.create(batch=batch, scores=dict(zip(answers, scores, strict=True)), examples=len(examples))


def _examples_for(run: Run) -> Iterator[tuple[Features, float]]:
    """Each rated answer once, if possible from a run that was scored in the same way, and none of this run's own."""
    rated = ReviewItem.objects.filter(project=run.project_id).counted()
    rated_results = Result.objects.filter(trace__in=rated.exclude(trace__in=_traces_of(run)).values("trace"))
    others = run.project.runs.listed().filter(rubric=run.rubric_id, pk__in=rated_results.values("run"))
    seen = set[int]()
    for other in others.alias(alike=Q(scorecard=run.scorecard_id)).order_by("-alike", "-created_at")[:RECENT_RUNS]:
        people = human_verdicts(other)
        for trace, features in _features(other, rated_results.filter(run=other)).items():
            if trace in people and trace not in seen:
                seen.add(trace)
                yield features, people[trace][0]


def _traces_of(run: Run) -> QuerySet[Result, int]:
    return run.results.filter(trace__isnull=False).values_list("trace", flat=True)


def _features(run: Run, results: QuerySet[Result]) -> dict[int, Features]:
    """By trace: the judges' score, each dimension's level, each named score and each rule's outcome."""
    from evalhub.core.stats.prediction import JUDGE

    scored = results.filter(trace__isnull=False, pending=False).order_by("pk")
    rows = scored.values_list("trace", "judge_score", "levels", "scores", "checks", "agent_error")
    return {
        trace: {
            **({} if judged is None else {JUDGE: judged}),
            **{f"level:{name}": value for name, value in level_values(run.config.dimensions, levels).items()},
            **{f"score:{name}": float(value) for name, value in values_of(scores).items()},
            **{f"rule:{check.number}:{check.rule}": float(check.passed) for check in checks},
            "agent_error": float(agent_error),
        }
        for trace, judged, levels, scores, checks, agent_error in rows.iterator()
    }
