"""Record what an agent does: a `task` around each request, `tool` on each tool and `record` on each model client.

This package runs inside the agent, on Python 3.10 or later. It imports only itself and the standard library.
"""

from evalhub.sdk.clients import record
from evalhub.sdk.delivery import configure, flush
from evalhub.sdk.scope import carry
from evalhub.sdk.tasks import retrieved, score, task
from evalhub.sdk.tools import tool
from evalhub.sdk.trace import Trace

__all__ = ["Trace", "carry", "configure", "flush", "record", "retrieved", "score", "task", "tool"]
