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
from tests.site.deployments import Deployment, Embedded

LATENCY = 0.2  # seconds
SHARES = {8: 0.97, 64: 0.95}  # of the bare loop's rate, by the calls in flight
CALLS = {8: 480, 64: 1920}  # in each turn
TURNS = 2
INSPECT_CALLS = 320  # fewer, since it needs far more time for each
PEERS_PYTHON = Path(sys.prefix, "peers/bin/python")  # from `make bench`


@dataclass(frozen=True)
class Round:
    calls: int
    at_once: int
    seconds: float
    cpu_seconds: float
    peak_mb: float

    @property
    def rate(self) -> float:
        return self.calls / self.seconds

    @property
    def cpu_ms(self) -> float:
        return self.cpu_seconds / self.calls * 1000

    def row(self, who: str, bare: "Round", share: float | None = None) -> Row:
        against = "" if self is bare else f"{self.rate / bare.rate:.1%} of the bare loop's rate; "
        return Row(
            f"Judging, {self.at_once} calls at once: {who}",
            f"{against}{self.rate:.0f} calls a second, {self.cpu_ms:.1f} ms of CPU each",
            f"{share:.0%}" if share else "",
            self.rate >= (share or 0) * bare.rate,
            self.peak_mb,
        )


def rows() -> Iterator[Row]:
    judge = Endpoint(LATENCY)
    with scratch() as folder, Embedded(folder, judge) as site:
        _judged(site, 8, 8)  # which loads the judge's client
        request = judge.last_request
        for at_once, calls in CALLS.items():
            turns = [
                (_judged(site, calls, at_once), _by_peer("bare_loop", sys.executable, judge, request, calls, at_once))
                for _ in range(TURNS)
            ]
            ours, bare = (max(rounds, key=lambda each: each.rate) for rounds in zip(*turns, strict=True))
            yield ours.row("EvalHub", bare, SHARES[at_once])
            yield bare.row("a bare openai loop", bare)
            if PEERS_PYTHON.exists():
                yield _by_peer("inspect_ai", PEERS_PYTHON, judge, request, INSPECT_CALLS, at_once).row(
                    "Inspect AI", bare
                )
            else:
                yield Row(f"Judging, {at_once} calls at once: Inspect AI", "not measured: `make bench` installs it")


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


def _by_peer(peer: str, python: Path | str, judge: Endpoint, request: bytes, calls: int, at_once: int) -> Round:
    command = [python, "-m", "benchmarks.peers", peer, judge.url, str(calls), str(at_once)]
    with scratch() as home:
        # Inspect sends telemetry only where a variable of its own asks for it.
        env = {"HOME": str(home), "PATH": os.defpath}
        printed = subprocess.run(command, input=request, env=env, stdout=subprocess.PIPE, check=True).stdout
    return Round(calls, at_once, *json.loads(printed))
