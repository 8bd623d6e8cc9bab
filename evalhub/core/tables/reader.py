import io
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TextIO

from evalhub.core.limits import MAX_UPLOAD_BYTES, MB
from evalhub.core.messages import UserError, message, some_of
from evalhub.core.tables.archives import ZIP, Unpacker
from evalhub.core.tables.delimited import read_delimited
from evalhub.core.tables.encodings import Decoded, open_text
from evalhub.core.tables.headers import Columns, Names
from evalhub.core.tables.json_rows import read_json
from evalhub.core.tables.rows import File, Row, Upload
from evalhub.core.tables.workbook import read_workbook
from evalhub.core.values import storable

_OTHER_FORMATS = (b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF")  # .xls, Parquet, PDF


def read_table(upload: Upload, columns: Columns) -> Iterator[Row]:
    """Known columns come under their own names. A fault in one row is its `problem`; one in the file is refused."""
    name = storable(upload.name)
    if len(upload.data) > MAX_UPLOAD_BYTES:
        raise UserError("file.too_large", limit=MAX_UPLOAD_BYTES // MB).at(name)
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
            upload.note(message("file.encoding_guessed", encoding=encoding, files=some_of(files)))


def _decode(file: File, upload: Upload) -> Decoded:
    if file.starts_with(_OTHER_FORMATS):
        raise UserError("file.unknown_format").at(file.name)
    try:
        return open_text(file.stream, upload.encoding, upload.region)
    except UserError as error:
        raise error.at(file.name) from None


def _read_text(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    first = next((part.lstrip()[0] for part in iter(partial(text.read, 4096), "") if not part.isspace()), None)
    text.seek(0)
    if first is None:
        return iter(())
    name = file.lower().removesuffix(".gz")
    is_json = first == "{" or name.endswith((".json", ".jsonl")) or (first == "[" and not name.endswith("sv"))
    return (read_json if is_json else read_delimited)(file, text, names)
