"""A stored run, as Python objects."""

import json
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from evalhub.cli.client import Client
from evalhub.cli.comparing import ask_against
from evalhub.cli.config_file import ConfigFile
from evalhub.cli.printing import decision_lines, report_lines
from evalhub.client.connection import Settings, connect, read_settings
from evalhub.core.records.decision import Decision
from evalhub.core.records.report import Report

if TYPE_CHECKING:
    import pandas as pd

NESTED = ["dimensions", "scores"]  # each of their values has a column of its own


class Fields(dict[str, Any]):
    """A JSON object whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class GateResult(Decision):
    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __repr__(self) -> str:
        return "\n".join(decision_lines(self))

    __str__ = __repr__


@dataclass(frozen=True, repr=False)
class RunReport:
    document: Fields  # what `evalhub report --json` prints
    _file: ConfigFile = field(compare=False)

    def __repr__(self) -> str:
        report = Report.model_validate(self.document)
        return "\n".join(report_lines(report, several_trials=any(result.trial > 1 for result in report.results)))

    @property
    def name(self) -> str:
        return str(self.document["run"])

    @property
    def summary(self) -> Any:
        return self.document["summary"]

    @property
    def results(self) -> Any:
        return self.document["results"]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each result, and a column for each named score and dimension. An unknown value is NaN or None."""
        import pandas as pd

        with connect(self._file) as client:
            export = client.send("GET", "exports/results", params={"run_id": client.run_id(self.name)})
        rows = map(json.loads, export.content.splitlines())
        return pd.DataFrame(list(rows)).drop(columns=NESTED, errors="ignore")

    def gate(self, baseline: "RunReport | str | os.PathLike[str] | None" = None) -> GateResult:
        """The baseline is a report, a run's name or a saved report's path. By default it is the suite's pinned run."""
        with connect(self._file) as client:
            path = f"runs/{client.run_id(self.name)}/gate"
            if isinstance(baseline, RunReport):
                return GateResult(**client.post(path, baseline_report=baseline.document))
            with ask_against(client, path, os.fspath(baseline or "")) as answered:
                return GateResult(**json.load(answered))


def load(name: str, config: Settings = None) -> RunReport:
    """The report of the stored run with this name."""
    with connect(read_settings(config)) as client:
        return report_from(client, name)


def report_from(client: Client, name: str) -> RunReport:
    return RunReport(client.send("GET", f"runs/{client.run_id(name)}/report").json(object_hook=Fields), client.file)
