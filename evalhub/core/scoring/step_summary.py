"""The gate's decision as Markdown, for the page of a GitHub Actions job."""

import re
from collections.abc import Sequence

from evalhub.core.messages import Message, message
from evalhub.core.records.decision import Condition, Decision
from evalhub.core.records.report import Report, Summary
from evalhub.core.values import one_line, storable

# With these, the summary stays under GitHub's 1 MiB for a step, whatever the text.
MAX_ROWS = 100
MAX_CELL = 500

_MARKUP = re.compile(r"[\\`*\[\]<>&|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
TITLES = {
    "pass": message("ci.title.pass"),
    "fail": message("ci.title.fail"),
    "inconclusive": message("ci.title.inconclusive"),
}
MARKS = {"pass": message("ci.met"), "fail": message("ci.broken"), "inconclusive": message("ci.cannot_tell")}

Cell = Message | str


def step_summary(report: Report, decision: Decision) -> str:
    """Append it, as UTF-8, to the file that ``GITHUB_STEP_SUMMARY`` names."""
    runs = message("ci.runs", run=decision.run, baseline=decision.baseline)
    conditions = sorted(decision.conditions, key=lambda condition: condition.outcome == "pass")
    blocks = [
        f"## {_text(TITLES[decision.outcome])}",
        _text(runs if decision.baseline else message("ci.run", run=decision.run)),
        _text(_counts(report.summary)),
        *_cases(
            message("ci.newly_failing"), message("ci.change"), [(c.case_id, c.change) for c in decision.newly_failing]
        ),
        f"### {_text(message('ci.conditions'))}",
        _table([message("ci.outcome"), message("ci.finding")], [(_mark(one), one.text) for one in conditions]),
        *map(_text, decision.notes),
        *_cases(message("ci.not_passing"), message("ci.reason"), _not_passing(report)),
    ]
    return "\n\n".join(blocks) + "\n"


def _mark(condition: Condition) -> Cell:
    return "–" if condition.is_idle else MARKS[condition.outcome]


def _counts(summary: Summary) -> Message:
    counts = summary.model_dump(include={"total", "passed", "failed", "unscored", "missing"})
    if summary.pass_rate is None or summary.pass_rate_ci is None:
        return message("ci.counts", **counts)
    rate, low, high = (f"{share:.1%}" for share in (summary.pass_rate, *summary.pass_rate_ci))
    return message("ci.counts_and_rate", **counts, rate=rate, low=low, high=high)


def _not_passing(report: Report) -> list[tuple[str, Cell]]:
    """Each case once, with the reason of its first trial that did not pass."""
    reasons: dict[str, Cell] = {}
    for result in report.results:
        if result.verdict != "pass":
            reason = " ".join(result.reasons) or result.verdict
            reasons.setdefault(
                result.case_id, message("ci.known_failure", reason=reason) if result.known_failure else reason
            )
    return list(reasons.items())


def _cases(title: Message, column: Message, rows: Sequence[tuple[str, Cell]]) -> list[str]:
    if not rows:
        return []
    more = [_text(message("ci.more", n=len(rows) - MAX_ROWS))] if len(rows) > MAX_ROWS else []
    return [f"### {_text(title)} ({len(rows)})", _table([message("ci.case"), column], rows[:MAX_ROWS]), *more]


def _table(heads: Sequence[Cell], rows: Sequence[Sequence[Cell]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, row))} |" for row in [heads, ["---"] * len(heads), *rows])


def _text(cell: Cell) -> str:
    """One line that Markdown shows as it was written."""
    line = storable(one_line(str(cell)))
    return _MARKUP.sub(r"\\\g<0>", line if len(line) <= MAX_CELL else f"{line[:MAX_CELL]}…")
