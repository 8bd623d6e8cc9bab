"""Personal data becomes keyed tokens such as ``[email:3f9a21c4]``: equal values give equal tokens, and no more."""

import hmac
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import field_validator
from pydantic_core import to_json

from evalhub.core.json_text import unescaped
from evalhub.core.messages import UserError
from evalhub.core.patterns import MAX_SECONDS, compile_pattern
from evalhub.core.privacy.personal_numbers import Found, names_a_quantity, personal_numbers
from evalhub.core.values import Value

KIND = r"[a-z][a-z_]{0,29}"
TOKEN = re.compile(rf"(\[{KIND}:[0-9a-f]{{8}}\])")

_NAMELESS = ("number", "value")  # keys with no meaning of their own, so the parent key is used
_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏ"
_WORLD_ENDINGS = "中国|中國|公司|网络|網絡|香港|台湾|台灣|网址|在线|商城|集团|рф|한국"
_EMAIL = re.compile(
    rf"(?:(?:(?<=\\[nrt])|(?<![{_LETTER}\\]))[{_LETTER}_](?:[{_LETTER}_.+-]|'(?=\w)){{0,63}}|[一-鿿]{{1,4}})"
    r"(?:@|%40)(?!\dx\.(?:png|jpe?g|webp))"
    # A Latin domain is tried first, since Chinese text follows an address with no space between.
    rf"(?:(?:[{_LETTER}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"
    rf"|(?:[\w-]{{1,63}}\.){{1,4}}?(?:[A-Za-z]{{2,24}}(?:\.[a-z]{{2}})?|{_WORLD_ENDINGS}))"
)
# One character for one, so that a place in the narrow text is the same place in the original.
_NARROW = {chr(wide): chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
_NARROW |= dict.fromkeys("\u00a0\u202f\u3000", " ") | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014", "-")
_WIDE = re.compile(f"[{''.join(_NARROW)}]")
# Most text holds nothing personal. A pattern that starts with one set of characters is the quickest way to tell.
_MAY_BE_PERSONAL = re.compile(r"[@＠%0-9０-９](?:(?<=[@＠])|(?<=%)40|(?:\W{0,2}\d){6})")
_EXPONENT = re.compile(r"e\+?\d")  # how JSON spells a float of 17 digits or more


class Privacy(Value):
    patterns: dict[str, str] = {}  # the kind that the token shows, and a regular expression

    @field_validator("patterns")
    @classmethod
    def can_be_used(cls, patterns: dict[str, str]) -> dict[str, str]:
        for kind, pattern in patterns.items():
            if not re.fullmatch(KIND, kind):
                raise UserError("masking.kind", kind=kind)
            compile_pattern(pattern)
        return patterns


@dataclass(frozen=True)
class Masker:
    """Masks any JSON value. What is masked already stays as it is."""

    key: bytes = field(repr=False)
    privacy: Privacy = field(default_factory=Privacy)
    region: str = ""  # whose national phone numbers to mask; every region's together would match most order numbers

    def __call__(self, value: Any, name: str = "") -> Any:
        """`name` is the value's key: under "orderId" a number survives, under "phone" it does not."""
        if isinstance(value, str):
            return self._text(value, name)
        if isinstance(value, dict):
            return {self(key): self(item, name if key in _NAMELESS else str(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item, name) for item in value]
        if type(value) in (int, float) and 1e6 <= value < 1e19 and value % 1 == 0 and not names_a_quantity(name):
            masked = self._text(str(int(value)), name)
            return value if masked.isdigit() else masked
        return value

    def may_change(self, value: Any) -> bool:
        """False only if masking would leave it as it is. One search of its JSON costs less than a walk over it."""
        if self.privacy.patterns:
            return True
        try:
            text = value if isinstance(value, str) else to_json(value).decode()
        except ValueError:
            return True
        return bool(_MAY_BE_PERSONAL.search(text) or "\\u" in text or (text is not value and _EXPONENT.search(text)))

    def token(self, kind: str, value: str) -> str:
        return f"[{kind}:{hmac.digest(self.key, value.encode(errors='replace'), 'sha256')[:4].hex()}]"

    def pseudonym(self, user_id: str) -> str:
        """What stays of a user's id when their text expires, so that an erasure can still find what came from them."""
        return user_id if not user_id or user_id.startswith("[user:") else self.token("user", user_id)

    def _text(self, text: str, name: str) -> str:
        if not (_MAY_BE_PERSONAL.search(text) or "\\u" in text or self.privacy.patterns):
            return text
        # JSON inside a string can hide personal data behind escapes. Text with nothing to hide keeps them.
        if (plain := unescaped(text)) != text and (masked := self._as_written(plain, name)) != plain:
            return masked
        return self._as_written(text, name)

    def _as_written(self, text: str, name: str) -> str:
        text = self._built_in(text, name)
        for kind, pattern in self.privacy.patterns.items():
            if (masked := self._replace(text, _matches(kind, pattern, text))) != text:
                text = self._built_in(masked, name)
        return text

    def _built_in(self, text: str, name: str) -> str:
        if not _MAY_BE_PERSONAL.search(text):
            return text
        plain = _plain(text)
        if "@" in plain or "%40" in plain:
            text = self._replace(text, _emails(plain))
            plain = _plain(text)
        return self._replace(text, personal_numbers(plain, name, self.region))

    def _replace(self, text: str, finds: Iterable[Found]) -> str:
        pieces, done = [], 0
        for found in sorted(finds, key=lambda found: found.start):
            if found.start >= done:
                pieces += [text[done : found.start], self.token(found.kind, found.value)]
                done = found.end
        return "".join([*pieces, text[done:]])


def _plain(text: str) -> str:
    """In half-width characters, and with its tokens removed."""
    return TOKEN.sub(lambda token: "|" * len(token[0]), _WIDE.sub(lambda wide: _NARROW[wide[0]], text))


def _emails(text: str) -> Iterator[Found]:
    for match in _EMAIL.finditer(text):
        yield Found(match.start(), match.end(), "email", match[0].lower().replace("%40", "@"))


def _matches(kind: str, pattern: str, text: str) -> Iterator[Found]:
    """Only between tokens."""
    edges = [0, *(edge for token in TOKEN.finditer(text) for edge in token.span()), len(text)]
    try:
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            matches = compile_pattern(pattern).finditer(text, start, end, timeout=MAX_SECONDS)
            yield from (Found(match.start(), match.end(), kind, match[0]) for match in matches if match[0])
    except TimeoutError:
        raise UserError("masking.too_slow", kind=kind) from None
