"""Coverage and efficiency of the human-corrected estimate, on data where people rated everything.

python benchmarks/estimate.py DATA, where DATA holds hanna/scores.csv and mtrag/scores.csv
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean, variance

from evalhub.core.stats.estimate import Corrected, HumanVerdict, Observation, estimate
from evalhub.core.stats.sampling import allocate, draw

PASS_MARKS = {"hanna": 0.4, "mtrag": 0.8}
LEAST_COVERAGE = 0.93
LEAST_EFFICIENCY = 1.2


@dataclass(frozen=True)
class Quality:
    coverage: float
    efficiency: float  # the squared error of a plain random sample of the same size, over the estimate's


def simulate(data: Path, name: str, judge: str, budget: int, draws: int) -> tuple[Quality, Quality]:
    """The quality of the score and of the pass rate."""
    mark = PASS_MARKS[name]
    rows = list(csv.DictReader((data / name / "scores.csv").read_text(encoding="utf-8").splitlines()))
    ratings = [HumanVerdict(float(row["human"]), float(row["human"]) >= mark) for row in rows]
    unrated = [Observation("passed" if float(row[judge]) >= mark else "failed", float(row[judge])) for row in rows]
    strata = defaultdict(list)
    for place, observation in enumerate(unrated):
        strata[observation.stratum].append(place)
    counts = allocate({stratum: len(places) for stratum, places in strata.items()}, budget=budget)

    estimates = []
    for seed in range(draws):
        run = list(unrated)
        for drawn in draw(strata, counts, seed):
            run[drawn.item] = Observation(drawn.stratum, unrated[drawn.item].judge_score, ratings[drawn.item])
        estimates.append(estimate(run))
    return (
        quality([each.score for each in estimates], [rating.score for rating in ratings], budget),
        quality([each.pass_rate for each in estimates], [float(rating.passed) for rating in ratings], budget),
    )


def quality(estimates: list[Corrected], population: list[float], budget: int) -> Quality:
    truth = fmean(population)
    plain_error = variance(population) / budget * (1 - budget / len(population))
    return Quality(
        coverage=fmean(each.interval[0] <= truth <= each.interval[1] for each in estimates),
        efficiency=plain_error / fmean((each.value - truth) ** 2 for each in estimates),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=40_000)  # fewer cannot tell an efficiency to within 1%
    options = parser.parse_args()

    print("data   judge    rated  score: coverage  efficiency  pass rate: coverage  efficiency")
    met = True
    for name, judge, budget in product(PASS_MARKS, ("judge_a", "judge_b"), (30, 100)):
        score, passes = simulate(options.data, name, judge, budget, options.draws)
        print(
            f"{name}  {judge}  {budget:5}  {score.coverage:15.3f}  {score.efficiency:10.2f}"
            f"  {passes.coverage:19.3f}  {passes.efficiency:10.2f}"
        )
        met &= min(score.coverage, passes.coverage) >= LEAST_COVERAGE and score.efficiency >= LEAST_EFFICIENCY
    print("Targets met." if met else "Targets missed.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
