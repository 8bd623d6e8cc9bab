"""The whole command for a rules-only run in a new project: its time beside a bare loop, and how its memory grows."""

import json
import shutil
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import traffic
from benchmarks.harness import Row, run_command, scratch, seconds_for

SMALL, LARGE = 3000, 30_000
MOST_TIME, MOST_MEMORY = 15, 1.5
WAYS = {"": [], ", with a case file": ["--cases", "cases.jsonl"], ", with `--json`": ["--json"]}
SETTINGS = """
[[rules]]
type = "auth_check"
tool = "checkOrderOwner"
success = { authorized = true }
guards = ["queryRefundStatus"]

[[rules]]
type = "required_params"
tool = "queryRefundStatus"
params = ["orderId"]
"""


def rows() -> Iterator[Row]:
    with scratch() as empty, scratch() as small, scratch() as large:
        for folder, count in [(empty, 1), (small, SMALL), (large, LARGE)]:
            _write_files(folder, count)
        run_command(empty, "run", "--traces", "traces.jsonl")  # which creates the store, and caches the bytecode
        for way, options in WAYS.items():
            _, small_peak = _run(small, empty, options)
            bare = [bare_seconds(large) for _ in range(2)]
            seconds, peak = _run(large, empty, options)
            loop = statistics.median([*bare, *(bare_seconds(large) for _ in range(2))])
            if "--json" not in options:
                stored = sum(file.stat().st_size for file in (large / "home").glob("evalhub.sqlite3*"))
                yield Row(
                    f"A rules-only run of {LARGE:,} traces{way}",
                    f"{seconds / loop:.1f} times the bare loop ({seconds:.1f} s and {loop:.2f} s); "
                    f"{stored / LARGE / 1000:.1f} KB on disk for each trace",
                    f"{MOST_TIME} times",
                    seconds <= MOST_TIME * loop,
                )
            yield Row(
                f"Peak memory of a run of {LARGE:,} traces{way}",
                f"{peak / small_peak:.2f} times that of {SMALL:,} ({small_peak:.0f} MB)",
                f"{MOST_MEMORY} times",
                peak <= MOST_MEMORY * small_peak,
                peak,
            )


def _write_files(folder: Path, count: int) -> None:
    traces = traffic.traces(count)
    cases = [{"case_id": each["case_id"], "input": each["input"], "expected_intent": each["intent"]} for each in traces]
    (folder / "traces.jsonl").write_bytes(traffic.json_lines(traces))
    (folder / "cases.jsonl").write_bytes(traffic.json_lines(cases))
    (folder / "evalhub.toml").write_text(SETTINGS)


def _run(folder: Path, empty: Path, options: list[str]) -> tuple[float, float]:
    """Each run finds none of its cases stored, and so creates them all."""
    shutil.rmtree(folder / "home", ignore_errors=True)
    shutil.copytree(empty / "home", folder / "home")
    return run_command(folder, "run", "--traces", "traces.jsonl", *options)


def bare_seconds(folder: Path) -> float:
    with scratch() as target:
        return seconds_for(_parse_and_insert, folder / "traces.jsonl", target / "bare.sqlite3")


def _parse_and_insert(lines: Path, store: Path) -> None:
    with closing(sqlite3.connect(store)) as database, database, lines.open() as file:
        database.execute("CREATE TABLE trace (id INTEGER PRIMARY KEY, record TEXT)")
        for line in file:
            database.execute("INSERT INTO trace (record) VALUES (?)", [json.dumps(json.loads(line))])
