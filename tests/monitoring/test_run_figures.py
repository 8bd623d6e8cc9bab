"""Saved figures are those that a page would compute now, whatever has happened since they were saved."""

from evalhub.maintenance.erasing import erase_traces
from evalhub.models import SavedFigures
from evalhub.monitoring.periodic import compute_figures_ahead
from evalhub.monitoring.run_figures import compared, gate_panel_of, runs_lacking_figures, totals_of
from evalhub.projects.projects import change_settings
from evalhub.runs.states import pin_baseline, resume
from reviews.side_by_side.pairing import Pairing
from tests.factories import JUDGED, answers, scored, scored_run
from tests.judge import by_answer


def refunding(amount, *levels):
    return [row | {"tool_calls": [{"name": "refund", "arguments": {"sum": amount}}]} for row in answers(*levels)]


def shown(project, base, run):
    project.refresh_from_db()
    base, run = (project.runs.get(pk=one.pk) for one in (base, run))
    panel, found = gate_panel_of(run), compared(Pairing(base, run))
    said = [*(str(one.message) for one in panel.conditions), *map(str, panel.notes), str(found.comparison.headline)]
    return totals_of(run), said, found.changed, list(found.comparison.means)


def test_a_worker_computes_them_ahead_and_then_no_result_is_read(project, judge, django_assert_max_num_queries):
    base, run = (scored_run(project, answers(5, level, 5), config=JUDGED) for level in (5, 2))
    for _ in range(2):
        compute_figures_ahead()
    assert not runs_lacking_figures()
    with django_assert_max_num_queries(12) as queries:
        shown(project, base, run)
    assert not [query for query in queries if "evalhub_result" in query["sql"]]


def test_they_follow_every_change(project, judge):
    base = scored_run(project, refunding(1, 5, 5, 5), config=JUDGED)
    judge.reply = lambda request: "No scores." if "Answer 3" in str(request) else by_answer(request)
    run = scored_run(project, refunding(2, 5, 2, 5), config=JUDGED)
    judge.reply = by_answer
    prices = {"judge": {"input": 1, "output": 2}}
    changes = [
        lambda: pin_baseline(base),
        lambda: change_settings(project, {"thresholds": {"pass_rate": 0.1}}),
        lambda: change_settings(project, {"cost": {"prices": prices}}),
        lambda: (resume(run, project.config), scored(run)),
        lambda: erase_traces(project, base.results.values_list("trace", flat=True)),
    ]
    for change in changes:
        before = shown(project, base, run)
        change()
        after = shown(project, base, run)
        assert after == shown(project, base, run) != before
        SavedFigures.objects.all().delete()
        assert after == shown(project, base, run)
