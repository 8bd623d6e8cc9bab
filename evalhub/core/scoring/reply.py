"""Reading a judge's reply. Anything short of one level for every dimension is a failed call, never a score."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from evalhub.core.messages import Message, UserError
from evalhub.core.records.scales.base import Scale
from evalhub.core.records.trace import Usage
from evalhub.core.scoring.prompt import Prompt
from evalhub.core.values import Value, storable

OBJECT_START = re.compile(r'\{\s*"')
MOST_OBJECTS = 500  # each failed start costs a pass over the text
DECODER = json.JSONDecoder(strict=False)  # models put raw newlines in strings
WINNERS = ("A", "B", "tie")  # of two answers; a mark's level is the place in this list, from 1


class Mark(Value):
    dimension: str  # the key of the question: for a checklist, of one point
    level: int
    reason: str = ""


class Attempt(Value):
    """One call to a judge, with marks or with an error."""

    raw: str = ""
    served_model: str = ""
    marks: list[Mark] = []
    error: Message | None = None
    usage: Usage = Usage()
    latency_ms: float | None = None
    billed: bool = False  # a call that the endpoint rejects costs nothing
    reused: bool = False  # the same question was paid for in an earlier run
    dropped: list[str] = []  # parameters that the endpoint rejected, and was asked without

    @property
    def levels(self) -> dict[str, float]:
        return {mark.dimension: mark.level for mark in self.marks}


def read_marks(reply: str, prompt: Prompt) -> list[Mark]:
    keys = ["winner"] if prompt.asks_winner else list(prompt.dimensions)
    if not keys:
        return []
    offered = list(objects_in(_without_thinking(reply), keys))
    if not offered:
        raise UserError("judge.no_verdict")
    planted = [verdict for text in prompt.quotable for verdict in objects_in(text, keys)]
    own = [verdict for verdict in offered if verdict not in planted]
    if not own:
        raise UserError("judge.copied_verdict")

    readings, problems = [], []
    for verdict in own:
        try:
            marks = [mark for each in prompt.dimensions.items() for mark in _marks(verdict, *each)]
            readings.append([_winner(verdict)] if prompt.asks_winner else marks)
        except UserError as problem:
            problems.append(problem)
    if not readings:
        raise problems[-1]
    if len({tuple(mark.level for mark in marks) for marks in readings}) > 1:
        raise UserError("judge.several_verdicts")
    return readings[-1]


def _without_thinking(reply: str) -> str:
    if reply.lstrip().startswith(("{", "```")):  # here a tag can only be part of a reason
        return reply
    _, closed, answer = reply.partition("</think>")
    if closed:
        return answer
    return "" if reply.lstrip().startswith("<think>") else reply


def objects_in(text: str, keys: Iterable[str]) -> Iterator[dict[str, Any]]:
    """The JSON objects in the text that have one of these keys, with all their keys in lower case."""
    names = {key.casefold() for key in keys}
    end = 0
    for start in islice(OBJECT_START.finditer(text), MOST_OBJECTS):
        if start.start() < end:
            continue
        try:
            found, stop = DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        fields = {key.strip().casefold(): value for key, value in found.items()}
        if names & fields.keys():
            end = stop
            yield fields


def _marks(verdict: dict[str, Any], dimension: str, scale: Scale) -> list[Mark]:
    read = scale.read_reply(verdict.get(dimension.casefold()), dimension)
    return [Mark(dimension=key, level=level, reason=reason) for key, (level, reason) in read.items()]


def _winner(verdict: dict[str, Any]) -> Mark:
    named = re.sub(r"^answer[ _]", "", str(verdict["winner"]).strip().casefold())
    for level, winner in enumerate(WINNERS, 1):
        if named == winner.casefold():
            return Mark(dimension="winner", level=level, reason=storable(str(verdict.get("reason") or "")))
    raise UserError("pairs.bad_winner", winner=storable(str(verdict["winner"])[:40]))
