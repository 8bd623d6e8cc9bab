"""Telling phone, card and Chinese ID numbers from order numbers, which must survive masking."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BIRTH_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_CHINESE_ID = rf"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{{4}}[ -]?{_BIRTH_DATE}[ -]?\d{{3}}[\dXx]"
_CARD = r"\d{13,19}|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3}(?![\d/]))?|\d{4}[ -]\d{6}[ -]\d{4,5}"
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
_ISSUED_CARD = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[045])\d{14}|62\d{14,17}|3[47]\d{13}|3[068]\d{12}")
_LENGTHS = {"phone": range(7, 16), "card": range(13, 20), "id": (15, 18)}

_LABELS = {
    "order": r"(?<!b)order|tracking|invoice|transaction|ticket|shipment|booking|refund_?(?:id|no)|sku|serial|imei"
    r"|isbn|订单|单号|流水|编号|快递号|发票号|工单",
    "phone": r"phone|mobile|cell|(?<![a-z])(?:tel|fax|call(?: me)?|wx|vx)|whatsapp|wechat|电话|手机|座机|联系方式|微信",
    "id": r"id[ _]?card|national[ _]?id|身份证|证件",
    "card": r"card|visa|amex|卡",
}
_LABEL = re.compile(
    "(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _LABELS.items()) + ")"
    r"""(?:s|numbers?|num|no|id|is|at|on|[号码是为]|[\s_:=#/."'\\(\[-])*$""",
    re.IGNORECASE,
)
_PERSONAL_LABEL = re.compile("|".join(_LABELS[kind] for kind in _LENGTHS), re.IGNORECASE)
_PERSON = re.compile(r"(?:user|customer|contact|distinct|用户|联系人)[ _]?(?:id|no|number)?$", re.IGNORECASE)
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9][-_]?|\d\.)(?<!\\[nrt])(?<!\\u[0-9a-f]{4})(?<!%2[Bb])\Z")
_JOINED_AFTER = re.compile(r"(?!x\d|ext)(?:[-_]?[A-Za-z0-9])")


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    value: str  # the same however the number was spaced


def personal_numbers(text: str, name: str = "") -> Iterator[Found]:
    """`name` is the key that the text is the value of. Finds may overlap; the surer ones come first."""
    if not _LONG_ENOUGH.search(text):
        return
    for kind, shape in _SHAPES.items():
        for match in shape.finditer(text):
            if _is_personal(kind, match, _label_before(match, name)):
                yield _found(kind, match)
    for match in _ANY_NUMBER.finditer(text):
        label = _label_before(match, name)
        if len(_digits(match[0])) in _LENGTHS.get(label, ()) and not re.match(r"\d{4}-\d\d-\d\d(?!\d)", match[0]):
            yield _found(label, match)


def names_personal_number(name: str) -> bool:
    """Whether a number under this key could be about a person, where under "total" it could not."""
    return bool(_PERSONAL_LABEL.search(name[-40:]) or _PERSON.search(name[-40:]))


def _is_personal(kind: str, match: re.Match[str], label: str) -> bool:
    text, digits = match.string, _digits(match[0])
    if _JOINED_AFTER.match(text, match.end()):
        return False
    if kind == "id" and _id_checks_out(digits):
        return True
    joined = match[0][0].isdigit() and _JOINED_BEFORE.search(text[max(0, match.start() - 6) : match.start()])
    if label == "order" or (joined and not label):
        return False
    if kind == "card":
        return bool(_ISSUED_CARD.fullmatch(digits)) and (" " in match[0] or _passes_luhn(digits))
    return True


def _label_before(match: re.Match[str], name: str) -> str:
    return _label(match.string[max(0, match.start() - 40) : match.start()] or name[-40:])


def _label(words: str) -> str:
    label = _LABEL.search(words[-40:])
    return (label and label.lastgroup) or ""


def _found(kind: str, match: re.Match[str]) -> Found:
    value = _digits(match[0])
    if kind == "phone":
        value = value[-10:] if match[0].startswith(("+1", "1-")) else re.sub(r"^(?:00)?86(?=1\d{10}$)", "", value)
    return Found(match.start(), match.end(), kind, value)


def _digits(number: str) -> str:
    return re.sub(r"[^\dX]", "", number.upper())


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _id_checks_out(digits: str) -> bool:
    """ISO 7064 MOD 11-2."""
    values = (10 if digit == "X" else int(digit) for digit in reversed(digits))
    return sum(value << place for place, value in enumerate(values)) % 11 == 1
