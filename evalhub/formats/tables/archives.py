"""Gzip and zip files, opened within a budget."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from evalhub.formats.base import storable
from evalhub.formats.file_kinds import REFUSED_SUFFIXES, TABLE_SUFFIXES
from evalhub.formats.limits import MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_FILES, MAX_UNPACKED_BYTES, MB
from evalhub.formats.messages import Refusal
from evalhub.formats.tables.rows import Upload

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP = b"\x1f\x8b"
_TABLE_SUFFIXES = {*TABLE_SUFFIXES, *REFUSED_SUFFIXES}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Unpacker:
    """One for each upload, so that all of its parts share the budget."""

    def __init__(self) -> None:
        self.bytes_left = MAX_UNPACKED_BYTES
        self.files_left = MAX_ARCHIVE_FILES

    def unpack(self, upload: Upload, depth: int = 0) -> Iterator[Upload]:
        """The plain files and workbooks inside, or the upload itself if it is one."""
        if depth > MAX_ARCHIVE_DEPTH:
            raise Refusal("file.packed_too_deep", limit=MAX_ARCHIVE_DEPTH).at(upload.name)
        try:
            if upload.data.startswith(_GZIP):
                data = self._read(gzip.GzipFile(fileobj=io.BytesIO(upload.data)), upload)
                yield from self.unpack(Upload(upload.name, data), depth + 1)
            elif upload.data.startswith(ZIP):
                yield from self._unzip(upload, depth)
            else:
                yield upload
        except _DAMAGE as error:
            raise Refusal("file.damaged").at(upload.name) from error

    def _unzip(self, upload: Upload, depth: int) -> Iterator[Upload]:
        archive = zipfile.ZipFile(io.BytesIO(upload.data))
        self.files_left -= len(archive.infolist())
        if self.files_left < 0:
            raise Refusal("file.too_many_files", limit=MAX_ARCHIVE_FILES).at(upload.name)
        self._spend(sum(member.file_size for member in archive.infolist()), upload)
        if "xl/workbook.xml" in archive.namelist():
            yield upload
            return
        if {"[Content_Types].xml", "mimetype", "Index/Document.iwa"} & set(archive.namelist()):  # other office files
            raise Refusal("file.unknown_format").at(upload.name)
        for member in _tables(archive):
            with archive.open(member) as stream:
                data = stream.read(member.file_size)
            yield from self.unpack(Upload(f"{upload.name}/{storable(member.filename)}", data), depth + 1)

    def _read(self, stream: IO[bytes] | gzip.GzipFile, upload: Upload) -> bytes:
        """Measured first, so that a file past the limit is never held in memory."""
        size = 0
        while chunk := stream.read(MB):
            self._spend(len(chunk), upload)
            size += len(chunk)
        stream.seek(0)
        return stream.read(size)

    def _spend(self, size: int, upload: Upload) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise Refusal("file.unpacks_too_large", limit=MAX_UNPACKED_BYTES // MB).at(upload.name)


def _tables(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """In order of name, without what an operating system adds or a README beside the tables."""
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()}
    files = [member for member, path in paths.items() if not path.name.startswith((".", "~$"))]
    tables = [member for member in files if paths[member].suffix.lower() in _TABLE_SUFFIXES]
    return sorted(tables or files, key=lambda member: member.filename)
