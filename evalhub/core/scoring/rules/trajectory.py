"""How calls are ordered and how their arguments match are independent choices."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from pydantic import Field

from evalhub.core.json_text import identity
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.records.case import ExpectedCall
from evalhub.core.records.entries import ToolCall
from evalhub.core.scoring.arguments import ABSENT, Difference, differences, is_named, place, quoted, shortfalls
from evalhub.core.scoring.rules.base import PATTERNS, Finding, Names, Rule, Trial, failed, passed

Call = TypeVar("Call", ExpectedCall, ToolCall)


class Trajectory(Rule):
    title = _("Expected calls")
    description = _("The agent’s tool calls must match the case’s expected calls.")
    always_on = True
    reasons = {
        "rule.trajectory.kept": _("The calls are as expected."),
        "rule.trajectory.missing": _("The expected call to %(tool)s is missing."),
        "rule.trajectory.too_few": _("Too few calls to %(tool)s: %(times)s of the expected %(wanted)s."),
        "rule.trajectory.extra": _("Step %(step)s: this call to %(tool)s was not expected."),
        "rule.trajectory.too_early": _("Step %(step)s: %(tool)s was expected after %(after)s."),
        "rule.trajectory.wrong_argument": _("Step %(step)s: %(tool)s has %(argument)s %(got)s, not %(wanted)s."),
        "rule.trajectory.lacks_argument": _("Step %(step)s: %(tool)s lacks %(argument)s, which should be %(wanted)s."),
        "rule.trajectory.extra_argument": _("Step %(step)s: %(tool)s has the unexpected argument %(argument)s."),
        "rule.schema.not_an_object": _("Step %(step)s: the arguments of %(tool)s are not a JSON object."),
    }
    choices = {
        "strict": _("Exactly as expected, in order"),
        "in_order": _("As expected and in order, extras allowed"),
        "unordered": _("Exactly as expected, in any order"),
        "contains": _("All expected in any order, extras allowed"),
        "within": _("Only expected calls, but some may be missing"),
        "exact": _("Must equal the expected arguments"),
        "partial": _("Must include the expected arguments"),
        "ignore": _("Are not compared"),
    }

    type: Literal["trajectory"]
    mode: Literal["strict", "in_order", "unordered", "contains", "within"] = Field(
        "in_order", title=_("The calls must be")
    )
    arguments: Literal["exact", "partial", "ignore"] = Field("partial", title=_("The arguments of each call"))
    tools: Names = Field(["*"], min_length=1, title=_("Only these tools"), description=PATTERNS)
    ignore_failed: bool = Field(False, title=_("Ignore failed calls"))
    expected: Names | None = Field(
        None, title=_("Expected tools"), description=_("One per line. Used for cases that have no expected calls.")
    )

    def needs_calls(self, trial: Trial) -> bool:
        return trial.case.expected_calls is not None or self.expected is not None

    def check(self, trial: Trial) -> Finding | None:
        if (everything := trial.case.expected_calls) is None:
            if self.expected is None:
                return None
            everything = [ExpectedCall(name=name) for name in self.expected]
        expected = [want for want in everything if is_named(want.name, self.tools)]
        calls = [call for call in trial.trace.calls if is_named(call.name, self.tools)]
        made = [call for call in calls if not (self.ignore_failed and call.error)]
        return _fault(self, expected, made) or passed("rule.trajectory.kept")


def _fault(rule: Trajectory, expected: list[ExpectedCall], made: list[ToolCall]) -> Finding | None:
    lacking, extra = _unpaired(rule, expected, made)
    if lacking and rule.mode != "within":
        return _near_miss(rule, lacking[:1], extra) or _not_called(lacking[0], expected, made)
    if extra and (rule.mode in ("strict", "unordered", "within") or not expected):
        return _near_miss(rule, lacking, extra[:1]) or failed("rule.trajectory.extra", extra[0])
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
    [(path, wanted, got), *_rest], call = min(misses, key=lambda miss: len(miss[0]))
    if not path:
        return failed("rule.schema.not_an_object", call)
    if got is ABSENT:
        return failed("rule.trajectory.lacks_argument", call, argument=place(path), wanted=quoted(wanted))
    if wanted is ABSENT:
        return failed("rule.trajectory.extra_argument", call, argument=place(path))
    return failed("rule.trajectory.wrong_argument", call, argument=place(path), got=quoted(got), wanted=quoted(wanted))


def _not_called(want: ExpectedCall, expected: list[ExpectedCall], made: list[ToolCall]) -> Finding:
    if times := sum(is_named(call.name, [want.name]) for call in made):
        wanted = sum(other.name == want.name for other in expected)
        return failed("rule.trajectory.too_few", tool=want.name, times=times, wanted=wanted)
    return failed("rule.trajectory.missing", tool=want.name)


def _out_of_order(rule: Trajectory, expected: list[ExpectedCall], made: list[ToolCall]) -> Finding | None:
    """Every expected call is there by now, so one that is not found further on came too early."""
    remaining = iter(made)
    for index, want in enumerate(expected):
        if not any(_fits(rule, want, call) for call in remaining):
            early = next(call for call in reversed(made) if _fits(rule, want, call))
            return failed("rule.trajectory.too_early", early, after=expected[index - 1].name)
    return None
