"""The one place where bytes become text. Unicode is recognised exactly, and chardetng guesses the rest."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple, TextIO

import chardetng_py
import webencodings

from evalhub.core.limits import MAX_LINES, MB
from evalhub.core.messages import UserError

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # starts as UTF-16's does
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Names from Windows and Python that browsers do not know.
_LABELS = {
    "cp874": "windows-874",
    "cp932": "shift_jis",
    "cp936": "gbk",
    "cp949": "euc-kr",
    "cp950": "big5",
    "latin-1": "latin1",
    "utf-8-sig": "utf-8",
}
_ASCII = bytes(range(128))
_IN_A_CHARACTER = bytes(range(0x30, 256))  # the bytes that a character of several can hold


class Decoded(NamedTuple):
    text: TextIO  # a stream, since the whole text can take four times the memory of its bytes
    guessed: str  # the encoding, unless it is certain or was stated


def read_text(data: bytes) -> str:
    return open_text(io.BytesIO(data)).text.read()


def open_text(file: IO[bytes], stated: str = "", region: str = "") -> Decoded:
    """A byte order mark and valid UTF-8 come before a stated encoding, which can so cover a mix of files."""
    start = next(_chunks(file), b"")
    certain = next((codec for mark, codec in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), "")
    if not certain and stated and codec_of(stated).startswith("utf-16") and b"\x00" in start:
        certain = codec_of(stated)  # with no mark, it can be mistaken for UTF-8
    encoding, guessed = certain or "utf-8", ""
    user_error = _first_error(file, encoding)
    if user_error and not certain:
        encoding = stated or (guessed := _guess(file, region))
        user_error = _first_error(file, codec_of(encoding), name=encoding)
    if user_error:
        raise user_error
    file.seek(0)
    return Decoded(io.TextIOWrapper(file, certain or codec_of(encoding), newline=""), guessed)


def codec_of(name: str) -> str:
    """Python's codec for an encoding as browsers read it, which includes what Windows added to it."""
    label = name.strip().lower().replace("_", "-")
    encoding = webencodings.lookup(_LABELS.get(label, label)) if label.isascii() else None
    if encoding is None or encoding.name in {"replacement", "x-user-defined"}:
        raise UserError("file.unknown_encoding", name=name[:50])
    return "gb18030" if encoding.name == "gbk" else str(encoding.codec_info.name)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, MB), b"")


def _first_error(file: IO[bytes], codec: str, name: str = "") -> UserError | None:
    decoder = codecs.getincrementaldecoder(codec)()
    name = (name or codec).removesuffix("-sig").upper()
    line = 1
    for chunk in _chunks(file):
        state = decoder.getstate()
        try:
            line += decoder.decode(chunk).count("\n")
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            valid = chunk[: max(0, len(chunk) - len(error.object) + error.start)]
            line += decoder.decode(valid).count("\n")
            return UserError("file.bad_byte", line=line, byte=f"0x{error.object[error.start]:02X}", encoding=name)
        if line > MAX_LINES:
            raise UserError("file.too_many_lines", limit=MAX_LINES)
    return UserError("file.cut_short", line=line, encoding=name) if decoder.getstate()[0] else None


def _guess(file: IO[bytes], region: str) -> str:
    sample = _sample(file)
    if _is_damaged_utf8(sample):
        return "utf-8"
    if b"\x00" in sample:
        raise UserError("file.not_text")
    # A word or two fits many encodings. With no region to go by, common Chinese characters are taken for Chinese.
    country = region.lower() or ("cn" if _is_common_chinese(sample) else "")
    return str(chardetng_py.detect(sample, tld=country.encode() or None))


def _sample(file: IO[bytes]) -> bytes:
    """From the first part of the file that is not plain ASCII, and cut between characters."""
    chunk = next(chunk for chunk in _chunks(file) if not chunk.isascii())
    sample = chunk + file.read(MB)
    return (sample.rstrip(_IN_A_CHARACTER) or sample) if file.read(1) else sample


def _is_damaged_utf8(sample: bytes) -> bool:
    """In any other encoding, most of what is not ASCII is not valid UTF-8 either."""
    text, length = codecs.utf_8_decode(sample, "ignore", False)
    invalid = length - len(text.encode())
    mostly_valid = len(sample.translate(None, _ASCII)) > max(2 * invalid, 1)
    return mostly_valid and not (invalid and _is_common_chinese(sample))


def _is_common_chinese(sample: bytes) -> bool:
    return "\ufffd" not in sample.decode("gb2312", "replace")
