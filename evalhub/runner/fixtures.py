"""A fixture around each trial. Its scorers run at once, inside it, because the state that they check ends with it."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import case_row
from evalhub.core.records.trace_rows import parse_trace, trace_row
from evalhub.core.scoring.tool_errors import mark_errors
from evalhub.runner.process import AgentDied, AgentProcess
from evalhub.runner.scorers import LOADING_SECONDS, Scorers, bare_request
from evalhub.runner.trials import Caller
from evalhub.sdk.replies import Json

OUTPUTS = "scorer_outputs"  # the key of a saved answer that is no part of its trace


@dataclass(frozen=True)
class Fixture:
    spec: str
    folder: Path  # where its module is looked for, after the working folder
    host: Caller  # the process that holds the state
    is_with_agent: bool  # if not, the agent gets a JSON copy of what the fixture yields
    scorers: Scorers | None
    config: Config

    def load(self) -> None:
        """So that a mistake is found before an agent is called and paid for."""
        if error := self._step("load", {"timeout": LOADING_SECONDS}).get("error"):
            raise UserError("fixture.not_loaded", cause=error)

    def around(self, case: CaseRecord, trial: int, play: Callable[[Json], Json]) -> Json:
        """`play` takes what to add to the agent's requests, and returns the trial's row."""
        state = {"state": uuid.uuid4().hex}
        with self.host.holding(state["state"]) if isinstance(self.host, AgentProcess) else nullcontext():
            entered = self._step("enter", state | {"case": case_row(case.content)})
            try:
                if "error" in entered:
                    failure = str(message("fixture.setup_failed", error=entered["error"]))
                    return {"case_id": case.case_id, "trial": trial, "final_answer": "", "test_error": failure}
                context = {} if entered["context"] is None else {"context": entered["context"]}
                row = play(state if self.is_with_agent else context)
                row[OUTPUTS] = {} if "test_error" in row else self._scored(case, row, state)
            finally:
                left = self._step("exit", state)
        if "error" in left and row.keys().isdisjoint(["error", "test_error"]):
            row["test_error"] = str(message("fixture.teardown_failed", error=left["error"]))
        return row

    def _scored(self, case: CaseRecord, row: Json, state: Json) -> Json:
        if not self.scorers:
            return {}
        inside = replace(self.scorers, call=lambda request: self._call(request | state))
        trace: Json = {"tool_calls": []} | trace_row(mark_errors(parse_trace(row, UTC), self.config.tools))
        given = case_row(case.content), trace, self.config.agent.timeout
        return {
            name: {"digest": digest, "output": inside.score(name, *given)} for name, digest in inside.digests.items()
        }

    def _step(self, step: str, fields: Json) -> Json:
        request = bare_request(self.config.agent.timeout, fixture=self.spec, step=step) | fields
        outcome = self._call(request)
        if outcome.get("timed_out"):
            return {"error": message("scorer.timeout", seconds=f"{request['timeout']:g}")}
        reply: Json = outcome.get("reply", outcome)
        return {"error": Message(**reply)} if "code" in reply else reply

    def _call(self, request: Json) -> Json:
        try:
            return self.host(request | {"folder": str(self.folder)})
        except AgentDied as error:
            assert isinstance(self.host, AgentProcess)
            self.host.is_blocked = True  # the next trial gets a new process
            return {"error": str(message("scorer.died", code=error.args[0]))}


@dataclass(frozen=True)
class SavedScorers:
    """Stands in for the scorers once their trials are over, with what they returned then."""

    digests: Mapping[str, str]
    outputs: Mapping[tuple[str, int], Json]

    @classmethod
    def of(cls, digests: Mapping[str, str], rows: Iterable[Json] = ()) -> "SavedScorers":
        return cls(digests, {(row["case_id"], row["trial"]): row.get(OUTPUTS, {}) for row in rows})

    def score(self, name: str, case: Json, trace: Json, timeout: float) -> Json:
        saved = self.outputs.get((case["case_id"], trace["trial"]), {}).get(name)
        if saved and saved["digest"] == self.digests[name]:
            return dict(saved["output"])
        return {"error": str(message("fixture.state_gone"))}


def without_outputs(row: Json) -> Json:
    return {name: value for name, value in row.items() if name != OUTPUTS}
