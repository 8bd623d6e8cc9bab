import pytest

from evalhub.formats.text import open_text

ENGLISH = "".join(f"{n},Where is parcel number {n}?\n" for n in range(300))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("gb18030", words) for words in ["好评", "是", "发票可以重开吗", "退款——马上·到账"]),
        *(("cp1252", words) for words in ["café au lait", "don’t know", "Müller", "€5"]),
        *((encoding, "退款 👍") for encoding in ["utf-8", "utf-8-sig", "utf-16"]),
    ],
)
def test_one_line_among_many_english_ones_is_read_right(encoding, words):
    text = f"{ENGLISH}x,{words}\n{ENGLISH[:2000]}"
    assert open_text(text.encode(encoding)).read() == text
