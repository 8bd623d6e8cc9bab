"""How drift's sentences write a day and the size of a change."""

from evalhub.models import Project, Run
from evalhub.monitoring.drift.readings import PASS_RATE


def day_of(run: Run, project: Project) -> str:
    return run.created_at.astimezone(project.config.zone).date().isoformat()


def size_of(change: float, measure: str) -> str:
    """A pass rate moves in points, and a score on its own scale. A small change gets one more digit."""
    size, digits = (100 * abs(change), 0) if measure == PASS_RATE else (abs(change), 2)
    return f"{size:.{digits + (abs(change) < 0.02)}f}"
