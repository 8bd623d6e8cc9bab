"""From events to a transcript: each reply with its call, and a note for whatever was not understood."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from evalhub.core.adapters.events import Boundary, Call, Event, Extra, Reply, Text, Unread
from evalhub.core.adapters.hidden_calls import Fingerprints, holds_another_call
from evalhub.core.adapters.plain import likeness
from evalhub.core.adapters.reasoning import without_reasoning
from evalhub.core.json_text import as_text
from evalhub.core.records.entries import Entry, ToolCall, Turn, unread_note

UNPAIRED_REPLY = "[tool result]"
_OLD_UNREAD_CALL = "[unread tool call]"  # in traces that 0.1.0 stored or exported


@dataclass(frozen=True)
class Conversation:
    entries: list[Entry]  # without step numbers
    calls: list[Call]  # the calls among the entries, in order, with their ids
    unpaired: list[Reply]  # each is also a note among the entries
    unread: list[str]  # names; each is also a note among the entries


def conversation(events: Sequence[Event], also_known: Sequence[ToolCall] = ()) -> Conversation:
    """`also_known` are calls recorded elsewhere, which a key beside the messages may repeat."""
    builder = _Builder(Fingerprints([*also_known, *(event.call for event in events if isinstance(event, Call))]))
    for event in events:
        builder.add(event)
    return builder.finished()


def has_unexplained_reply(entries: Iterable[Entry]) -> bool:
    notes = (entry.text for entry in entries if isinstance(entry, Turn) and entry.role == "system")
    return any(note.startswith((UNPAIRED_REPLY, _OLD_UNREAD_CALL)) for note in notes)


def as_transcript(entries: Iterable[Entry]) -> list[Entry]:
    """What the agent did, its turns and calls, numbered from 1 and without its reasoning."""
    steps = count(1)
    transcript: list[Entry] = []
    for entry in entries:
        if isinstance(entry, ToolCall):
            transcript.append(entry.model_copy(update={"step": next(steps)}))
        elif entry.role != "assistant":
            transcript.append(entry)
        elif text := without_reasoning(entry.text):
            transcript.append(Turn(role="assistant", text=text, step=next(steps)))
    return transcript


@dataclass(eq=False)
class _Asked:
    event: Call
    position: int  # among the entries
    asked_at: int  # a count of events
    heard_at: int | None = None  # when the model could first have seen the reply
    replies: list[Reply] = field(default_factory=list)

    @property
    def is_waiting(self) -> bool:
        return not self.replies or self.replies[-1].partial

    @property
    def call(self) -> ToolCall:
        if not self.replies:
            return self.event.call
        pieces = [reply.result for reply in self.replies if reply.result is not None]
        result = "\n".join(map(as_text, pieces)) if len(pieces) > 1 else next(iter(pieces), None)
        stated = {"result": result, "error": self.replies[-1].error}
        return self.event.call.model_copy(update={name: value for name, value in stated.items() if value is not None})


class _Builder:
    def __init__(self, known: Fingerprints) -> None:
        self.known = known
        self.now = 0
        self.entries: list[Entry] = []
        self.words: list[Text] = []  # of the turn being read
        self.asked: list[_Asked] = []
        self.in_message: list[_Asked] = []
        self.by_key: defaultdict[tuple[str, str], deque[_Asked]] = defaultdict(deque)
        self.fresh_keys: set[tuple[str, str]] = set()  # those used since the user or a tool last spoke
        self.unpaired: list[Reply] = []
        self.unread: list[str] = []

    def add(self, event: Event) -> None:
        self.now += 1
        match event:
            case Text():
                self.add_text(event)
            case Call():
                self.add_call(event)
            case Reply():
                self.add_reply(event)
            case Boundary():
                self.end_message()
            case Extra(name, value) if not holds_another_call(name, value, self.known):
                pass
            case Unread(name, value) | Extra(name, value):
                self.unread.append(name)
                self.append(unread_note(name, as_text(value)))

    def add_text(self, text: Text) -> None:
        if self.words and (self.words[0].role != text.role or (text.role == "system" and text.is_placeholder)):
            self.end_turn()
        if text.text:
            self.words.append(text)
        if text.role == "user":
            self.fresh_keys.clear()

    def end_turn(self) -> None:
        if (text := "\n".join(word.text for word in self.words)).strip():
            self.entries.append(Turn(role=self.words[0].role, text=text))
        self.words = []

    def end_message(self) -> None:
        """A log may leave replies out, so a later message is taken to have seen one that never shows."""
        self.end_turn()
        for asked in self.in_message:
            asked.heard_at = asked.heard_at or self.now
        self.in_message = []

    def append(self, entry: Entry) -> None:
        self.end_turn()
        self.entries.append(entry)

    def add_call(self, event: Call) -> None:
        approved = self.first_waiting(("id", event.resumes)) if event.resumes else None
        if approved and likeness(approved.event.call) == likeness(event.call):
            approved.replies.append(Reply(result=event.call.result, error=event.call.error))
            approved.heard_at = self.now
            return
        self.append(event.call)
        asked = _Asked(event, len(self.entries) - 1, self.now, heard_at=self.now if event.finished else None)
        self.asked.append(asked)
        self.in_message.append(asked)
        for key in [("id", event.id), ("name", event.call.name), *([] if event.finished else [("any", "")])]:
            if key not in self.fresh_keys:  # an earlier call left unanswered must not take this one's reply
                self.by_key[key].clear()
                self.fresh_keys.add(key)
            self.by_key[key].append(asked)

    def add_reply(self, reply: Reply) -> None:
        self.end_turn()
        self.fresh_keys.clear()
        by_name = ("name", reply.name) if reply.name else ("any", "")
        keys = [("id", reply.id), ("id", "")] if reply.id else [by_name]
        if asked := next(filter(None, map(self.first_waiting, keys)), None):
            asked.replies.append(reply)
            asked.heard_at = self.now
        else:
            self.unpaired.append(reply)
            self.append(Turn(role="system", text=f"{UNPAIRED_REPLY} {reply.error or as_text(reply.result)}"))

    def first_waiting(self, key: tuple[str, str]) -> _Asked | None:
        queue = self.by_key[key]
        while queue and not queue[0].is_waiting:
            queue.popleft()
        return queue[0] if queue else None

    def finished(self) -> Conversation:
        self.now += 1
        self.end_message()
        numbers = count(max((asked.event.call.batch or 0 for asked in self.asked), default=0) + 1)
        calls = []
        for batch in self.batches():
            number = next(numbers) if len(batch) > 1 else None
            for asked in batch:
                call = asked.call.model_copy(update={"batch": number}) if number else asked.call
                self.entries[asked.position] = call
                calls.append(
                    Call(call, asked.event.id, asked.event.finished or not asked.is_waiting, asked.event.resumes)
                )
        return Conversation(self.entries, calls, self.unpaired, self.unread)

    def batches(self) -> list[list[_Asked]]:
        """A batch ends when the model has received the reply to every call in it."""
        batches: list[list[_Asked]] = []
        open_until = 0
        for asked in self.asked:
            if asked.asked_at > open_until:
                batches.append([])
            batches[-1].append(asked)
            open_until = max(open_until, asked.heard_at or 0)
        return batches
