"""A store of 1,000 runs of 1,000 results, with reviews, feedback and a week of live traffic. Django must be set up.

A few runs are scored for real, and the database copies them.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Model, OuterRef, Subquery
from django.utils import timezone

from benchmarks import scripted
from benchmarks.feedback_load import GOODS, TROUBLES, write_day
from benchmarks.growth import finished
from evalhub.common.bulk import update_many
from evalhub.core.tables.rows import Upload
from evalhub.live.intake import receive_traces
from evalhub.models import Case, JudgeCall, Project, Result, Role, Run, RunSummary, Trace, User
from evalhub.models.drift import Reading
from evalhub.models.spans import LiveTrace
from evalhub.monitoring.periodic import follow_up
from evalhub.monitoring.run_figures import compute_ahead, runs_lacking_figures, totals_of
from evalhub.projects.projects import change_settings, open_project
from evalhub.runs.results import finish
from evalhub.runs.states import pin_baseline
from evalhub.tasks import tick
from feedback.uploads import import_now
from reviews.models import Rating
from reviews.ratings import store
from reviews.sampling import draw_sample
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import prefer
from reviews.tags import type_named
from tests.factories import member, started_run
from tests.traffic import rested

RUNS, CASES, REAL_RUNS = 1000, 1000, 2
LIVE_A_DAY, REAL_LIVE_A_DAY = 10_000, 200
REVIEWED_EVERY, REVIEW_BUDGET = 50, 100  # runs; items
RECENT_RUNS, NOTED_EVERY = 20, 10
BETWEEN_RUNS = timedelta(hours=8)


def fill(name: str, folder: Path) -> None:
    project = open_project(name)
    change_settings(project, scripted.SETTINGS)
    _suite_runs(project)
    _live_week(project)
    _reviews(project)
    _feedback(project, folder / "day.csv")
    add_insights(project)
    for run in runs_lacking_figures():  # older ones, which the benchmark does not open, must not busy the worker
        totals_of(run)
    tick()
    if connection.vendor == "postgresql":
        _execute("VACUUM ANALYZE")  # as autovacuum would have, in the year that this history takes


def _suite_runs(project: Project) -> None:
    cases = [scripted.case(number) for number in range(CASES)]
    with _copied([Run, RunSummary, Reading, Trace, Result, JudgeCall], times=RUNS // REAL_RUNS - 1):
        for number in range(REAL_RUNS):
            follow_up(finished(started_run(project, scripted.answers(CASES, number), cases, name=f"nightly-{number}")))
    for age, pk in enumerate(project.runs.order_by("-pk").values_list("pk", flat=True), 1):
        then = timezone.now() - age * BETWEEN_RUNS
        project.runs.filter(pk=pk).update(created_at=then, finished_at=then)
    Reading.objects.update(as_of=Subquery(Run.objects.filter(pk=OuterRef("run")).values("finished_at")))


def _live_week(project: Project) -> None:
    for age in range(7):
        day = {"started_at": (timezone.now() - timedelta(days=age)).isoformat()}
        rows = [scripted.answer(n, RUNS + age) | day | {"trace_id": f"{age}-{n}"} for n in range(REAL_LIVE_A_DAY)]
        with _copied([Trace, Result, JudgeCall, LiveTrace], times=LIVE_A_DAY // REAL_LIVE_A_DAY - 1):
            receive_traces(project, rows)
            run = rested(project.runs.latest("pk"))
        finish(run)


def _reviews(project: Project) -> None:
    """The latest run's batch is left for the benchmark to rate."""
    member(project, "lead", Role.ADMIN)  # who may also open the API keys page
    *reviewers, _ = (member(project, name, Role.REVIEWER) for name in ("first", "second", "third"))
    *rated, latest = list(project.runs.on_trend().order_by("pk"))[REVIEWED_EVERY - 1 :: REVIEWED_EVERY]
    chance = random.Random(0)
    for run in rated:
        items = draw_sample(run, budget=REVIEW_BUDGET, seed=0).served_items.select_related("trace")
        ratings = [
            Rating(item=item, reviewer=reviewer, levels=scripted.levels_near(level, chance), seconds=60)
            for item in items
            for level in [int(item.trace.record.final_answer[-2])]
            for reviewer in reviewers
        ]
        with transaction.atomic():
            store(ratings, by_hand=False)
    draw_sample(latest, budget=REVIEW_BUDGET, seed=0)


def add_insights(project: Project) -> None:
    """A baseline, notes and failure types, a side-by-side comparison, and the figures that workers compute ahead."""
    runs = list(project.runs.on_trend().order_by("-pk")[:RECENT_RUNS])
    pin_baseline(runs[-1])
    chance, ratings = random.Random(0), list(Rating.objects.all())[::NOTED_EVERY]
    for rating in ratings:
        rating.note = f"{chance.choice(GOODS)}{chance.choice(TROUBLES)}"
    update_many(ratings, ["note"])
    for place, name in enumerate(TROUBLES):
        type_named(project, name).ratings.add(*ratings[place :: len(TROUBLES)])
    pairing = Pairing(runs[1], runs[0])
    for pair in pairing.store()[:REVIEW_BUDGET]:
        prefer(pair, User.objects.get(username="first"), chance.choice(["base", "run", "tie"]))
    for run in runs:
        compute_ahead(run)


def _feedback(project: Project, path: Path) -> None:
    project.cases.filter(current__category="refund").update(origin=Case.Origin.FEEDBACK)
    write_day(path, timezone.localdate() - timedelta(days=1), 2000)
    import_now(project, Upload(path.name, path.read_bytes()))


@contextmanager
def _copied(tables: list[type[Model]], times: int) -> Iterator[None]:
    """The rows that the block adds to these tables are repeated, with their links to each other."""
    before = _last_ids(tables)
    yield
    after = _last_ids(tables)
    steps = {table: after[table] - before[table] for table in tables}
    with _loading():
        for table in tables:
            name, columns = table._meta.db_table, _copied_columns(table, steps)
            rows = f"SELECT {', '.join(columns.values())} FROM copies CROSS JOIN {name}"
            _execute(
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {times}) "
                f"INSERT INTO {name} ({', '.join(columns)}) {rows} "
                f"WHERE id > {before[table]} AND id <= {after[table]}"
            )
    for statement in connection.ops.sequence_reset_sql(no_style(), tables):
        _execute(statement)


def _copied_columns(table: type[Model], steps: dict[type[Model], int]) -> dict[str, str]:
    """What each column holds in copy ``n``."""
    fresh_digest = "md5(random()::text)" if connection.vendor == "postgresql" else "lower(hex(randomblob(16)))"
    columns = {}
    for field in table._meta.concrete_fields:
        column = f'"{field.column}"'
        if step := steps.get(table if field.primary_key else field.related_model):
            columns[column] = f"{column} + n * {step}"
        elif field.name in {"name", "external_id"}:
            columns[column] = f"CASE {column} WHEN '' THEN '' ELSE {column} || '.' || n END"
        else:
            columns[column] = fresh_digest if field.name == "cache_key" else column
    return columns


@contextmanager
def _loading() -> Iterator[None]:
    """Copies need neither their foreign keys checked nor a journal, which would take most of the time."""
    if connection.vendor == "postgresql":
        _execute("SET session_replication_role = replica")
    else:
        _execute("PRAGMA foreign_keys = OFF", "PRAGMA cache_size = -500000", "PRAGMA journal_mode = OFF")
    yield
    connection.close()  # which ends those settings


def _last_ids(tables: list[type[Model]]) -> dict[type[Model], int]:
    return {table: table._default_manager.aggregate(last=Max("pk"))["last"] or 0 for table in tables}


def _execute(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
