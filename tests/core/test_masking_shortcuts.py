"""The quick ways through masking find all that the slow ways do."""

import random

from evalhub.core.privacy import personal_numbers
from evalhub.core.privacy.masking import Masker

MASK = Masker(b"key")
PIECES = [
    *(
        "13812345678",
        "138",
        "1234",
        "5678",
        "+86",
        "(010)",
        "(+44)",
        "415",
        "555",
        "11010519491231002X",
        "4111",
        "1111",
    ),
    *(
        "１３８１２３４５６７８",
        "li@example.com",
        "li%40example.com",
        "\\u0031",
        "\\u4e2d",
        "phone ",
        "card ",
        "order ",
        "电话",
    ),
    *(" ", " ", "-", ".", "(", ")", "+", "/", "X", "x", "a", "\n", '"', "\u00a0", "0", "7"),
]
NUMBERS = [13812345678, 13812345678.0, 4111111111111111.0, 6.2e17, 6212345678901234567, 12, 0.5, True, None]


def texts(count):
    chance = random.Random(20)
    return ["".join(chance.choices(PIECES, k=chance.randrange(1, 9))) for _ in range(count)]


def test_searching_near_long_numbers_finds_what_searching_the_whole_text_does(monkeypatch):
    written = texts(3000)
    masked = list(map(MASK, written))
    monkeypatch.setattr(personal_numbers, "_stretches", lambda text: [(0, len(text))])
    assert masked == list(map(MASK, written))
    assert sum(map(str.__ne__, masked, written)) > 500


def test_a_value_that_masking_changes_is_never_passed_over():
    plain = [*texts(1000), *NUMBERS]
    values = [shaped for value in plain for shaped in (value, {"card": [value]}, {str(value): 1}, {"phone": value})]
    assert [value for value in values if not MASK.may_change(value) and MASK(value) != value] == []
    assert not MASK.may_change({"order": "A123", "items": [{"price": 89.5}]})
