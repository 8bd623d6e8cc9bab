"""Each vendor's messages, read into the one normal form. Files, OTLP and the SDK all read through here.

An adapter is a function from one JSON object, a `Node`, to events. The node accounts for the keys that it leaves.
To add a vendor, write one module and add it to `ADAPTERS`.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import Any

from evalhub.core.adapters import anthropic, bedrock, gemini, langchain, openai_chat, openai_responses, plain, vercel
from evalhub.core.adapters.conversation import Conversation, as_transcript, conversation
from evalhub.core.adapters.events import Boundary, Call, Event, Reply, Role, Text
from evalhub.core.adapters.nodes import Adapter, Node, Parser, decoded
from evalhub.core.adapters.openai_chat import write_messages
from evalhub.core.adapters.results import outcome
from evalhub.core.messages import UserError
from evalhub.core.records.entries import Entry, ToolCall
from evalhub.core.tables import cells

# The first that knows an object reads it. OpenAI chat comes last, because it takes anything that has a role.
ADAPTERS: tuple[Adapter, ...] = (
    langchain.read,
    vercel.read,
    anthropic.read,
    openai_responses.read,
    bedrock.read,
    gemini.read,
    openai_chat.read,
)

__all__ = [
    "ADAPTERS",
    "Adapter",
    "Conversation",
    "Node",
    "as_transcript",
    "conversation",
    "is_conversation",
    "outcome",
    "read_calls",
    "read_events",
    "read_messages",
    "read_system",
    "without_batches",
    "write_messages",
]


def read_events(
    data: Any,
    column: str = "messages",
    zone: tzinfo = UTC,
    *,
    role: Role = "user",
    adapters: Sequence[Adapter] = ADAPTERS,
) -> list[Event]:
    """From a list of messages, one message, or a whole request or response, as data or as JSON text.

    `role` speaks for a part that stands outside any message.
    """
    return Parser(adapters, column, zone).messages(cells.structured(decoded(data), column), role)


def read_system(prompt: Any) -> list[Event]:
    return [*Parser(ADAPTERS, "system", UTC).content(prompt, "system"), Boundary()]


def read_calls(calls: Any, column: str, zone: tzinfo = UTC) -> Conversation:
    """From a list of calls, which says nothing of the messages that asked for them."""
    if (simple := plain.simple_calls(calls)) is not None:
        return Conversation([*simple], [Call(call, finished=True) for call in simple], [], [])
    events = plain.read_calls(Parser(ADAPTERS, column, zone), calls)
    return conversation([replace(event, finished=True) if isinstance(event, Call) else event for event in events])


def read_messages(messages: Any, column: str = "messages", zone: tzinfo = UTC) -> list[Entry]:
    """The turns that came before a question. No rule asks how their calls were batched."""
    return without_batches(conversation(read_events(messages, column, zone)).entries)


def without_batches(entries: list[Entry]) -> list[Entry]:
    return [
        entry.model_copy(update={"batch": None}) if isinstance(entry, ToolCall) and entry.batch else entry
        for entry in entries
    ]


def is_conversation(value: Any) -> bool:
    """Whether an `input` or `output` holds messages, rather than the user's own data."""
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, dict) and _is_message(item) for item in items)


def _is_message(item: Any) -> bool:
    match item:
        case {"role": _, "content": _} if isinstance(item["role"], str) and item["role"].lower() in openai_chat.ROLES:
            return True
        case {"messages": list(messages)}:
            return is_conversation(messages) or any(isinstance(pair, list) and len(pair) == 2 for pair in messages)
    try:
        events = Parser(ADAPTERS, "", UTC).recognise(item, "assistant") or []
    except UserError:
        return False
    is_a_step = any(isinstance(event, Reply) or (isinstance(event, Call) and event.id) for event in events)
    is_spoken = any(isinstance(event, Call) or (isinstance(event, Text) and event.text) for event in events)
    return is_a_step or (is_spoken and (Boundary() in events or item.get("type") in ("function_call", "tool_use")))
