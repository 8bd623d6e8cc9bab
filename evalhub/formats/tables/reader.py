import io
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TextIO

from evalhub.formats.base import storable
from evalhub.formats.limits import MAX_UPLOAD_BYTES, MB
from evalhub.formats.messages import Refusal, say, some_of
from evalhub.formats.tables.archives import ZIP, Unpacker
from evalhub.formats.tables.delimited import read_delimited
from evalhub.formats.tables.headers import Columns, Names
from evalhub.formats.tables.json_rows import read_json
from evalhub.formats.tables.rows import File, Row, Upload
from evalhub.formats.tables.workbook import read_workbook
from evalhub.formats.text import Decoded, open_text

_OTHER_FORMATS = (b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF")  # .xls, Parquet, PDF


def read_table(upload: Upload, columns: Columns) -> Iterator[Row]:
    """Known columns come under their own names. A fault in one row is its `problem`; one in the file is refused."""
    name = storable(upload.name)
    if len(upload.data) > MAX_UPLOAD_BYTES:
        raise Refusal("file.too_large", limit=MAX_UPLOAD_BYTES // MB).at(name)
    names = Names(columns)
    guesses = defaultdict(list)
    try:
        for file in Unpacker().unpack(File(name, io.BytesIO(upload.data))):
            if file.starts_with(ZIP):
                yield from read_workbook(file, names)
                continue
            text, guessed = _decode(file, upload)
            if guessed:
                guesses[guessed].append(file.name)
            yield from _read_text(file.name, text, names)
    finally:  # a preview stops early
        for encoding, files in guesses.items():
            upload.note(say("file.encoding_guessed", encoding=encoding, files=some_of(files)))


def _decode(file: File, upload: Upload) -> Decoded:
    if file.starts_with(_OTHER_FORMATS):
        raise Refusal("file.unknown_format").at(file.name)
    try:
        return open_text(file.stream, upload.encoding, upload.region)
    except Refusal as refusal:
        raise refusal.at(file.name) from None


def _read_text(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    first = next((part.lstrip()[0] for part in iter(partial(text.read, 4096), "") if not part.isspace()), None)
    text.seek(0)
    if first is None:
        return iter(())
    name = file.lower().removesuffix(".gz")
    is_json = first == "{" or name.endswith((".json", ".jsonl")) or (first == "[" and not name.endswith("sv"))
    return (read_json if is_json else read_delimited)(file, text, names)
