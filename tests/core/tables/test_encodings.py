import io

import pytest

from evalhub.core.messages import UserError
from evalhub.core.tables.encodings import codec_of, open_text

ENGLISH = "".join(f"{n},Where is parcel number {n}?\n" for n in range(300))
CHINESE = "id,query\n1,我的订单在哪里？\n2,发票可以重开吗\n3,退款"


def read(data, stated="", region=""):
    text, guessed = open_text(io.BytesIO(data), stated, region)
    return text.read(), guessed


def refusal(data, stated="", region=""):
    with pytest.raises(UserError) as caught:
        read(data, stated, region)
    return caught.value.message.code, caught.value.message.params.get("line")


@pytest.mark.parametrize(
    ("encoding", "words", "region"),
    [
        *(
            ("gb18030", words, region)
            for words in ["好评", "是", "你好", "谢谢你", "发票可以重开吗", "退款——马上·到账"]
            for region in ["", "CN"]
        ),
        ("gb18030", "王玥", "CN"),
        *(("cp1252", words, "") for words in ["café au lait", "don’t know", "Müller", "€5", "São Paulo"]),
        ("big5", "請問我的訂單在哪裡？", ""),
        ("big5", "退款", "TW"),
        ("cp932", "注文①はどこですか？", ""),
        ("cp932", "返金", "JP"),
        ("cp1251", "Где мой заказ?", ""),
        ("cp949", "제 주문은 어디에 있나요?", "KR"),
    ],
)
def test_one_line_among_many_english_ones_is_read_right(encoding, words, region):
    text = f"{ENGLISH}x,{words}\n{ENGLISH[:2000]}"
    found, guessed = read(text.encode(encoding), region=region)
    assert found == text
    assert text.encode(codec_of(guessed)) == text.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("stated", ["", "big5"])
def test_utf8_and_byte_order_marks_are_always_right(encoding, stated):
    assert read(CHINESE.encode(encoding), stated, "JP") == (CHINESE, "")


@pytest.mark.parametrize(("name", "codec"), [("Big5", "big5"), ("cp936", "gbk"), ("UTF-16LE", "utf-16-le")])
def test_a_stated_encoding_is_no_guess(name, codec):
    assert read("id\n退款".encode(codec), name, "RU") == ("id\n退款", "")


@pytest.mark.parametrize("region", ["", "CN", "US"])
@pytest.mark.parametrize(
    ("data", "code", "line"),
    [
        (CHINESE.encode()[:-1], "file.cut_short", 4),
        (CHINESE.encode()[:-2], "file.cut_short", 4),
        ("id\n好评".encode()[:-2], "file.cut_short", 2),
        ("id\ncafé é".encode()[:-1], "file.cut_short", 2),
        (CHINESE.encode("utf-16")[:-1], "file.cut_short", 4),
        (CHINESE.encode().replace("票".encode(), b"\xe7\xff\xa8"), "file.bad_byte", 3),
        (CHINESE.encode("utf-8-sig").replace(b"2,", b"\xe9,"), "file.bad_byte", 3),
        ("id\ndéjà payée\n".encode() + b"caf\xe9\n", "file.bad_byte", 3),
        (b"\x89PNG\r\n\x1a\n\x00\x00\xff", "file.not_text", None),
    ],
)
def test_damaged_unicode_is_refused_with_its_line(data, code, line, region):
    assert refusal(data, region=region) == (code, line)


def test_a_file_is_read_in_parts(monkeypatch):
    monkeypatch.setattr("evalhub.core.tables.encodings.MB", 100)
    text = ENGLISH + "1,我的订单在哪里？\n" * 50
    assert read(text.encode("gbk")) == (text, "gb18030")
    assert refusal(text.encode() + b"\xff\n") == ("file.bad_byte", 351)


def test_a_wrong_or_unknown_encoding_is_refused():
    assert refusal(CHINESE.encode("gbk"), "utf-8") == ("file.bad_byte", 2)
    assert refusal(CHINESE.encode("gbk"), "rot13") == ("file.unknown_encoding", None)
