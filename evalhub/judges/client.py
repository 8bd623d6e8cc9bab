"""One judge model behind one channel, with all of the retrying in one place."""

import random
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import anyio
import httpx2
import openai
from anyio import sleep

from evalhub.core.adapters.reasoning import without_reasoning
from evalhub.core.config.channels import Channel
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.scoring.prompt import Prompt
from evalhub.core.scoring.reply import Attempt, read_marks
from evalhub.core.values import digest, storable
from evalhub.judges import errors
from evalhub.judges.completions import Completion, read_completion
from evalhub.judges.errors import JudgeError

NAMES_A_PARAMETER = re.compile("temperature|response.?format|schema|json.object|structured output", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """Endpoints accept different parameters.

    The first request has all of them, and those that are rejected are dropped.
    """

    output: Literal["json_schema", "json_object", "text"] = "json_schema"
    temperature: bool = True

    @classmethod
    def beside(cls, parameters: Mapping[str, Any]) -> "Dialect":
        """The first dialect to try. It leaves out what the user's own parameters set, since those are never dropped."""
        return cls("text" if "response_format" in parameters else "json_schema", "temperature" not in parameters)

    def parameters(self, prompt: Prompt) -> dict[str, Any]:
        parameters: dict[str, Any] = {"temperature": 0} if self.temperature else {}
        if self.output == "json_schema":
            schema = {"name": "verdict", "strict": True, "schema": prompt.schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.output == "json_object":
            parameters["response_format"] = {"type": "json_object"}
        return parameters

    def plainer(self, complaint: str) -> "Dialect | None":
        """The next dialect to try after status 400. Many endpoints do not name the parameter that they reject."""
        if self.temperature and ("temperature" in complaint.casefold() or self.output == "text"):
            return replace(self, temperature=False)
        if self.output == "text":
            return None
        return replace(self, output="json_object" if self.output == "json_schema" else "text")

    def dropped_from(self, first: "Dialect") -> list[str]:
        dropped = {"temperature": self.temperature != first.temperature, "json_schema": self.output != first.output}
        return [name for name, is_dropped in dropped.items() if is_dropped]


class AdaptiveLimiter:
    """The limit on concurrent calls. A rate limit error halves it, and it then grows by one call at a time."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.slots = anyio.CapacityLimiter(most)
        self.not_before = 0.0
        self.slowed_at = 0.0
        self.successes = 0

    async def wait(self) -> None:
        while anyio.current_time() < self.not_before:
            await anyio.sleep_until(self.not_before)

    def slow_down(self, sent_at: float, wait: float) -> None:
        now = anyio.current_time()
        self.not_before = max(self.not_before, now + wait)
        if sent_at >= self.slowed_at:  # calls that were sent together are rejected together, and count once
            self.slots.total_tokens = max(1, int(self.slots.total_tokens) // 2)
            self.slowed_at, self.successes = now, 0

    def speed_up(self) -> None:
        self.successes += 1
        if self.slots.total_tokens < self.most and self.successes >= 4 * self.slots.total_tokens:
            self.slots.total_tokens += 1
            self.successes = 0


ERRORS_IN_A_ROW = 5
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30  # seconds

# What each judge was last seen to accept, for the life of the process.
_dialects: dict[str, Dialect] = {}


class JudgeClient:
    def __init__(self, channel: Channel, model: str, config: Config, dialect: Dialect | None = None) -> None:
        self.channel, self.model, self.settings = channel, model, config.channel
        self.parameters = config.models.parameters_of(model)
        self.first_dialect = dialect or Dialect.beside(self.parameters)
        self.limiter = AdaptiveLimiter(config.evaluation.concurrency)
        self.down: Message | None = None  # set when further calls would clearly fail too
        self.errors_in_a_row = 0
        self.failures: list[Message] = []  # one for each answer that got no marks
        self.scored = 0
        options = channel.client_options(openai.DefaultAsyncHttpx2Client)
        self.sdk = openai.AsyncOpenAI(**options, max_retries=0, timeout=None)

    @property
    def identity(self) -> list[object]:
        """All that decides its reply to a prompt."""
        return [self.channel.base_url, self.model, *([self.parameters] if self.parameters else [])]

    @property
    def silence(self) -> Message | None:
        """The reason, if the judge has failed on several answers and scored none."""
        return self.failures[-1] if len(self.failures) >= ERRORS_IN_A_ROW and not self.scored else None

    async def ask(self, prompt: Prompt) -> list[Attempt]:
        attempts, scored_before = [], self.scored
        tries: Counter[bool] = Counter()  # rate limits are counted separately from other errors
        while True:
            attempt, fault = await self.attempt(prompt)
            attempts.append(attempt)
            if fault is None or self.down:
                break
            retries = tries[fault.rate_limit]
            if retries >= (self.settings.max_retries if fault.retries is None else fault.retries):
                break
            tries[fault.rate_limit] += 1
            backoff = min(FIRST_BACKOFF * 2**retries, LONGEST_BACKOFF) * random.uniform(1, 1.25)
            await sleep(max(backoff, fault.wait))

        self.failures += [fault.message] if fault else []
        self.scored += fault is None
        self.errors_in_a_row = self.errors_in_a_row + 1 if fault and fault.of_channel else 0
        nothing_gets_through = fault and fault.rate_limit and self.scored == scored_before
        if fault and (fault.fatal or nothing_gets_through or self.errors_in_a_row >= ERRORS_IN_A_ROW):
            self.down = self.down or fault.message
        return attempts

    async def attempt(self, prompt: Prompt) -> tuple[Attempt, JudgeError | None]:
        """One call, with its reply read as marks if the prompt asks for some."""
        async with self.limiter.slots:
            await self.limiter.wait()
            sent_at = anyio.current_time()
            try:
                # The client's timeout is for each read, so it does not stop a very slow reply.
                with anyio.fail_after(self.settings.timeout):
                    body, outcome, dialect = await self._negotiate(prompt)
            except TimeoutError:
                fault = JudgeError(message("judge.timed_out", seconds=self.settings.timeout))
                return Attempt(error=fault.message, billed=True), fault
            except openai.APIConnectionError:
                fault = errors.of_connection(self.channel)
                return Attempt(error=fault.message), fault

        if isinstance(outcome, JudgeError):
            if outcome.rate_limit:
                self.limiter.slow_down(sent_at, outcome.wait)
            return Attempt(raw=storable(body), error=outcome.message), outcome
        self.limiter.speed_up()
        attempt = Attempt(
            raw=outcome.text or storable(body),
            served_model=outcome.model,
            usage=outcome.usage,
            latency_ms=(anyio.current_time() - sent_at) * 1000,
            billed=True,
            dropped=dialect.dropped_from(self.first_dialect),
        )
        return _marked(attempt, outcome, prompt)

    async def _negotiate(self, prompt: Prompt) -> tuple[str, Completion | JudgeError, Dialect]:
        """Retries with fewer parameters, for as long as the endpoint may be rejecting one."""
        key = digest([self.identity, repr(self.first_dialect)])
        proven = _dialects.get(key)
        dialect = proven or self.first_dialect
        while True:
            response = await self._post(prompt, dialect)
            body = self.channel.redacted(response.text)
            if response.is_success and (completion := read_completion(body)):
                _dialects[key] = dialect
                return body, completion, dialect
            fault = errors.of_response(response, self.channel, self.model)
            in_doubt = fault.bad_request and (not proven or NAMES_A_PARAMETER.search(body))
            if not (in_doubt and (plainer := dialect.plainer(body))):
                return body, fault, dialect
            dialect = plainer

    async def _post(self, prompt: Prompt, dialect: Dialect) -> httpx2.Response:
        messages = [
            {"role": "system", "content": prompt.system},
            *prompt.earlier,
            {"role": "user", "content": prompt.document},
        ]
        body = {"model": self.model, "messages": messages, **dialect.parameters(prompt), **self.parameters}
        try:
            return await self.sdk.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response


def _marked(attempt: Attempt, completion: Completion, prompt: Prompt) -> tuple[Attempt, JudgeError | None]:
    if problem := completion.problem(prompt):
        fault = JudgeError(problem, retries=0)
    elif not (prompt.schema or without_reasoning(completion.text).strip()):
        fault = JudgeError(message("agent.no_text"))
    else:
        try:
            return attempt.model_copy(update={"marks": read_marks(completion.text, prompt)}), None
        except UserError as error:
            fault = (
                JudgeError(message("judge.out_of_tokens"), retries=0)
                if completion.ran_out
                else JudgeError(error.message)
            )
    return attempt.model_copy(update={"error": fault.message}), fault
