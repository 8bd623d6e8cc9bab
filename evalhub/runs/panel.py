"""The judges of one run. Runs on an event loop and never touches the database."""

import random
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import anyio

from evalhub.core.config.channels import Channel, channel_named
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.failure_checks import FailureCheck
from evalhub.core.scoring.judging import JudgeRole
from evalhub.core.scoring.prompt import Prompt, build_prompt
from evalhub.core.scoring.reply import Attempt
from evalhub.core.scoring.scorers import ScorerOutputs
from evalhub.core.scoring.verdict import Outcome, evaluate
from evalhub.core.values import digest
from evalhub.judges.completions import cut_in
from evalhub.runs.costs import SpendingCap

if TYPE_CHECKING:
    from evalhub.judges.client import JudgeClient


@dataclass
class FailureCall:
    check: FailureCheck
    prompt: Prompt
    cache_key: str
    attempts: list[Attempt] = field(default_factory=list)


@dataclass
class Job:
    result_id: int
    case: CaseRecord
    trace: TraceRecord
    prompt: Prompt | None
    cache_keys: dict[JudgeRole, str]  # a digest of what each judge would be asked
    failure_calls: list[FailureCall] = field(default_factory=list)
    scorers: ScorerOutputs = field(default_factory=dict)
    answered: dict[str, Attempt] = field(default_factory=dict)  # by digest, from earlier runs
    stored: Attempt | None = None  # the primary's reply in this run, where only the arbiter is asked again

    @property
    def asks_a_judge(self) -> bool:
        return bool(self.prompt or self.failure_calls)

    @property
    def all_cache_keys(self) -> list[str]:
        return [*self.cache_keys.values(), *(call.cache_key for call in self.failure_calls)]


def judges_of(config: Config, saved: Channel | None) -> dict[JudgeRole, "JudgeClient"]:
    models = config.models
    if not models.primary_judge:
        return {}
    from evalhub.judges.client import JudgeClient  # a rules-only run need not load openai

    primary = JudgeClient(channel_named(saved=saved), models.primary_judge, config)
    judges: dict[JudgeRole, JudgeClient] = {"primary": primary}
    if models.arbiter_judge:
        arbiter = JudgeClient(channel_named(models.arbiter_channel, saved=saved), models.arbiter_judge, config)
        judges["arbiter"] = judges["audit"] = arbiter
    return judges


class Panel:
    def __init__(self, config: Config, spending_cap: SpendingCap, saved: Channel | None) -> None:
        self.config, self.spending_cap = config, spending_cap
        self.judges = judges_of(config, saved)
        # Held for a whole result, so that an arbiter never queues behind new work and a crash wastes little.
        self.slots = anyio.Semaphore(config.evaluation.concurrency)
        self.closed = False

    @property
    def down(self) -> Message | None:
        """Only the primary stops a run. Without the arbiter, its score stands."""
        return self.judges["primary"].down if self.judges else None

    @property
    def silence(self) -> Message | None:
        return self.judges["primary"].silence if self.judges else None

    def prepare(self, result_id: int, case: CaseRecord, trace: TraceRecord, *, for_judges: bool) -> Job:
        if not (self.judges and for_judges) or ERASED in (case.input, trace.input):
            return Job(result_id, case, trace, None, {})
        prompt = build_prompt(case, trace, self.config)
        return Job(result_id, case, trace, prompt, self._cache_keys(prompt))

    def add_failure_checks(self, job: Job, checks: list[FailureCheck]) -> None:
        if self.judges and not job.trace.error and ERASED not in (job.case.input, job.trace.input):
            prompts = [(check, check.prompt(job.case, job.trace, self.config)) for check in checks]
            job.failure_calls = [
                FailureCall(check, asked, self._cache_keys(asked)["primary"]) for check, asked in prompts
            ]

    async def score(self, job: Job) -> Outcome | None:
        """None leaves the result to a later attempt at the run."""
        async with self.slots:
            if self.closed or self.down or self.spending_cap.exhausted:
                return None
            ask = partial(self._ask, job, job.prompt) if job.prompt else None
            audit = random.random() < self.config.evaluation.audit_rate
            outcome = await evaluate(job.case, job.trace, self.config, ask, audit=audit, scorers=job.scorers)
            for call in job.failure_calls:
                call.attempts = await self._reuse_or_ask(job, call.prompt, "primary", call.cache_key)
            return outcome

    async def aclose(self) -> None:
        for judge in self.judges.values():
            await judge.sdk.close()

    def _cache_keys(self, prompt: Prompt) -> dict[JudgeRole, str]:
        asked = digest([prompt.system, prompt.document])
        return {role: digest([*judge.identity, role == "primary", asked]) for role, judge in self.judges.items()}

    async def _ask(self, job: Job, prompt: Prompt, role: JudgeRole) -> list[Attempt]:
        if role == "primary" and job.stored:
            return [job.stored]
        return await self._reuse_or_ask(job, prompt, role, job.cache_keys[role])

    async def _reuse_or_ask(self, job: Job, prompt: Prompt, role: JudgeRole, cache_key: str) -> list[Attempt]:
        earlier = job.answered.get(cache_key)
        if earlier and not cut_in(prompt, earlier.usage):  # which earlier releases did not notice
            return [earlier.model_copy(update={"reused": True, "billed": False})]
        attempts = await self.judges[role].ask(prompt)
        self.spending_cap.charge(self.judges[role].model, attempts)
        return attempts
