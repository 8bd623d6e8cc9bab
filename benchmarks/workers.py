"""Team mode: how many results a second more workers score, when many runs wait for a slow judge."""

import time
from collections.abc import Iterator

from benchmarks.endpoint import Endpoint
from benchmarks.harness import Row, peak_mb, scratch
from benchmarks.judging import start_run, wait_for_runs
from evalhub.common.queue import SLOTS
from tests.servers import until
from tests.site.deployments import Team

RUNS_A_WORKER, RESULTS, AT_ONCE, LATENCY = 12, 40, 8, 1


def rows() -> Iterator[Row]:
    with scratch() as folder, Team(folder, Endpoint(LATENCY)) as site:
        workers, alone = ["worker"], 0.0
        for count, name in [(1, "one worker"), (2, "two workers"), (4, "four workers")]:
            while len(workers) < count:
                workers.append(f"worker-{len(workers)}")
                site.start(workers[-1], site.commands["worker"])
            until(lambda: _workers_of(site) == len(workers))
            rate = _results_a_second(site, RUNS_A_WORKER * count)
            alone = alone or rate
            yield Row(
                f"{RUNS_A_WORKER * count} runs of {RESULTS} results, a judge of {LATENCY} s: {name}",
                f"{rate:.0f} results a second of an ideal {count * SLOTS * AT_ONCE // LATENCY}; "
                f"{rate / alone:.1f} times one worker",
                peak_mb=max(peak_mb(site.processes[worker].pid) for worker in workers),
            )


def _workers_of(site: Team) -> int:
    return site.sql("SELECT count(*) FROM evalhub_process WHERE role = 'worker'")[0][0]


def _results_a_second(site: Team, runs: int) -> float:
    start = time.perf_counter()
    for _ in range(runs):
        start_run(site, RESULTS, AT_ONCE)
    wait_for_runs(site)
    return runs * RESULTS / (time.perf_counter() - start)
