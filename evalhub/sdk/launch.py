"""Starts the worker in any interpreter, with or without EvalHub: `python launch.py module:function`.

It adds nothing to `sys.path`, so the agent keeps its own libraries. An agent that imports `evalhub.sdk` gets this copy,
which is the one that the worker records with. An older Python must be able to parse this file, to say that it is old.
"""

import json
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

OLDEST_PYTHON = (3, 10)


def load_evalhub() -> None:
    package = Path(__file__).resolve().parents[1]
    spec = spec_from_file_location("evalhub", package / "__init__.py", submodule_search_locations=[str(package)])
    assert spec is not None
    sys.modules["evalhub"] = module_from_spec(spec)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        error = {"code": "agent.old_python", "params": {"python": sys.executable, "version": sys.version.split()[0]}}
        print(json.dumps({"id": 0, "outcome": {"error": error}}))
        return
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # this folder, whose modules would hide others of the same name
    load_evalhub()
    from evalhub.sdk.worker import Worker

    Worker().serve(*sys.argv[1:])


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # a process that the agent started with multiprocessing
    load_evalhub()
