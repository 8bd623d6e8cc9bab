"""Pages over HTTP, the workbench in Chromium and the clock's work, with a million results stored, in both modes."""

import os
import random
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2

from benchmarks import scripted
from benchmarks.harness import Row, apart, open_store_in, p95, peak_mb, scratch, seconds_for
from tests.judge import Judge
from tests.site.deployments import Deployment, Embedded, Team

PROJECT = "default"
VISITS = 40
PAGE_MS, SEARCH_MS, NEXT_ITEM_MS, FIRST_LOAD_KB = 100, 500, 100, 150
TARGETS = {
    "Overview": PAGE_MS,
    "Run": PAGE_MS,
    "Case": PAGE_MS,
    "Filtered list": PAGE_MS,
    "Compare": PAGE_MS,
    "Search in a run": SEARCH_MS,
    "Search in a week of 70,000 live traces": SEARCH_MS,
}
OTHER_PAGES = """
    runs/ cases/ traces/ alerts/ runs/schedules/ review/ agreement/ feedback/ feedback/drafts/ feedback/trends/
    feedback/health/ feedback/retirement/
"""

# From the key going down to the frame that shows the next item.
TIME_NEXT_ITEM = """() => {
  window.shown = new Promise((resolve) => addEventListener("keydown", (key) => {
    const afterPaint = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - key.timeStamp)));
    new MutationObserver(afterPaint).observe(document.getElementById("bench"), { childList: true });
  }, { once: true, capture: true }));
}"""
BYTES_LOADED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


def rows() -> Iterator[Row]:
    for database, mode in (("SQLite", Embedded), ("PostgreSQL", Team)):
        with scratch() as folder, Judge() as judge, mode(folder, judge) as site:
            judge.reply = scripted.judge_reply
            site.kill(*site.processes)
            apart(_fill, site.evalhub.env)
            yield from measure(site, database)
            judge.shutdown()


def measure(site: Deployment, database: str) -> Iterator[Row]:
    paths, sessions = apart(_plan, site.evalhub.env)
    site.mend()
    with httpx2.Client(base_url=f"{site.url}/p/{PROJECT}/", cookies=sessions["lead"], timeout=60) as client:
        visits = {page: (_visit(client, each), _visit(client, each)) for page, each in paths.items()}
    memory = peak_mb(site.processes[site.front].pid)
    for page, target in TARGETS.items():
        first, again = map(p95, visits.pop(page))  # a first visit may have to wait for the disk
        figure = f"{again:.0f} ms at p95; {first:.0f} ms on a first visit"
        yield Row(f"{page}, {database}", figure, f"{target} ms", again <= target)
    others = {page: statistics.median(again) for page, (_, again) in visits.items()}
    slowest = max(others, key=others.__getitem__)
    figure = f"median {statistics.median(others.values()):.0f} ms; at most {others[slowest]:.0f} ms, for {slowest}"
    yield Row(f"{len(others)} other pages, {database}", figure, peak_mb=memory)
    yield from _workbench(site.url, sessions["third"], database)
    site.kill(*site.processes)
    yield from apart(_clockwork, site.evalhub.env, database)


def _open(env: dict[str, str]) -> None:
    os.environ |= env | {"REDIS_URL": "", "EVALHUB_LOG_LEVEL": ""}  # it wakes no worker, and prints nothing
    open_store_in(Path(env["EVALHUB_HOME"]))


def _fill(env: dict[str, str]) -> None:
    _open(env)
    from benchmarks.big_store import fill

    fill(PROJECT, Path(env["EVALHUB_HOME"]))


def _plan(env: dict[str, str]) -> tuple[dict[str, list[str]], dict[str, dict[str, str]]]:
    """What to visit, with another run or case each time and half of the runs reviewed; and each user's cookies."""
    _open(env)
    from evalhub.models import Case, Result, Run, User
    from tests.factories import client_for

    chance, on_trend = random.Random(0), Run.objects.on_trend().order_by("pk").values_list("pk", flat=True)
    reviewed = list(on_trend.filter(review_batches__isnull=False))
    runs = [chance.choice(pks) for _ in range(VISITS // 2) for pks in (list(on_trend[1:]), reviewed)]
    cases = chance.sample(list(Case.objects.filter(status=Case.Status.ACTIVE).values_list("pk", flat=True)), VISITS)
    few, live = reviewed[:5], Run.objects.filter(kind=Run.Kind.LIVE)[:5]
    paths = {
        "Overview": [f"?page={1 + visit % 10}" for visit in range(VISITS)],
        "Run": [f"runs/{run}/" for run in runs],
        "Case": [f"cases/{case}/" for case in cases],
        "Filtered list": [f"runs/{run}/?verdict=fail&category={chance.choice(scripted.CATEGORIES)}" for run in runs],
        "Compare": [f"runs/{run}/compare/" for run in runs],
        "Search in a run": [f"runs/{run}/?q=A{chance.randrange(1000)}+收到" for run in runs],
        "Search in a week of 70,000 live traces": [f"traces/?q=A{number}+破损" for number in range(10)],
        "a result": [f"runs/results/{Result.objects.filter(run=run).earliest('pk').pk}/" for run in few],
        "a live day": [f"runs/{run.pk}/" for run in live],
        "a run's sample": [f"review/runs/{run}/" for run in few],
        "a run's agreement": [f"agreement/runs/{run}/" for run in few],
    } | {f"`{path}`": [path] * 3 for path in OTHER_PAGES.split()}
    users = User.objects.filter(username__in=["lead", "third"])
    return paths, {user.username: {n: c.value for n, c in client_for(user).cookies.items()} for user in users}


def _visit(client: httpx2.Client, paths: list[str]) -> list[float]:
    """Milliseconds for each, once the server has loaded the page's templates and libraries."""
    client.get(paths[-1])
    return [1000 * seconds_for(lambda path: client.get(path).raise_for_status(), path) for path in paths]


def _workbench(url: str, cookies: dict[str, str], database: str) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
        page.goto(f"{url}/p/{PROJECT}/rate/")
        page.wait_for_selector("#rating")
        loaded, taken = page.evaluate(BYTES_LOADED) / 1000, []
        for _ in range(VISITS):
            page.keyboard.type("44444", delay=50)  # quicker than anyone reads
            page.evaluate(TIME_NEXT_ITEM)
            page.keyboard.press("Enter")
            taken.append(page.evaluate("shown"))
    slow = p95(taken)
    yield Row(f"Enter to the next item, {database}", f"{slow:.0f} ms at p95", "100 ms", slow <= NEXT_ITEM_MS)
    if database == "SQLite":
        yield Row("First load of the rating page", f"{loaded:.0f} KB", f"{FIRST_LOAD_KB} KB", loaded <= FIRST_LOAD_KB)


def _clockwork(env: dict[str, str], database: str) -> list[Row]:
    _open(env)
    from evalhub.models import Project
    from evalhub.monitoring.periodic import follow_up
    from evalhub.tasks import tick
    from tests.factories import scored_run

    project = Project.objects.get()
    idle = statistics.median(seconds_for(tick) for _ in range(9))
    scored_run(project, scripted.answers(5, -1), [scripted.case(number) for number in range(5)])  # loads the libraries
    start = time.perf_counter()
    run = scored_run(project, scripted.answers(50, -2), [scripted.case(number) for number in range(50)])
    small = time.perf_counter() - start
    figure = f"{idle * 1000:.0f} ms; {small:.2f} s; {seconds_for(follow_up, run):.2f} s"
    return [Row(f"An idle tick; a judged run of 50 cases; its drift check, {database}", figure)]
