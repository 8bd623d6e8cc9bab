"""What pages and endpoints share when a file comes in or goes out."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import FileResponse, HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from evalhub.core.json_stream import Members, write_members
from evalhub.core.tables.rows import Upload
from evalhub.core.tables.writer import CONTENT_TYPES, write_table


def upload_of(file: UploadedFile, encoding: str = "", region: str = "") -> Upload:
    """Django keeps a large file on disk until the request ends."""
    content = Path(file.temporary_file_path()) if isinstance(file, TemporaryUploadedFile) else file.read()
    return Upload(file.name or "upload", content, encoding, region)


def notes_on(*uploads: Upload | None) -> list[str]:
    """What the reader had to guess or could not use. Every import reports these notes."""
    return [str(note) for upload in uploads if upload for note in upload.notes]


def show_notes(request: HttpRequest, *uploads: Upload | None) -> None:
    for note in notes_on(*uploads):
        messages.warning(request, note)


def rows_as_upload(name: str, rows: Iterable[Mapping[str, Any]]) -> Upload:
    """Rows from a JSON request are read like a file, with each row's position as its line number."""
    return Upload(name, "\n".join(map(json.dumps, rows)).encode())


def download(
    rows: Iterable[Mapping[str, Any]], name: str, format: str, if_empty: Sequence[str] = ()
) -> StreamingHttpResponse:
    response = StreamingHttpResponse(write_table(rows, format, if_empty), content_type=CONTENT_TYPES[format])
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.{format}") or ""
    return response


def long_json(members: Members) -> FileResponse:
    """Written to a temporary file first, so that an error is answered as an error and never as half a document."""
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    file.writelines(piece.encode(errors="backslashreplace") for piece in write_members(members))
    file.seek(0)
    return FileResponse(file, content_type="application/json; charset=utf-8")
