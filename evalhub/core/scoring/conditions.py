"""The gate's conditions, one by one. Each is met, broken or cannot be told."""

from evalhub.core.figures import points
from evalhub.core.messages import Message, message, some_of
from evalhub.core.records.decision import Condition, GateOutcome
from evalhub.core.records.report import Report
from evalhub.core.scoring.comparison import Trials
from evalhub.core.scoring.measures import SCORES, Measurement
from evalhub.core.stats.paired import PairedChange


def condition(name: str, outcome: GateOutcome, text: Message, **figures: float | None) -> Condition:
    return Condition.model_validate({"name": name, "outcome": outcome, "text": str(text), "message": text, **figures})


def label(name: str) -> Message:
    return message(f"gate.name.{name}")


def completeness(run: Report, gated: Trials) -> Condition:
    unscored, missing = (sum(result.verdict == verdict for result in gated) for verdict in ("unscored", "missing"))
    if run.status != "finished":
        doubt = message("gate.unfinished", run=run.run)
    elif run.partial:
        doubt = message("gate.partial")
    elif not gated:
        doubt = message("gate.only_known_failures") if run.results else message("gate.empty")
    elif unscored or missing:
        doubt = message("gate.not_all_scored", unscored=unscored, missing=missing, n=len(gated))
    else:
        return condition("all_scored", "pass", message("gate.all_scored", n=len(gated)), n=len(gated))
    return condition("all_scored", "inconclusive", doubt, n=len(gated))


def threshold(name: str, figure: Measurement, limit: float, basis: Message | None = None) -> Condition:
    """``basis`` says how a limit was worked out from the baseline."""
    if figure.value is None:
        return condition(name, "inconclusive", message("gate.no_figure", name=label(name)), limit=limit)
    if not figure.n:
        return condition(name, "pass", message("gate.not_checked", name=label(name)), limit=limit, n=0)
    bound = message("gate.limit_from", limit=plain(limit), basis=basis) if basis else plain(limit)
    facts = {"name": label(name), "value": plain(figure.value), "n": figure.n, "limit": bound}
    if name in SCORES:
        met = figure.value >= limit
        text = message("gate.minimum_met", **facts) if met else message("gate.under_minimum", **facts)
    elif met := figure.value <= limit:
        text = message("gate.maximum_met", **facts)
    elif figure.cases:
        text = message("gate.over_maximum_in", **facts, cases=some_of(figure.cases))
    else:
        text = message("gate.over_maximum", **facts)
    return condition(name, "pass" if met else "fail", text, value=figure.value, limit=limit, n=figure.n)


def paired_test(name: str, figure: Message, change: PairedChange | None, alpha: float) -> Condition:
    if change is None:
        return condition(name, "inconclusive", message("gate.no_figure", name=figure))
    low, high = change.interval
    facts = {"figure": figure, "change": points(change.change), "low": points(low), "high": points(high), "n": change.n}
    facts["p"] = "< 0.001" if change.p_drop < 0.001 else f"= {change.p_drop:.3f}"
    if change.uniform:
        text = message("gate.dropped_alike" if change.dropped else "gate.held_alike", **facts)
    elif change.dropped:
        text = message("gate.dropped", **facts)
    else:
        text = message("gate.slipped", **facts, alpha=alpha) if change.change < 0 else message("gate.held", **facts)
    return condition(name, "fail" if change.dropped else "pass", text, value=round(change.change, 6), n=change.n)


def plain(number: float) -> str:
    """With every decimal that is compared, so that a figure just past its limit never reads as equal to it."""
    return f"{number:.6f}".rstrip("0").rstrip(".")
