"""Pages over HTTP against the API keys page, with a million results stored, in both modes."""

import os
import random
from collections.abc import Iterator
from pathlib import Path

import httpx2

from benchmarks import scripted
from benchmarks.harness import Row, apart, open_store_in, p95, scratch, seconds_for
from tests.judge import Judge
from tests.site.deployments import Deployment, Embedded, Team

PROJECT = "default"
VISITS = 20
MOST = 5  # times the reference
REFERENCE = "settings/keys/"
PLAIN_PAGES = """
    runs/ cases/ traces/ alerts/ runs/schedules/ failures/ notes/ review/ agreement/ feedback/ feedback/drafts/
    feedback/trends/ feedback/health/ feedback/retirement/
"""


def rows() -> Iterator[Row]:
    for database, mode in (("SQLite", Embedded), ("PostgreSQL", Team)):
        with scratch() as folder, Judge() as judge, mode(folder, judge) as site:
            judge.reply = scripted.judge_reply
            site.kill(*site.processes)
            apart(_fill, site.evalhub.env)
            yield from measure(site, database)
            judge.shutdown()


def measure(site: Deployment, database: str) -> Iterator[Row]:
    """A row for each page that misses the target, and one for all the others."""
    paths, cookies = apart(plan, site.evalhub.env)
    site.mend()
    with httpx2.Client(base_url=f"{site.url}/p/{PROJECT}/", cookies=cookies, timeout=60) as client:
        visits = {page: _in_turns(client, each) for page, each in paths.items()}
    plain = p95([seconds for turns in visits.values() for _, seconds in turns])
    ratios = {page: p95([seconds for seconds, _ in turns]) / plain for page, turns in visits.items()}
    if within := [ratio for ratio in ratios.values() if ratio <= MOST]:
        figure = f"at most {max(within):.1f} times {1000 * plain:.1f} ms"
        yield Row(f"{len(within)} of {len(ratios)} pages at p95, {database}", figure, f"{MOST} times")
    for page, ratio in ratios.items():
        if ratio > MOST:
            yield Row(f"{page} at p95, {database}", f"{ratio:.1f} times", f"{MOST} times", met=False)


def _open(env: dict[str, str]) -> None:
    os.environ |= env | {"REDIS_URL": "", "EVALHUB_LOG_LEVEL": ""}  # it wakes no worker, and prints nothing
    open_store_in(Path(env["EVALHUB_HOME"]))


def _fill(env: dict[str, str]) -> None:
    _open(env)
    from benchmarks.big_store import fill

    fill(PROJECT, Path(env["EVALHUB_HOME"]))


def plan(env: dict[str, str]) -> tuple[dict[str, list[str]], dict[str, str]]:
    """What to visit, with another recent run or another case each time; and an admin's cookies."""
    _open(env)
    from evalhub.models import Case, FailureType, Run, User
    from tests.factories import client_for

    chance, on_trend = random.Random(0), Run.objects.on_trend().order_by("-pk")
    recent, reviewed = list(on_trend[:VISITS]), list(on_trend.filter(review_batches__isnull=False))
    cases = chance.sample(list(Case.objects.filter(status=Case.Status.ACTIVE).values_list("pk", flat=True)), VISITS)
    paths = {
        "This week": [""],
        "A suite's overview": [f"?page={1 + visit % 10}" for visit in range(VISITS)],
        "A run": [f"runs/{run.pk}/" for run in recent],
        "A reviewed run": [f"runs/{run.pk}/" for run in reviewed],
        "A run's failures in a category": [f"runs/{run.pk}/?verdict=fail&category=refund" for run in recent],
        "Search in a run": [f"runs/{run.pk}/?q=A{chance.randrange(1000)}+收到" for run in recent],
        "The gate panel": [f"runs/{run.pk}/gate/" for run in recent],
        "Compare": [f"runs/{run.pk}/compare/" for run in recent],
        "Compare with side by side": [f"runs/{recent[0].pk}/compare/?base={recent[1].pk}"],
        "A result": [f"runs/results/{run.results.earliest('pk').pk}/" for run in recent],
        "A case": [f"cases/{case}/" for case in cases],
        "A live day": [f"runs/{run.pk}/" for run in Run.objects.filter(kind=Run.Kind.LIVE)],
        "Search in a week of 70,000 live traces": [f"traces/?q=A{number}+破损" for number in range(VISITS)],
        "A failure type": [f"failures/{failure.pk}/" for failure in FailureType.objects.all()],
        "A run's sample": [f"review/runs/{run.pk}/" for run in reviewed],
        "A run's agreement": [f"agreement/runs/{run.pk}/" for run in reviewed],
        "Reviewers' agreement": [f"agreement/rubrics/{recent[0].rubric_id}/"],
    } | {f"`{path}`": [path] for path in PLAIN_PAGES.split()}
    cookies = client_for(User.objects.get(username="lead")).cookies
    return paths, {name: cookie.value for name, cookie in cookies.items()}


def _in_turns(client: httpx2.Client, paths: list[str]) -> list[tuple[float, float]]:
    """Seconds for the page and for the reference, once the server has loaded their templates and libraries."""

    def visit(path: str) -> float:
        return seconds_for(lambda: client.get(path).raise_for_status())

    visit(paths[-1])
    visit(REFERENCE)
    return [(visit(paths[turn % len(paths)]), visit(REFERENCE)) for turn in range(VISITS)]
