import pytest

from evalhub.core.stats.prediction import JUDGE, predict
from evalhub.runs.runs import rescore
from reviews.estimates import estimate_of
from reviews.models import Prediction
from reviews.ratings import rate
from reviews.sampling import draw_sample
from tests.factories import JUDGED, answers, scored, scored_run
from tests.reviews.people import levels, load, row

SIZE = 60


def people(case_id):
    return 1 + int(case_id[1:]) % 5


def run_of(project):
    """The judge gives everything 5, and a named score follows people."""
    traces = [trace | {"scores": {"overlap": people(trace["case_id"]) * 10}} for trace in answers(*[5] * SIZE)]
    return scored_run(project, traces, config=JUDGED)


def rate_by_hand(run, count=30):
    load(run, *(row(f"c{n}", "ann", people(f"c{n}")) for n in range(1, count + 1)))


def rate_sample(batch, user):
    for member in batch.members.filter(item__rated=0):
        rate(member.item, user, levels(people(member.item.label)))


def width(found):
    return found.score.interval[1] - found.score.interval[0]


def test_earlier_ratings_narrow_the_interval_of_the_same_sample(project, judge, reviewer):
    first = run_of(project)
    rate_sample(draw_sample(first, budget=13, seed=3), reviewer)
    assert not Prediction.objects.exists()
    plain = estimate_of(first)
    rate_by_hand(first)

    second = run_of(project)
    rate_sample(draw_sample(second, budget=13, seed=3), reviewer)
    learnt = estimate_of(second)
    assert learnt.score.value == pytest.approx(0.5, abs=1e-4)
    assert width(learnt) < width(plain) / 3


def test_a_runs_own_ratings_teach_nothing_even_through_a_rescore(project, judge):
    run = run_of(project)
    rate_by_hand(run)
    draw_sample(scored(rescore(run, run.config)), budget=12)
    assert not Prediction.objects.exists()


def test_ratings_made_after_the_draw_leave_the_estimate_alone(project, judge, reviewer):
    earlier, run = run_of(project), run_of(project)
    rate_by_hand(earlier, 12)
    rate_sample(batch := draw_sample(run, budget=12), reviewer)
    before = estimate_of(run)
    load(earlier, *(row(f"c{n}", "ann", 6 - people(f"c{n}")) for n in range(13, SIZE)))
    assert batch.prediction.examples == 12
    assert estimate_of(run) == before
    draw_sample(run, budget=20)
    assert estimate_of(run) == before


@pytest.mark.parametrize(
    "examples",
    [
        [({JUDGE: n / 9}, n / 9) for n in range(9)],
        [({JUDGE: n / 20}, 1.0) for n in range(20)],
        [({"score:a": n / 20}, n / 20) for n in range(20)],
    ],
    ids=["too few", "all rated alike", "never judged"],
)
def test_examples_that_teach_nothing_leave_the_judges_score_in_use(examples):
    assert predict(examples, [{JUDGE: 0.0, "score:a": 0.0}, {JUDGE: 1.0, "score:a": 1.0}]) is None


def test_an_unknown_feature_is_its_mean_and_predictions_stay_on_the_scale():
    examples = [({"a": n, "same": 1}, n / 20) for n in range(21)]
    low, unknown, high = predict(examples, [{"a": 0, "same": 1}, {"new": 3}, {"a": 60}])
    assert 0 < low < unknown == 0.5 < high <= 1
