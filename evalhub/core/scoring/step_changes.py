"""Describing the differences between aligned steps."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evalhub.core.json_text import identity
from evalhub.core.messages import Message, message
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.report import ReportedCall
from evalhub.core.scoring.alignment import AlignedStep
from evalhub.core.scoring.arguments import ABSENT, Difference, differences, place, quoted, shortened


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
