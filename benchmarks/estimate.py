"""Coverage and efficiency of the human-corrected estimate, on data where people rated everything.

python benchmarks/estimate.py DATA, where DATA holds hanna/scores.csv, mtrag/scores.csv and rag/
"""

import argparse
import csv
import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import fmean, variance

from evalhub.core.stats.estimate import Corrected, HumanVerdict, Observation, estimate
from evalhub.core.stats.prediction import JUDGE, predict
from evalhub.core.stats.sampling import allocate, draw

PASS_MARKS = {"hanna": 0.4, "mtrag": 0.8}
LEAST_COVERAGE = 0.93
LEAST_EFFICIENCY = 1.2
EARLIER = BUDGET = 30  # answers, when the prediction is learnt
LEAST_LEARNT_EFFICIENCY = 1.9  # on rag
LEAST_KEPT = 0.95  # of the efficiency without learning, where the judge is all that there is to learn from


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


@dataclass(frozen=True)
class Answer:
    features: dict[str, float]
    unrated: Observation
    rating: HumanVerdict


def answer_of(features: dict[str, float], judged: float, human: float, mark: float) -> Answer:
    """A rule on the judge's score decides the stratum, and its outcome is a feature too."""
    unrated = Observation("passed" if judged >= mark else "failed", judged)
    return Answer(features | {"rule": float(judged >= mark)}, unrated, HumanVerdict(human, human >= mark))


def hanna_answers(data: Path, judge: str) -> list[Answer]:
    rows = csv.DictReader((data / "hanna" / "scores.csv").read_text(encoding="utf-8").splitlines())
    scores = [(float(row[judge]), float(row["human"])) for row in rows]
    return [answer_of({JUDGE: judged}, judged, human, PASS_MARKS["hanna"]) for judged, human in scores]


def rag_answers(data: Path, model: str) -> list[Answer]:
    given = defaultdict(list)
    for case, _, *levels in list(csv.reader((data / "rag" / f"{model}-ratings.csv").read_text().splitlines()))[1:]:
        given[case] += [(int(level) - 1) / 3 for level in levels]
    traces = map(json.loads, (data / "rag" / f"{model}.jsonl").read_bytes().splitlines())
    return [
        answer_of(
            each["scores"], each["scores"]["rb_llm"], round(fmean(given[each["case_id"]]), 6), PASS_MARKS["mtrag"]
        )
        for each in traces
    ]


def simulate_learning(answers: list[Answer], earlier: list[Answer] | None, seeds: range) -> list[Quality]:
    """The score without and with learning, then the pass rate likewise, on the same samples.

    Each draw has its own earlier answers. With no list of those, they are taken out of the run.
    """
    outcomes = defaultdict(list)
    for seed in seeds:
        mixed = random.Random(f"earlier {seed}").sample(earlier or answers, len(earlier or answers))
        run = answers if earlier else mixed[EARLIER:]
        examples = [(each.features, each.rating.score) for each in mixed[:EARLIER]]
        learnt = predict(examples, [each.features for each in run]) or [None] * len(run)
        strata = defaultdict(list)
        for place, each in enumerate(run):
            strata[each.unrated.stratum].append(place)
        plain = [each.unrated for each in run]
        for drawn in draw(strata, allocate({name: len(each) for name, each in strata.items()}, budget=BUDGET), seed):
            plain[drawn.item] = replace(plain[drawn.item], rating=run[drawn.item].rating)
        taught = [
            Observation(o.stratum, o.judge_score, o.rating, score) for o, score in zip(plain, learnt, strict=True)
        ]
        estimates = estimate(plain), estimate(taught)
        truths = {"score": [each.rating.score for each in run], "pass_rate": [each.rating.passed for each in run]}
        for figure, population in truths.items():
            truth = fmean(population)
            plain_error = (fmean([each**2 for each in population]) - truth**2) / BUDGET
            plain_error *= (len(run) - BUDGET) / (len(run) - 1)
            for side, found in enumerate(getattr(each, figure) for each in estimates):
                low, high = found.interval
                outcomes[figure, side].append((low <= truth <= high, plain_error, (found.value - truth) ** 2))
    means = [list(map(fmean, zip(*each, strict=True))) for each in outcomes.values()]
    return [Quality(coverage, plain_error / error) for coverage, plain_error, error in means]


def report_learning(data: Path, seeds: range) -> bool:
    gpt, llama = rag_answers(data, "gpt"), rag_answers(data, "llama")
    settings = {
        "rag gpt, from llama": (gpt, llama),
        "rag llama, from gpt": (llama, gpt),
        "rag gpt, other cases": (gpt, None),
        "rag llama, other cases": (llama, None),
        "hanna judge_a": (hanna_answers(data, "judge_a"), None),
        "hanna judge_b": (hanna_answers(data, "judge_b"), None),
    }
    print(f"With {EARLIER} earlier answers and {BUDGET} rated: coverage and efficiency")
    print(f"{'':24}{'score':>14}{'learnt':>14}{'pass rate':>14}{'learnt':>14}")
    met = True
    for name, (answers, earlier) in settings.items():
        plain, learnt, *_ = found = simulate_learning(answers, earlier, seeds)
        print(f"{name:24}" + "".join(f"{each.coverage:8.3f}{each.efficiency:6.2f}" for each in found), flush=True)
        least = LEAST_LEARNT_EFFICIENCY if name.startswith("rag") else LEAST_KEPT * plain.efficiency
        met &= min(each.coverage for each in found) >= LEAST_COVERAGE and learnt.efficiency >= least
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=40_000)  # fewer cannot tell an efficiency to within 1%
    parser.add_argument("--learning-draws", type=int, default=4000)  # each fits its own prediction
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
    met &= report_learning(options.data, range(options.learning_draws))
    print("Targets met." if met else "Targets missed.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
