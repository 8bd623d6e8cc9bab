"""Reading an upload as rows, whatever its format. Gzip and zip files are opened within a budget."""

import errno
import gzip
import lzma
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, TextIO

from evalhub.core.limits import MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_FILES, MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES, MB
from evalhub.core.messages import UserError, message, some_of
from evalhub.core.tables.delimited import read_delimited
from evalhub.core.tables.encodings import Decoded, open_text
from evalhub.core.tables.file_kinds import REFUSED_SUFFIXES, TABLE_SUFFIXES
from evalhub.core.tables.headers import Columns, Names
from evalhub.core.tables.json_rows import read_json
from evalhub.core.tables.rows import File, Row, Upload
from evalhub.core.tables.workbook import read_workbook
from evalhub.core.values import storable

_OTHER_FORMATS = (b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF")  # .xls, Parquet, PDF

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP = b"\x1f\x8b"
_IN_MEMORY = 32 * MB
_TABLE_SUFFIXES = {*TABLE_SUFFIXES, *REFUSED_SUFFIXES}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def read_table(upload: Upload, columns: Columns) -> Iterator[Row]:
    """Known columns get their standard names. An error in one row is its `problem`, and an error in the file raises."""
    name = storable(upload.name)
    if upload.size > MAX_UPLOAD_BYTES:
        raise UserError("file.too_large", limit=MAX_UPLOAD_BYTES // MB).at(name)
    names = Names(columns)
    guesses, stream = defaultdict(list), upload.open()
    try:
        for file in Unpacker().unpack(File(name, stream)):
            if file.starts_with(ZIP):
                yield from read_workbook(file, names)
                continue
            text, guessed = _decode(file, upload)
            if guessed:
                guesses[guessed].append(file.name)
            yield from _read_text(file.name, text, names)
    finally:  # a preview stops early
        stream.close()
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
    if name.endswith((".yaml", ".yml")) and first != "{":
        from evalhub.core.tables.yaml_rows import read_yaml  # PyYAML is slow to load

        return read_yaml(file, text, names)
    is_json = first == "{" or name.endswith((".json", ".jsonl")) or (first == "[" and not name.endswith("sv"))
    return (read_json if is_json else read_delimited)(file, text, names)


class Unpacker:
    """One for each upload, so that all of its parts share the budget."""

    def __init__(self) -> None:
        self.bytes_left = MAX_UNPACKED_BYTES
        self.files_left = MAX_ARCHIVE_FILES

    def unpack(self, file: File, depth: int = 0) -> Iterator[File]:
        """The plain files and workbooks inside, or the file itself if it is one. Each is closed after its turn."""
        if depth > MAX_ARCHIVE_DEPTH:
            raise UserError("file.packed_too_deep", limit=MAX_ARCHIVE_DEPTH).at(file.name)
        try:
            if file.starts_with(_GZIP):
                yield from self._extract(file.name, gzip.GzipFile(fileobj=file.stream, mode="rb"), depth)
            elif file.starts_with(ZIP):
                yield from self._unzip(file, depth)
            else:
                yield file
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:  # a system error, and not a damaged file
                raise
            raise UserError("file.damaged").at(file.name) from error

    def _unzip(self, file: File, depth: int) -> Iterator[File]:
        archive = zipfile.ZipFile(file.stream)
        self.files_left -= len(archive.infolist())
        if self.files_left < 0:
            raise UserError("file.too_many_files", limit=MAX_ARCHIVE_FILES).at(file.name)
        size = sum(member.file_size for member in archive.infolist())
        self._check_room(size, file.name)
        if "xl/workbook.xml" in archive.namelist():
            self.bytes_left -= size
            file.stream.seek(0)
            yield file
            return
        if {"[Content_Types].xml", "mimetype", "Index/Document.iwa"} & set(archive.namelist()):  # other office files
            raise UserError("file.unknown_format").at(file.name)
        for member in _tables(archive):
            yield from self._extract(f"{file.name}/{storable(member.filename)}", archive.open(member), depth)

    def _extract(self, name: str, packed: IO[bytes] | gzip.GzipFile, depth: int) -> Iterator[File]:
        """To disk if it is large, since a small archive can hold more than there is memory for."""
        with packed, SpooledTemporaryFile(_IN_MEMORY) as unpacked:
            while chunk := packed.read(MB):
                self._check_room(len(chunk), name)
                self.bytes_left -= unpacked.write(chunk)
            unpacked.seek(0)
            yield from self.unpack(File(name, unpacked), depth + 1)

    def _check_room(self, size: int, name: str) -> None:
        if size > self.bytes_left:
            raise UserError("file.unpacks_too_large", limit=MAX_UNPACKED_BYTES // MB).at(name)


def _tables(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """In order of name, without what an operating system adds or a README beside the tables."""
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()}
    files = [member for member, path in paths.items() if not path.name.startswith((".", "~$"))]
    tables = [member for member in files if paths[member].suffix.lower() in _TABLE_SUFFIXES]
    return sorted(tables or files, key=lambda member: member.filename)
