"""Grouping questions by the words that they share, in Chinese as well as English."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

from evalhub.core.privacy.masking import TOKEN

SAMPLE = 2000  # clustering takes the square of this; the other questions join the nearest topic
MOST_TOPICS = 500
SAME_TOPIC = 0.1  # the mean cosine between two groups that are one topic
JOINS = 0.15  # the cosine to a topic's centre from which a question belongs to it
COVERS = 0.35  # and from which a case covers it
LONGEST = 300

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUNS = re.compile(rf"([{_CJK}]+)|([^\W\d_{_CJK}]{{2,}})")
_CHINESE_FILLER = re.compile(
    "为什么|怎么办|怎么样|怎么|什么|如何|请问|你好|您好|谢谢|麻烦|可以|能不能|是不是|有没有|一下|已经|还是|没有|这个|那个|"
    "帮我|我想|我要|我们|你们|时候|[的了吗呢吧啊呀我你您是在把还就都也很]"
)
_ENGLISH_FILLER = ENGLISH_STOP_WORDS - {"bill", "amount", "name", "call", "system", "empty", "interest"} | {
    *("hi", "hello", "hey", "thanks", "want", "need", "tell", "help", "know", "does", "did", "just", "like"),
    *("don", "didn", "doesn", "isn", "hasn", "haven", "wasn", "won", "ve", "ll"),
}


@dataclass(frozen=True)
class Group:
    words: list[str]
    members: list[int]  # places among the questions, the most typical first
    covered_by: int | None  # a place among the cases


def group_by_topic(questions: Sequence[str], weights: Sequence[int], cases: Sequence[str] = ()) -> list[Group]:
    """A question like no other is a topic of its own while there are few, and in none once there are many."""
    chosen = _sample(weights)
    vectorizer = TfidfVectorizer(analyzer=_terms, binary=True, dtype=np.float32)
    if not any(next(_terms(questions[place]), None) for place in chosen):
        return []
    sample = vectorizer.fit_transform(questions[place] for place in chosen)
    labels = _cluster(sample)
    sizes = np.bincount(labels, weights=np.take(weights, chosen))
    membership = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    kept = np.argsort(-sizes, kind="stable")[:MOST_TOPICS]
    centres = normalize(membership[kept] @ sample)

    topic, closeness = _nearest(vectorizer.transform(questions), centres)
    case, cover = _nearest(centres, vectorizer.transform(cases or [""]))
    terms = vectorizer.get_feature_names_out()
    order = np.argsort(-closeness * np.sqrt(np.maximum(weights, 1)), kind="stable")
    order = order[closeness[order] >= JOINS]
    groups = []
    for number in range(len(kept)):
        if members := order[topic[order] == number].tolist():
            words = _words(centres[[number]], terms, questions[members[0]])
            groups.append(Group(words, members, int(case[number]) if cover[number] >= COVERS else None))
    return groups


def _terms(question: str) -> Iterator[str]:
    """Words where a script has spaces, and pairs of characters where it has none."""
    text = _CHINESE_FILLER.sub(" ", TOKEN.sub(" ", question[:LONGEST]).casefold())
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


def _cluster(vectors: Any) -> Any:
    if vectors.shape[0] == 1:
        return np.zeros(1, int)
    model = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=1 - SAME_TOPIC)
    return model.fit_predict(cosine_distances(vectors))


def _nearest(vectors: Any, targets: Any) -> tuple[Any, Any]:
    places, cosines = [], []
    for start in range(0, vectors.shape[0], SAMPLE):
        block = (vectors[start : start + SAMPLE] @ targets.T).toarray()
        places.append(block.argmax(axis=1))
        cosines.append(block.max(axis=1))
    return np.concatenate(places), np.concatenate(cosines)


def _words(centre: Any, terms: Any, typical: str) -> list[str]:
    """The heaviest terms. Pairs of characters are joined up again as the typical question has them."""
    order = np.argsort(-centre.data, kind="stable")[:12]
    heavy = [terms[centre.indices[place]] for place in order if centre.data[place] >= 0.6 * centre.data.max()]
    text = typical[:LONGEST]
    marked = {place + step for place in range(len(text)) if text[place : place + 2] in heavy for step in (0, 1)}
    phrases = "".join(letter if place in marked else " " for place, letter in enumerate(text)).split()
    whole = (next((p for p in phrases if term in p), term) if re.match(f"[{_CJK}]", term) else term for term in heavy)
    return list(dict.fromkeys(whole))[:3]
