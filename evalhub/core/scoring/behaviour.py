"""A short digest of what the agent did, to find the cases that differ between two runs without reading their traces."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.checks import Check
from evalhub.core.values import digest


class BehaviourDigest(NamedTuple):
    intent: str | None  # a digest
    calls: str | None  # a digest, equal where each call's ``call_key`` is; None where the trace recorded none
    rules: tuple[tuple[str, bool], ...]  # each check's rule, and whether it passed


def behaviour_digest_of(trace: TraceRecord, checks: Sequence[Check]) -> BehaviourDigest | None:
    """None if any of it is erased, since a blank differs from nothing and no digest can say so."""
    calls = trace.calls
    if ERASED in (trace.input, *(call.arguments for call in calls)):
        return None
    keys = [(call.name, _canonical(call.arguments), bool(call.error)) for call in calls]
    return BehaviourDigest(
        intent=digest(trace.intent) if trace.intent else None,
        calls=digest(keys) if trace.calls_recorded else None,
        rules=tuple((check.rule, check.passed) for check in checks),
    )


def _canonical(value: Any) -> Any:
    """250.0 is 250."""
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
