"""What the endpoints of every app share."""

from typing import Any

from ninja import Schema


class Overlay(Schema):
    config: dict[str, Any] = {}
