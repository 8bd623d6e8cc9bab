"""Where two answers differ: by word or, in Chinese and Japanese, by character."""

import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

_CJK = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[^\W{_CJK}]+\s*|\S\s*|\s+")
SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？\n]*|[.!?。！？\n]+")
MOST_PIECES = 600  # matching can take more than quadratic time, so a longer text is matched by sentence


class Span(NamedTuple):
    text: str
    differs: bool


def mark_differences(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """Each side's spans join up to its text."""
    old, new = _marked(before, after, [WORD, SENTENCE])
    return _merged(old), _merged(new)


def _marked(before: str, after: str, patterns: list[re.Pattern[str]]) -> tuple[list[Span], list[Span]]:
    if not patterns:
        return [Span(before, True)], [Span(after, True)]
    old, new = patterns[0].findall(before), patterns[0].findall(after)
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    head, tail = (Span("".join(part), False) for part in (old[:start], old[len(old) - end :]))
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > MOST_PIECES:
        left, right = _marked("".join(old), "".join(new), patterns[1:])
    else:
        matcher = SequenceMatcher(None, [piece.strip() for piece in old], [piece.strip() for piece in new], False)
        # One word that both happen to use, between two changes, would only make them harder to read.
        blocks = [block for block in matcher.get_matching_blocks() if _is_telling(old[block.a :][: block.size])]
        left = _spans(old, {block.a + step for block in blocks for step in range(block.size)})
        right = _spans(new, {block.b + step for block in blocks for step in range(block.size)})
    return [head, *left, tail], [head, *right, tail]


def _is_telling(pieces: list[str]) -> bool:
    return len(pieces) > 1 or len("".join(pieces).strip()) > 3


def _shared_start(old: list[str], new: list[str]) -> int:
    unlike = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unlike, min(len(old), len(new)))


def _spans(pieces: list[str], shared: set[int]) -> list[Span]:
    return [Span(piece, place not in shared) for place, piece in enumerate(pieces)]


def _merged(spans: list[Span]) -> list[Span]:
    runs = groupby((span for span in spans if span.text), key=lambda span: span.differs)
    return [Span("".join(span.text for span in run), differs) for differs, run in runs]
