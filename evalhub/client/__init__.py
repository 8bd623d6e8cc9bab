"""EvalHub from Python: ``evaluate`` runs an agent and scores it, and ``load`` opens a stored run."""

from evalhub.client.evaluation import evaluate
from evalhub.client.reports import GateResult, RunReport, load

__all__ = ["GateResult", "RunReport", "evaluate", "load"]
