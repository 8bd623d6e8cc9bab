"""What a reviewer waits for a saved rating and the next item, beside each large job and on an idle server."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from benchmarks import feedback_load, large_run, traffic
from benchmarks.harness import Row, cpu_seconds, scratch
from tests.command import Command
from tests.judge import Judge
from tests.site.deployments import Deployment, Embedded, Team
from tests.site.reviewing import ratings_by, sign_in
from tests.site.workload import start_run

MOST = 5  # times the idle server's p99
FEEDBACK, CASES, TRACES, ERASED = 8000, 10_000, 8000, 1000
ITEMS = 800  # each takes two ratings, which is more than can be saved meanwhile
PAUSE = 0.05  # seconds between ratings
IDLE_RATINGS = 50  # before the jobs, and again after them
QUIET, QUIET_CPU = 6, 0.6  # seconds: more than a tick, and what an idle server may use in that time
PERSON = "someone"


class Saved(NamedTuple):
    seconds: float
    ended_at: datetime


def rows() -> Iterator[Row]:
    with scratch() as folder, Judge() as judge, Embedded(folder, judge) as site:
        ratings = _reviewer(site)
        yield from _measure("SQLite, in the server", site, ratings, _through_the_server(site), day=1)
        yield from _measure("SQLite, in the command", site, ratings, site.evalhub, day=2)
    with scratch() as folder, Judge() as judge, Team(folder, judge) as site:
        yield from _measure("PostgreSQL", site, _reviewer(site), _through_the_server(site), day=1)


def _reviewer(site: Deployment) -> Iterator[float]:
    sessions, run = sign_in(site, 2), start_run(site, ITEMS, judged=False)
    site.ended(run)
    site.post(f"{run}/sample", budget=ITEMS)
    ratings: Iterator[float] = chain.from_iterable(ratings_by(site, session) for session in sessions)
    list(islice(ratings, 5))  # which loads the templates
    return ratings


def _through_the_server(site: Deployment) -> Command:
    key = site.evalhub.json("key", "create", "benchmark", "--admin")["key"]
    return replace(site.evalhub, env={"EVALHUB_URL": site.url, "EVALHUB_API_KEY": key})


def _measure(mode: str, site: Deployment, ratings: Iterator[float], evalhub: Command, day: int) -> Iterator[Row]:
    _write_files(evalhub.folder, date(2026, 5, day))
    jobs = {
        f"an import of {FEEDBACK:,} feedback rows": ["import", "feedback", "day.csv"],
        f"an import of {CASES:,} cases": ["import", "cases", "cases.jsonl", "--suite", f"cases-{day}"],
        f"a run of {TRACES:,} traces": ["run", "--traces", "traces.jsonl", "--suite", f"run-{day}"],
        f"an erasure of {ERASED:,} traces and cases": ["erase", PERSON, "--yes"],
    }
    idle, busy = _rate_when_idle(site, ratings), {}
    for job, arguments in jobs.items():
        saved = _rate_during(ratings, evalhub, arguments)
        ends_at = _last_change(site) if arguments[0] == "erase" else datetime.now(UTC)  # then SQLite rebuilds its file
        busy[job] = [each.seconds for each in saved if each.ended_at <= ends_at]
    idle += _rate_when_idle(site, ratings)
    for job, waits in busy.items():
        yield Row(
            f"Saving a rating during {job}: {mode}",
            f"{_p99(waits) / _p99(idle):.1f} times an idle server at p99 ({_p99(waits) * 1000:.0f} ms of "
            f"{len(waits)} ratings, and {_p99(idle) * 1000:.0f} ms of {len(idle)})",
            f"{MOST} times",
            _p99(waits) <= MOST * _p99(idle),
        )


def _write_files(folder: Path, day: date) -> None:
    feedback_load.write_day(folder / "day.csv", day, FEEDBACK)
    cases = [{"case_id": uuid4().hex, "input": each["input"]} for each in traffic.traces(CASES)]
    traces = traffic.traces(TRACES)
    for trace in traces[:ERASED]:
        trace["user_id"] = PERSON
    (folder / "cases.jsonl").write_bytes(traffic.json_lines(cases))
    (folder / "traces.jsonl").write_bytes(traffic.json_lines(traces))
    (folder / "evalhub.toml").write_text(large_run.SETTINGS)
    os.sync()  # or a rating's commit would wait for these


def _rate(ratings: Iterator[float]) -> Saved:
    time.sleep(PAUSE)
    return Saved(next(ratings), datetime.now(UTC))


def _rate_when_idle(site: Deployment, ratings: Iterator[float]) -> list[float]:
    """Work follows a job, such as grouping the new drafts, and would make the reference slow."""

    def used() -> float:
        return sum(cpu_seconds(process.pid) for process in site.processes.values())

    for _ in range(10):
        before = used()
        time.sleep(QUIET)
        if used() - before < QUIET_CPU:
            break
    return [_rate(ratings).seconds for _ in range(IDLE_RATINGS)]


def _rate_during(ratings: Iterator[float], evalhub: Command, arguments: list[str]) -> list[Saved]:
    saved = []
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(evalhub, *arguments)
        while not job.done():
            saved.append(_rate(ratings))
    job.result()
    return saved


def _last_change(site: Deployment) -> datetime:
    """An erasure is written to the log after its last batch."""
    [(moment,)] = site.sql("SELECT max(created_at) FROM evalhub_change")
    return datetime.fromisoformat(moment).replace(tzinfo=UTC) if isinstance(moment, str) else moment


def _p99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[-1]
