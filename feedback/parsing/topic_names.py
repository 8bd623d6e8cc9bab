"""A topic's name, when no model or person has given one: the phrase from its questions that says most about it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from evalhub.core.privacy.masking import TOKEN

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
CHINESE_FILLER = re.compile(
    "为什么|怎么办|怎么样|怎么|什么|如何|请问|你好|您好|谢谢|麻烦|可以|能不能|是不是|有没有|一下|已经|还是|没有|这个|那个|"
    "帮我|我想|我要|我们|你们|时候|[的了吗呢吧啊呀我你您是在把还就都也很]"
)
LONGEST_QUESTION = 300  # characters; the rest is not read
LONGEST_NAME = 60
WIDEST_PHRASE = 40  # a Chinese character counts as three letters
LETTER_COST = 0.02  # as a share of the heaviest term's weight

# They may be frequent in a topic, but do not say what it is about.
_VAGUE = re.compile(
    r"vs|versus|means?|meaning|pls|plz|ok|okay|able|possible|way|things?|got|gets?|getting|make|sure|explain|wondering"
    r"|think|says?|said|try|tried|trying|going|doing|really|actually|kindly|thank|question|today|im|ive|cant|dont|use"
)
_CLAUSE_END = re.compile(r"[^\w\s'’-]|\n|(?a:\w*\d\w*)")  # a number, such as an order's, is never part of a name
_WORD = re.compile(rf"[{CJK}]{{1,12}}|[^\W{CJK}]+(?:['’-][^\W{CJK}]+)*")

Terms = Callable[[str], Iterable[str]]


def name_of(questions: Sequence[str], weights: Mapping[str, float], terms_of: Terms) -> tuple[str, int]:
    """With the place of the question that it comes from. The first question is the most typical."""
    uses = Counter(term for text in questions for term in set(terms_of(text)))
    weights = {term: weight for term, weight in weights.items() if uses[term] > 1} or weights
    heaviest = max((weight for term, weight in weights.items() if not _VAGUE.fullmatch(term)), default=1)

    def worth(phrase: str) -> tuple[bool, float]:
        terms = {term for term in terms_of(phrase) if not _VAGUE.fullmatch(term)}
        return len(terms) > 1, sum(weights.get(term, 0) for term in terms) / heaviest - LETTER_COST * _width(phrase)

    phrases = [(phrase, place) for place, text in enumerate(questions) for phrase in _phrases(text, terms_of)]
    name, place = max(phrases, key=lambda found: worth(found[0]), default=(TOKEN.sub("…", questions[0]), 0))
    name = " ".join(name.split())[:LONGEST_NAME]
    return (name[:1].upper() + name[1:] if name[:2].islower() else name), place


def words_in(text: str) -> set[str]:
    """Every word and number, and in Chinese every pair of characters."""
    return set(re.findall(rf"(?=([{CJK}]{{2}}))", text)) | set(re.findall(rf"[^\W_{CJK}]{{2,}}", text.casefold()))


def _phrases(question: str, terms_of: Terms) -> Iterator[str]:
    """The stretches of a clause that begin and end with a word of substance."""
    for clause in _CLAUSE_END.split(TOKEN.sub(".", question)):
        blanked = CHINESE_FILLER.sub(lambda filler: " " * len(filler[0]), clause)
        ends = [
            word for word in _WORD.finditer(blanked) if any(not _VAGUE.fullmatch(term) for term in terms_of(word[0]))
        ]
        for place, first in enumerate(ends):
            for last in ends[place:]:
                if _width(phrase := clause[first.start() : last.end()]) > WIDEST_PHRASE:
                    break
                yield phrase


def _width(text: str) -> int:
    return len(text) + 2 * len(re.findall(f"[{CJK}]", text))
