"""What a conversation is made of: turns and tool calls."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from evalhub.core.values import Value


class Turn(Value):
    kind: Literal["turn"] = "turn"
    role: Literal["system", "user", "assistant"]
    text: str
    step: int | None = None


class ToolCall(Value):
    kind: Literal["call"] = "call"
    name: str
    arguments: Any = {}  # left as text where the agent wrote invalid JSON
    result: Any = None
    error: str | None = None
    timestamp: datetime | None = None
    ended_at: datetime | None = None
    # Calls with the same number were asked for together, before the model had seen a reply to any of them.
    batch: int | None = Field(None, exclude_if=lambda number: number is None)
    step: int | None = None


Entry = Annotated[Turn | ToolCall, Field(discriminator="kind")]


_UNREAD = "[not read: "


def unread_note(name: str, value: str = "") -> Turn:
    """Stands in a transcript for a key or part that could be a call, an argument or content, and was not understood."""
    return Turn(role="system", text=f"{_UNREAD}{name[:100].replace(']', ')')}] {value}".strip())


def unread_names(entries: list[Entry]) -> list[str]:
    notes = (entry.text for entry in entries if isinstance(entry, Turn) and entry.role == "system")
    return list(dict.fromkeys(note[len(_UNREAD) :].partition("]")[0] for note in notes if note.startswith(_UNREAD)))
