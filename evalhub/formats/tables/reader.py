from collections.abc import Iterator

from evalhub.formats.base import storable
from evalhub.formats.limits import MAX_UPLOAD_BYTES, MB
from evalhub.formats.messages import Refusal
from evalhub.formats.tables.archives import ZIP, Unpacker
from evalhub.formats.tables.delimited import read_delimited
from evalhub.formats.tables.headers import Columns, Names
from evalhub.formats.tables.json_rows import read_json
from evalhub.formats.tables.rows import Row, Upload
from evalhub.formats.tables.workbook import read_workbook
from evalhub.formats.text import open_text

_OTHER_FORMATS = (b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF")  # .xls, Parquet, PDF


def read_table(upload: Upload, columns: Columns) -> Iterator[Row]:
    """Known columns come under their own names. A fault in one row is its `problem`; one in the file is refused."""
    upload = Upload(storable(upload.name), upload.data)
    if len(upload.data) > MAX_UPLOAD_BYTES:
        raise Refusal("file.too_large", limit=MAX_UPLOAD_BYTES // MB).at(upload.name)
    names = Names(columns)
    for file in Unpacker().unpack(upload):
        yield from read_workbook(file, names) if file.data.startswith(ZIP) else _read_text(file, names)


def _read_text(file: Upload, names: Names) -> Iterator[Row]:
    if file.data.startswith(_OTHER_FORMATS):
        raise Refusal("file.unknown_format").at(file.name)
    try:
        text = open_text(file.data)
    except Refusal as refusal:
        raise refusal.at(file.name) from None
    first = next((line.lstrip()[:1] for line in text if not line.isspace()), None)
    text.seek(0)
    if first is None:
        return iter(())
    name = file.name.lower().removesuffix(".gz")
    is_json = first == "{" or name.endswith((".json", ".jsonl")) or (first == "[" and not name.endswith("sv"))
    return (read_json if is_json else read_delimited)(file.name, text, names)
