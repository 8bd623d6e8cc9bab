"""Running the user's scorers. A scorer that raises, hangs or crashes costs only its own output."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalhub.core.limits import MAX_COUNT, MAX_SCORE
from evalhub.core.messages import Message, UserError, message
from evalhub.runner.process import AgentDied, AgentProcess
from evalhub.runner.trials import Caller
from evalhub.sdk.replies import Json

LOADING_SECONDS = 600


@dataclass(frozen=True)
class Scorers:
    call: Caller
    specs: Mapping[str, str]  # by name: what `call` knows each scorer as
    digests: Mapping[str, str]  # by name

    def score(self, name: str, case: Json, trace: Json, timeout: float) -> Json:
        """Returns `{value, reason}` or `{error}`."""
        own = json.loads(json.dumps({"case": case, "trace": trace}))  # a scorer may change what it is given
        outcome = self.call(bare_request(timeout, scorer=self.specs[name]) | own)
        if outcome.get("timed_out"):
            return {"error": str(message("scorer.timeout", seconds=f"{timeout:g}"))}
        if "error" in outcome:
            return {"error": outcome["error"]}
        output: Json = outcome["reply"]
        if "code" in output:  # its module was changed, and a new process could not load it
            return {"error": str(Message(**output))}
        return output if abs(output["value"] or 0) <= MAX_SCORE else {"error": str(message("scorer.too_large"))}


@contextmanager
def open_scorers(specs: Mapping[str, str], folder: Path, new_process: Callable[[], AgentProcess]) -> Iterator[Scorers]:
    """Every scorer is imported first, so that a mistake is found before an agent is called and paid for."""
    with closing(new_process()) as process:
        process.start()

        def call(request: Json) -> Json:
            return _surviving(process, new_process, request | {"folder": str(folder)})

        yield Scorers(call, specs, {name: _digest(call, name, spec) for name, spec in specs.items()})


def bare_request(timeout: float, **fields: Any) -> Json:
    """For a call of the user's code that asks the agent nothing."""
    return fields | {"timeout": timeout, "case_id": "", "trial": 1, "query": "", "max_tool_calls": MAX_COUNT}


def _digest(call: Caller, name: str, spec: str) -> str:
    outcome = call(bare_request(LOADING_SECONDS, scorer=spec))
    if "digest" not in (reply := outcome.get("reply", {})):
        raise UserError("scorer.not_loaded", name=name, cause=outcome.get("error") or Message(**reply))
    return str(reply["digest"])


def _surviving(process: AgentProcess, new_process: Callable[[], AgentProcess], request: Json) -> Json:
    """When the shared process ends, each call that was in it is tried alone, to find the one that caused it."""
    try:
        outcome = process(request)
        if "timed_out" in outcome:  # the process itself answered
            return outcome
    except AgentDied:
        process.is_blocked = True
    with closing(new_process()) as alone:
        alone.start()
        try:
            return {"timed_out": True} | alone(request)
        except AgentDied as error:
            return {"error": str(message("scorer.died", code=error.args[0]))}
