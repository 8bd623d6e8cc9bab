"""What the user's own scorers add to a result. They run on the user's machine, and only their outputs come here."""

from collections.abc import Mapping

from evalhub.core.messages import Message, message
from evalhub.core.records.scores import Score, ScorerOutput

SCORER = "scorer"  # the type of a scorer's check
ScorerOutputs = Mapping[str, ScorerOutput | None]  # by name; None where the scorer did not run


def with_scorers(scores: Mapping[str, Score], outputs: ScorerOutputs) -> dict[str, Score]:
    """A trace's own score never stands in for a scorer of the same name."""
    given = {name: out for name, out in outputs.items() if out and out.value is not None}
    others = {name: score for name, score in scores.items() if name not in outputs}
    return others | {name: Score(value=out.value, reason=out.reason) for name, out in given.items()}


def scorer_verdicts(outputs: ScorerOutputs) -> list[tuple[str, bool, Message]]:
    """Only true and false decide a verdict. A number needs a rule."""
    return [
        (name, out.value, _reason(name, out)) for name, out in outputs.items() if out and isinstance(out.value, bool)
    ]


def scorer_failures(outputs: ScorerOutputs) -> list[Message]:
    return [
        message("scorer.failed", score=name, error=out.error) if out else message("scorer.not_run", score=name)
        for name, out in outputs.items()
        if out is None or out.error
    ]


def _reason(name: str, output: ScorerOutput) -> Message:
    if output.value:
        return message("scorer.true", score=name)
    if output.reason:
        return message("scorer.false_because", score=name, reason=output.reason)
    return message("scorer.false", score=name)
