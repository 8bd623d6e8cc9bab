"""Grouping questions by the words that they share, in Chinese as well as English, or by their embeddings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from evalhub.core.privacy.masking import TOKEN
from feedback.parsing.similarity import SimilarityRange
from feedback.parsing.topic_names import CHINESE_FILLER, CJK, LONGEST_QUESTION, name_of

SAMPLE = 2000  # clustering takes the square of this; the other questions join the nearest topic
MOST_TOPICS = 500
SAME_TOPIC = 0.1  # the mean cosine between two groups that are one topic
JOINS = 0.15  # the cosine to a topic's centre from which a question belongs to it
COVERS = 0.35  # and from which a case covers it
NAMED_FROM = 15  # of a topic's most typical questions

_RUNS = re.compile(rf"([{CJK}]+)|([^\W\d_{CJK}]{{2,}})")
_ENGLISH_FILLER = ENGLISH_STOP_WORDS - {"bill", "amount", "name", "call", "system", "empty", "interest"} | {
    *("hi", "hello", "hey", "thanks", "want", "need", "tell", "help", "know", "does", "did", "just", "like"),
    *("don", "didn", "doesn", "isn", "hasn", "haven", "wasn", "won", "ve", "ll"),
}


@dataclass(frozen=True)
class Group:
    name: str
    named_after: int  # the question that has the name's words
    members: list[int]  # places among the questions, the most typical first
    covered_by: int | None  # a place among the cases


def group_by_topic(
    questions: Sequence[str],
    weights: Sequence[int],
    cases: Sequence[str] = (),
    meanings: tuple[Sequence[Any], SimilarityRange] | None = None,
) -> list[Group]:
    """A question like no other is a topic of its own while there are few, and in none once there are many.

    `meanings` has a unit vector for each question.
    """
    chosen = _sample(weights)
    has_words = any(next(_terms(questions[place]), None) for place in chosen)
    if not (has_words or (meanings and questions)):
        return []
    vectorizer = TfidfVectorizer(analyzer=_terms, binary=True, dtype=np.float32)
    words = vectorizer.fit([questions[place] for place in chosen] if has_words else ["any word"]).transform(questions)
    topics = _by_meaning(*meanings, weights, chosen) if meanings else _by_words(words, weights, chosen)
    if not topics:
        return []

    centres = normalize(sparse.vstack([sparse.csr_array(words[members].sum(axis=0)) for members in topics]))
    case, cover = _nearest(centres, vectorizer.transform(cases or [""]))
    terms = vectorizer.get_feature_names_out()
    groups = []
    for number, members in enumerate(topics):
        centre, typical = centres[[number]], [questions[place][:LONGEST_QUESTION] for place in members[:NAMED_FROM]]
        name, place = name_of(typical, dict(zip(terms[centre.indices], centre.data, strict=True)), _terms)
        groups.append(Group(name, members[place], members, int(case[number]) if cover[number] >= COVERS else None))
    return groups


def _by_words(words: Any, weights: Sequence[int], chosen: list[int]) -> list[list[int]]:
    sample = words[chosen]
    labels = _cluster((sample @ sample.T).toarray(), SAME_TOPIC)
    centres = normalize(_membership(labels, np.take(weights, chosen)) @ sample)
    return _members(*_nearest(words, centres), weights, JOINS)


def _by_meaning(
    vectors: Sequence[Any], similarity: SimilarityRange, weights: Sequence[int], chosen: list[int]
) -> list[list[int]]:
    everything = np.array(vectors, np.float32)
    sample = everything[chosen]
    cut_off = similarity.cut_off(cosines := sample @ sample.T)
    membership = _membership(_cluster(cosines, cut_off), np.take(weights, chosen))
    # The product with a topic's mean vector is the mean cosine with its questions, which the cut-off is about.
    topic, closeness = _nearest(everything, normalize(membership, "l1") @ sample)
    clustered, places = membership.nonzero()
    topic[np.take(chosen, places)] = clustered
    closeness[np.take(chosen, places)] = np.maximum(closeness[np.take(chosen, places)], cut_off + 1e-6)
    return _members(topic, closeness, weights, cut_off)


def _membership(labels: Any, weights: Any) -> Any:
    """A row for each of the heaviest clusters, with a 1 for each of its questions."""
    membership = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    return membership[np.argsort(-np.bincount(labels, weights=weights), kind="stable")[:MOST_TOPICS]]


def _members(topic: Any, closeness: Any, weights: Sequence[int], least: float) -> list[list[int]]:
    order = np.argsort(-closeness * np.sqrt(np.maximum(weights, 1)), kind="stable")
    order = order[closeness[order] >= least]
    return [order[topic[order] == number].tolist() for number in np.unique(topic[order])]


def _terms(question: str) -> Iterator[str]:
    """Words where a script has spaces, and pairs of characters where it has none."""
    text = CHINESE_FILLER.sub(" ", TOKEN.sub(" ", question[:LONGEST_QUESTION]).casefold())
    for characters, word in _RUNS.findall(text):
        if characters:
            yield from map("".join, pairwise(characters))
        elif word not in _ENGLISH_FILLER:
            yield re.sub(r"(?<=..[^sui])s$", "", word)


def _sample(weights: Sequence[int]) -> list[int]:
    if len(weights) <= SAMPLE:
        return list(range(len(weights)))
    chances = np.maximum(weights, 1)
    drawn = np.random.default_rng(0).choice(len(weights), SAMPLE, replace=False, p=chances / chances.sum())
    return list(map(int, drawn))


def _cluster(cosines: Any, least: float) -> Any:
    if len(cosines) == 1:
        return np.zeros(1, int)
    model = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=max(1 - least, 0))
    return model.fit_predict(np.clip(1 - cosines, 0, 2))


def _nearest(vectors: Any, targets: Any) -> tuple[Any, Any]:
    places, cosines = [], []
    for start in range(0, vectors.shape[0], SAMPLE):
        block = safe_sparse_dot(vectors[start : start + SAMPLE], targets.T, dense_output=True)
        places.append(block.argmax(axis=1))
        cosines.append(block.max(axis=1))
    return np.concatenate(places), np.concatenate(cosines)
