"""Importing the function that `module:function` names, and working out how to call it."""

import importlib
import inspect
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalhub.sdk.errors import LoadError, describe_crash
from evalhub.sdk.replies import Json


def import_function(spec: str, also_in: str = "") -> Any:
    """Its module is looked for in the working folder first."""
    path, _, name = spec.partition(":")
    module_name = path.removesuffix(".py").replace("\\", "/").removeprefix("./").replace("/", ".")
    if not name or not all(module_name.split(".")):
        raise LoadError("agent.bad_spec", spec=spec)
    folder = str(Path.cwd())
    sys.path[:0] = [each for each in (folder, also_in) if each and each not in sys.path[:2]]
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise LoadError("agent.no_module", module=module_name, folder=folder) from None
        raise LoadError("agent.import_failed", module=module_name, cause=describe_crash(error)) from None
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        raise LoadError("agent.no_function", file=getattr(module, "__file__", None) or module_name, name=name) from None


def taking_requests(function: Any, spec: str) -> Callable[[Json], Any]:
    """Pass a request's values by name if the function uses the same names, and otherwise by position."""
    try:
        signature = inspect.signature(function)
        named = {p.name for p in signature.parameters.values() if p.kind is not p.POSITIONAL_ONLY}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        extra = ["history"] if "history" in named or takes_any else []
        shapes = [([], ["query", "context", *extra]), (["query", "context"], extra), (["query"], ["context", *extra])]
        positions, keywords = next(shape for shape in shapes if _fits(signature, *shape))
    except (TypeError, ValueError, StopIteration):
        raise LoadError("agent.bad_signature", spec=spec) from None
    return lambda request: function(*map(request.get, positions), **{name: request[name] for name in keywords})


def _fits(signature: inspect.Signature, positions: list[str], keywords: list[str]) -> bool:
    try:
        signature.bind(*positions, **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True
