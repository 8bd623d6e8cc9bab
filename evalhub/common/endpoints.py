"""What the endpoints of every app share."""

from typing import Any

from ninja import Field, Schema
from pydantic import Json


class Overlay(Schema):
    config: dict[str, Any] = {}


class UploadedOverlay(Schema):
    """Beside a file, the settings come as JSON text."""

    config: Json[dict[str, Any]] = {}
    encoding: str = Field("", description="Encoding of files that are not UTF-8, such as gb18030. Default: guessed.")
