from evalhub.models import (
    alerts,  # noqa: F401
    drift,  # noqa: F401
    judges,  # noqa: F401
    operations,  # noqa: F401
    schedules,  # noqa: F401
    spans,  # noqa: F401
)
from evalhub.models.audit_log import CaseChange, Change
from evalhub.models.cases import Case, CaseSource, CaseTag, CaseVersion, Suite
from evalhub.models.failures import FailureComment, FailureType
from evalhub.models.projects import ApiKey, Invitation, Membership, Project, Role, User
from evalhub.models.results import JudgeCall, Result
from evalhub.models.runs import Rubric, Run, RunSummary, SavedFigures, Scorecard
from evalhub.models.traces import Trace

__all__ = [
    "ApiKey",
    "Case",
    "CaseChange",
    "CaseSource",
    "CaseTag",
    "CaseVersion",
    "Change",
    "FailureComment",
    "FailureType",
    "Invitation",
    "JudgeCall",
    "Membership",
    "Project",
    "Result",
    "Role",
    "Rubric",
    "Run",
    "RunSummary",
    "SavedFigures",
    "Scorecard",
    "Suite",
    "Trace",
    "User",
]
