"""How often real reviewers are flagged, and how often an added careless one is.

python benchmarks/reviewer_flags.py ../shared/data/empathy/ratings.csv ../shared/data/rag/*-ratings.csv
"""

import csv
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from evalhub.core.stats.reviewers import FEWEST_TO_FLAG, Answers, standings

DRAWS = 100
SIZES = (15, 30, 50)  # items; the whole file is measured too
ADDED = "added"

Item = dict[str, dict[str, int]]  # by dimension, then by reviewer


def read(path: Path) -> list[Item]:
    items: dict[str, Item] = defaultdict(lambda: defaultdict(dict))
    for row in csv.DictReader(path.read_text().splitlines()):
        case_id, reviewer = row.pop("case_id"), row.pop("reviewer")
        for dimension, level in row.items():
            items[case_id][dimension][reviewer] = int(level)
    return list(items.values())


def answers(items: list[Item], added: Callable[[str], int] | None) -> Iterator[Answers]:
    for place, item in enumerate(items):
        for dimension, levels in item.items():
            yield Answers(place, dimension, levels | ({ADDED: added(dimension)} if added else {}))


def measure(items: list[Item], size: int, dice: random.Random) -> str:
    given = {name: [level for item in items for level in item[name].values()] for name in items[0]}
    top = max(map(max, given.values()))
    careless: dict[str, Callable[[str], int] | None] = {
        "": None,
        "always 4": lambda _: 4,
        "random": lambda _: dice.randint(1, top),
        "random, at the team's rates": lambda dimension: dice.choice(given[dimension]),
    }
    caught, wrongly = Counter[str](), []
    for _ in range(DRAWS):
        drawn = dice.sample(items, size)
        for kind, added in careless.items():
            found = standings(list(answers(drawn, added)))
            caught[kind] += bool(added and found.pop(ADDED).flags)
            wrongly += [bool(each.flags) for each in found.values() if each.kappa.n >= FEWEST_TO_FLAG]
    rates = ", ".join(f"{kind} {count / DRAWS:.0%}" for kind, count in caught.items() if kind)
    return f"{size:>4} items: real reviewers flagged {sum(wrongly)} of {len(wrongly)}; added ones: {rates}"


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        items, dice = read(path), random.Random(0)
        print(path, {name: each.flags for name, each in standings(list(answers(items, None))).items() if each.flags})
        for size in sorted({min(size, len(items)) for size in (*SIZES, len(items))}):
            print(measure(items, size, dice))


if __name__ == "__main__":
    main()
