"""The ``trajectory`` rule. How calls are ordered and how their arguments match are independent choices."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from evalhub.core.config.rules import Trajectory
from evalhub.core.json_text import identity
from evalhub.core.messages import message
from evalhub.core.records.case import CaseRecord, ExpectedCall
from evalhub.core.records.entries import ToolCall
from evalhub.core.scoring.arguments import ABSENT, Difference, differences, is_named, place, quoted, shortfalls
from evalhub.core.scoring.checks import Finding, failed, passed

Call = TypeVar("Call", ExpectedCall, ToolCall)


def expected_calls(rule: Trajectory, case: CaseRecord) -> list[ExpectedCall] | None:
    if case.expected_calls is not None or rule.expected is None:
        return case.expected_calls
    return [ExpectedCall(name=name) for name in rule.expected]


def check_trajectory(rule: Trajectory, case: CaseRecord, calls: Sequence[ToolCall]) -> Finding | None:
    if (everything := expected_calls(rule, case)) is None:
        return None
    expected = [want for want in everything if is_named(want.name, rule.tools)]
    made = [call for call in calls if is_named(call.name, rule.tools) and not (rule.ignore_failed and call.error)]
    return _fault(rule, expected, made) or passed(message("rule.trajectory.kept"))


def _fault(rule: Trajectory, expected: list[ExpectedCall], made: list[ToolCall]) -> Finding | None:
    lacking, extra = _unpaired(rule, expected, made)
    if lacking and rule.mode != "within":
        return _near_miss(rule, lacking[:1], extra) or _not_called(lacking[0], expected, made)
    if extra and (rule.mode in ("strict", "unordered", "within") or not expected):
        unexpected = message("rule.trajectory.extra", step=extra[0].step, tool=extra[0].name)
        return _near_miss(rule, lacking, extra[:1]) or failed(unexpected, extra[0])
    return _out_of_order(rule, expected, made) if rule.mode in ("strict", "in_order") else None


def _mismatches(rule: Trajectory, want: ExpectedCall, call: ToolCall) -> Iterator[Difference]:
    if rule.arguments == "ignore" or want.arguments is None:
        return iter(())
    compare = differences if rule.arguments == "exact" else shortfalls
    return compare(want.arguments, {} if call.arguments is None else call.arguments)


def _fits(rule: Trajectory, want: ExpectedCall, call: ToolCall) -> bool:
    return is_named(call.name, [want.name]) and not any(_mismatches(rule, want, call))


def _unpaired(
    rule: Trajectory, expected: list[ExpectedCall], made: list[ToolCall]
) -> tuple[list[ExpectedCall], list[ToolCall]]:
    """What is left over on each side. First fit could spend a call on a loose expectation that a tight one needs."""
    if not expected or not made:
        return expected, made
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    # A flow from the expected calls to those that were made, with one node for each group of equal calls.
    wants, calls = _groups(rule, expected), _groups(rule, made)
    first_call, source, sink = len(wants), len(wants) + len(calls), len(wants) + len(calls) + 1
    fitting = _fitting_pairs(rule, [expected[group[0]] for group in wants], [made[group[0]] for group in calls])
    starts, ends, capacities = zip(
        *((source, node, len(group)) for node, group in enumerate(wants)),
        *((want, first_call + call, len(made)) for want, call in fitting),
        *((node, sink, len(group)) for node, group in enumerate(calls, first_call)),
        strict=True,
    )
    graph = csr_array((capacities, (starts, ends)), shape=(sink + 1, sink + 1), dtype="int32")
    paired = abs(maximum_flow(graph, source, sink).flow[[source, sink]].toarray()).sum(axis=0)
    return _left_over(expected, wants, paired[:first_call]), _left_over(made, calls, paired[first_call:source])


def _groups(rule: Trajectory, calls: Sequence[ExpectedCall | ToolCall]) -> list[list[int]]:
    """The positions of calls that the rule cannot tell apart."""
    groups = defaultdict(list)
    for position, call in enumerate(calls):
        groups[call.name, None if rule.arguments == "ignore" else identity(call.arguments)].append(position)
    return list(groups.values())


def _left_over(calls: list[Call], groups: list[list[int]], paired: Iterable[int]) -> list[Call]:
    positions = (position for group, count in zip(groups, paired, strict=True) for position in group[count:])
    return [calls[position] for position in sorted(positions)]


def _fitting_pairs(rule: Trajectory, expected: list[ExpectedCall], made: list[ToolCall]) -> Iterator[tuple[int, int]]:
    """A call can fit only if it has every expected value, so only those with the rarest of them are tried."""
    having = defaultdict(list)
    for position, call in enumerate(made):
        for value in (call.name, *_leaves(call.arguments)):
            having[value].append(position)
    for index, want in enumerate(expected):
        needed = [] if rule.arguments == "ignore" or want.arguments is None else list(_leaves(want.arguments))
        needed += [] if set(want.name) & set("*?[") else [want.name]
        candidates = min((having[value] for value in needed), key=len, default=range(len(made)))
        yield from ((index, position) for position in candidates if _fits(rule, want, made[position]))


def _leaves(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[Hashable]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _near_miss(rule: Trajectory, lacking: list[ExpectedCall], extra: list[ToolCall]) -> Finding | None:
    """The right tool with a wrong argument, which says more than "not called" does."""
    misses = [
        (list(_mismatches(rule, want, call)), call)
        for want in lacking
        for call in extra
        if is_named(call.name, [want.name])
    ]
    if not misses:
        return None
    [(path, wanted, got), *_], call = min(misses, key=lambda miss: len(miss[0]))
    about = {"step": call.step, "tool": call.name}
    if not path:
        return failed(message("rule.schema.not_an_object", **about), call)
    if got is ABSENT:
        return failed(
            message("rule.trajectory.lacks_argument", **about, argument=place(path), wanted=quoted(wanted)), call
        )
    if wanted is ABSENT:
        return failed(message("rule.trajectory.extra_argument", **about, argument=place(path)), call)
    values = {"got": quoted(got), "wanted": quoted(wanted)}
    return failed(message("rule.trajectory.wrong_argument", **about, argument=place(path), **values), call)


def _not_called(want: ExpectedCall, expected: list[ExpectedCall], made: list[ToolCall]) -> Finding:
    if times := sum(is_named(call.name, [want.name]) for call in made):
        wanted = sum(other.name == want.name for other in expected)
        return failed(message("rule.trajectory.too_few", tool=want.name, times=times, wanted=wanted))
    return failed(message("rule.trajectory.missing", tool=want.name))


def _out_of_order(rule: Trajectory, expected: list[ExpectedCall], made: list[ToolCall]) -> Finding | None:
    """Every expected call is there by now, so one that is not found further on came too early."""
    remaining = iter(made)
    for index, want in enumerate(expected):
        if not any(_fits(rule, want, call) for call in remaining):
            early = next(call for call in reversed(made) if _fits(rule, want, call))
            reason = message(
                "rule.trajectory.too_early", step=early.step, tool=early.name, after=expected[index - 1].name
            )
            return failed(reason, early)
    return None
