"""Whether the triage page stays short and quick after a month of feedback. All data is generated."""

import statistics
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from benchmarks.feedback_load import ROWS_A_DAY, write_day
from benchmarks.harness import Row, apart, open_store_in, peak_mb, scratch, seconds_for

DAYS = 30


def rows() -> Iterator[Row]:
    with scratch() as folder:
        yield apart(_after_a_month, folder)


def _after_a_month(folder: Path) -> Row:
    open_store_in(folder)
    from evalhub.core.tables.rows import Upload
    from evalhub.models import Role
    from evalhub.projects.projects import open_project
    from feedback import drafts, topics
    from feedback.uploads import import_now
    from tests.factories import client_for, member

    project, path = open_project("default"), folder / "day.csv"
    for day in range(DAYS):
        write_day(path, date(2026, 5, 1) + timedelta(days=day), ROWS_A_DAY)
        import_now(project, Upload(path.name, path.read_bytes()))
    grouping = seconds_for(topics.regroup, project)

    client = client_for(member(project, "lead", Role.LEAD))
    visit = partial(client.get, "/p/default/feedback/", HTTP_HOST="localhost")
    page = visit()
    assert page.status_code == 200
    seconds = statistics.median(seconds_for(visit) for _ in range(9))
    work = f"Triage after {DAYS * ROWS_A_DAY:,} rows, with {drafts.queue(project).count():,} drafts"
    figure = f"{seconds * 1000:.0f} ms and {len(page.content) / 1000:.0f} KB; {grouping:.1f} s to group them"
    return Row(work, figure, peak_mb=peak_mb())
