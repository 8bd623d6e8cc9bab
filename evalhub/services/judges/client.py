"""One judge model behind one channel, with all of the retrying in one place."""

import json
import random
from typing import Any

import anyio
import httpx2
import openai

from evalhub.formats.base import storable
from evalhub.formats.config import Config
from evalhub.formats.messages import Message, Refusal, say
from evalhub.formats.usage import usage_in
from evalhub.scoring.prompt import Prompt
from evalhub.scoring.reply import Attempt, read_marks
from evalhub.services.judges import faults
from evalhub.services.judges.channels import Channel
from evalhub.services.judges.dialects import Dialect
from evalhub.services.judges.faults import Fault
from evalhub.services.judges.pace import Pace

FAULTS_IN_A_ROW = 5
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30  # seconds

# What each endpoint and model was last seen to accept, for the life of the process.
_dialects: dict[tuple[str, str], Dialect] = {}


class JudgeClient:
    def __init__(self, channel: Channel, model: str, config: Config) -> None:
        self.channel, self.model, self.settings = channel, model, config.channel
        self.pace = Pace(config.evaluation.concurrency)
        self.down: Message | None = None  # set once it is plain that further calls would fail too
        self.faults_in_a_row = 0
        self.failures: list[Message] = []  # one for each answer that got no marks
        self.has_scored = False
        self.sdk = openai.AsyncOpenAI(
            base_url=channel.base_url, api_key=channel.api_key or "none", max_retries=0, timeout=None
        )

    @property
    def silence(self) -> Message | None:
        """Why it has failed several answers and scored none, if that is so."""
        return self.failures[-1] if len(self.failures) >= FAULTS_IN_A_ROW and not self.has_scored else None

    async def ask(self, prompt: Prompt) -> list[Attempt]:
        attempts, retries = [], 0
        while True:
            # A rate limit is not held against a call while there is still room to slow down.
            can_slow_down = self.pace.slots.total_tokens > 1
            attempt, fault = await self.attempt(prompt)
            attempts.append(attempt)
            if fault is None or not fault.retry or self.down:
                break
            if not (fault.rate_limit and can_slow_down and len(attempts) < 10):
                retries += 1
            if retries > self.settings.max_retries:
                break
            backoff = min(FIRST_BACKOFF * 2 ** max(retries - 1, 0), LONGEST_BACKOFF) * random.uniform(0.75, 1.25)
            await anyio.sleep(max(backoff, fault.wait))

        self.failures += [fault.message] if fault else []
        self.has_scored |= fault is None
        self.faults_in_a_row = self.faults_in_a_row + 1 if fault and fault.of_channel else 0
        if fault and (fault.fatal or self.faults_in_a_row >= FAULTS_IN_A_ROW):
            self.down = fault.message
        return attempts

    async def attempt(self, prompt: Prompt) -> tuple[Attempt, Fault | None]:
        """One call, with its reply read as marks if the prompt asks for some."""
        async with self.pace.slots:
            await self.pace.wait()
            sent_at = anyio.current_time()
            try:
                with anyio.fail_after(self.settings.timeout):  # the SDK's limit is per read, which a drip outlasts
                    response = await self._post(prompt)
            except TimeoutError:
                fault = Fault(say("judge.timed_out", seconds=self.settings.timeout))
                return Attempt(error=fault.message, billed=True), fault
            except openai.APIConnectionError:
                fault = faults.of_connection(self.channel)
                return Attempt(error=fault.message), fault

        if response.is_success:
            self.pace.speed_up()
            attempt = self._read(response.text, prompt, latency_ms=(anyio.current_time() - sent_at) * 1000)
            return attempt, Fault(attempt.error) if attempt.error else None
        fault = faults.of_response(response, self.channel, self.model)
        if fault.rate_limit:
            self.pace.slow_down(sent_at, fault.wait)
        return Attempt(raw=storable(self.channel.redacted(response.text)), error=fault.message), fault

    async def _post(self, prompt: Prompt) -> httpx2.Response:
        key = (self.channel.base_url, self.model)
        dialect = _dialects.get(key, Dialect())
        messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.document}]
        while True:
            body = {"model": self.model, "messages": messages, **dialect.parameters(prompt)}
            try:
                response = await self.sdk.post("/chat/completions", body=body, cast_to=httpx2.Response)
            except openai.APIStatusError as error:
                plainer = dialect.plainer(error.response.text) if error.status_code in {400, 422} else None
                if plainer is None or faults.of_response(error.response, self.channel, self.model).fatal:
                    return error.response
                dialect = plainer
            else:
                _dialects[key] = dialect
                return response

    def _read(self, body: str, prompt: Prompt, latency_ms: float) -> Attempt:
        body = self.channel.redacted(body)
        try:
            completion = storable(json.loads(body))
            content = completion["choices"][0]["message"].get("content")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            error = faults.wrong_path(self.channel) or say("judge.no_choices")
            return Attempt(raw=storable(body), error=error, latency_ms=latency_ms)

        text = _text_of(content)
        attempt = Attempt(
            raw=text or storable(body),
            served_model=str(completion.get("model") or ""),
            usage=usage_in(completion),
            latency_ms=latency_ms,
            billed=True,
        )
        try:
            return attempt.model_copy(update={"marks": read_marks(text, prompt)}) if prompt.dimensions else attempt
        except Refusal as refusal:
            return attempt.model_copy(update={"error": refusal.message})


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""
