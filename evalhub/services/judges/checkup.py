"""Putting one small question to a judge, the way a run would."""

import anyio

from evalhub.formats.config import Config
from evalhub.formats.messages import Refusal
from evalhub.formats.records import CaseRecord, TraceRecord, Turn
from evalhub.scoring.prompt import build_prompt
from evalhub.scoring.reply import Attempt
from evalhub.services.judges.channels import channel_named
from evalhub.services.judges.client import JudgeClient

CASE = CaseRecord(case_id="checkup", input="How many days are there in a week?")
TRACE = TraceRecord(transcript=[Turn(role="assistant", text="Seven.", step=1)])


def try_judge(model: str, channel: str, config: Config) -> Attempt:
    async def ask() -> Attempt:
        client = JudgeClient(channel_named(channel), model, config)
        async with client.sdk:
            attempt, _ = await client.attempt(build_prompt(CASE, TRACE, config))
        return attempt

    try:
        return anyio.run(ask)
    except Refusal as refusal:
        return Attempt(error=refusal.message)
