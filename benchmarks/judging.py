"""Judge calls of 200 ms, from a run's acceptance until it is finished, beside the same calls by other tools."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchmarks import traffic
from benchmarks.endpoint import Endpoint
from benchmarks.harness import Row, cpu_seconds, peak_mb, scratch
from tests.servers import until
from tests.site.deployments import Deployment, Embedded, Team

LATENCY = 0.2  # seconds
SHARES = {8: 0.95, 64: 0.70}  # of the ideal rate, by the calls in flight
MOST_CPU = 5  # milliseconds a case
PEERS = {"bare_loop": "bare openai loop", "inspect_ai": "Inspect AI"}
PEERS_PYTHON = Path(sys.prefix, "peers/bin/python")  # from `make bench`


@dataclass(frozen=True)
class Round:
    calls: int
    at_once: int
    seconds: float
    cpu_seconds: float
    peak_mb: float

    @property
    def share(self) -> float:
        return self.calls * LATENCY / self.at_once / self.seconds

    @property
    def cpu_ms(self) -> float:
        return self.cpu_seconds / self.calls * 1000

    def row(self, who: str, target: str = "", met: bool = True) -> Row:
        work = f"{self.calls:,} judge calls, {self.at_once} at once: {who}"
        return Row(
            work, f"{self.share:.0%} of the ideal rate, {self.cpu_ms:.1f} ms of CPU each", target, met, self.peak_mb
        )


def rows() -> Iterator[Row]:
    judge = Endpoint(LATENCY)
    with scratch() as folder, Embedded(folder, judge) as site:
        _judged(site, 8, 8)  # which loads the judge's client
        for at_once in SHARES:
            yield _against_target("embedded", _judged(site, 1000, at_once))
            if PEERS_PYTHON.exists():
                request = judge.last_request
                yield from (_by_peer(peer, judge, request, 1000, at_once).row(name) for peer, name in PEERS.items())
            else:
                yield Row(f"The peers, {at_once} calls at once", "not measured: `make bench` installs them")
        yield _against_target("embedded", _judged(site, 10_000, 64))
    with scratch() as folder, Team(folder, judge) as site:
        _judged(site, 8, 8)
        yield _against_target("team", _judged(site, 1000, 64))


def start_run(site: Deployment, calls: int, at_once: int) -> None:
    config = {"rules": traffic.RULES, "models": {"primary_judge": "judge"}, "evaluation": {"concurrency": at_once}}
    site.post("runs", traces=traffic.traces(calls), config=config)


def wait_for_runs(site: Deployment) -> None:
    """By the database, so that asking costs the scoring process nothing."""
    until(lambda: not site.sql("SELECT id FROM evalhub_run WHERE status = 'running'"), patience=600)
    assert site.sql("SELECT count(*) FROM evalhub_result WHERE verdict != 'pass'") == [(0,)]


def _judged(site: Deployment, calls: int, at_once: int) -> Round:
    scorer, asked = site.processes[site.scorer].pid, site.judge.calls
    start_run(site, calls, at_once)
    start, cpu = time.time(), cpu_seconds(scorer)
    wait_for_runs(site)
    assert site.judge.calls - asked == calls
    [(finished_at,)] = site.sql("SELECT max(finished_at) FROM evalhub_run")
    end = datetime.fromisoformat(f"{finished_at}Z") if isinstance(finished_at, str) else finished_at  # SQLite's is text
    return Round(calls, at_once, end.timestamp() - start, cpu_seconds(scorer) - cpu, peak_mb(scorer))


def _against_target(mode: str, done: Round) -> Row:
    share = SHARES[done.at_once]
    return done.row(f"EvalHub, {mode}", f"{share:.0%}, {MOST_CPU} ms", done.share >= share and done.cpu_ms <= MOST_CPU)


def _by_peer(peer: str, judge: Endpoint, request: bytes, calls: int, at_once: int) -> Round:
    command = [PEERS_PYTHON, "-m", "benchmarks.peers", peer, judge.url, str(calls), str(at_once)]
    with scratch() as home:
        # Inspect sends telemetry only where a variable of its own asks for it.
        env = {"HOME": str(home), "PATH": os.defpath}
        printed = subprocess.run(command, input=request, env=env, stdout=subprocess.PIPE, check=True).stdout
    return Round(calls, at_once, *json.loads(printed))
