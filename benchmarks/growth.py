"""Each job at its usual size and at ten times that. None may take much more than ten times as long."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import scripted
from benchmarks.harness import Row, apart, open_store_in, peak_mb, scratch, seconds_for

USUAL = 1000
MOST_GROWTH = 20  # leaves room for sorting and noise; a quadratic job would take 100 times as long

Job = Callable[[], object]


def rows() -> Iterator[Row]:
    with scratch() as folder:
        apart(_fill, folder)
        for work, prepare in JOBS.items():
            (small, small_mb), (large, large_mb) = (apart(_measure, folder, prepare, n) for n in (USUAL, 10 * USUAL))
            figure = f"{small * 1000:,.0f} ms and {small_mb:.0f} MB; {large * 1000:,.0f} ms"
            met = large <= MOST_GROWTH * small
            yield Row(f"{work}: {USUAL:,}; {10 * USUAL:,}", figure, "in step with the size", met, large_mb)


def _fill(folder: Path) -> None:
    """Two runs of each size, scored by rules."""
    open_store_in(folder)
    from evalhub.projects.projects import change_settings, create_project
    from tests.factories import scored_run

    for size in (USUAL, 10 * USUAL):
        project = create_project(str(size))
        change_settings(project, {"rules": scripted.SETTINGS["rules"]})
        for number in range(2):
            scored_run(project, scripted.answers(size, number), [scripted.case(n) for n in range(size)])


def _measure(folder: Path, prepare: Callable[[int], Job], size: int) -> tuple[float, float]:
    open_store_in(folder)
    job = prepare(size)
    return min(seconds_for(job) for _ in range(2)), peak_mb()  # the first also loads libraries


def _runs(size: int) -> list:
    from evalhub.models import Run

    return list(Run.objects.filter(project__name=str(size)).order_by("pk"))


def _diff(size: int) -> Job:
    from evalhub.core.scoring.diff import diff_reports
    from evalhub.runs.reports import report_of

    return lambda: diff_reports(*map(report_of, _runs(size)))


def _sample(size: int) -> Job:
    from django.db import transaction

    from reviews.sampling import draw_sample

    @transaction.atomic
    def draw() -> None:
        draw_sample(_runs(size)[0], seed=0)
        transaction.set_rollback(True)

    return draw


def _bootstrap(size: int) -> Job:
    from evalhub.core.stats.agreement import agreement

    chance = random.Random(0)
    return partial(agreement, [{reviewer: chance.randint(1, 5) for reviewer in "abc"} for _ in range(size)])


def _topics(size: int) -> Job:
    from benchmarks.feedback_load import GOODS, OPENINGS, TROUBLES
    from feedback.parsing.topics import group_by_topic

    chance = random.Random(0)
    questions = [f"{''.join(map(chance.choice, (OPENINGS, GOODS, TROUBLES)))}，订单{n}" for n in range(size)]
    return partial(group_by_topic, questions, [1] * size)


def _search(size: int) -> Job:
    from evalhub.web.results import ResultFilter

    return ResultFilter({"q": "发票"}).narrow(_runs(size)[0].results.all()).count


def _export(size: int) -> Job:
    from evalhub.monitoring.exports import export

    run = _runs(size)[0]
    return lambda: sum(map(len, export(run.project, "results", "csv", run=run)))


JOBS = {
    "Diff of two runs, cases": _diff,
    "Drawing a sample, results": _sample,
    "Bootstrap of agreement, items": _bootstrap,
    "Grouping by topic, questions": _topics,
    "Search in a run, results": _search,
    "Export as CSV, results": _export,
}
