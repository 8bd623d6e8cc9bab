"""A single call to a model, outside any run."""

import anyio

from evalhub.core.config.channels import Channel, channel_named
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.prompt import Prompt, build_prompt
from evalhub.core.scoring.reply import Attempt

CASE = CaseRecord(case_id="checkup", input="How many days are there in a week?", expected_answer_points=["Seven."])
TRACE = TraceRecord(transcript=[Turn(role="assistant", text="Seven.", step=1)])


def try_judge(model: str, channel: str, config: Config, saved: Channel | None) -> Attempt:
    """One small question, put the way a run would put it."""
    for_all = config.model_copy(
        update={"dimensions": [d.model_copy(update={"category": ""}) for d in config.dimensions]}
    )
    return call_once(model, channel, config, build_prompt(CASE, TRACE, for_all), saved)


def call_once(model: str, channel: str, config: Config, prompt: Prompt, saved: Channel | None) -> Attempt:
    from evalhub.judges.client import JudgeClient  # openai is slow to load

    async def ask() -> Attempt:
        client = JudgeClient(channel_named(channel, saved=saved), model, config)
        async with client.sdk:
            attempt, _ = await client.attempt(prompt)
        return attempt

    try:
        return anyio.run(ask)
    except UserError as error:
        return Attempt(error=error.message)
