"""False alarms and speed of the drift watch, at the noise of a real agent.

python benchmarks/drift.py DATA, where DATA holds airline/verdicts.csv
"""

import argparse
import csv
from collections import defaultdict
from math import inf
from pathlib import Path
from statistics import fmean, median

import numpy as np

from evalhub.stats.drift import watch

HISTORY = 14
RUNS = 90
RUNS_AFTER_DROP = 30
DROP = 0.12
MOST_FALSE_ALARMS = 0.05
LONGEST_DELAY = 4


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


def play(chances: np.ndarray, runs: int, trials: int, luck: np.random.Generator) -> list[dict[int, float]]:
    rates = luck.binomial(trials, chances, (runs, len(chances))) / trials
    return [dict(enumerate(run)) for run in rates.tolist()]


def alarms(history: list[dict[int, float]]) -> list[int]:
    return [place for place, point in enumerate(watch(history)) if point.alarm]


def false_alarms(chances: np.ndarray, trials: int, histories: int) -> float:
    """The share of steady histories with any alarm, counted from the very first run."""
    luck = np.random.default_rng(0)
    return fmean(bool(alarms(play(chances, RUNS, trials, luck))) for _ in range(histories))


def detections(chances: np.ndarray, trials: int, histories: int) -> list[list[int]]:
    """For each history with a drop, the runs that alarmed, counting the first worse run as 1."""
    luck = np.random.default_rng(1)
    worse = chances * (1 - DROP / chances.mean())
    played = (
        play(chances, HISTORY, trials, luck) + play(worse, RUNS_AFTER_DROP, trials, luck) for _ in range(histories)
    )
    return [[place - HISTORY + 1 for place in alarms(history) if place >= HISTORY] for history in played]


def median_delay(found: list[list[int]]) -> float:
    return median(min(runs, default=inf) for runs in found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--histories", type=int, default=1000)
    options = parser.parse_args()

    chances = pass_chances(options.data)
    print(f"trials  false alarms  median delay  found in {RUNS_AFTER_DROP} runs  alarmed twice")
    met = True
    for trials in (1, 4):
        false = false_alarms(chances, trials, options.histories)
        found = detections(chances, trials, options.histories)
        print(
            f"{trials:6}  {false:12.1%}  {median_delay(found):12g}  {fmean(map(bool, found)):16.1%}"
            f"  {fmean(len(runs) > 1 for runs in found):13.1%}"
        )
        met &= false <= MOST_FALSE_ALARMS and median_delay(found) <= LONGEST_DELAY
    print("Targets met." if met else "Targets missed.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
