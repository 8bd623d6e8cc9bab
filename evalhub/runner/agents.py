"""Finding the agent that `--agent` names."""

import copy
import importlib
import inspect
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.runner.remote import model_agent, url_agent
from evalhub.runner.rows import Caller, history
from evalhub.sdk import tools
from evalhub.sdk.errors import describe_crash
from evalhub.sdk.trace import Trace


def load_agent(spec: str, settings: AgentSettings, *, run_name: str, models: Models | None = None) -> Caller:
    spec = spec.strip()
    if "://" in spec:
        return url_agent(spec, settings, run_name=run_name)
    if spec.startswith("model:"):
        return model_agent(spec.removeprefix("model:").strip(), settings, models or Models())
    return _function_agent(spec)


def _function_agent(spec: str) -> Caller:
    path, _, name = spec.partition(":")
    module = path.removesuffix(".py").replace("\\", "/").removeprefix("./").replace("/", ".")
    if not name or not all(module.split(".")):
        raise UserError("agent.bad_spec", spec=spec)
    others_tools = 0 if module in sys.modules else tools.declared
    function = _find(module, name)
    arguments = _way_to_call(function, spec)

    def agent(case: CaseRecord, trace: Trace) -> Any:
        trace.instrumented = tools.declared > others_tools
        args, kwargs = arguments(case)
        return function(*args, **kwargs)

    return agent


def _find(module_name: str, name: str) -> Any:
    folder = str(Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise UserError("agent.no_module", module=module_name, folder=folder) from None
        raise UserError("agent.import_failed", module=module_name, cause=describe_crash(error)) from None
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        raise UserError("agent.no_function", file=getattr(module, "__file__", None) or module_name, name=name) from None


def _way_to_call(function: Any, spec: str) -> Callable[[CaseRecord], tuple[tuple, dict[str, Any]]]:
    """By name where the function uses our names, and otherwise by position."""
    try:
        signature = inspect.signature(function)
        named = {p.name for p in signature.parameters.values() if p.kind is not p.POSITIONAL_ONLY}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        extra = ["history"] if "history" in named or takes_any else []
        shapes = [([], ["query", "context", *extra]), (["query", "context"], extra), (["query"], ["context", *extra])]
        positions, keywords = next(shape for shape in shapes if _fits(signature, *shape))
    except (TypeError, ValueError, StopIteration):
        raise UserError("agent.bad_signature", spec=spec) from None

    def arguments(case: CaseRecord) -> tuple[tuple, dict[str, Any]]:
        # Copies, so that one trial cannot change what the next is given.
        values = {"query": case.input, "context": copy.deepcopy(case.context), "history": history(case)}
        return tuple(values[name] for name in positions), {name: values[name] for name in keywords}

    return arguments


def _fits(signature: inspect.Signature, positions: list[str], keywords: list[str]) -> bool:
    try:
        signature.bind(*positions, **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True
