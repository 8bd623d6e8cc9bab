"""Makes `from evalhub import sdk` work where only the recorder is installed.

The recorder's files are in `evalhub_sdk/`. If they were in `evalhub/`, installing the recorder would overwrite files of
a full EvalHub, and removing either package would break the other. A full EvalHub is always used if there is one:
Python prefers its folder to this file, and one that is later on `sys.path` is found below.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

__path__ = [str(Path(__file__).with_name("evalhub_sdk"))]

for _folder in sys.path:
    _spec = PathFinder.find_spec("evalhub", [_folder])
    if _spec and _spec.loader and _spec.origin and _spec.submodule_search_locations:
        sys.modules[__name__] = module_from_spec(_spec)
        _spec.loader.exec_module(sys.modules[__name__])
        break
