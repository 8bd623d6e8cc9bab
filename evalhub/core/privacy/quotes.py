"""Finding where a text repeats a conversation. It compares words, so it cannot see a paraphrase or a translation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces: each character is a token
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
IDENTIFIER = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
NAME = re.compile(r"(?=\b([A-Z][a-z]+ [A-Z][a-z]+)\b)")

WORD, CHARACTER = 5, 3  # the length of a token
QUOTE = 30  # six words, or ten characters
SHORT_MESSAGE = 15  # from this length, a whole message is a quote too
IDENTIFIER_DIGITS, IDENTIFIER_LENGTH = 3, 5

Phrase = tuple[str, ...]


def quote_in(text: str, messages: Iterable[str], others: Iterable[str], *, allowed: str = "") -> str | None:
    """Something that the text shares with users' messages or the other parts of their conversations.

    What ``allowed`` holds too is no quote.
    """
    tokens, free = _tokens(text), _tokens(allowed)
    phrases = set(_phrases(tokens)) - set(_phrases(free))
    identifiers, names = (
        _identifiers(text) - _identifiers(allowed),
        set(NAME.findall(text)) - set(NAME.findall(allowed)),
    )

    def shared_with(source: str) -> str | None:
        phrase = next(filter(phrases.__contains__, _phrases(_tokens(source))), None)
        return _written(phrase) if phrase else min(identifiers & _identifiers(source), default=None)

    spaced, spaced_free = _spaced(tokens), _spaced(free)
    for message in messages:
        whole = _tokens(message)
        if sum(map(_length, whole)) >= SHORT_MESSAGE and _spaced(whole) in spaced and _spaced(whole) not in spaced_free:
            return _written(whole)
        if found := shared_with(message) or min(names.intersection(NAME.findall(message)), default=None):
            return found
    return next(filter(None, map(shared_with, others)), None)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _tokens(text: str) -> Phrase:
    return tuple(TOKEN.findall(_plain(text)))


def _length(token: str) -> int:
    return CHARACTER if IS_UNSPACED.match(token) else WORD


def _phrases(tokens: Phrase) -> Iterator[Phrase]:
    """From each token, the shortest run that is long enough to be a quote."""
    lengths, start, length = list(map(_length, tokens)), 0, 0
    for end, added in enumerate(lengths, 1):
        length += added
        while length >= QUOTE:
            yield tokens[start:end]
            length -= lengths[start]
            start += 1


def _identifiers(text: str) -> set[str]:
    """Such as order numbers."""
    words = (word for word in IDENTIFIER.findall(_plain(text)) if len(word) >= IDENTIFIER_LENGTH)
    return {word for word in words if sum(map(str.isdigit, word)) >= IDENTIFIER_DIGITS}


def _spaced(tokens: Phrase) -> str:
    return f" {' '.join(tokens)} "


def _written(tokens: Phrase) -> str:
    return "".join(token if IS_UNSPACED.match(token) else f" {token} " for token in tokens).replace("  ", " ").strip()
