"""The feedback pages after a busy month, in which nobody triages and no draft leaves the queue."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.feedback_load import ROWS_A_DAY, write_day
from benchmarks.harness import Row, apart, open_store_in, peak_mb, scratch, seconds_for

DAYS = 30
PAGES = {"": "topics", "drafts/": "drafts", "trends/": "trends", "health/": "suite health"}


def rows() -> Iterator[Row]:
    yield from apart(measure)


def measure() -> list[Row]:
    with scratch() as folder:
        open_store_in(folder)
        from django.test import Client

        from evalhub.formats.tables import Upload
        from evalhub.models import User
        from evalhub.services.projects import create_project
        from feedback import drafts, topics
        from feedback.importing import import_now

        project = create_project("month", "Asia/Shanghai")
        for back in range(DAYS, 0, -1):
            write_day(folder / "day.csv", datetime.now(UTC).date() - timedelta(days=back), ROWS_A_DAY)
            import_now(project, Upload("day.csv", (folder / "day.csv").read_bytes()))
        grouping = f"{seconds_for(topics.regroup, project):.1f} s"
        found = [Row(f"Grouping {drafts.queue(project).count():,} drafts into topics", grouping, peak_mb=peak_mb())]

        client = Client(SERVER_NAME="localhost")
        client.force_login(User.objects.create_superuser("owner"))
        for page, name in PAGES.items():
            path = f"/p/month/feedback/{page}"
            assert client.get(path).status_code == 200
            seconds = median(seconds_for(client.get, path) for _ in range(5))
            found.append(Row(f"The {name} page, at {DAYS * ROWS_A_DAY:,} feedback events", f"{seconds * 1000:.0f} ms"))
    return found
