import re
from collections import defaultdict, deque
from collections.abc import Iterable
from datetime import UTC, tzinfo
from itertools import count, groupby
from typing import Any, Literal

from evalhub.formats import cells
from evalhub.formats.conversations.calls import first_of, outcome, read_call
from evalhub.formats.conversations.content import content_text, reply_value
from evalhub.formats.jsontext import as_text
from evalhub.formats.messages import Refusal
from evalhub.formats.records import Entry, ToolCall, Turn

Speaker = Literal["system", "user", "assistant"]

_ROLES: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
UNPAIRED_REPLY, UNREAD_CALL = "[tool result]", "[unread tool call]"
_ABOUT_TOOLS = re.compile(r"tool.?(call|use|result|invocation)|function.?(call|response)|^tool-", re.IGNORECASE)
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")


def read_messages(messages: Any, column: str = "messages", zone: tzinfo = UTC, system: Any = None) -> list[Entry]:
    """Entries without step numbers, from a list of messages or its JSON text."""
    data = cells.structured(messages, column)
    if isinstance(data, dict) and "messages" in data:  # a whole request
        data, system = data["messages"], data.get("system", system)
    reader = _Reader(column, zone)
    reader.add_turn("system", content_text(system))
    for message in cells.items(data, column) or []:
        reader.add_message(message)
    return reader.finished()


def is_conversation(value: Any) -> bool:
    """Whether an `input` or `output` holds messages, as in the Responses API, rather than the user's own data."""
    return isinstance(value, list) and any(
        isinstance(item, dict)
        and ({"role", "content"} <= item.keys() or item.get("type") in ("function_call", "custom_tool_call"))
        for item in value
    )


def shows_every_call(entries: list[Entry]) -> bool:
    """Not if a tool replied to no call, or a call came in a form that is not read here."""
    notes = (entry.text for entry in entries if isinstance(entry, Turn) and entry.role == "system")
    return bool(entries) and not any(note.startswith((UNPAIRED_REPLY, UNREAD_CALL)) for note in notes)


def numbered(entries: Iterable[Entry]) -> list[Entry]:
    """Number what the agent did, its turns and calls, from 1."""
    steps = count(1)
    return [
        entry.model_copy(update={"step": next(steps)})
        if isinstance(entry, ToolCall) or entry.role == "assistant"
        else entry
        for entry in entries
    ]


def _kind(item: Any) -> str:
    return as_text(item.get("type")) if isinstance(item, dict) else ""


def _is_call(item: Any) -> bool:
    return _kind(item).endswith(("tool_use", "_call"))


def _is_reply(item: Any) -> bool:
    return _kind(item).endswith(("tool_result", "_call_output"))


def _is_foreign_call(item: Any) -> bool:
    """As other vendors and frameworks write one, such as ``toolUse`` or ``additional_kwargs.tool_calls``."""
    if not isinstance(item, dict):
        return False
    inner = item.get("additional_kwargs")
    fields = item | inner if isinstance(inner, dict) else item
    names = [_kind(item), *(name for name, value in fields.items() if value and isinstance(value, dict | list))]
    return any(map(_ABOUT_TOOLS.search, names))


def _is_spoken(part: Any) -> bool:
    return not (_is_call(part) or _is_reply(part) or _kind(part) in _THOUGHTS or _is_foreign_call(part))


class _Reader:
    def __init__(self, column: str, zone: tzinfo) -> None:
        self.column, self.zone = column, zone
        self.entries: list[Entry] = []
        self.waiting: dict[int, list[Any]] = {}  # by position: calls with no final reply, and what came so far
        self.replies: dict[int, tuple[dict[str, Any], list[Any]]] = {}
        self.by_key: defaultdict[tuple[str, str], deque[int]] = defaultdict(deque)
        self.batch: set[tuple[str, str]] = set()  # the keys used since the user or a tool last spoke

    def add_message(self, message: Any) -> None:
        if not isinstance(message, dict) or not (message.get("role") or message.get("type")):
            raise Refusal("conversation.not_a_message", column=self.column, value=cells.excerpt(message))
        role = as_text(message.get("role") or message["type"]).strip().lower()
        if role in ("tool", "function") or _is_reply(message):
            self.add_reply(message)
        elif role in _ROLES:
            self.add_speech(_ROLES[role], message)
        elif message.get("role"):
            raise Refusal("conversation.unknown_role", column=self.column, role=cells.excerpt(role))
        elif _is_call(message):
            self.add_call(message)
        else:
            self.add_aside(message)

    def add_speech(self, role: Speaker, message: dict[str, Any]) -> None:
        content = first_of(message, "content", "text", "parts", "refusal")
        if content is None and message.get("audio"):
            content = {"type": "audio"}
        if isinstance(content, list):
            self.add_parts(role, content)
        else:
            self.add_turn(role, content_text(content))
        calls = cells.items(message.get("tool_calls") or message.get("function_call"), self.column) or []
        for call in calls:
            self.add_call(call)
        if role == "assistant" and not calls and _is_foreign_call(message):
            self.add_aside(message)

    def add_parts(self, role: Speaker, parts: list[Any]) -> None:
        for spoken, run in groupby(parts, _is_spoken):
            if spoken:
                self.add_turn(role, content_text(list(run)))
            else:
                for part in run:
                    (self.add_message if _kind(part) else self.add_aside)(part)

    def add_turn(self, role: Speaker, text: str) -> None:
        if text.strip():
            self.entries.append(Turn(role=role, text=text))
        if role == "user":
            self.batch.clear()

    def add_aside(self, item: dict[str, Any]) -> None:
        """Reasoning and the like was not said to the user, so it is marked but can never be the answer."""
        self.add_turn("system", f"{UNREAD_CALL} {as_text(item)}" if _is_foreign_call(item) else content_text(item))

    def add_call(self, item: Any) -> None:
        fields = item if isinstance(item, dict) else {}
        if _is_call(item) and _kind(item) not in ("function_call", "custom_tool_call", "tool_call"):
            item = {"name": _kind(item).removesuffix("_call"), **item}  # a hosted tool is named by its type
        call = read_call(item, self.column, self.zone)
        for key in (("id", as_text(first_of(fields, "call_id", "id"))), ("name", call.name), ("any", "")):
            if key not in self.batch:  # an earlier call left unanswered must not take this one's reply
                self.by_key[key].clear()
                self.batch.add(key)
            self.by_key[key].append(len(self.entries))
        self.waiting[len(self.entries)] = []
        self.entries.append(call)

    def add_reply(self, reply: dict[str, Any]) -> None:
        self.batch.clear()
        result = reply_value(first_of(reply, "content", "output", "result"))
        position = self.caller(reply)
        if position is None:
            self.add_turn("system", f"{UNPAIRED_REPLY} {as_text(result)}")
            return
        pieces = self.waiting[position]
        if result is not None:
            pieces.append(result)
        if reply.get("status") != "running":  # which says that more follows
            del self.waiting[position]
        self.replies[position] = reply, pieces

    def finished(self) -> list[Entry]:
        for position, (reply, pieces) in self.replies.items():
            result = "\n".join(map(as_text, pieces)) if len(pieces) > 1 else next(iter(pieces), None)
            stated = {field: value for field, value in outcome(reply, result).items() if value is not None}
            self.entries[position] = self.entries[position].model_copy(update=stated)
        return self.entries

    def caller(self, reply: dict[str, Any]) -> int | None:
        """The first waiting call with the reply's id or, if it has none, with its name."""
        call_id, name = as_text(first_of(reply, "tool_call_id", "tool_use_id", "call_id")), as_text(reply.get("name"))
        for key in [("id", call_id), ("id", "")] if call_id else [("name", name) if name else ("any", "")]:
            queue = self.by_key[key]
            while queue and queue[0] not in self.waiting:
                queue.popleft()
            if queue:
                return queue[0]
        return None
