"""False alarms and speed of everything that watches for drift, at the noise of a real agent.

python benchmarks/drift.py DATA, where DATA holds airline/verdicts.csv
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from statistics import fmean, median

import numpy as np

from evalhub.core.stats import judge_drift, live_drift
from evalhub.core.stats.drift import FIRST_RUNS_LIMIT, decline_from_first_runs, watch
from evalhub.core.stats.judge_drift import AnswerMarks, Finding
from evalhub.core.stats.live_drift import Day

HISTORY = 14
RUNS = 90
RUNS_AFTER = 30
DROP = 0.12
SLIP = 0.2  # the chance that the judge gives an answer one level more, or one less, on a dimension
DIMENSIONS = 5
LIVE_RATE, LIVE_DAY_NOISE, LIVE_TRACES, LIVE_LOOKS = 0.85, 0.02, 200, 4
MOST_FALSE_ALARMS = 0.02
LONGEST_DELAY = 4

Luck = np.random.Generator


def pass_chances(data: Path) -> np.ndarray:
    """Each case's chance of passing, such that two simulated trials differ as often as two recorded ones did."""
    outcomes = defaultdict(list)
    for row in csv.DictReader((data / "airline" / "verdicts.csv").read_text(encoding="utf-8").splitlines()):
        outcomes[row["case_id"]].append(int(row["rule_passed"]))
    recorded = np.array(list(outcomes.values()))
    shares = recorded.mean(axis=1)
    # The share of four trials overstates how settled a case is, so pull the shares towards their mean.
    between_cases = recorded.var() - recorded.var(axis=1, ddof=1).mean()
    return shares.mean() + (shares - shares.mean()) * np.sqrt(between_cases / shares.var())


def marks_for(good: np.ndarray, luck: Luck, bias: float = 0) -> np.ndarray:
    """A noisy judge's marks. A good answer deserves level 5 or 4 on each dimension, and a bad one 2."""
    deserved = np.where(good[..., None], 5 - np.arange(DIMENSIONS) % 2, 2)
    slips = luck.choice([-1, 0, 1], deserved.shape, p=[SLIP / 2, 1 - SLIP, SLIP / 2])
    shifts = np.sign(bias) * (luck.random(deserved.shape) < abs(bias))
    return (np.clip(deserved + slips + shifts, 1, 5).mean(axis=-1) - 1) / 4


def suite_alarm(chances: np.ndarray, trials: int, luck: Luck) -> float:
    """The first run at which either detector alarms, on the pass rate or the score. ``chances`` has a row a run."""
    good = luck.random((*chances.shape, trials)) < chances[..., None]
    first = inf
    for table in (good.mean(axis=-1), marks_for(good, luck).mean(axis=-1)):
        points = watch([dict(enumerate(run)) for run in table.tolist()])
        for place, point in enumerate(points[: int(min(first, len(points)))]):
            decline = decline_from_first_runs(table[: place + 1])
            if point.alarm or (decline and decline.standard_errors > FIRST_RUNS_LIMIT):
                first = place
                break
    return first


@dataclass(frozen=True)
class JudgeHistory:
    alarm: float
    calls: float  # after a run, on average


def judge_history(chances: np.ndarray, trials: int, biases: list[float], luck: Luck) -> JudgeHistory:
    """``biases`` has, for each run, the share of dimensions that the judge marks one level higher, or lower."""
    size = judge_drift.spot_check_size(len(chances) * trials)
    good = (luck.random(len(chances)) < chances)[: judge_drift.SPOT_CHECKS_IN_SAMPLE * size]
    failed = (~good).tolist()
    answers = [AnswerMarks(f, mark, [], []) for f, mark in zip(failed, marks_for(good, luck).tolist(), strict=True)]
    calls = watches = 0

    def score(places: list[int], bias: float) -> int:
        for place, mark in zip(places, marks_for(good[places], luck, bias).tolist(), strict=True):
            answers[place] = replace(answers[place], latest=[*answers[place].latest, mark])
        return len(places)

    for run, bias in enumerate(biases[1:], 1):
        if not watches:
            calls += score(judge_drift.pick_spot_check(failed, size, run - 1), bias)
        if watches or judge_drift.have_moved(answers):
            calls += score(list(range(len(answers))) * judge_drift.WATCH_TRIALS, bias)
            watches += 1
            shift = judge_drift.measure_shift(answers)
            assert shift
            finding = judge_drift.conclude(shift, watches)
            if finding == Finding.CHANGED:
                return JudgeHistory(run, calls / run)
            if finding == Finding.DOUBTFUL:
                continue
        watches = 0
        answers[:] = [replace(a, earlier=[*a.earlier, *a.latest], latest=[]) if a.latest else a for a in answers]
    return JudgeHistory(inf, calls / (len(biases) - 1))


def live_alarm(rates: list[float], luck: Luck) -> float:
    """Each day is looked at several times while it fills."""
    days: list[Day] = []
    batch = LIVE_TRACES // LIVE_LOOKS
    for place, rate in enumerate(luck.normal(rates, LIVE_DAY_NOISE)):
        for look, passed in enumerate(luck.binomial(batch, rate, LIVE_LOOKS).cumsum().tolist(), 1):
            days[place:] = [Day(passed, look * batch)]
            if live_drift.find_fall(days):
                return place
    return inf


def steady_histories(chances: np.ndarray, trials: int, histories: int) -> Iterator[tuple[bool, bool, bool, float]]:
    """Whether the suite, the judge and live traffic raised an alarm, and the judge's extra calls after a run."""
    luck = np.random.default_rng(0)
    for _ in range(histories):
        suite = suite_alarm(np.tile(chances, (RUNS, 1)), trials, luck)
        judge = judge_history(chances, trials, [0] * RUNS, luck)
        yield suite < inf, judge.alarm < inf, live_alarm([LIVE_RATE] * RUNS, luck) < inf, judge.calls


def changes(chances: np.ndarray, trials: int) -> dict[str, Callable[[Luck], float]]:
    """Each plays a history with one change, and gives the runs until its alarm, counting the first changed run as 1."""

    def suite(start: np.ndarray, steady: int, drops: np.ndarray) -> Callable[[Luck], float]:
        falls = np.concatenate([np.zeros(steady), drops])
        return lambda luck: suite_alarm(np.outer(1 - falls / start.mean(), start), trials, luck) - steady + 1

    def judge(bias: float) -> Callable[[Luck], float]:
        biases = [0.0] * HISTORY + [bias] * RUNS_AFTER
        return lambda luck: judge_history(chances, trials, biases, luck).alarm - HISTORY + 1

    live = [LIVE_RATE] * HISTORY + [LIVE_RATE - 0.15] * RUNS_AFTER
    return {
        "12 points at once": suite(chances, HISTORY, np.full(RUNS_AFTER, DROP)),
        "100% to 60% in the second run": suite(np.ones_like(chances), 1, np.full(RUNS_AFTER, 0.4)),
        "0.2 points a run": suite(chances, HISTORY, 0.002 * np.arange(1, RUNS - HISTORY + 1)),
        "a harsher judge": judge(-0.4),
        "a more lenient judge": judge(0.4),
        "live traffic, 15 points": lambda luck: live_alarm(live, luck) - HISTORY + 1,
    }


def delays(change: Callable[[Luck], float], histories: int) -> list[float]:
    """Histories with a false alarm before the change are left out."""
    luck = np.random.default_rng(1)
    return [delay for _ in range(histories) if (delay := change(luck)) > 0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--histories", type=int, default=1000, help="steady ones; each change gets a tenth as many")
    parser.add_argument("--trials", type=int, default=1)
    options = parser.parse_args()

    chances = pass_chances(options.data)
    steady = np.array(list(steady_histories(chances, options.trials, options.histories)))
    suite, judge, live, calls = steady.mean(axis=0)
    false = steady[:, :3].any(axis=1).mean()
    print(f"False alarms in {RUNS} runs: {false:.1%} (suite {suite:.1%}, judge {judge:.1%}, live {live:.1%})")
    print(f"Answers scored again after a run: {calls:.1f}", flush=True)
    medians = []
    for name, change in changes(chances, options.trials).items():
        found = delays(change, options.histories // 10)
        medians.append(median(found))
        print(f"{name:32}median delay {medians[-1]:3g}, found {fmean(d < inf for d in found):.1%}", flush=True)
    met = false <= MOST_FALSE_ALARMS and medians[0] <= LONGEST_DELAY
    print("Targets met." if met else "Targets missed.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
