"""What every adapter turns its vendor's messages into: a flat list of events, with replies not yet paired to calls."""

from dataclasses import dataclass
from typing import Any, Literal

from evalhub.core.records.entries import ToolCall

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True, slots=True)
class Text:
    role: Role
    text: str
    is_placeholder: bool = False  # such as [image]


@dataclass(frozen=True, slots=True)
class Call:
    call: ToolCall
    id: str = ""
    finished: bool = False  # the provider ran it, so the model had the reply before it went on
    resumes: str = ""  # the id under which the same call waited for approval


@dataclass(frozen=True, slots=True)
class Reply:
    id: str = ""
    name: str = ""
    result: Any = None
    error: str | None = None
    partial: bool = False  # more follows


@dataclass(frozen=True, slots=True)
class Boundary:
    """One message ends here."""


@dataclass(frozen=True, slots=True)
class Unread:
    """Could be a call, an argument or content, and was not understood."""

    name: str
    value: Any


@dataclass(frozen=True, slots=True)
class Extra:
    """Harmless, unless it holds a call that the conversation shows nowhere else."""

    name: str
    value: Any


Event = Text | Call | Reply | Boundary | Unread | Extra


def omitted(kind: str) -> list[Event]:
    """Reasoning and the like was not said to the user, so it is marked but can never be the answer."""
    return [Text("system", f"[{kind}]", is_placeholder=True)]
