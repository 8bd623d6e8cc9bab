"""Applying the rules to a trace, and finding what keeps a trace from passing whatever the rules are."""

import re
from collections.abc import Sequence

from evalhub.core.adapters.hidden_calls import calls_written_in
from evalhub.core.adapters.reasoning import outside_code
from evalhub.core.config.case_rules import CaseRules
from evalhub.core.config.tools import Tools
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import ToolCall, Turn
from evalhub.core.records.scores import Score
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.rules import RULE_TYPES
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, unscored
from evalhub.core.scoring.scorers import SCORER, ScorerOutputs, scorer_failures, scorer_verdicts, with_scorers
from evalhub.core.scoring.tool_errors import UNDECIDED, mark_errors
from evalhub.core.values import Value

ALWAYS_ON = [rule.model_construct(type=kind) for kind, rule in RULE_TYPES.items() if rule.always_on]
CALL_AS_TEXT = "call_as_text"
# Open WebUI notes each tool that it ran in the text of the answer.
_SHOWN_CALL = re.compile(r'<details type="tool_calls"[^<>]*? name="([^"<>]*)"')


class Check(Value):
    """What one rule found in one trace. A rule that does not apply leaves no check."""

    rule: str
    number: int = 0  # among the configured rules, whose names may repeat. 0 for any other
    type: str
    passed: bool
    reason: Message
    step: int | None = None
    weight: float = 1
    required: bool = True


class RuleFindings(Value):
    checks: list[Check]
    incomplete: bool = False  # a rule is about calls, and the trace did not record them
    unread: list[Message] = []
    undecided: list[Message] = []  # from rules that apply, and lack what they check
    advice: list[Message] = []  # for when nothing was checked
    scores: dict[str, Score] = {}


def check_rules(
    case: CaseRecord, trace: TraceRecord, rules: Sequence[Rule], tools: Tools, scorers: ScorerOutputs | None = None
) -> RuleFindings:
    """Apply the rules to a trace that has been through ``mark_errors``."""
    scorers = scorers or {}
    trial, in_force = Trial(case, trace, tools), _rules_for(case, rules)
    decidable = [(n, rule) for n, rule in in_force if trace.calls_recorded or not rule.needs_calls(trial)]
    measured = {name: score for _, rule in decidable for name, score in rule.measure(trial).items()}
    scores = with_scorers(trace.scores | measured, scorers)
    trial = trial._replace(scores=scores)
    findings = [(n, rule, found) for n, rule in decidable if (found := rule.check(trial) or _unchecked(n, rule))]
    checks = [
        Check(rule=rule.label, number=n, type=rule.type, weight=rule.weight, required=rule.required, **found._asdict())
        for n, rule, found in findings
        if found.passed is not None
    ]
    checks += [Check(rule=name, type=SCORER, passed=ok, reason=why) for name, ok, why in scorer_verdicts(scorers)]
    return RuleFindings(
        checks=[*_answer_is_a_call(trace), *checks, *_undecided_errors(trace)],
        incomplete=len(decidable) < len(in_force),
        unread=_unread_parts(trace),
        advice=[message("case.use_answer_rule")] if case.expected_answer else [],
        undecided=[*scorer_failures(scorers), *(found.reason for *_, found in findings if found.passed is None)],
        scores=scores,
    )


def as_scored(trace: TraceRecord, tools: Tools, checks: Sequence[Check]) -> TraceRecord:
    """With its errors marked. ``checks`` are its result's so far, which show where the pattern ran out of time."""
    if not tools.error_pattern:
        return trace
    return mark_errors(trace, tools, next((check.step for check in checks if check.type == "error_pattern"), None))


def _rules_for(case: CaseRecord, rules: Sequence[Rule]) -> list[tuple[int, Rule]]:
    """Each with its number among the configured rules, or 0 if it is the case's own or always on."""
    category = case.category.strip().casefold()
    own = CaseRules.parse(case.case_rules).rules if case.case_rules else []
    numbered = [*enumerate(rules, 1), *((0, rule) for rule in own)]
    configured = [(n, rule) for n, rule in numbered if rule.category.strip().casefold() in ("", category)]
    types = {rule.type for _, rule in configured}
    return [*configured, *((0, rule) for rule in ALWAYS_ON if rule.type not in types)]


def _unchecked(number: int, rule: Rule) -> Finding | None:
    """A rule that was written for this one case must not be skipped in silence."""
    return None if number or rule.may_not_apply else unscored("case.rule_unchecked", rule=rule.label)


def _undecided_errors(trace: TraceRecord) -> list[Check]:
    """Rules rely on knowing which calls failed, so a trace where that could not be told must not pass."""
    return [
        Check(
            rule="error_pattern",
            type="error_pattern",
            passed=False,
            reason=message("rule.error_pattern.undecided", step=call.step, tool=call.name),
            step=call.step,
        )
        for call in trace.calls
        if call.error == UNDECIDED
    ]


def _answer_is_a_call(trace: TraceRecord) -> list[Check]:
    """The user was shown the markup, so this is the agent's failure and not a gap in the record."""
    last = next((entry for entry in reversed(trace.transcript) if entry.step), None)
    if not (isinstance(last, Turn) and calls_written_in(last.text)):
        return []
    reason = message("rule.call_as_text", step=last.step)
    return [Check(rule=CALL_AS_TEXT, type=CALL_AS_TEXT, passed=False, reason=reason, step=last.step)]


def _unread_parts(trace: TraceRecord) -> list[Message]:
    gaps = [message("trace.unread", names=some_of(names))] if (names := trace.unread) else []
    steps = [entry for entry in trace.transcript if entry.step]
    called = {call.name for call in trace.calls}
    later: list[str] = []  # an app may parse the markup itself, and then records the calls after it
    for entry in reversed(steps):
        if isinstance(entry, ToolCall):
            later.append(entry.name)
        elif not called.issuperset(_SHOWN_CALL.findall(outside_code(entry.text))):
            return [*gaps, message("trace.call_as_text", step=entry.step)]
        elif entry is not steps[-1] and (written := calls_written_in(entry.text)):
            recorded = [name for name in reversed(later) if name in entry.text][:written]
            if len(recorded) < written:
                return [*gaps, message("trace.call_as_text", step=entry.step)]
            for name in recorded:
                later.remove(name)
    return gaps
