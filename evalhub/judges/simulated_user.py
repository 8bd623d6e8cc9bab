"""A model that plays the user. It is called, retried, counted and capped as a judge is."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from anyio.from_thread import BlockingPortal, start_blocking_portal

from evalhub.core.adapters.reasoning import without_reasoning
from evalhub.core.config.channels import Channel, channel_named
from evalhub.core.config.settings import Config
from evalhub.core.messages import Message, UserError, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Entry, Turn
from evalhub.core.records.trace import Usage
from evalhub.core.scoring.cost import cost_of, price_of
from evalhub.core.scoring.prompt import Prompt
from evalhub.runner.conversations import STOP, UserReply
from evalhub.sdk.replies import Json

if TYPE_CHECKING:
    from evalhub.judges.client import JudgeClient

TASK = """\
You play a person who is talking to an AI agent. The messages that you receive are the agent's.

<scenario>
{scenario}
</scenario>

Write only this person's next message, in the language of the scenario unless it names another.
Keep it short, as people do in a chat. Give each detail when it is needed, not all at once.
Never invent a fact that the scenario lacks: say that you do not know it.
Never quote the scenario, and never do the agent's work for it.
When the person has what they came for, or it is clear that they will not get it, reply with {stop} alone.
Do not stop while the agent waits for an answer, or has yet to do what you agreed to."""
OPENING = "(The conversation begins.)"  # many endpoints require the first message to be the user's
SILENCE = "(The agent sent no message.)"


class SimulatedUser:
    def __init__(self, client: "JudgeClient", portal: BlockingPortal, config: Config, paid: Iterable[Usage]) -> None:
        self.client, self.portal, self.config, self.model = client, portal, config, client.model
        self.spent = sum(cost_of(self.model, usage, config) or 0 for usage in paid)
        self.is_uncounted = False

    @property
    def exhausted(self) -> Message | None:
        cap, currency = self.config.cost.cap_per_run, self.config.cost.currency
        if cap is not None and self.is_uncounted:
            return message("run.cap_needs_tokens", model=self.model)
        if cap is not None and self.spent >= cap:
            return message("user.cap_reached", spent=round(self.spent, 4), cap=cap, currency=currency)
        return None

    def reply(self, scenario: str, conversation: Sequence[Entry]) -> UserReply:
        return self.portal.call(self._ask, user_prompt(scenario, conversation))

    async def _ask(self, prompt: Prompt) -> UserReply:
        if self.client.down:
            return UserReply(error=self.client.down)
        attempts = await self.client.ask(prompt)
        calls, last = [attempt.usage for attempt in attempts if attempt.billed], attempts[-1]
        self.spent += sum(cost_of(self.model, usage, self.config) or 0 for usage in calls)
        if last.error:
            return UserReply(calls=calls, error=last.error)
        self.is_uncounted |= cost_of(self.model, last.usage, self.config) is None
        return UserReply(without_reasoning(last.raw).strip(), calls)


def user_prompt(scenario: str, conversation: Sequence[Entry]) -> Prompt:
    """The roles are swapped. Like a real user, the model sees neither tool calls nor the agent's system prompt."""
    heard: list[list[str]] = [[]]  # what the agent said before each of the user's messages, and after the last
    said: list[str] = []
    for turn in (entry for entry in conversation if isinstance(entry, Turn)):
        if turn.role == "assistant":
            heard[-1].append(turn.text)
        elif turn.role == "user":
            said.append(turn.text)
            heard.append([])
    *answers, last = ["\n\n".join(texts) or (SILENCE if place else OPENING) for place, texts in enumerate(heard)]
    earlier = tuple(
        {"role": role, "content": text}
        for answer, words in zip(answers, said, strict=True)
        for role, text in [("user", answer), ("assistant", words)]
    )
    return Prompt(TASK.format(scenario=scenario, stop=STOP), last, {}, earlier=earlier)


@contextmanager
def simulated_user(
    cases: Iterable[CaseRecord],
    config: Config,
    earlier_rows: Iterable[Json] = (),
    env: Mapping[str, str] = os.environ,
    *,
    saved: Channel | None = None,
) -> Iterator[SimulatedUser | None]:
    """None if no case needs one. Settings are checked here, before an agent is called and paid for."""
    if not (case := next((case for case in cases if case.user_scenario), None)):
        yield None
        return
    if not (model := config.models.simulated_user):
        raise UserError("user.no_model", case_id=case.case_id)
    if config.cost.cap_per_run and price_of(model, config) is None:
        raise UserError("run.cap_needs_price", model=model)
    from evalhub.judges.client import Dialect, JudgeClient  # openai is slow to load

    # At the model's own temperature, so that the trials of a case differ as users do.
    client = JudgeClient(channel_named("", env, saved=saved), model, config, Dialect("text", temperature=False))
    paid = (Usage(**call) for row in earlier_rows for call in row.get("simulated_user", {}).get("calls", []))
    with start_blocking_portal() as portal:
        try:
            yield SimulatedUser(client, portal, config, paid)
        finally:
            portal.call(client.sdk.close)
