"""Telling phone, card and Chinese ID numbers from order numbers, which must survive masking."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

import phonenumbers

_BIRTH_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_CHINESE_ID = rf"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{{4}}[ -]?{_BIRTH_DATE}[ -]?\d{{3}}[\dXx]"
_CARD = r"\d{13,19}|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3}(?![\d/]))?|\d{4}[ -]\d{6}[ -]\d{4,5}"
# These forms are masked in every region. The rest are known to `phonenumbers`, for the project's own region.
_PHONE = r"""
    (?:\(?(?:\+|00)?86\)?[ -]?)?1[3-9]\d(?:[ .-]?\d{4}[ .-]?\d{4}|\d[ -]\d{3}[ -]\d{4}|\d[ -]\d{4}[ -]\d{3})  # China
  | (?:\+?1[ .-]?)?(?:\(\d{3}\)[ ]?\d{3}[ .-]?|\d{3}[.-]\d{3}[.-]|[2-9]\d\d[ ]\d{3}[ -])\d{4}  # North America
  | (?:\+[1-9]|\(\+[1-9]\d{0,2}\))(?:[ .()-]{0,2}\d){7,14}  # with a country code
  | (?:\(0[1-9]\d{1,3}\)[ ]?|0[1-9]\d{1,3}[ -])\d{3,4}[ -]?\d{3,4}(?<=\d{4})  # with an area code
  | 07\d{3}[ ]?\d{3}[ ]?\d{3} | 0[1-9](?:[ .]\d\d){4}  # Britain and France
"""
_START = r"(?=[\d+(])(?:(?<!\d)|(?<=\\u[0-9a-f]{4}))"  # a character escaped as JSON may end in a digit
_SHAPES = {
    kind: re.compile(rf"{_START}(?:{shape})(?!\d)", re.ASCII | re.VERBOSE)
    for kind, shape in {"id": _CHINESE_ID, "card": _CARD, "phone": _PHONE}.items()
}
_ANY_NUMBER = re.compile(r"(?<!\d)\d(?:[ -]?\d){6,18}[Xx]?(?!\d)", re.ASCII)
_LONG_ENOUGH = re.compile(r"\d(?:[ .()-]{0,2}\d){6}", re.ASCII)
_IN_A_NUMBER = "0123456789+() .-"  # all that a shape can hold, but for an ID's last letter
_AFTER_A_NUMBER = re.compile(f"[^{re.escape(_IN_A_NUMBER)}]")
_DIGIT_GROUPS = re.compile(r"\(?\d[\d ().-]{5,}\d", re.ASCII)
_DATE_DECIMAL_OR_IP = re.compile(r"(?:19|20)\d\d([-.]?)[01]\d\1[0-3]\d(?: .*)?|\d+\.\d+|\d{1,3}(?:\.\d+){3}")
_MOBILE = {phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE}
_ISSUED_CARD = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[045])\d{14}|62\d{14,17}|3[47]\d{13}|3[068]\d{12}")
_LENGTHS = {"phone": range(7, 16), "card": range(13, 20), "id": (15, 18)}

_LABELS = {
    "order": r"(?<!b)order|tracking|invoice|transaction|ticket|shipment|booking|refund_?(?:id|no)|sku|serial|imei"
    r"|isbn|订单|单号|流水|编号|快递号|发票号|工单",
    "phone": r"phone|mobile|cell|(?<![a-z])(?:tel|fax|call(?: me)?|wx|vx)|whatsapp|wechat"
    r"|电话|手机|座机|来电|联系方式|联系号|微信",
    "id": r"id[ _]?card|national[ _]?id|身份证|证件",
    "card": r"card|visa|amex|卡",
}
_LABEL = re.compile(
    "(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _LABELS.items()) + ")"
    r"""(?:s|numbers?|num|no|id|is|at|on|[号码是为]|[\s_:=#/."'\\(\[-])*$""",
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    r"total|amount|price|balance|(?<!ac)count(?!r)|tokens|bytes|size|time|duration|(?<![a-z])(?:at|ts|ms|ns)$"
    r"|金额|价格|余额|数量|时间|时长",
    re.IGNORECASE,
)
# What makes a number part of a longer code, as in SF13812345678, ORD-13812345678 or 9f13812345678c2.
_CODE_BEFORE = re.compile(r"(?:[A-Z]{2}|\d[A-Za-z]*|[A-Za-z0-9][-_]|\d\.)\Z")
_CODE_AFTER = re.compile(r"(?!x\d|ext)(?:[-_][A-Za-z0-9]|[A-Za-z]*\d)")
_ESCAPE = re.compile(r"\\[nrt]|\\u[0-9a-f]{4}|%2[Bb]")
_LIST_NUMBER = re.compile(r"(?<![\d.])[1-9]\d?\.\Z")
_INITIALS = re.compile(r"[A-Za-z]{1,3}\Z")


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    value: str  # the same however the number was spaced


def personal_numbers(text: str, name: str = "", region: str = "") -> Iterator[Found]:
    """`name` is the key that the text is the value of. Finds may overlap; the surer ones come first."""
    if not (stretches := list(_stretches(text))):
        return
    for kind, shape in _SHAPES.items():
        for match in _matches(shape, text, stretches):
            if _is_personal(found := _found(kind, match[0], match.start()), text, name):
                yield found
    for match in _matches(_ANY_NUMBER, text, stretches):
        label = _label(_words_before(text, match.start(), name))
        if len(_digits(match[0])) in _LENGTHS.get(label, ()) and not re.match(r"\d{4}-\d\d-\d\d(?!\d)", match[0]):
            yield _found(label, match[0], match.start())
    if region:
        yield from (found for found in _national_phones(text, region) if _is_personal(found, text, name))


def names_a_quantity(name: str) -> bool:
    """Whether a number under this key is an amount or a time, even if it has the digits of a phone number."""
    return bool(_QUANTITY.search(name[-40:])) and not _label(name)


def _stretches(text: str) -> Iterator[tuple[int, int]]:
    """Where a number can be. The shapes are slow to search for, and most of a text is words."""
    end = 0
    while digits := _LONG_ENOUGH.search(text, end):
        start = end + len(text[end : digits.start()].rstrip(_IN_A_NUMBER))
        after = _AFTER_A_NUMBER.search(text, digits.end())
        end = after.start() if after else len(text)
        yield start, end + 2  # with an ID's last letter, and the character that must not be a digit


def _matches(shape: re.Pattern[str], text: str, stretches: list[tuple[int, int]]) -> Iterator[re.Match[str]]:
    return (match for start, end in stretches for match in shape.finditer(text, start, end))


def _national_phones(text: str, region: str) -> Iterator[Found]:
    # The matcher gets the digits alone, since it passes over a number that touches a letter.
    for groups in _DIGIT_GROUPS.finditer(text):
        for match in phonenumbers.PhoneNumberMatcher(groups[0], region, max_tries=sys.maxsize):
            written = match.raw_string
            # Bare digits that happen to be a valid landline are more likely an order number.
            likely = not re.fullmatch(r"[1-9]\d+", written) or phonenumbers.number_type(match.number) in _MOBILE
            if likely and not _DATE_DECIMAL_OR_IP.fullmatch(written):
                yield _found("phone", written, groups.start() + match.start)


def _is_personal(found: Found, text: str, name: str) -> bool:
    if _CODE_AFTER.match(text, found.end):
        return False
    if found.kind == "id" and _id_checks_out(found.value):
        return True
    words = _words_before(text, found.start, name)
    label = _label(words) or _label(_INITIALS.sub("", words) or name)
    if label == "order" or (not label and _continues_a_code(found, text)):
        return False
    if found.kind == "card":
        spaced = " " in text[found.start : found.end]
        return bool(_ISSUED_CARD.fullmatch(found.value)) and (spaced or _passes_luhn(found.value))
    return True


def _continues_a_code(found: Found, text: str) -> bool:
    before = _ESCAPE.sub(" ", text[max(0, found.start - 12) : found.start])
    if not (text[found.start].isdigit() and _CODE_BEFORE.search(before)):
        return False
    # "2.13812345678" is the second item of a list, unless it is the whole text.
    listed = _LIST_NUMBER.search(before) and text.strip("0123456789.")
    return not (listed and found.kind == "phone" and not _could_be_decimals(text[found.start : found.end]))


def _could_be_decimals(written: str) -> bool:
    """Bare digits could be, unless they are a Chinese mobile number that is in use."""
    return written.isdigit() and not (
        written[0] == "1" and phonenumbers.is_valid_number(phonenumbers.parse(written, "CN"))
    )


def _words_before(text: str, start: int, name: str) -> str:
    return text[max(0, start - 40) : start] or name


def _label(words: str) -> str:
    label = _LABEL.search(words[-40:])
    return (label and label.lastgroup) or ""


def _found(kind: str, written: str, start: int) -> Found:
    value = _digits(written)
    if kind == "phone":
        value = value[-10:] if written.startswith(("+1", "1-")) else re.sub(r"^(?:00)?86(?=1\d{10}$)", "", value)
    return Found(start, start + len(written), kind, value)


def _digits(number: str) -> str:
    return re.sub(r"[^\dX]", "", number.upper())


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _id_checks_out(digits: str) -> bool:
    """ISO 7064 MOD 11-2."""
    values = (10 if digit == "X" else int(digit) for digit in reversed(digits))
    return sum(value << place for place, value in enumerate(values)) % 11 == 1
