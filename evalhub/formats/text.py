"""The one place where bytes become text."""

import io
import math
from typing import TextIO

import charset_normalizer

from evalhub.formats.messages import Refusal

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def open_text(data: bytes) -> TextIO:
    """A stream, since the whole text can take four times the memory of its bytes."""
    # Left to rank by how tidy the text looks, the library reads UTF-8 with an emoji or a colour code as mojibake.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise Refusal("file.not_text")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
