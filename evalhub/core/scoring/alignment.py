"""Which call in one trace matches which call in another, and how the steps changed, in words."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import Literal

from evalhub.core.json_text import identity
from evalhub.core.messages import Message, message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.report import ReportedCall
from evalhub.core.scoring.arguments import ABSENT, Difference, differences, place, quoted, shortened
from evalhub.core.values import Value

# Past these many candidate pairs, calls are paired in order, so that time stays in step with a trace's length.
MAX_SEQUENCE_PAIRS = 40_000
MAX_SIMILARITY_PAIRS = 400

Pairs = dict[int, int]  # a call's position before, to its position after


class AlignedStep(Value):
    """One row of two traces side by side."""

    change: Literal["same", "changed", "dropped", "added"]
    before: ReportedCall | None = None
    after: ReportedCall | None = None
    arguments: list[str] = []  # the names of those that differ, on either side
    moved: Literal["earlier", "later"] | None = None
    moved_past: str | None = None  # a tool that it has changed places with


def align(before: Sequence[ReportedCall], after: Sequence[ReportedCall]) -> list[AlignedStep]:
    """The rows in the later trace's order, with each dropped call at its place in the earlier one."""
    pairs = _pair(before, after)
    steady = _longest_in_order(pairs)
    rows: dict[tuple[int, int], AlignedStep] = {}
    for old, call in enumerate(before):
        index = bisect_left(steady, old)
        last_steady = pairs[steady[index - 1]] if index else -1
        if (new := pairs.get(old)) is None:
            rows[last_steady, old] = AlignedStep(change="dropped", before=call)
        elif new < last_steady:
            rows[new, -1] = _paired(call, after[new], "earlier", after[last_steady].name)
        elif steady[index] != old:
            rows[new, -1] = _paired(call, after[new], "later", before[steady[index]].name)
        else:
            rows[new, -1] = _paired(call, after[new])
    for new, call in enumerate(after):
        rows.setdefault((new, -1), AlignedStep(change="added", after=call))
    return [rows[position] for position in sorted(rows)]


def call_key(call: ReportedCall) -> Hashable:
    return call.name, identity(call.arguments), bool(call.error)


def _paired(
    old: ReportedCall, new: ReportedCall, moved: Literal["earlier", "later"] | None = None, past: str | None = None
) -> AlignedStep:
    names = dict.fromkeys(str(path[0]) for path, _, _ in differences(old.arguments, new.arguments) if path)
    change: Literal["same", "changed"] = "same" if call_key(old) == call_key(new) else "changed"
    return AlignedStep(change=change, before=old, after=new, arguments=list(names), moved=moved, moved_past=past)


def _pair(before: Sequence[ReportedCall], after: Sequence[ReportedCall]) -> Pairs:
    """Equal calls that kept their order, then equal calls that moved, then the most alike calls to each tool."""
    old_keys, new_keys = [call_key(call) for call in before], [call_key(call) for call in after]
    pairs = _common_runs(old_keys, new_keys)
    for olds, news in _left_over(pairs, old_keys, new_keys):
        pairs.update(zip(olds, news, strict=False))
    for olds, news in _left_over(pairs, [call.name for call in before], [call.name for call in after]):
        if len(olds) * len(news) > MAX_SIMILARITY_PAIRS:
            pairs.update(zip(olds, news, strict=False))
            continue
        taken = set()
        for _, old, new in sorted((_distance(before[old], after[new]), old, new) for old, new in product(olds, news)):
            if old not in pairs and new not in taken:
                pairs[old] = new
                taken.add(new)
    return pairs


def _distance(old: ReportedCall, new: ReportedCall) -> int:
    return sum(1 for _ in differences(old.arguments, new.arguments))


def _common_runs(old: list[Hashable], new: list[Hashable]) -> Pairs:
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    runs = [(0, 0, start), (old_end, new_end, len(old) - old_end)]
    if (old_end - start) * (new_end - start) <= MAX_SEQUENCE_PAIRS:
        middle = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=False)
        runs += [(start + i, start + j, size) for i, j, size in middle.get_matching_blocks()]
    return {i + offset: j + offset for i, j, size in runs for offset in range(size)}


def _left_over(pairs: Pairs, old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[list[int], list[int]]]:
    """The positions not yet paired, before and after, for each key."""
    groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, keys, taken in ((0, old, set(pairs)), (1, new, set(pairs.values()))):
        for position, key in enumerate(keys):
            if position not in taken:
                groups[key][side].append(position)
    return list(groups.values())


def _longest_in_order(pairs: Pairs) -> list[int]:
    """The earlier positions of the most calls that kept their order; the others are the ones that moved."""
    ends: list[int] = []  # for each length, the call that ends the best such run
    previous: dict[int, int | None] = {}
    for old in sorted(pairs):
        length = bisect_left(ends, pairs[old], key=pairs.__getitem__)
        previous[old] = ends[length - 1] if length else None
        ends[length : length + 1] = [old]
    steady = []
    last = ends[-1] if ends else None
    while last is not None:
        steady.append(last)
        last = previous[last]
    return steady[::-1]


def describe_steps(steps: Sequence[AlignedStep], blame: str) -> list[Message]:
    """Changes to the tools that ``blame`` names come first. What happened several times is said once."""
    changes = sorted(_changes_by_tool(steps), key=lambda change: change[0] not in blame)
    return list({repr(message): message for _, message in changes}.values())


def _changes_by_tool(steps: Sequence[AlignedStep]) -> Iterator[tuple[str, Message]]:
    pairs = [(step.before, step.after, step) for step in steps if step.before and step.after]
    kept = {new.name for _, new, _ in pairs}
    for tool, times in Counter(step.before.name for step in steps if step.before and not step.after).items():
        yield tool, _dropped(tool, times, tool in kept)
    for tool, times in Counter(step.after.name for step in steps if step.after and not step.before).items():
        yield tool, _added(tool, times, tool in kept)
    for old, new, step in pairs:
        if step.moved:
            yield new.name, _moved(new.name, step)
        yield from ((new.name, message) for message in _changed(old, new))


def _dropped(tool: str, times: int, still_called: bool) -> Message:
    if times > 1:
        return message("diff.dropped_several", tool=tool, times=times)
    return message("diff.dropped_one", tool=tool) if still_called else message("diff.dropped", tool=tool)


def _added(tool: str, times: int, called_before: bool) -> Message:
    if times > 1:
        return message("diff.added_several", tool=tool, times=times)
    return message("diff.added_one", tool=tool) if called_before else message("diff.added", tool=tool)


def _moved(tool: str, step: AlignedStep) -> Message:
    if tool == step.moved_past:
        return message("diff.reordered", tool=tool)
    if step.moved == "earlier":
        return message("diff.moved_earlier", tool=tool, other=step.moved_past)
    return message("diff.moved_later", tool=tool, other=step.moved_past)


def _changed(old: ReportedCall, new: ReportedCall) -> Iterator[Message]:
    by_object = defaultdict(list)
    if ERASED not in (old.arguments, new.arguments):
        for difference in differences(old.arguments, new.arguments):
            by_object[difference.path[:-1]].append(difference)
    for siblings in by_object.values():
        yield from _changed_in_object(new.name, siblings)
    if new.error and not old.error:
        yield message("diff.call_fails", tool=new.name, error=shortened(new.error))
    if old.error and not new.error:
        yield message("diff.call_succeeds", tool=new.name)


def _changed_in_object(tool: str, siblings: list[Difference]) -> Iterator[Message]:
    renames = _renames(
        [one for one in siblings if one.after is ABSENT], [one for one in siblings if one.before is ABSENT]
    )
    for old, new in renames:
        yield message("diff.renamed", old=place(old.path), new=place(new.path))
        if identity(old.before) != identity(new.after):
            yield _difference(tool, Difference(new.path, old.before, new.after))
    renamed = {one.path for pair in renames for one in pair}
    yield from (_difference(tool, one) for one in siblings if one.path not in renamed)


def _renames(gone: list[Difference], come: list[Difference]) -> list[tuple[Difference, Difference]]:
    """An argument was renamed if its value is now under a new name, or if one name alone gave way to one other."""
    if len(gone) == len(come) == 1:
        return [(gone[0], come[0])]
    by_value = defaultdict(list)
    for new in reversed(come):
        by_value[identity(new.after)].append(new)
    return [(old, news.pop()) for old in gone if (news := by_value[identity(old.before)])]


def _difference(tool: str, difference: Difference) -> Message:
    path, old, new = difference
    if old is ABSENT:
        return message("diff.argument_added", tool=tool, argument=place(path), new=quoted(new))
    if new is ABSENT:
        return message("diff.argument_dropped", tool=tool, argument=place(path))
    if path:
        return message("diff.argument_changed", tool=tool, argument=place(path), old=quoted(old), new=quoted(new))
    if isinstance(new, str) and not isinstance(old, str):
        return message("diff.arguments_not_json", tool=tool)
    return message("diff.arguments_changed", tool=tool, old=quoted(old), new=quoted(new))
