"""What goes in and out as a file. It loads no library, since the command's help needs it."""

from pathlib import PurePath
from typing import Literal, get_args

ExportKind = Literal["cases", "traces", "results", "ratings", "preferences", "feedback"]
Format = Literal["jsonl", "csv", "xlsx"]

LINE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (*LINE_SUFFIXES, ".json", ".xlsx", ".gz", ".zip")
REFUSED_SUFFIXES = (".xls", ".parquet")  # tables too, so among other files they are refused, and not passed over


def format_of(path: PurePath | None) -> Format:
    """The one that an output file's name asks for, or else JSONL."""
    return next((format for format in get_args(Format) if path and path.suffix.lower() == f".{format}"), "jsonl")
