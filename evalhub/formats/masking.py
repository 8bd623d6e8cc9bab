"""Masking personal data."""

from evalhub.formats.base import Value


class Privacy(Value):
    patterns: dict[str, str] = {}
