"""A run's report. Saved as JSON, it holds all that a baseline needs for the gate and the diff."""

from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict

from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.case import Risk
from evalhub.core.values import Value

Verdict = Literal["pass", "fail", "unscored", "missing"]
Interval = tuple[float, float]

LEAST_SCORED = 0.9  # below this share, the results left out could hide a fall
MOST_LISTED = 20  # results of each verdict in a short report


class CaseNotes(Value):
    """The ids of the cases that the reader of a run should know about, as they were when it started."""

    model_config = ConfigDict(extra="ignore")  # a later release may have saved more in a report

    kept_edits: list[str] = []  # edited in the browser and scored as edited, while the run's file has the old values
    not_current: list[str] = []  # scored in another version than their current one
    retired: list[str] = []

    @property
    def messages(self) -> list[Message]:
        named = {"run.kept_edits": self.kept_edits, "run.not_current": self.not_current, "run.retired": self.retired}
        return [message(code, n=len(ids), cases=some_of(ids, 20)) for code, ids in named.items() if ids]


def too_few_scored(scored: int, total: int) -> bool:
    return scored < LEAST_SCORED * total


class Reported(Value):
    model_config = ConfigDict(extra="ignore")  # a later release may have saved more


class ReportedCheck(Reported):
    rule: str
    type: str
    passed: bool
    required: bool = True
    reason: str
    step: int | None = None


class ReportedCall(Reported):
    step: int | None = None
    name: str
    arguments: Any = None
    error: str | None = None


class ReportedResult(Reported):
    case_id: str
    trial: int = 1
    trace_id: str | None = None
    verdict: Verdict
    score: float | None = None
    judge_score: float | None = None
    dimensions: dict[str, float] | None = None
    scores: dict[str, bool | float] = {}  # the named scores that are known
    points: dict[str, bool] = {}  # each expected point that a checklist judged, and whether the answer made it
    disputed: bool = False
    arbitrated: bool = False
    checks: list[ReportedCheck] = []
    reasons: list[str] = []  # why it did not pass
    floor_breach: bool = False
    agent_error: bool = False
    judge_failed: bool = False  # it has a verdict only if it broke a rule, and then a score from the rules alone
    case_version: str  # the digest of the case's content, equal across stores
    category: str = ""
    risk_level: Risk | None = None
    known_failure: bool = False
    model: str | None = None
    intent: str | None = None
    tool_calls: list[ReportedCall] | None = None  # None where the trace recorded none, or is missing
    tokens: int | None = None
    latency_ms: float | None = None

    @property
    def call_count(self) -> int | None:
        return None if self.tool_calls is None else len(self.tool_calls)


class Figure(Reported):
    value: float
    ci: Interval | None
    n: int


class ScoreFigure(Reported):
    mean: float
    ci: Interval | None
    n: int


class FailureCount(Reported):
    """The results that failed one rule in the same way."""

    rule: str
    kind: str
    tool: str
    argument: str
    count: int


class Summary(Reported):
    total: int = 0
    passed: int = 0
    failed: int = 0
    unscored: int = 0
    missing: int = 0
    arbitrated: int = 0
    not_arbitrated: int = 0  # the arbiter was needed and its call failed
    disputed: int = 0
    pass_rate: float | None = None
    pass_rate_ci: Interval | None = None
    score: float | None = None
    score_ci: Interval | None = None
    pass_hat_k: dict[str, float | None] = {}
    pass_hat_k_n: dict[str, int] = {}  # the cases that have k scored trials
    flaky: list[str] = []  # cases that pass in one trial and fail in another
    dimensions: dict[str, Figure] = {}
    scores: dict[str, ScoreFigure] = {}  # each over the results that have it, whatever their verdict
    failures: list[FailureCount] = []  # largest first
    violations: Figure | None = None  # the share that broke a rule, of the results to which one applied
    latency_ms: Figure | None = None
    tokens: Figure | None = None

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def is_thin(self) -> bool:
        return not self.scored or too_few_scored(self.scored, self.total)

    @property
    def reliability(self) -> list[tuple[str, float | None, int]]:
        """Each k, with its pass^k and n."""
        return [(k, rate, self.pass_hat_k_n.get(k, 0)) for k, rate in self.pass_hat_k.items()]


class ReportHead(Reported):
    """All of a report but its results."""

    run: str
    status: str = "finished"
    status_reason: str | None = None
    suite: str | None = None
    branch: str | None = None
    created_at: datetime | None = None
    partial: bool = False  # it rescored only some results of another run, which are no random sample
    scorecard: str  # a digest: runs compare only under the same one
    summary: Summary
    idle_rules: list[str] = []  # configured, and applied to no result
    case_notes: CaseNotes = CaseNotes()
    own_settings: list[str] = []  # the keys at which its settings differed from the project's
    reused_replies: int = 0  # of judges, from earlier runs


class Report(ReportHead):
    results: list[ReportedResult]


class ShortReport(Report):
    """Its results are only the first few that failed, are unscored or are missing."""

    several_trials: bool
