"""Predicting people's score from all that was measured of an answer. This loads numpy: import it where it is used."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evalhub.core.stats.intervals import ROUNDING

Features = Mapping[str, float]  # what is unknown is left out

JUDGE = "judge"  # the name of the feature that is the judges' score
FEWEST_EXAMPLES = 10
MOST_FEATURES = 200
PENALTY = 10.0  # on standardised features, so it weighs as much as this many answers that show no effect
JUDGE_PENALTY = 1.0  # lower, so that with little evidence the prediction stays close to the judges' score


def predict(examples: Sequence[tuple[Features, float]], answers: Sequence[Features]) -> list[float] | None:
    """Each answer's score from 0 to 1, by ridge regression on the examples. None if they teach nothing about these."""
    names = _shared_features([features for features, _ in examples], answers)
    if not names:
        return None
    known, wanted = _matrix([features for features, _ in examples], names), _matrix(answers, names)
    centre, spread = np.nanmean(known, axis=0), np.nanstd(np.vstack([known, wanted]), axis=0)
    spread[spread < ROUNDING] = np.inf
    known, wanted = (np.nan_to_num((each - centre) / spread) for each in (known, wanted))  # unknown is the mean
    scores = np.array([score for _, score in examples])
    penalties = np.diag([JUDGE_PENALTY if name == JUDGE else PENALTY for name in names])
    weights = np.linalg.solve(known.T @ known + penalties, known.T @ (scores - scores.mean()))
    predicted = (scores.mean() + wanted @ weights).clip(0, 1).round(6)
    return predicted.tolist() if np.ptp(predicted) > ROUNDING else None


def _shared_features(examples: Sequence[Features], answers: Sequence[Features]) -> list[str]:
    used = {name for features in answers for name in features}
    counts = Counter(name for features in examples for name in features if name in used)
    if JUDGE in used and counts[JUDGE] < FEWEST_EXAMPLES:
        return []  # a prediction that ignores the judges would likely be worse than their score
    return [name for name, count in counts.most_common(MOST_FEATURES) if count >= FEWEST_EXAMPLES]


def _matrix(rows: Sequence[Features], names: Sequence[str]) -> NDArray:
    return np.array([[row.get(name, np.nan) for name in names] for row in rows], dtype=float)
