"""The one place where bytes become text."""

import io
import math
from typing import TextIO

import charset_normalizer

from evalhub.formats.messages import Refusal

ENCODINGS = ["utf_8", "utf_16", "gb18030", "gb2312", "cp1252"]
# Bytes are seldom valid in these by chance. Ranked by looks alone, a few emoji or Chinese words come out as mojibake.
TELLING = ["utf_8", "gb2312"]
SUPERSETS = {"utf_8": "utf_8_sig", "gb2312": "gb18030"}


def open_text(data: bytes) -> TextIO:
    """A stream, since the whole text can take four times the memory of its bytes."""
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda each: [name not in each.could_be_from_charset for name in TELLING], default=None)
    if match is None:
        raise Refusal("file.not_text")
    encoding = SUPERSETS.get(match.encoding, match.encoding)
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
