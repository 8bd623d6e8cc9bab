"""Team mode: how many results a second more workers score, when many runs wait for a slow judge."""

import time
from collections.abc import Iterator

from benchmarks.endpoint import Endpoint
from benchmarks.harness import Row, peak_mb, scratch
from benchmarks.judging import start_run, wait_for_runs
from evalhub.common.queue import SLOTS
from tests.servers import until
from tests.site.deployments import Team

WORKERS, LEAST_GAIN = 4, 3.5
RUNS_A_WORKER, RESULTS, AT_ONCE, LATENCY = 12, 40, 8, 2


def rows() -> Iterator[Row]:
    with scratch() as folder, Team(folder, Endpoint(LATENCY)) as site:
        alone = _results_a_second(site, 1)
        workers = ["worker", *(f"worker-{number}" for number in range(1, WORKERS))]
        for name in workers[1:]:
            site.start(name, site.commands["worker"])
        until(lambda: _workers_of(site) == WORKERS)
        together = _results_a_second(site, WORKERS)
        yield Row(
            f"Four workers, on {RUNS_A_WORKER} runs each, with a judge of {LATENCY} s",
            f"{together / alone:.1f} times one worker ({together:.0f} and {alone:.1f} results a second)",
            f"{LEAST_GAIN} times",
            together >= LEAST_GAIN * alone,
            max(peak_mb(site.processes[worker].pid) for worker in workers),
        )


def _workers_of(site: Team) -> int:
    return site.sql("SELECT count(*) FROM evalhub_process WHERE role = 'worker'")[0][0]


def _results_a_second(site: Team, workers: int) -> float:
    """The time includes sending the runs, and the drift check and judge check that follow each."""
    for _ in range(SLOTS * workers):  # so that each worker has loaded the judge's client
        start_run(site, AT_ONCE, AT_ONCE)
    wait_for_runs(site)
    start, runs = time.perf_counter(), RUNS_A_WORKER * workers
    for _ in range(runs):
        start_run(site, RESULTS, AT_ONCE)
    wait_for_runs(site)
    return runs * RESULTS / (time.perf_counter() - start)
