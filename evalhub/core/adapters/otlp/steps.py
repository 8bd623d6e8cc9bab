"""What the agent did, in order. One call may show three times: asked for, run, and repeated to the model."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.core.adapters.plain import likeness
from evalhub.core.json_text import as_text
from evalhub.core.records.entries import Entry, ToolCall, Turn

_EPOCH = datetime.fromtimestamp(0, UTC)
_ROUNDED_TIME = timedelta(milliseconds=2)  # JavaScript starts its spans on whole milliseconds


@dataclass(eq=False)
class _Step:
    entry: Entry
    asked: bool = False  # a model's span shows it
    ran: bool = False  # it has its tool span
    heard: bool = False  # a model's input holds its reply

    @property
    def is_answered(self) -> bool:
        return isinstance(self.entry, ToolCall) and (self.entry.result is not None or self.entry.error is not None)

    def fill_in(self, **fields: object) -> None:
        if stated := {name: value for name, value in fields.items() if value is not None}:
            self.entry = self.entry.model_copy(update=stated)


class Steps:
    """Add the model and tool spans in the order in which they started."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self.missed_a_model_call = False
        self.lacks_arguments = False
        self._alike: defaultdict[str, list[_Step]] = defaultdict(list)
        self._not_run: defaultdict[tuple[str, str], deque[_Step]] = defaultdict(deque)
        self._by_id: dict[str, _Step] = {}
        self._unasked: dict[str, _Step] = {}  # by id
        self._last_asked: list[_Step] = []
        self._batch_numbers = count(1)

    @property
    def entries(self) -> list[Entry]:
        return [step.entry for step in self.steps]

    def add_model_span(self, span: SpanRecord) -> None:
        self._read_history(span)
        self._read_replies(span)
        call_ids = iter(span.call_ids)
        running = [step for step in self._last_asked if _is_unheard_at(step, moment(span.start))]
        batches = self._new_batches()
        self._last_asked = []
        for entry in span.outputs:
            if isinstance(entry, ToolCall):
                self._last_asked.append(self._ask(entry, next(call_ids), batches))
            elif entry.role == "assistant":
                self.steps.append(_Step(entry))
        if running and self._last_asked:  # asked for while those ran, so they are as good as one message
            numbers = (step.entry.batch for step in running if isinstance(step.entry, ToolCall))
            number = next(filter(None, numbers), None) or next(self._batch_numbers)
            for step in [*running, *self._last_asked]:
                step.fill_in(batch=number)

    def add_tool_span(self, span: SpanRecord) -> None:
        (call,), (call_id,) = span.outputs, span.call_ids
        assert isinstance(call, ToolCall)
        step = self._asked_for(call, call_id)
        if step is None:  # the app called it by itself, or the tool's clock runs behind the model's
            self.lacks_arguments |= call.arguments is None
            step = self._append(call.model_copy(update={"arguments": call.arguments or {}}), call_id)
            if call_id:
                self._unasked[call_id] = step
        step.ran = True
        step.fill_in(result=call.result, error=call.error, timestamp=moment(span.start), ended_at=moment(span.end))

    def _read_history(self, span: SpanRecord) -> None:
        """Take results from the calls that the input repeats. Matching runs backwards, as earlier turns come first."""
        this_turn = last_question(span.inputs)
        taken: Counter[str] = Counter()
        unseen, unexplained = [], False
        for place, entry in reversed(list(enumerate(span.inputs))):
            if not isinstance(entry, ToolCall):
                continue
            key = likeness(entry)
            taken[key] += 1
            if taken[key] <= len(self._alike[key]):
                step = self._alike[key][-taken[key]]
                unexplained |= not step.asked
                step.heard |= entry.result is not None
                if not step.is_answered:
                    step.fill_in(result=entry.result, error=entry.error)
            elif place > this_turn:
                unseen.append(entry)
        batches = self._new_batches()
        for call in reversed(unseen):
            self._ask(call, "", batches)
        # With no parent span each model call is a trace, and its input is all that it can know of the earlier ones.
        self.missed_a_model_call |= bool((unseen or unexplained) and span.parent_id)

    def _read_replies(self, span: SpanRecord) -> None:
        by_position = iter(self._last_asked)
        for reply in span.replies:
            step = self._by_id.get(reply.call_id) or next(by_position, None)
            if step is None:
                self.missed_a_model_call = True
                continue
            step.heard = True
            if not step.is_answered:
                step.fill_in(result=reply.result, error=reply.error)

    def _new_batches(self) -> dict[int, int]:
        """From one span's batch numbers to the trace's."""
        return defaultdict(lambda: next(self._batch_numbers))

    def _ask(self, call: ToolCall, call_id: str, batches: dict[int, int]) -> _Step:
        step = self._unasked.pop(call_id, None) or self._append(call, call_id)
        step.fill_in(batch=call.batch and batches[call.batch])
        step.asked = True
        for key in _keys(call, call_id):
            self._not_run[key].append(step)
        return step

    def _append(self, call: ToolCall, call_id: str) -> _Step:
        step = _Step(call)
        self.steps.append(step)
        self._alike[likeness(call)].append(step)
        if call_id:
            self._by_id[call_id] = step
        return step

    def _asked_for(self, call: ToolCall, call_id: str) -> _Step | None:
        for key in _keys(call, call_id):
            waiting = self._not_run[key]
            while waiting and waiting[0].ran:
                waiting.popleft()
            if waiting and (key[0] != "name" or _could_be(waiting[0].entry, call)):
                return waiting[0]
        return None


def last_question(entries: list[Entry]) -> int:
    """The place of the user's last words, or -1."""
    asked = (place for place, entry in enumerate(entries) if isinstance(entry, Turn) and entry.role == "user")
    return max(asked, default=-1)


def moment(nanoseconds: int) -> datetime | None:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000) if nanoseconds else None


def _is_unheard_at(step: _Step, now: datetime | None) -> bool:
    ended_at = step.entry.ended_at if isinstance(step.entry, ToolCall) else None
    return bool(not step.heard and now and ended_at and ended_at - now > _ROUNDED_TIME)


def _keys(call: ToolCall, call_id: str) -> list[tuple[str, str]]:
    """From the surest match to the loosest."""
    by_id = [("id", f"{call_id} {call.name}")] if call_id else []
    return [*by_id, ("arguments", likeness(call)), ("name", call.name)]


def _could_be(asked: Entry, ran: ToolCall) -> bool:
    """A framework may add arguments, or record them in its own way. One that has another value means another call."""
    if not (isinstance(asked, ToolCall) and isinstance(asked.arguments, dict) and ran.arguments):
        return True
    return all(as_text(ran.arguments.get(name, value)) == as_text(value) for name, value in asked.arguments.items())
