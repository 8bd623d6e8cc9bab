"""Faults and contention at full size, in both modes: python -m benchmarks.faults [embedded|team]"""

import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tests.judge import Judge, verdict
from tests.servers import until
from tests.site.deployments import Deployment, Embedded, Team
from tests.site.reviewing import rate_while
from tests.site.workload import assert_scored_once, done, start_import, start_run, stored

RESULTS, CONCURRENCY = 1000, 8
REVIEWERS, SECONDS = 20, 60


def three_kills(site: Deployment) -> str:
    """Leases lapse by themselves here, and the kills fall wherever the worker happens to be."""
    run, takeovers, at_risk = start_run(site, RESULTS, concurrency=CONCURRENCY), [], 0
    for saved in (250, 500, 750):
        until(lambda: done(site, run) >= saved)  # noqa: B023
        site.kill(site.scorer)
        killed_at = time.monotonic()
        site.mend()
        asked = len(site.judge.requests)
        at_risk = asked - done(site, run)
        until(lambda: len(site.judge.requests) > asked)  # noqa: B023
        takeovers.append(f"{time.monotonic() - killed_at:.0f}")
    assert_scored_once(site, run, RESULTS)
    twice = len(site.judge.requests) - RESULTS
    assert twice <= at_risk
    return f"{RESULTS} results, each once; {twice} calls paid twice; taken up after {', '.join(takeovers)} s"


def reviewers_and_writers(site: Deployment) -> str:
    before, written = stored(site), Counter[str]()

    def write() -> None:
        ends_at = time.monotonic() + SECONDS
        while time.monotonic() < ends_at:
            work = [start_run(site, RESULTS, concurrency=CONCURRENCY), start_import(site, 10_000)]
            assert [site.ended(path, patience=600)["status"] for path in work] == ["finished"] * 2
            written.update(traces=RESULTS, feedback=10_000)

    waits = rate_while(site, write, reviewers=REVIEWERS, items=RESULTS, pause=1)
    assert stored(site) - before == written + Counter(traces=RESULTS, ratings=len(waits))
    return (
        f"{len(waits)} ratings beside {written['traces']} results and {written['feedback']} feedback rows, none lost; "
        f"a rating took {statistics.median(waits):.2f} s at the median and {max(waits):.1f} s at most"
    )


def stopping(site: Deployment) -> str:
    run = start_run(site, RESULTS)
    until(lambda: done(site, run))
    seconds = {}
    for name in sorted(site.processes, key=lambda name: name != site.scorer):
        site.processes[name].send_signal(signal.SIGTERM)
        began = time.monotonic()
        site.processes[name].wait()
        seconds[name] = time.monotonic() - began
    return ", ".join(f"{name} {taken:.1f} s" for name, taken in seconds.items())


def slow_verdict(_: Any) -> str:
    time.sleep(random.uniform(0.02, 0.08))
    return verdict()


if __name__ == "__main__":
    for mode in sys.argv[1:] or ["embedded", "team"]:
        deployment = {"embedded": Embedded, "team": Team}[mode]
        with tempfile.TemporaryDirectory() as folder, Judge() as judge, deployment(Path(folder), judge) as site:
            judge.reply = slow_verdict
            for scenario in (three_kills, reviewers_and_writers, stopping):
                print(f"{mode}, {scenario.__name__.replace('_', ' ')}: {scenario(site)}", flush=True)
