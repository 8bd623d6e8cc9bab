"""Coverage of the win rate's intervals, on pairs that both people and real judges compared.

python benchmarks/win_rate.py DATA, where DATA holds pairs/verdicts.csv
"""

import argparse
import csv
import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from evalhub.core.stats.win_rate import PairObservation, WinRate, corrected_win_rate, win_rate

VALUES = {"run": 1.0, "tie": 0.5, "inconsistent": 0.5, "base": 0.0}
LEAST_COVERAGE = 0.93

Population = list[tuple[float, float]]  # the judge's value and people's, for each pair


@dataclass(frozen=True)
class Quality:
    judge: float  # coverage of the judge's own interval
    corrected: float  # of the human-corrected one, for cases like these
    these_pairs: float  # and for what people would have said about the very pairs of the run
    efficiency: float  # the squared error of people's sample alone, over the corrected estimate's


def populations(data: Path) -> dict[str, Population]:
    """As published, and with most of the losses turned into wins, where intervals usually fail."""
    rows = list(csv.DictReader((data / "pairs" / "verdicts.csv").read_text(encoding="utf-8").splitlines()))
    found = {}
    for judge in ("gpt-3.5", "gpt-4"):
        pairs = [(VALUES[row[judge]], VALUES[row["human"]]) for row in rows]
        lopsided = [(1 - f, 1 - y) if y == 0 and place % 4 else (f, y) for place, (f, y) in enumerate(pairs)]
        found |= {judge: pairs, f"{judge} lopsided": lopsided}
    return found


def simulate(population: Population, cases: int, trials: int, rated: int, draws: int) -> Quality:
    """Each draw makes a new suite from the population. The trials of a case are all alike, which is the worst case."""
    dice, judge_truth, truth = random.Random(0), *map(fmean, zip(*population, strict=True))
    covered, plain_errors, errors = [], [], []
    for _ in range(draws):
        pairs = [(case, *pair) for case, pair in enumerate(dice.choices(population, k=cases)) for _ in range(trials)]
        sample = set(dice.sample(range(len(pairs)), rated))
        seen = [PairObservation(case, f, y if place in sample else None) for place, (case, f, y) in enumerate(pairs)]
        own, corrected = win_rate((case, f) for case, f, _ in pairs), corrected_win_rate(seen)
        these = fmean(y for *_, y in pairs)
        covered.append((covers(own, judge_truth), covers(corrected, truth), covers(corrected, these)))
        plain_errors.append((fmean(pairs[place][2] for place in sample) - truth) ** 2)
        errors.append((corrected.value - truth) ** 2)
    return Quality(*map(fmean, zip(*covered, strict=True)), fmean(plain_errors) / fmean(errors))


def covers(rate: WinRate, truth: float) -> bool:
    return rate.interval[0] <= truth <= rate.interval[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=4000)
    options = parser.parse_args()

    print("judge             cases  trials  rated  coverage: judge  corrected  these pairs  efficiency")
    met = True
    designs = [(20, 1, 20), (92, 1, 10), (92, 1, 30), (92, 1, 92), (30, 3, 30), (300, 1, 50)]
    for (name, population), (cases, trials, rated) in product(populations(options.data).items(), designs):
        found = simulate(population, cases, trials, rated, options.draws)
        print(
            f"{name:16}  {cases:5}  {trials:6}  {rated:5}  {found.judge:15.3f}  {found.corrected:9.3f}"
            f"  {found.these_pairs:11.3f}  {found.efficiency:10.2f}"
        )
        met &= min(found.judge, found.corrected, found.these_pairs) >= LEAST_COVERAGE
    print("Targets met." if met else "Targets missed.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
