"""The peak memory of each command that reads a run, at 30,000 results and at 3,000."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks import scripted
from benchmarks.harness import Row, apart, open_store_in, peak_mb, run_command, scratch
from tests.judge import Judge
from tests.site.deployments import Embedded

SMALL, LARGE = 3000, 30_000
MOST_GROWTH = 1.5
COMMANDS = [
    "report new",
    "report new --json",
    "export results --run new -o results.jsonl",
    "diff old new",
    "gate new --baseline old",
    "gate new --baseline old.json --junit gate.xml",
]
THROUGH_A_SERVER = [COMMANDS[-3], COMMANDS[-1]]  # between them, they send and fetch every kind of long document
ON_THE_SERVER = "the server, answering `diff` and `gate --junit`"


def rows() -> Iterator[Row]:
    small, large = _peaks(SMALL), _peaks(LARGE)
    for work, peak in large.items():
        figure = f"{peak / small[work]:.2f} times {small[work]:.0f} MB"
        met = peak <= MOST_GROWTH * small[work]
        yield Row(
            f"Peak memory at {LARGE:,} results against {SMALL:,}: {work}", figure, f"{MOST_GROWTH} times", met, peak
        )


def _peaks(size: int) -> dict[str, float]:
    with scratch() as folder, Judge() as judge, Embedded(folder, judge) as site:
        site.kill(*site.processes)
        key = apart(fill, folder, size)
        peaks = {f"`{command}`": run_command(folder, *command.split())[1] for command in COMMANDS}
        site.mend()
        with patch.dict(os.environ, EVALHUB_URL=site.url, EVALHUB_API_KEY=key):
            peaks["their client"] = max(run_command(folder, *command.split())[1] for command in THROUGH_A_SERVER)
        return {ON_THE_SERVER: peak_mb(site.processes[site.front].pid)} | peaks


def fill(folder: Path, size: int) -> str:
    """Two runs by rules, in which a quarter of the cases differ, and the first one's report. Returns a key."""
    open_store_in(folder / "home")
    from evalhub.core.json_stream import write_members
    from evalhub.monitoring.run_figures import compute_ahead
    from evalhub.projects.keys import create_key
    from evalhub.projects.projects import change_settings, open_project
    from evalhub.runs.reports import head_of, reported_results
    from tests.factories import started_run

    project = open_project("default")
    limits = dict.fromkeys(["auth_check_missing", "high_risk_failures"], size)  # so that the gate passes
    change_settings(project, {"rules": scripted.SETTINGS["rules"], "thresholds": limits})
    cases = [scripted.case(number) for number in range(size)]
    old = finished(started_run(project, scripted.answers(size, 0), cases, name="old"))
    finished(started_run(project, scripted.answers(size, 1), name="new"))
    for run in project.runs.all():  # or the server's worker would do it beside the requests
        compute_ahead(run)
    results = (result.model_dump(mode="json") for result in reported_results(old))
    with (folder / "old.json").open("w", encoding="utf-8") as file:
        file.writelines(write_members((head_of(old).model_dump(mode="json") | {"results": results}).items()))
    return create_key(project, "reader")


def finished(run: Any) -> Any:
    """On a busy machine, a run takes more than one of a worker's time slices."""
    from tests.factories import scored

    while run.is_running:
        scored(run)
    return run
